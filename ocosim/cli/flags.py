"""The flags that commands share, and how they become the keywords of a Python call."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from typing import Any

import click

Decorator = Callable[[Any], Any]
_TO_OPEN = (".png", ".svg", ".pdf", ".html")
_SHORTCUTS = ("alpha", "beta1", "beta2", "eps")


def together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def value(usage: str, help: str, *name: str, **more: Any) -> Decorator:
    """A flag that takes a value, from its usage such as "-T --rounds N"."""
    *flags, metavar = usage.split()
    return click.option(*flags, *name, metavar=metavar, help=help, **more)


def values(usage: str, help: str, *name: str, **more: Any) -> Decorator:
    return value(usage, f"{help}; repeatable.", *name, multiple=True, **more)


plugins = values("--plugin FILE.py", "Your own optimisers and losses", "plugins")
formats = values("--format png|svg|pdf", "Of the figures", "formats", default=["png"])
report = click.option(
    "--report/--no-report", default=None, help="report.html; on for audit and prove."
)
grid = values(
    "--grid KEY=VALUES",
    "a,b,c or lin:from:to:n or log:from:to:n",
)
scheduler = value("--scheduler ADDRESS", "Run on this Dask scheduler.")
choices = together(
    values("--opt NAME[:KEY=VALUE,...]", "Such as adam,cadam", "optimizers"),
    value("--alpha X", "For all; so too --beta1, --beta2 and --eps."),
    *(click.option(f"--{name}", hidden=True) for name in _SHORTCUTS[1:]),
)
optimizers = together(
    choices,
    value("-T --rounds N", "The horizon: 1000000, 1e6 or 1_000_000."),
    value("--seed S", "The first seed.  [default: 0]"),
    values("--record EXPR", 'A curve, such as "m/sqrt(v)"'),
    values("--claim EXPR", 'A lemma, such as "m**2 <= 5.6*v"', "claims"),
)
problem = together(
    click.argument("problem", metavar="PROBLEM|SCENARIO"),
    optimizers,
    value("--seeds N", "How many; all optimisers see the same draws."),
    values("--set KEY=VALUE", "An option of the problem"),
    value("--data FILE|NAME", "A path, or the name of a data set."),
    value("--test-data FILE|NAME", "Held-out rows, for test accuracy."),
    click.option("--no-regret", is_flag=True, help="Do not solve for the best fixed point."),
)
curves = together(
    value("--checkpoints N", "Rounds to record.  [default: 200, or 30]"),
    value("--window FIRST:LAST", "Record these rounds in full."),
    value("--coordinates I,J,...", "Whose curves to keep, from 0; at most 16."),
)
output = together(
    plugins,
    value("--threads N", "To compute on.  [default: one for each core]"),
    value("--out DIR", "Empty or new.  [default: under results/runs]"),
    formats,
    click.option("--no-plot", is_flag=True, help="Draw no figures."),
    report,
    click.option("--json", "as_json", is_flag=True, help="Print only the summary, as JSON."),
)


def say(text: str | bytes, **how: Any) -> None:
    # A reader that has left, such as `head`, must not cost the user the result.
    with suppress(BrokenPipeError):
        click.echo(text, **how)


def _repeatable(words: list[str]) -> str:
    """The command line, less the --out that a second run would be refused."""
    pairs = zip(["", *words], words)
    kept = (word for before, word in pairs if "--out" not in (before, word.partition("=")[0]))
    return shlex.join(["ocosim", *kept])


def perform(name: str, flags: dict[str, Any]) -> None:
    """Call `ocosim.<name>` as the flags say, and show the result."""
    from ocosim.api import calls
    from ocosim.api.delivery import Unfinished
    from ocosim.api.result import Diverged, Interrupted, Result
    from ocosim.results.storage import NO_CURVES, summary_json
    from ocosim.spec.syntax import parse_pairs

    as_json, shortcuts = flags.pop("as_json"), {key: flags.pop(key, None) for key in _SHORTCUTS}
    flags |= {key: parse_pairs(f"--{key}", flags[key]) for key in ("set", "grid") if key in flags}
    flags |= {"optimizers": None} if flags.get("optimizers") == () else {}
    flags |= {
        "options": {key: value for key, value in shortcuts.items() if value is not None},
        "regret": False if flags.pop("no_regret", False) else None,
        "plot": not flags.pop("no_plot"),
        "out": flags["out"] or True,
        "command": _repeatable(click.get_current_context().obj),
    }

    def show(result: Result) -> None:
        say(summary_json(result.summary) if as_json else f"{result!r}\n\n", nl=False)

    def tell_where(result: Result, what: str = "Saved") -> None:
        assert result.folder
        seen = sorted(path.name for path in result.folder.iterdir() if path.suffix in _TO_OPEN)
        say(f"{what} in {result.folder}" + (f"\n  {', '.join(seen)}" if seen else ""), err=as_json)
        if (result.folder / NO_CURVES).exists():
            export = shlex.join(["ocosim", "export", str(result.folder)])
            say(f"  curves.csv is left out for its size. To write it: {export}", err=as_json)

    try:
        tell_where(getattr(calls, name)(**flags, show=show))
    except Diverged as error:
        tell_where(error.result)
        raise
    except Interrupted as stop:
        result, what = stop.result, "The numbers, without their figures, are"
        if any(row.status == "partial" for row in result.rows):
            is_sweep = any(each.grid for each in result.scenario.experiments)
            kept = "cells" if is_sweep else "checkpoints, marked as partial,"
            what = f"{_to_resume(result.folder)} The finished {kept} are"
        tell_where(result, f"Stopped. {what}")
        raise
    except Unfinished as stop:
        say(f"Stopped, with no run to show yet. {_to_resume(stop.folder)}", err=True)
        raise
    except KeyboardInterrupt:
        say("Stopped while preparing, with no run to keep yet.", err=True)
        raise


def _to_resume(folder: object) -> str:
    return f"To resume, repeat the command with --out {shlex.quote(str(folder))}."
