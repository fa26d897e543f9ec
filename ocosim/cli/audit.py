from typing import Any

import click

from ocosim.cli import flags


@click.command()
@flags.problem
@click.option(
    "--rivals/--no-rivals", default=True, help="Run C-Adam's two forms and AMSGrad together."
)
@flags.curves
@flags.output
def audit(**given: Any) -> None:
    """Check each step of the regret's proof on a live run.

    \b
    ocosim audit reddi --opt cadam
    """
    flags.perform("audit", given)
