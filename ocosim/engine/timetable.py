"""The rounds at which a kernel stops for a snapshot."""

from dataclasses import dataclass

import numpy as np

from ocosim.core.interfaces import Array
from ocosim.monitors.runs import Recording


def log_spaced(rounds: int, count: int) -> Array:
    """`count` distinct rounds that end at `rounds`, as evenly spread in log t as they can be."""
    count = min(count, rounds)
    ideal = np.rint(np.geomspace(rounds, 1, count)[::-1]).astype(np.int64)
    steps = np.arange(count)
    return np.maximum.accumulate(ideal - steps) + steps


def checkpoints_of(recording: Recording) -> Array:
    """Each leg of an extended run has those of the horizon that it had then."""
    end, reached, parts = recording.rounds, 0, []
    for horizon, until in (*recording.legs, (end, end)):
        own = log_spaced(horizon, recording.checkpoints)
        parts.append(own[(reached < own) & (own <= min(until, end - 1))])
        reached = max(reached, until)
    return np.concatenate([*parts, [end]])


@dataclass(frozen=True)
class Timetable:
    rounds: Array
    kept: Array
    """Whether a stop makes a row of the curves. The others serve suffix averages."""
    main: Array
    """Whether it is a checkpoint, where costly quantities are computed too."""

    @classmethod
    def of(cls, recording: Recording, halves: bool) -> "Timetable":
        kept = main = checkpoints_of(recording)
        if recording.window:
            # The round before the window makes its first round's counts a difference.
            first, last = recording.window
            kept = np.union1d(main, np.arange(max(1, first - 1), last + 1))
        rounds = np.union1d(kept, main[main > 1] // 2) if halves else kept
        return cls(rounds, np.isin(rounds, kept), np.isin(rounds, main))
