"""A rule on a box in a few dimensions, with each coordinate of each run in a lane of its own.

The coordinates meet only in the sum of their losses. So d tiles, which hold whole runs, each play a
stretch, and their losses are then added in the vector driver's order. Every bit is that driver's.
"""

from ocosim.core.interfaces import Columns, Function
from ocosim.core.monitoring import Round, WatchedPoint, WatchedRate
from ocosim.engine.drivers.base import aligned
from ocosim.engine.drivers.journal import LOSS, RULE_RECORDS
from ocosim.engine.drivers.lanes import Lanes
from ocosim.engine.drivers.layout import Memory
from ocosim.engine.drivers.stretches import reserve_clock, tabulate
from ocosim.engine.drivers.vectors import WORTH_A_KERNEL
from ocosim.jit import vector_width
from ocosim.jit.access import Copy, Load, Store
from ocosim.jit.primitives import total, viewed
from ocosim.monitors.runs import Run, Setup
from ocosim.problems.separable import Separable

_MOST_DIMENSIONS = 12
"""Beyond this a run fills vectors well enough alone."""


class Coordinates(Lanes):
    @staticmethod
    def records(setup: Setup, count: int) -> tuple[type, ...]:
        problem, recording = setup.problem, setup.recording
        suits = (
            setup.rule
            and isinstance(problem, Separable)
            and problem.dimension <= _MOST_DIMENSIONS
            and problem.domain.name == "box"
            and problem.is_tame
            and problem.matrix.values.size == 1
            and not (recording.audit or recording.claims or recording.record)
            and not (recording.coordinates or setup.without_eps)
            and recording.rounds * count >= WORTH_A_KERNEL
        )
        return (Round, WatchedPoint, WatchedRate, *RULE_RECORDS) if suits else ()

    def width(self, count: int) -> int:
        return vector_width() * (1 if self.cells(count) <= vector_width() else 2)

    def memory(self, runs: list[Run], constants: Columns) -> Memory:
        losses = aligned((self.stretch * self.layout.width * self.problem.dimension,))
        return super().memory(runs, constants)._replace(own=(self.problem.matrix.values, losses))

    def play(self) -> Function:
        width, size, d = self.layout.width, self.layout.tile_size, self.problem.dimension
        stretch, constants_size = self.stretch, width * len(self.layout.constants)
        play_tile = self.tile_player([each for each in self.monitors if each.record is not Round])
        reserve_journal, (tell_round,) = self.journal_reserver(), self.recorders(Round)
        keep_losses = Copy(Load((LOSS,), "journal"), Store((0,)), width)

        def add_up(memory: Memory, first_tile: int, runs: int, j: int, t: float) -> None:
            for run in range(runs):
                loss = total(viewed(memory.own[1][(j * width + run) * d :][:d], (d,)))
                k, lane = first_tile + run * d // width, run * d % width
                at, constants = memory.first_tile + k * size, memory.constants[k * constants_size :]
                tell_round(memory.state, at + lane, Round(t, loss), constants, lane)

        def play(memory: Memory, done: int, end: int) -> None:
            (table, losses), clock, journal = memory.own, reserve_clock(), reserve_journal()
            tabulate(clock, done, end - done, table, False)
            for start in range(0, memory.cells // width, d):
                tiles = min(d, memory.cells // width - start)
                for first in range(0, end - done, stretch):
                    count = min(stretch, end - done - first)
                    for k in range(tiles):
                        play_tile(memory, start + k, journal, clock, done, first, count)
                        for j in range(count):
                            keep_losses(losses, (j * d + k) * width, journal, (j + 1) * width)
                    for j in range(count):
                        add_up(memory, start, tiles * width // d, j, float(done + first + j + 1))

        return play
