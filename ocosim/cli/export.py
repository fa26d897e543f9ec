from pathlib import Path

import click

from ocosim.cli import flags


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
def export(folder: Path) -> None:
    """Write the curves.csv that a large result left out.

    \b
    ocosim export results/runs/NAME
    """
    from ocosim.results.folder import held, write_files
    from ocosim.results.storage import CURVES, NO_CURVES, read_record

    record = read_record(folder)
    with held(folder):
        (path,) = write_files(folder, {CURVES: record.export})
        (folder / NO_CURVES).unlink(missing_ok=True)
    flags.say(str(path))
