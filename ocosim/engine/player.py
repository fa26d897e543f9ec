"""One kernel at work on some runs, and views of the snapshots that it leaves."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ocosim.core.interfaces import Array, Columns
from ocosim.engine.drivers.base import Stops
from ocosim.engine.plan import Plan
from ocosim.engine.timetable import Timetable
from ocosim.jit import is_off
from ocosim.monitors.runs import Run

_WORK_PER_CALL = 10**7
"""Cell updates between returns to Python: some tens of milliseconds."""
_SNAPSHOT_VALUES = 2**20
Halves = dict[int, Columns]
"""Fields at the rounds that lie halfway to a checkpoint."""


class Raised(Exception):
    """An exception came out of a kernel. Only a user's code raises there."""


class Player:
    def __init__(self, plan: Plan, runs: list[Run], changed: Columns | None = None) -> None:
        self.plan, self.runs = plan, runs
        self.constants = plan.constants(runs) | (changed or {})
        self.memory = plan.driver.memory(runs, self.constants)
        self.reasons: list[dict[str, str]] = [{} for _ in runs]
        self.t = 0

    def play(
        self, timetable: Timetable, singly: bool, pause: int = 0
    ) -> Iterator[tuple[int, slice, "Snapshots"]]:
        """After each short burst: the round reached, the stops made, and their state.

        If `singly`, a burst never goes past a checkpoint. One burst ends at round `pause`.
        """
        memory, t = self.memory, self.t
        done = int(timetable.rounds.searchsorted(t, "right"))
        burst = max(1, (1000 if is_off() else _WORK_PER_CALL) // self.plan.driver.work(memory))
        most = max(1, min(len(timetable.rounds), _SNAPSHOT_VALUES // len(memory.state)))
        while done < len(timetable.rounds):
            coming = slice(done, done + most)
            if singly and timetable.main[coming].any():
                coming = slice(done, done + int(timetable.main[coming].argmax()) + 1)
            snapshots = np.empty((len(timetable.rounds[coming]), len(memory.state)))
            stops = Stops(timetable.rounds[coming], timetable.kept[coming], snapshots)
            advance = self.plan.kernel(memory, stops, t, t)
            until = min(t + burst, pause) if t < pause else t + burst
            try:
                t, made = advance(memory, stops, t, until)
            except Exception as error:
                raise Raised from error
            self.t = t
            view = Snapshots(self, stops.rounds[:made, None], snapshots[:made])
            yield t, slice(done, done + made), view
            done += made


@dataclass
class Snapshots:
    """The engine's `View`."""

    player: Player
    t: Array
    states: Array
    halves: Halves = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.runs, self.reasons = self.player.runs, self.player.reasons
        self.driver, self.watched = self.player.plan.driver, self.player.plan.setup.watched
        self._tiles, self._known = self.states[:, self.player.memory.first_tile :], Columns()
        self._cells = max(self.driver.cells(len(self.runs)), len(self.watched))

    def only(self, chosen: Array) -> "Snapshots":
        return self if chosen.all() else replace(self, t=self.t[chosen], states=self.states[chosen])

    def __contains__(self, name: str) -> bool:
        return name in self.driver.layout.row

    def _read(self, name: str, cells: int) -> Array:
        x = self.states[:, : len(self.runs) * self.driver.problem.dimension]
        values = self.driver.read(name, x, self._tiles, cells)
        return values.reshape(len(self.t), len(self.runs), -1)

    def __getitem__(self, name: str) -> Array:
        if name not in self._known:
            self._known[name] = self._read(name, self._cells)
        return self._known[name]

    def head(self, name: str, count: int = 1) -> Array:
        alone = len(self.runs) == 1 and count > 0
        return (self._read(name, min(count, self._cells)) if alone else self[name])[..., :count]

    def constant(self, name: str) -> Array:
        return self.player.constants[f"problem.{name}"]

    def halfway(self, name: str) -> Array:
        """NaN for a round that had passed when the run was extended."""
        start = np.zeros_like(self[name][0])
        known = {0: start} | {t: fields[name] for t, fields in self.halves.items()}
        return np.array([known.get(t // 2, start * np.nan) for t in self.t[:, 0].tolist()])

    def by_field(self) -> Columns:
        """The first snapshot as the kernel has it: x and each row of a tile, as (runs, cells)."""
        x = self.states[0, : len(self.runs) * self.driver.problem.dimension]
        layout = self.driver.layout
        rows = {name: layout.cells_of(self._tiles[:1], name, self._cells) for name in layout.row}
        return {name: each.reshape(len(self.runs), -1) for name, each in ({"x": x} | rows).items()}

    @property
    def played(self) -> Array:
        return self.player.memory.own.played

    def at_rounds(self, rounds: Array) -> "Snapshots":
        player, every = Player(self.player.plan, self.runs), np.full(len(rounds) - 1, True)
        states, later = [player.memory.state[None].copy()], Timetable(rounds[1:], every, every)
        states += [view.states for *_, view in player.play(later, False)]
        return Snapshots(player, rounds[:, None], np.concatenate(states))

    def replay(self, t: int, **constants: Array) -> "Snapshots":
        changed = {f"problem.{name}": values for name, values in constants.items()}
        return replay(self.player.plan, self.runs, t, changed)


def replay(plan: Plan, runs: list[Run], t: int, changed: Columns | None = None) -> Snapshots:
    """The state after the first t rounds."""
    once = Timetable(np.array([t]), np.array([True]), np.array([True]))
    *_, (_, _, snapshots) = Player(plan, runs, changed).play(once, False)
    return snapshots
