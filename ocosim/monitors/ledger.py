"""The ledger: regret as an exact sum of the terms of the usual proof (docs/remark-3.6.md).

Each term is at most quadratic in the comparator u, so a few sums for each coordinate give it for
whichever u a checkpoint turns out to have. Below, h = 1/lr.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ocosim.core.interfaces import Array, Columns, State, View, sums
from ocosim.core.monitoring import Monitor, Step
from ocosim.core.rows import Outcome
from ocosim.jit.elementary import larger
from ocosim.monitors.runs import Setup
from ocosim.problems.base import Hindsight

SIGNS = {"drift": 1, "step": 1, "lag": 1, "projection": -1, "remainder": -1, "curvature": -1}
_SPLIT = ("dh", "dh_x", "dh_xx", "step")


def _add_terms(totals: State, dh: float, r: Step) -> State:
    weighted = dh * r.x
    return (
        totals[0] + dh,
        totals[1] + weighted,
        totals[2] + weighted * r.x,
        totals[3] + r.move * r.direction,
    )


def _sum_ledger(state: State, r: Step, o: Any) -> State:
    rise, hold = state[:4], state[4:8]
    lag, lag_x, cut, cut_x, climb, h_before, y_before = state[8:]
    h = 1 / r.lr
    if r.rose:
        rise = _add_terms(rise, h - h_before, r)
    else:
        hold = _add_terms(hold, h - h_before, r)
    behind = r.g - r.direction
    # Last round's projection is booked now that its result, x, is known.
    removed = h_before * (y_before - r.x)
    return (
        *rise,
        *hold,
        lag + behind,
        lag_x + behind * r.x,
        cut + removed,
        cut_x + removed * (y_before + r.x),
        climb + larger(h - h_before, 0.0),
        h,
        r.x - r.move,
    )


def _sum_tangents(state: State, r: Step, o: Any) -> State:
    return (state[0] + r.g * r.x,)


def _read_ledger(view: View, best: Hindsight, earlier: Columns) -> Columns:
    u, x, h, y = best.point, view["x"], view["h"], view["y"]
    assert u is not None
    parts: Columns = {}
    for case in ("rise", "hold"):
        dh, dh_x, dh_xx, step = (view[f"{case}_{name}"] for name in _SPLIT)
        parts |= {
            f"drift_{case}": (dh_xx - 2 * u * dh_x + u * u * dh) / 2,
            f"step_{case}": step / 2,
        }
    terms = {name: parts[f"{name}_rise"] + parts[f"{name}_hold"] for name in ("drift", "step")}
    terms["lag"] = view["lag_x"] - u * view["lag"]
    pending = h * (y - x) * (y + x - 2 * u)
    terms["projection"] = (view["cut_x"] - 2 * u * view["cut"] + pending) / 2
    terms["remainder"] = h * (x - u) ** 2 / 2
    ledger = {
        name: term.sum(axis=-1)
        for name, term in (terms | (parts if "rises" in view else {})).items()
    }
    regret = view.head("loss")[..., 0] - best.minimum
    ledger["curvature"] = np.zeros_like(regret)
    if not view.runs[0].problem.is_linear:
        ledger["curvature"] = (view["tangent_x"] - u * view["gradient_sum"]).sum(axis=-1) - regret
    ledger["residual"] = regret - sum(sign * ledger[name] for name, sign in SIGNS.items())
    ledger["rounding_floor"] = _rounding_floor(view, u)
    return {f"ledger_{name}": column for name, column in ledger.items()}


def _rounding_floor(view: View, u: Array) -> Array:
    """Each round rounds x by 2^-53 of itself, and the identity weighs that by h (x - u)."""
    radius = view.constant("radius")[:, None]
    size = np.where(np.isfinite(radius), radius, np.maximum(np.abs(u), np.abs(view["x"])))
    return 2.0**-50 * view.t * (view["climb"] * size**2).sum(axis=-1)


def _finish(view: View, columns: Columns, outcomes: list[Outcome]) -> None:
    last = {k[7:]: values[-1].tolist() for k, values in columns.items() if k[:7] == "ledger_"}
    for outcome, *values in zip(outcomes, *last.values()):
        outcome.ledger = {k: v if math.isfinite(v) else None for k, v in zip(last, values)}


_SUMS = sums(
    *(f"{case}_{name}" for case in ("rise", "hold") for name in _SPLIT),
    *("lag", "lag_x", "cut", "cut_x", "climb"),
    h=0,
    y=0,
)
_LEDGER = Monitor(_sum_ledger, _SUMS, Step, compare=_read_ledger, finish=_finish)
_TANGENTS = Monitor(_sum_tangents, sums("tangent_x"), Step)
"""For the curvature term, which linear losses do not have."""


def monitors(setup: Setup) -> Iterator[Monitor]:
    if setup.recording.audit and setup.has_lr:
        yield from (_LEDGER,) if setup.problem.is_linear else (_LEDGER, _TANGENTS)
