"""Rounds of a rule in one dimension: one run, or many side by side in the lanes of vectors.

The learner plays a stretch of rounds and writes a journal. The monitors then read it, in as many
loops as keep each one's fields in registers. For one run, most of those take a vector of rounds at
once. A tile of runs is two vectors wide, so that each fills the other's waits. With 4 in a tile:

    state      | x x x x | x x x x | ...  | m m m m  v v v v  loss ... | m m m m  ... |
                 tile 0    tile 1           tile 0's fields              tile 1's

    a column of the journal, on the stack
               | . . . . | . . . . | ... | . . . . | . . . . |
                 the round  round 1        round n   x after it
                 before
"""

from typing import Any, NamedTuple

import numpy as np

from ocosim.core.draws import position, uniform
from ocosim.core.interfaces import Array, Columns, Function
from ocosim.core.monitoring import Gradient, Monitor, Round, WatchedPoint, WatchedRate
from ocosim.domains import clip
from ocosim.engine.drivers import journal
from ocosim.engine.drivers.base import OF_RUNS, Driver, aligned, rule_fields
from ocosim.engine.drivers.journal import Cell, read_loss, write_loss
from ocosim.engine.drivers.layout import BLOCK, Memory, padded
from ocosim.engine.drivers.reviews import reviewer
from ocosim.engine.drivers.stretches import (
    Stretch,
    Turn,
    get_x,
    looped,
    read_noise,
    read_x,
    reserve_clock,
    set_x,
    tabulate,
    write_noise,
    write_x,
)
from ocosim.jit import optimised_early, vector_width
from ocosim.jit.access import Across, Copy, InTurn, Load, access
from ocosim.jit.primitives import rarely
from ocosim.monitors.runs import Run, Setup
from ocosim.optimizers.base import Rule
from ocosim.problems.separable import Separable

_JOURNAL_ENTRIES = 512
"""In a column, so that the journal fits in the fastest cache. Claims add columns, and halve it."""
_WORTH_A_KERNEL = 10**6
"""Rounds, from which runs that fit in one vector get a kernel that narrow."""
_LAST_COLUMNS = journal.RATE, journal.ENVELOPE
_read_last = Load(_LAST_COLUMNS, "journal")


class _Loop(NamedTuple):
    stages: list[Function]
    fields: list[str]
    lanes: int = 1


def _groups(monitors: list[Monitor], width: int) -> list[list[Monitor]]:
    def kind(each: Monitor) -> tuple[bool, bool]:
        return each.notes > 0, each.ordered and width == 1

    groups: list[list[Monitor]] = []
    # The fields that leave a loop room to work: only AVX-512 has 32 registers.
    most = 11 if width <= vector_width() else 9 if vector_width() == 8 else 5
    # Claims come last, as they may be given the notes of the others.
    for each in sorted(monitors, key=lambda m: (m.notes > 0, bool(m.judged), m.ordered)):
        last = groups[-1] if groups else []
        fields = sum(len(member.fields.initial) for member in (*last, each))
        if last and fields <= most and kind(last[0]) == kind(each):
            last.append(each)
        else:
            groups.append([each])
    return groups


class Lanes(Driver):
    runs_at_once = 64

    @staticmethod
    def records(setup: Setup, count: int) -> tuple[type, ...]:
        suits = setup.rule and isinstance(setup.problem, Separable) and setup.problem.dimension == 1
        return (*OF_RUNS, *journal.RULE_RECORDS) if suits else ()

    def width(self, count: int) -> int:
        # Two runs take no longer one after the other than padded to a vector.
        if count <= 2:
            return 1
        narrow = count <= vector_width() and self.setup.recording.rounds >= _WORTH_A_KERNEL
        return vector_width() * (1 if narrow else 2)

    def cells(self, runs: int) -> int:
        return runs * self.problem.dimension

    def fields(self) -> dict[str, float]:
        rule = self.setup.rule
        assert rule
        # In d dimensions the fields are the vector driver's, so that either can go on with a run.
        steady = rule.envelope and rule.envelope.steady(self.setup.choices)
        gain = {"gain": 0.0} if steady and self.problem.dimension == 1 else {}
        return rule_fields(rule.state) | gain | journal.LAST_STEP

    def memory(self, runs: list[Run], constants: Columns) -> Memory:
        # Spare lanes repeat the last, so that they raise no slow NaN or subnormal of their own.
        cells, d = self.cells(len(runs)), self.problem.dimension
        cell = np.minimum(np.arange(padded(cells, self.layout.width)), cells - 1)
        x = np.concatenate([run.problem.start for run in runs])[cell]
        constants = {name: values[cell // d] for name, values in constants.items()}
        constants["key"] = position(constants["key"], cell % d).view(float)
        state, numbers = (
            aligned((len(x) * n,)) for n in (1 + len(self.layout.row), len(constants))
        )
        memory = Memory(state, numbers, len(x), len(x), self.problem.matrix.values)
        return self._started(memory, x, constants, np.arange(len(x)))

    def _learner(self, rule: Rule) -> _Loop:
        width, across = self.layout.width, Across(self.layout.width)
        steady = "gain" in self.layout.row
        decider, loss = journal.decider(self, rule, steady), journal.cell_loss(self)
        optimizer_numbers, problem_numbers = self.optimizer_numbers, self.problem_numbers
        # Told that the lanes agree on these, LLVM works out what follows from them once.
        in_step = set(self.varied) <= {f"optimizer.{self.setup.optimizer.roles.get('step')}"}
        common = rule_fields(dict.fromkeys(rule.clockwork, 0)) if in_step and width > 1 else ()
        (load_common, store_common), rises = self.layout.access(common), decider.rises

        def lose(lane: int, both: Any) -> bool:
            turn, common = both
            store_common(turn.state, lane, common)
            (t, inverse, inverse_root, entry), (x,) = turn.clock, get_x(turn.x, lane)
            p = problem_numbers(turn.constants, lane, (inverse, inverse_root))
            (noise,) = read_noise(turn.journal, turn.entry + lane)
            value, g = loss(turn.state, lane, x, p, t, noise, entry)
            write_loss(turn.journal, turn.entry + lane, (value, g, x))
            o = optimizer_numbers(turn.constants, lane, (inverse, 1.0))
            return rises(Cell(turn.state, lane, turn.journal, turn.entry + lane, True), g, x, o, t)

        def stage(decide: Function) -> Function:
            def move(lane: int, both: Any) -> bool:
                turn, common = both
                store_common(turn.state, lane, common)
                t, inverse, inverse_root, _ = turn.clock
                given, pace = (1.0, inverse_root) if steady else (inverse_root, 1.0)
                cell = Cell(turn.state, lane, turn.journal, turn.entry + lane, True)
                o = optimizer_numbers(turn.constants, lane, (inverse, given))
                _, g, x = read_loss(turn.journal, cell.entry)
                x = clip(x - decide(cell, g, x, o, pace, t), o.radius)
                set_x(turn.x, lane, (x,))
                write_x(turn.journal, cell.entry + width, (x,))
                return False

            return move

        learn, hold = stage(decider.decide), stage(decider.hold)

        def one_round(_: int, turn: Turn) -> bool:
            both = turn, load_common(turn.state, 0)
            if rarely(across(lose, both) | (turn.clock[0] == 1)):
                across(learn, both)
            else:
                across(hold, both)
            return False

        fields = [*rule_fields(rule.state), *self.problem.state.initial, *["gain"] * steady]
        return _Loop([one_round], fields)

    def _monitoring(self, monitors: list[Monitor]) -> _Loop:
        width, book = self.layout.width, journal.bookkeeper(self, monitors)
        tell_round, tell_gradient, tell_point, tell_rate = self.recorders(*OF_RUNS, among=monitors)
        radius = self.layout.constant_loader(["problem.radius"])

        def tell(lane: int, turn: Turn) -> bool:
            t, entry, state = turn.clock[0], turn.entry + lane, turn.state
            cell, constants = Cell(state, lane, turn.journal, entry, True), turn.constants
            loss, before = read_loss(turn.journal, entry), _read_last(turn.journal, entry - width)
            lr, _, _ = book(cell, loss, before, t, constants, lane)
            g, x = loss[1], read_x(turn.journal, entry + width)[0]
            gradient = Gradient(g * g, radius(constants, lane)[0] * abs(g))
            tell_round(state, lane, Round(t, loss[0]), constants, lane)
            tell_gradient(state, lane, gradient, constants, lane)
            tell_point(state, lane, WatchedPoint(x), constants, lane)
            tell_rate(state, lane, WatchedRate(lr), constants, lane)
            return False

        fields = [name for each in monitors for name in each.fields.initial]
        return _Loop([tell], fields, width)

    def _loops(self, rule: Rule, monitors: list[Monitor]) -> Function:
        loops, alone = [self._learner(rule)], self.layout.width == 1
        for group in _groups(monitors, self.layout.width):
            loop, learner = self._monitoring(group), loops[0]
            # One run's x is a chain of waits, which monitors that go round by round can fill.
            if alone and group[0].ordered and not group[0].notes and len(learner.stages) == 1:
                loops[0] = _Loop(learner.stages + loop.stages, learner.fields + loop.fields)
            else:
                loops.append(loop)
        return InTurn(tuple(looped(stages, fields, self.layout, n) for stages, fields, n in loops))

    @property
    def stretch(self) -> int:
        """Rounds in the journal."""
        noted = any(each.notes for each in self.monitors)
        return min(BLOCK, _JOURNAL_ENTRIES // (1 + noted) // self.layout.width)

    def journal_reserver(self) -> Function:
        return journal.journal_reserver(self, (self.stretch + 2) * self.layout.width)

    def tile_player(self, monitors: list[Monitor]) -> Function:
        """`play_tile(memory, k, journal, clock, done, first, count)` plays a stretch of tile k."""
        layout, key, rule, d = self.layout, self.key, self.setup.rule, self.problem.dimension
        assert rule
        width, size, across = layout.width, layout.tile_size, Across(layout.width)
        loops, constants_size = self._loops(rule, monitors), width * len(layout.constants)
        load_last, store_last = layout.access(last := journal.last_step(rule), selects=False)
        read_last, write_last = access(_LAST_COLUMNS[: len(last)], "journal")
        open_last, open_x = Copy(load_last, write_last, width), Copy(get_x, write_x, width)
        close_last, close_x = Copy(read_last, store_last, width), Copy(read_x, set_x, width)
        clear, review = reviewer(self, width, along_rounds=True)

        def draw(lane: int, place: Any) -> bool:
            constants, journal, entry, n = place
            write_noise(journal, entry + lane, (uniform(key(constants, lane)[0], n),))
            return False

        @optimised_early
        def draw_all(constants: Array, journal: Any, done: int, count: int) -> None:
            for j in range(count):
                across(draw, (constants, journal, (j + 1) * width, (done + j) * d + 1))

        def play_tile(
            memory: Memory, k: int, journal: Any, clock: Any, done: int, first: int, count: int
        ) -> None:
            state, tile = memory.state, memory.first_tile + k * size
            constants = memory.constants[k * constants_size :]
            open_last(journal, 0, state, tile)
            open_x(journal, width, state, k * width)
            draw_all(constants, journal, done + first, count)
            clear(journal)
            loops(Stretch(state, tile, constants, journal, clock, first, count))
            review(state, tile, journal, width, count, float(done + first + 1), 0)
            close_last(state, tile, journal, count * width)
            close_x(state, k * width, journal, (count + 1) * width)

        return play_tile

    def play(self) -> Function:
        width, stretch = self.layout.width, self.stretch
        play_tile, reserve_journal = self.tile_player(self.monitors), self.journal_reserver()

        def play(memory: Memory, done: int, end: int) -> None:
            clock, journal = reserve_clock(), reserve_journal()
            tabulate(clock, done, end - done, memory.own, True)
            for k in range(memory.cells // width):
                for first in range(0, end - done, stretch):
                    play_tile(
                        memory, k, journal, clock, done, first, min(stretch, end - done - first)
                    )

        return play
