"""A monitor follows a run from inside the kernel. A driver tells it of each round by a record.

There is a kind of record for each set of things that some driver knows, so none is made up.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ocosim.core.interfaces import NEVER, Columns, Fields, Function, State, View

SLACK = 1e-12
"""The relative allowance for rounding in every audited inequality."""


class Round(NamedTuple):
    """Once a round: the learner's loss."""

    t: float
    loss: float


class Gradient(NamedTuple):
    """Once a round: |g|^2, and the largest <g, x> over the domain."""

    square: float
    support: float


class Norm(NamedTuple):
    """Once a round, where the coordinates are not at hand: the loss and the new |x|^2."""

    t: float
    loss: float
    square: float


class Play(NamedTuple):
    """A coordinate's part in round t, under any learner. It goes from x to x - move."""

    t: float
    loss: float
    g: float
    x: float
    move: float


class Step(NamedTuple):
    """The same under a rule, before the projection. `state` is the rule's, after the round."""

    t: float
    loss: float
    g: float
    x: float
    move: float
    direction: float
    lr: float
    rose: bool
    state: State


class Rate(NamedTuple):
    t: float
    lr: float
    lr_before: float


class Case(NamedTuple):
    """What round t did to a coordinate's envelope. It rose if `excess` is positive."""

    t: float
    g: float
    excess: float
    envelope: float
    envelope_before: float


class WatchedPoint(NamedTuple):
    """Where a coordinate whose curves are kept is after the projection."""

    value: float


class WatchedRate(NamedTuple):
    value: float


class Judged(NamedTuple):
    """Of a monitor whose notes are a claim's margin and its two sides.

    The margin is negative exactly where the claim fails. The driver keeps these fields for the run.
    """

    name: str
    shown: tuple[str, ...]
    """The fields of the record, or of the rule's state, to note at the first failure."""

    @property
    def counts(self) -> dict[str, float]:
        """The failures so far, and the least margin since the last checkpoint."""
        return {f"{self.name}_violations": 0.0, f"{self.name}_least": NEVER}

    def moment(self, kind: str) -> dict[str, float]:
        """Where that margin was last seen ("tightest"), or the "first" failure."""
        values = [f"value_{name}" for name in self.shown] if kind == "first" else []
        keys = ("round", "coordinate", "left", "right", *values)
        return {f"{self.name}_{kind}_{key}": math.nan for key in keys}

    @property
    def fields(self) -> Fields:
        return Fields(self.counts | self.moment("tightest") | self.moment("first"))


@dataclass(frozen=True, eq=False)
class Monitor:
    """`update(state, record, o) -> state` in compiled code, and its read-outs in NumPy.

    Read-outs give columns of shape (stops, runs), or (stops, runs, watched coordinates). Each
    becomes a curve, and one that is declared as a `Quantity` also ends in the run's row.
    """

    update: Function | None = None
    fields: Fields = field(default_factory=Fields)
    record: type = Round
    read: Callable[[View], Columns] = lambda view: {}
    compare: Callable[[View, Any, Columns], Columns] = lambda view, best, earlier: {}
    """Wherever the comparator is known: from its `Hindsight`, and the earlier monitors' columns."""
    finish: Callable[[View, Columns, list[Any]], None] = lambda view, columns, outcomes: None
    """Completes each run's `Outcome`, from the last checkpoint and the columns up to it."""
    numbers: Callable[[Any], Mapping[str, float]] | None = None
    """From a `Run`, what `update` finds in `o`."""
    ordered: bool = True
    """False if it only uses `tally`, `lowest` and `highest`, and so can take 4 rounds at once."""
    restarts: tuple[str, ...] = ()
    """The fields that start afresh after each checkpoint."""
    halved: str = ""
    """A field that the read-out needs from round t // 2 too."""
    notes: int = 0
    """If any, `update(state, record, o, given)` gives (state, so many numbers for the journal)."""
    given: "Monitor | None" = None
    """Whose notes those are."""
    judged: Judged | None = None


def options_named(*names: str) -> Callable[[Any], Mapping[str, float]]:
    """For `Monitor.numbers`."""
    return lambda run: {name: run.number(name) for name in names}
