import click

from ocosim.cli import flags


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
def fetch(names: tuple[str, ...]) -> None:
    """Download a data set.

    NAME is a9a, cod-rna, gisette, ijcnn1, liver-disorders or madelon.
    The training and test files go to the cache folder, where --data NAME finds them.

    \b
    ocosim fetch a9a
    """
    from ocosim import data

    for name in names:
        for path in data.fetch(name, progress=True):
            flags.say(str(path))
