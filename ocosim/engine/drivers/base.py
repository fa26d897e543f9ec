"""What every driver shares: its layout, and the outer loop of its kernel.

That loop plays blocks of rounds. Between blocks it moves long sums into compensated totals, and
at each stop it copies the state out.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ocosim.core.interfaces import Array, Columns, Fields, Function
from ocosim.core.monitoring import Gradient, Monitor, Round, WatchedPoint, WatchedRate
from ocosim.core.options import Option, Values
from ocosim.engine.drivers.layout import BLOCK, TILE, Layout, Memory, padded
from ocosim.jit import bind
from ocosim.jit.access import InTurn, access
from ocosim.monitors.runs import Run, Setup
from ocosim.optimizers.base import UNWRAPPED

OF_RUNS = (Round, Gradient, WatchedPoint, WatchedRate)
_CLOCK = ("inv_t", "inv_sqrt_t")
play: Any = None
settle: Any = None
restart: Any = None


class Stops(NamedTuple):
    rounds: Array
    restarts: Array
    """Whether the ranges start afresh after each stop."""
    snapshots: Array


def _advance(memory: Memory, stops: Stops, t: int, until: int) -> tuple[int, int]:
    """Play on from round t, until round `until` or the last stop. Gives t and the stops made."""
    made, state = 0, memory.state
    while t < until and made < len(stops.rounds):
        end = min(stops.rounds[made], until, (t // BLOCK + 1) * BLOCK)
        play(memory, t, end)
        t = end
        if t % BLOCK == 0:
            settle(memory)
        if t == stops.rounds[made]:
            for i in range(len(state)):
                stops.snapshots[made, i] = state[i]
            if stops.restarts[made]:
                restart(memory)
            made += 1
    return t, made


def _settler(layout: Layout) -> Function:
    width, size = layout.width, layout.tile_size
    carried, sums = width * len(layout.carried), width * len(layout.sums)
    first_sum, (load, store) = size - 3 * sums, access((0, sums, 2 * sums))

    def flush(values: Array) -> None:
        # A decaying moment would stick at a subnormal, which halves the speed.
        for i in range(len(values)):
            values[i] *= 0.0 if abs(values[i]) < 1e-290 else 1.0

    def settle(memory: Memory) -> None:
        state, used = memory.state, width if width < TILE else min(width, memory.cells)
        flush(state[: memory.cells])
        for tile in range(memory.first_tile, len(state), size):
            for row in range(tile, tile + carried, width):
                flush(state[row : row + used])
            for row in range(tile + first_sum, tile + first_sum + sums, width):
                for at in range(row, row + used):
                    # Knuth's two-sum: `low` gathers exactly what `high` rounds away.
                    block, high, low = load(state, at)
                    total = high + block
                    taken = total - high
                    lost = (high - (total - taken)) + (block - taken)
                    store(state, at, (0.0, total, low + lost))

    return settle


def _restarter(layout: Layout) -> Function:
    width, size, (_, store) = layout.width, layout.tile_size, layout.access(layout.restarts)
    fresh = tuple(layout.initial[name] for name in layout.restarts)

    def restart(memory: Memory) -> None:
        for tile in range(memory.first_tile, len(memory.state), size):
            for at in range(tile, tile + width):
                store(memory.state, at, fresh)

    return restart


def aligned(values: Array) -> Array:
    """A copy that starts on a cache line, so that no vector straddles two."""
    room = np.empty(values.size + 8)
    first = -room.ctypes.data % 64 // 8
    room[first : first + values.size] = values.ravel()
    return room[first : first + values.size].reshape(values.shape)


def rule_fields(state: Mapping[str, float]) -> dict[str, float]:
    return {f"rule.{name}": value for name, value in state.items()}


def _codes(options: Mapping[str, Option], values: Values) -> dict[str, int]:
    return {k: o.code(values[k]) for k, o in options.items() if o.choices or o.kind is bool}


class Driver(ABC):
    """Plays the runs of one setup. A cell is what it keeps fields for: a run, or a coordinate."""

    runs_at_once: ClassVar[int] = 1

    @staticmethod
    @abstractmethod
    def records(setup: Setup) -> tuple[type, ...]:
        """What it can tell the monitors of this setup; nothing if it cannot play it."""

    @abstractmethod
    def fields(self) -> dict[str, float]:
        """What each cell keeps for the driver and the rule."""

    @abstractmethod
    def play(self) -> Function:
        """`play(memory, t, end)` plays the rounds after t up to `end`, within one block."""

    @abstractmethod
    def memory(self, runs: list[Run], constants: Columns) -> Memory: ...

    def __init__(self, setup: Setup, monitors: list[Monitor], constants: Columns, count: int):
        """`constants` has the optimiser's numbers for each of the `count` runs that it may play."""
        self.setup, self.problem, self.count = setup, setup.problem, count
        width, options = (
            self.width(self.count),
            [k for k in constants if k.startswith("optimizer.")],
        )
        self.varied = [name for name in options if (constants[name] != constants[name][0]).any()]
        shared = set(options) - set(self.varied) if 1 < width < TILE else ()
        self.monitors = [each for each in monitors if each.update]
        self._owners = {each: f"monitor{k}" for k, each in enumerate(monitors)}
        groups = [Fields(self.fields()), self.problem.state, *(each.fields for each in monitors)]
        groups += [each.judged.fields for each in monitors if each.judged]
        restarts = [name for each in monitors for name in each.restarts]
        self.layout = layout = Layout(groups, restarts, constants, width, shared)
        ours = UNWRAPPED | _codes(setup.optimizer.own_options, setup.choices)
        unread = {"domain", *self.problem.reading}
        read = {k: each for k, each in self.problem.options.items() if k not in unread}
        read = {k: each for k, each in read.items() if k in self.problem.values}
        theirs = {} if self.problem.solved else _codes(read, self.problem.values)
        self.optimizer_numbers = layout.numbers_loader("optimizer", _CLOCK, ours)
        self.problem_numbers = layout.numbers_loader("problem", _CLOCK, theirs)
        self.key = layout.constant_loader(["key"])

    def width(self, count: int) -> int:
        """Of a tile, given how many runs there are."""
        return TILE

    def cells(self, runs: int) -> int:
        return self.problem.dimension

    def work(self, memory: Memory) -> int:
        """About how many cells' updates a round costs."""
        return memory.cells

    def read(self, name: str, x: Array, rows: Array) -> Array:
        """x or a field, as (snapshots, cells), from the snapshots' two parts."""
        return x if name == "x" else self.layout.read(rows, name)

    def kernel(self) -> Function:
        settle, restart = _settler(self.layout), _restarter(self.layout)
        return bind(_advance, play=self.play(), settle=settle, restart=restart)

    def recorders(self, *records: type, among: list[Monitor] | None = None) -> list[Function]:
        """`tell(tiles, at, record, constants, lane)`, to the monitors that take each record."""
        told = [each for each in (self.monitors if among is None else among) if not each.notes]
        return [InTurn(tuple(self._teller(m) for m in told if m.record is r)) for r in records]

    def parts_of(self, monitor: Monitor) -> tuple[Function, ...]:
        """Its update, the load and store of its state, and the loader of its numbers."""
        assert monitor.update
        load, store = self.layout.access(monitor.fields.initial, selects=monitor.ordered)
        return monitor.update, load, store, self.layout.numbers_loader(self._owners[monitor])

    def _teller(self, monitor: Monitor) -> Function:
        update, load, store, numbers = self.parts_of(monitor)

        def tell(tiles: Array, at: int, record: Any, constants: Array, lane: int) -> None:
            store(tiles, at, update(load(tiles, at), record, numbers(constants, lane, ())))

        return tell

    def _memory(self, x: Array, constants: Columns, lanes: Array, cells: int, own: Any) -> Memory:
        """`x` fills whole tiles. `lanes` has the run whose constants each cell of a tile takes."""
        layout, table = self.layout, np.array([constants[name] for name in self.layout.constants])
        tiles = layout.fresh_tiles(padded(cells, layout.width) // layout.width)
        by_tile = table[:, lanes.reshape(-1, layout.width)].swapaxes(0, 1).ravel()
        return Memory(aligned(np.concatenate([x, tiles])), aligned(by_tile), cells, len(x), own)
