import click

from ocosim.cli import flags


@click.command("list")
@click.argument("name", required=False)
@flags.plugins
def listing(name: str | None, plugins: tuple[str, ...]) -> None:
    """Show the optimisers, problems and scenarios, or explain one.

    \b
    ocosim list cadam
    """
    from ocosim.api.plugins import load_plugin
    from ocosim.report.listing import describe

    for plugin in plugins:
        load_plugin(plugin)
    flags.say(describe(name))
