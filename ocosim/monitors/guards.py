"""A guard notes the first round in which a run's state is not finite."""

import math
from typing import Any

import numpy as np

from ocosim.core.interfaces import NEVER, Array, Fields, State
from ocosim.core.monitoring import Monitor, Norm, Step
from ocosim.jit.primitives import lowest, tally
from ocosim.monitors.runs import Setup

LARGEST_GRADIENT, SMALLEST_GRADIENT = 1e150, 1e-140
_OVERFLOW = float(np.finfo(float).max) / LARGEST_GRADIENT


def _is_finite(r: Step) -> bool:
    """One sum that is finite only if the step, the loss and the square of the gradient all are."""
    return abs(r.x - r.move + (r.loss + r.g * _OVERFLOW)) < math.inf


def unsoundness(x: Array, g: Array) -> float:
    """0 if x and the square of the gradient are finite, and NaN if not."""
    total = 0.0
    for i in range(len(x)):
        total = tally(total, (x[i] + g[i] * _OVERFLOW) * 0.0)
    return total


def _rule(state: State, r: Step, o: Any) -> State:
    return (lowest(state[0], NEVER if _is_finite(r) & (r.lr > 0) else r.t),)


def _tame(state: State, r: Step, o: Any) -> State:
    """Enough where no loss or gradient can overflow."""
    return (lowest(state[0], NEVER if (abs(r.move) < math.inf) & (r.lr > 0) else r.t),)


def _without_eps(state: State, r: Step, o: Any) -> State:
    vanishes = (r.g != 0) & (abs(r.g) < SMALLEST_GRADIENT)
    return _rule((lowest(state[0], r.t if vanishes else NEVER),), r, o)


def _norm(state: State, r: Norm, o: Any) -> State:
    return (lowest(state[0], NEVER if abs(r.size + r.loss) < math.inf else r.t),)


def guard(setup: Setup, records: tuple[type, ...]) -> Monitor:
    """The closest guard that a driver with these records allows."""
    usual = _without_eps if setup.without_eps else _tame if setup.problem.is_tame else _rule
    updates: dict[type, Any] = {Step: usual, Norm: _norm}
    record = next(each for each in updates if each in records)
    return Monitor(updates[record], Fields({"fault": NEVER}), record, ordered=False)


def describe_fault(t: int, without_eps: bool) -> str:
    cause = (
        "the step or the loss left float64, lr was not positive, or |g| passed "
        f"{LARGEST_GRADIENT:g}"
    )
    if without_eps:
        cause += (
            f"; at eps = 0, so does a step over a zero moment, or 0 < |g| < {SMALLEST_GRADIENT:g}"
        )
    mend = "Raise eps, lower" if without_eps else "Lower"
    return f"the state stopped being finite in round {t}: {cause}. {mend} the step or rescale."
