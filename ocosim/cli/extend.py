from typing import Any

import click

from ocosim.cli import flags


@click.command()
@click.argument("source", metavar="DIR")
@flags.value("-T --rounds N", "The new horizon.  [default: an interrupted run's own]")
@click.option(
    "--replay/--no-replay",
    default=None,
    help="Start again from round 1, for a plain run's checkpoints.  [default: if that adds little]",
)
@flags.scheduler
@flags.output
def extend(**given: Any) -> None:
    """Go on from a finished or interrupted run, into a new folder.

    \b
    ocosim extend results/runs/NAME -T 1e9 --out longer
    """
    flags.perform("extend", given)
