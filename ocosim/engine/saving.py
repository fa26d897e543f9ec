"""Runs as of some round, in a form from which they can go on.

Every array has a place for each run and is named after its field, so that nothing depends on how
the runs were packed. Draws are counted by the round, and need no state.
"""

import math
import zlib
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from ocosim.core.interfaces import Array, Columns
from ocosim.engine.plan import Plan
from ocosim.engine.player import Halves, Player, Snapshots
from ocosim.engine.timetable import Timetable
from ocosim.optimizers.base import Learner

_LONG_RUN = 10**5
_LONGEST_ZOOM = 3000


class Piece(NamedTuple):
    """Consecutive rows of the curves. Each column has the shape (rows, runs)."""

    t: Array
    columns: Columns


class Progress(NamedTuple):
    """Of a job. Replaced whole, so that another thread always sees a consistent one."""

    pieces: tuple[Piece, ...] = ()
    latest: Snapshots | None = None
    """At the last checkpoint."""
    faults: Array = np.empty(0)


class Saved(Struct, frozen=True, kw_only=True):
    t: int
    stops: int
    """A checksum of the stops so far, at which the ranges started afresh."""
    fields: dict[str, Any]
    arrays: dict[str, Any]
    """What the driver keeps beside the fields."""
    checkpoint: int
    """The last one, or 0."""
    at_checkpoint: dict[str, Any]
    """Those fields that had other values there."""
    halves: dict[int, dict[str, Any]]
    reasons: list[dict[str, str]]
    rounds: Any
    columns: dict[str, Any]
    """The curves at those rounds. Only here is the run the second axis, and not the first."""
    keys: list[str] = []
    """What each run is, but for its length."""
    rows: list[int] = []
    """Each run's place in its record."""


def stops_until(timetable: Timetable, t: int) -> int:
    made = timetable.kept & (timetable.rounds <= t)
    return zlib.crc32(timetable.rounds[made].tobytes() + timetable.main[made].tobytes())


def last_to_save(plan: Plan) -> int:
    """The last round at which a state is of any use to a longer run."""
    method, recording = plan.setup.method, plan.recording
    if isinstance(method, Learner) and method.in_python:
        return 0
    first, last = recording.window or (0, 0)
    # An audit's window moves with the horizon, so a longer run has none here.
    if recording.audit and last == recording.rounds and last - first < _LONGEST_ZOOM:
        return first - 2
    return recording.rounds


def _size(player: Player, t: int) -> int:
    return len(player.memory.state) + sum(map(np.size, _arrays(player, t).values()))


def is_worth_storing(player: Player, t: int) -> bool:
    """A large state after few rounds takes longer to write and read than to reach again."""
    return t >= min(_LONG_RUN, _size(player, t) / len(player.runs))


def seconds_between_saves(player: Player, progress: Progress) -> float:
    """So that copying takes a small share of the time."""
    curves = sum(np.size(each) for piece in progress.pieces for each in piece.columns.values())
    return min(20, 0.25 + 5e-7 * (_size(player, player.t) + curves))


def _arrays(player: Player, t: int) -> Columns:
    """Views, of shape (runs, numbers), of what outlasts a round in `Memory.own`."""
    problem, method, own = player.plan.problem, player.plan.setup.method, player.memory.own
    arrays = Columns()
    if isinstance(method, Learner):
        arrays |= {f"learner.{name}": each for name, each in zip(method.state, own.arrays)}
    if problem.solved and problem.values["order"] == "shuffle":
        arrays["deck"] = own.deck
    if problem.whole:
        arrays["played"] = own.played[:t]
    return {name: each.reshape(len(player.runs), -1) for name, each in arrays.items()}


def _fields(player: Player, state: Array) -> Columns:
    return Snapshots(player, np.zeros((1, 1)), state[None]).by_field()


def joined(pieces: tuple[Piece, ...]) -> Piece:
    if len(pieces) <= 1:
        return pieces[0] if pieces else Piece(np.empty(0, np.int64), {})
    # A later piece with a checkpoint has every column, in their order.
    runs = {name: each.shape[1] for piece in pieces[::-1] for name, each in piece.columns.items()}
    columns = Columns()
    for name, count in runs.items():
        parts = [c[name] if name in c else np.full((len(t), count), math.nan) for t, c in pieces]
        columns[name] = np.concatenate(parts)
    return Piece(np.concatenate([piece.t for piece in pieces]), columns)


def save(player: Player, progress: Progress, halves: Halves) -> Saved:
    t, latest = player.t, progress.latest
    fields = {name: each.copy() for name, each in _fields(player, player.memory.state).items()}
    checkpoint, then = (int(latest.t[0, 0]), latest.by_field()) if latest else (0, {})
    if latest and checkpoint // 2 in latest.halves:
        halves = halves | {checkpoint // 2: latest.halves[checkpoint // 2]}
    if player.plan.halved:
        now = Snapshots(player, np.array([[t]]), player.memory.state[None])
        halves = halves | {t: {name: now[name][0].copy() for name in player.plan.halved}}
    rounds, columns = joined(progress.pieces)
    return Saved(
        t=t,
        stops=stops_until(player.plan.timetable, t),
        fields=fields,
        arrays={name: each.copy() for name, each in _arrays(player, t).items()},
        checkpoint=checkpoint,
        at_checkpoint={k: v.copy() for k, v in then.items() if v.tobytes() != fields[k].tobytes()},
        halves=halves,
        reasons=list(map(dict, player.reasons)),
        rounds=rounds,
        columns=columns,
    )


def restore(player: Player, saved: Saved) -> Progress:
    """Into a new player. Cells that only pad a vector keep their first values."""
    state, player.t = player.memory.state, saved.t
    places = _fields(player, np.arange(len(state)))
    for name, values in saved.fields.items():
        state[places[name]] = values
    for name, array in _arrays(player, saved.t).items():
        array[:] = saved.arrays[name]
    player.reasons = list(map(dict, saved.reasons))
    latest = None
    if saved.checkpoint:
        then = state.copy()
        for name, values in saved.at_checkpoint.items():
            then[places[name]] = values
        latest = Snapshots(player, np.array([[saved.checkpoint]]), then[None], saved.halves)
    pieces = (Piece(saved.rounds, saved.columns),) if len(saved.rounds) else ()
    return Progress(pieces, latest, saved.fields["fault"].min(axis=-1))
