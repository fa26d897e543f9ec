"""Results that were run apart, as one."""

import os

from ocosim.api.result import PathLike, Result, load
from ocosim.core.errors import UsageError
from ocosim.results.combining import combined


def combine(*results: Result | PathLike) -> Result:
    """One result with every run of these results or folders, to draw, tabulate or save.

    Runs on the same problem share a panel. A label that occurs twice there gains what differs,
    as in `adam (alpha=0.1)`.
    """
    if not results or not all(isinstance(each, Result | str | os.PathLike) for each in results):
        raise UsageError("combine takes results or their folders, as in combine(a, b).")
    return Result.of(combined([r if isinstance(r, Result) else load(r) for r in results]), None)
