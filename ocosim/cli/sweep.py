from typing import Any

import click

from ocosim.cli import flags


@click.command()
@flags.problem
@flags.grid
@flags.value("--metric QUANTITY", "What to rank and draw.  [default: regret]")
@flags.scheduler
@flags.output
def sweep(**given: Any) -> None:
    """Run every cell of a grid. The same command with the same --out resumes.

    Where an optimiser and the problem share a KEY, the problem's is problem.KEY.

    \b
    ocosim sweep reddi --opt adam --grid beta1=lin:0:0.99:32 --grid beta2=0.9,0.99
    """
    flags.perform("sweep", given)
