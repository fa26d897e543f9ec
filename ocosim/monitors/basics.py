"""What every run records: its loss, its iterate and its learning rates."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ocosim.core.interfaces import Array, Columns, Fields, State, View, sums
from ocosim.core.monitoring import SLACK, Monitor, Rate, Round, WatchedPoint, WatchedRate
from ocosim.core.quantities import always, declare, declare_quietly, never
from ocosim.jit.primitives import highest, lowest
from ocosim.monitors.programs import counter
from ocosim.monitors.runs import Setup

declare(
    "cumulative_loss",
    "cumulative loss",
    heading="loss",
    format=".6g",
    place=5,
    tabled=lambda row: row.values["regret"] is None,
    drawn=never,
    promised=always,
)
declare("lr_increases", "lr increases", "count", place=40, drawn=never, promised=always)
declare_quietly("first_lr_increase", "first lr increase", "round")


def _sum_loss(state: State, r: Round, o: Any) -> State:
    return (state[0] + r.loss,)


def _read_loss(view: View) -> Columns:
    return {"cumulative_loss": view.head("loss")[..., 0]}


def _widen(state: State, r: Any, o: Any) -> State:
    return lowest(state[0], r.value), highest(state[1], r.value)


def _median(values: Array, axis: int) -> Array:
    """As NumPy's, which is several times slower: only for one rank is its selection vectorised."""
    half, odd = divmod(values.shape[axis], 2)
    parted = np.partition(values, half, axis)
    upper = np.where(np.isnan(parted[..., half:].max(axis)), np.nan, parted[..., half])
    return upper if odd else (parted[..., :half].max(axis) + upper) / 2


def by_coordinate(name: str, view: View, values: Array) -> Columns:
    """Values at the watched coordinates and, in d dimensions, over them all."""
    columns = {name: values[..., view.watched]}
    if values.shape[-1] > 1:
        summaries: dict[str, Any] = {"min": np.min, "median": _median, "max": np.max}
        columns |= {f"{name}_{key}": of(values, axis=-1) for key, of in summaries.items()}
    return columns


def _extremes(name: str, record: type) -> Monitor:
    def read(view: View) -> Columns:
        ends = {end: view.head(end, len(view.watched)) for end in fields.initial}
        return by_coordinate(name, view, view[name]) | ends

    fields = Fields({f"{name}_low": math.inf, f"{name}_high": -math.inf})
    return Monitor(_widen, fields, record, read, ordered=False, restarts=tuple(fields.initial))


_LOSS = Monitor(_sum_loss, sums("loss"), Round, _read_loss)
_ITERATE, _RATE = _extremes("x", WatchedPoint), _extremes("lr", WatchedRate)
_LR_NEVER_RISES = f"lr <= lr_before * {1 + SLACK!r}"
_INCREASES = counter(_LR_NEVER_RISES, Rate, "lr_increases")
_AUDITED_INCREASES = counter(_LR_NEVER_RISES, Rate, "lr_increases", "first_lr_increase")


def monitors(setup: Setup) -> Iterator[Monitor]:
    yield _LOSS
    if setup.has_lr:
        yield _AUDITED_INCREASES if setup.recording.audit else _INCREASES
    if setup.recording.curves:
        yield from (_ITERATE, _RATE) if setup.has_lr else (_ITERATE,)
