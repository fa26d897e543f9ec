from typing import Any

import click

from ocosim.cli import flags


@click.command()
@flags.problem
@flags.grid
@flags.value("--metric QUANTITY", "Such as objective or test_accuracy.  [default: regret]")
@flags.value("--tuning-seeds N", "They follow the reported seeds.  [default: 5]")
@flags.curves
@flags.scheduler
@flags.output
def tune(**given: Any) -> None:
    """Tune the step, or a --grid, and compare on other seeds.

    \b
    ocosim tune svm --data a9a --opt amsgrad,cadam
    """
    flags.perform("tune", given)
