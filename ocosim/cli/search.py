from typing import Any

import click

from ocosim.cli import flags


@click.command()
@flags.optimizers
@flags.value(
    "--objective QUANTITY",
    "What to maximise: bound-ratio, or a quantity such as switches or a recorded one.  "
    "[default: each claim's violation, or else regret]",
)
@flags.values("--set KEY=VALUE", "radius (1), start (0), or gradient, the largest |g| (1)")
@flags.value("--budget N", "Sequences to try for each.  [default: 4096]")
@flags.value("--max-period N", "Of a periodic adversary.  [default: 1000]")
@flags.output
def search(**given: Any) -> None:
    """Find the gradients that hurt an optimiser most. T is 1e5 by default.

    \b
    ocosim search --opt cadam -T 1e5
    ocosim search --opt adam --claim "m**2 <= 5.4*v"
    """
    flags.perform("search", given)
