"""The command line. Commands import what they need when they run, so that --help is quick."""

import gc
import os
import sys
import warnings
from contextlib import suppress
from typing import NoReturn

import click

from ocosim import __version__
from ocosim.cli import (
    atlas,
    audit,
    export,
    extend,
    fetch,
    listing,
    plot,
    prove,
    run,
    search,
    sweep,
    tune,
    verify,
)
from ocosim.core.errors import OcosimError, UsageError
from ocosim.core.interrupts import flush_output, one_interrupt

_STUDIES = (run.run, audit.audit, sweep.sweep, tune.tune, search.search, prove.prove, atlas.atlas)
COMMANDS = (
    *_STUDIES,
    extend.extend,
    verify.verify,
    plot.plot,
    export.export,
    listing.listing,
    fetch.fetch,
)
_NO_MEMORY = "Out of memory. Use fewer runs, checkpoints or features."


@click.group(commands=list(COMMANDS), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ocosim")
def cli() -> None:
    """A regret simulator and prover for online convex optimization.

    \b
    Start with: ocosim run reddi --opt cadam
    """


def invoke(arguments: list[str]) -> int:
    """Run a command, and give its exit code: 2 for usage, 130 for Ctrl-C, 1 for other failures."""
    try:
        return cli.main(arguments, "ocosim", standalone_mode=False, obj=arguments) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        return 130
    except (OcosimError, OSError, MemoryError) as error:
        with suppress(OSError):
            click.echo(
                f"Error: {_NO_MEMORY if isinstance(error, MemoryError) else error}", err=True
            )
        return 2 if isinstance(error, UsageError) else 1


def main() -> NoReturn:
    # Importing and compiling make millions of objects that all stay; collecting often is waste.
    gc.set_threshold(500_000, 20, 100)
    # Work is spread over our own threads. BLAS's would only spin up and get in their way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    warnings.formatwarning = lambda message, *where, **more: f"Warning: {message}\n"
    with one_interrupt() as interrupts:
        code = invoke(sys.argv[1:])
        interrupts.shield()
        flush_output()
        # Everything is on disk. An orderly exit would spend a third of a second freeing LLVM.
        os._exit(128 + interrupts.received[0] if interrupts.received else code)
