from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from ocosim.cli import flags


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=Path)
@flags.values("--figure NAME", "Draw only this", "figures")
@flags.formats
@flags.values("--style NAME|FILE", "column (3.25 in), two-column, or one of Matplotlib's")
@click.option("--size", type=(float, float), metavar="WIDTH HEIGHT", help="In inches.")
@click.option(
    "--color", "colors", type=(str, str), multiple=True, metavar="LABEL COLOUR", help="Repeatable."
)
@click.option(
    "--label",
    "labels",
    type=(str, str),
    multiple=True,
    metavar="OLD NEW",
    help="TeX goes between $ signs; repeatable.",
)
@click.option(
    "--no-guides", "guides", flag_value=False, default=True, help="No slopes to compare with."
)
@click.option("--no-bands", "bands", flag_value=False, default=True, help="No intervals or ranges.")
@click.option("--no-legend", "legend", flag_value=False, default=True, help="No legend.")
@click.option("--no-titles", "titles", flag_value=False, default=True, help="No titles on panels.")
@flags.value("--out DIR", "An empty or new folder.  [default: DIR, or for several a new one]")
@flags.report
def plot(
    folders: Sequence[Path],
    formats: Sequence[str],
    figures: Sequence[str],
    report: bool | None,
    out: str | None,
    **look: Any,
) -> None:
    """Draw a saved result again, or several together.

    \b
    ocosim plot DIR --format pdf
    ocosim plot DIR1 DIR2 --style column --color adam black --out both
    """
    from ocosim.api.combining import combine
    from ocosim.api.result import check_formats, load
    from ocosim.report.figures import check_request
    from ocosim.report.style import Style
    from ocosim.results.folder import contents, held, new_folder

    look |= {key: dict(look[key]) for key in ("colors", "labels")}
    given: Any = {"formats": check_formats(formats), "figures": figures, "report": report} | look
    result = combine(*folders) if folders[1:] else load(folders[0])
    if out or folders[1:]:
        check_request(result, figures, Style.of(look))
        folder = result.save(out or new_folder("combined"), **given)
        paths = sorted(folder / name for name in contents(folder))
    else:
        with held(folders[0]) as folder:
            paths = result.publish(folder, **given)
    flags.say("\n".join(map(str, paths)))
