from typing import Any

import click

from ocosim.cli import flags


@click.command()
@flags.choices
@flags.values("--claim EXPR", 'A lemma, such as "m**2 <= 5.6*v"', "claims")
@flags.values("--for-all OPTION,...", "For every value of these options")
@flags.values("--set KEY=VALUE", "radius (1), gradient: max |g| (1)")
@flags.value("-T --rounds N", "Where a bound is evaluated.  [default: 1e6]")
@flags.output
def prove(**given: Any) -> None:
    """Prove that a rule's regret is O(sqrt T), or refute it.

    The verdict is proved, refuted or open. Each has a page to paste, and the first two a
    certificate for ocosim verify.

    \b
    ocosim prove --opt adam:beta2=0.999,cadam
    ocosim prove --opt adam --claim "m**2 <= 5.6*v"
    """
    flags.perform("prove", given)
