"""Regret against each prefix's best point."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ocosim.core.interfaces import Columns, Fields, State, View
from ocosim.core.monitoring import Monitor, Play, options_named
from ocosim.core.quantities import GROWTH, always, declare, declare_quietly
from ocosim.core.rows import Outcome
from ocosim.hindsight import is_certified
from ocosim.jit.elementary import larger, smaller
from ocosim.monitors.runs import Setup
from ocosim.problems.base import Hindsight

declare("regret", "regret", format=".6g", place=0, guides=GROWTH, promised=always)
declare_quietly("regret_gap", "uncertainty of the regret", promised=always)
declare_quietly("best_loss", "the comparator's loss")
declare_quietly("start_loss", "loss of never moving")


def _track_regret(state: State, r: Play, o: Any) -> State:
    low, high, loss, slope = state
    loss, slope = loss + r.loss, slope + r.g
    regret = loss + o.radius * abs(slope)
    return smaller(low, regret), larger(high, regret), loss, slope


_RANGE = Monitor(
    _track_regret,
    Fields({"regret_low": math.inf, "regret_high": -math.inf, "plain_loss": 0, "plain_slope": 0}),
    record=Play,
    numbers=options_named("radius"),
    restarts=("regret_low", "regret_high"),
)
"""For linear losses on an interval, where every round's best point is an end of it."""


def _compare(view: View, best: Hindsight | None, earlier: Columns) -> Columns:
    columns = view.runs[0].problem.rivals(view, view.head("loss")[..., 0], best)
    if best is None:
        return columns
    regret = view.head("loss")[..., 0] - best.minimum
    columns |= {"regret": regret, "regret_gap": best.gap, "best_loss": best.minimum}
    if "regret_low" in view:
        # The range comes from plain sums, so its last digits give way to the compensated ones.
        columns["regret_low"] = np.minimum(view["regret_low"][..., 0], regret)
        columns["regret_high"] = np.maximum(view["regret_high"][..., 0], regret)
    return columns


def _finish(view: View, columns: Columns, outcomes: list[Outcome]) -> None:
    for outcome, loss in zip(outcomes, view.runs[0].problem.start_loss(view).tolist()):
        outcome.values["start_loss"] = loss if math.isfinite(loss) else None
    if "regret" in columns:
        # Every checkpoint's solve must have certified, not only the last.
        solved = ~np.isnan(columns["regret_gap"])
        good = is_certified(columns["best_loss"], columns["regret_gap"]) | ~solved
        for outcome, certified in zip(outcomes, (good.all(axis=0) & solved[-1]).tolist()):
            outcome.certified = certified


_REGRET = Monitor(compare=_compare, finish=_finish)


def monitors(setup: Setup) -> Iterator[Monitor]:
    yield _REGRET
    on_interval = setup.problem.is_linear and setup.problem.dimension == 1
    if setup.recording.curves and setup.has_regret and on_interval:
        yield _RANGE
