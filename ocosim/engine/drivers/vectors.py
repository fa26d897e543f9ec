"""Rounds of any learner on any problem: one run, vectorised across its coordinates.

A round computes the whole gradient, and hands it to `learn`. A vector learner moves x itself. A
rule is lifted to the same: it decides for a tile of 64 coordinates at a time, and x is projected.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ocosim.core.interfaces import Array, Columns, Function
from ocosim.core.monitoring import Gradient, Norm, Play, Round, WatchedPoint, WatchedRate
from ocosim.domains import WORK_ROWS
from ocosim.engine.drivers import journal
from ocosim.engine.drivers.base import OF_RUNS, Driver, aligned, rule_fields
from ocosim.engine.drivers.journal import Cell, write_loss, write_move
from ocosim.engine.drivers.layout import BLOCK, TILE, Memory, padded
from ocosim.engine.drivers.reviews import reviewer
from ocosim.engine.drivers.space import Block, Space
from ocosim.engine.drivers.vector_losses import losses_of, row_drawer, row_fetcher
from ocosim.jit import optimised_early, vector_width, written
from ocosim.jit.access import Load, access, named_tuple
from ocosim.jit.primitives import dot, viewed
from ocosim.monitors.guards import unsoundness
from ocosim.monitors.outputs import OUTPUTS, output_of
from ocosim.monitors.runs import Run, Setup
from ocosim.optimizers.base import Learner, Rule
from ocosim.optimizers.learners import FOR_PROJECTING, on_domain

(_get_x, _set_x), _get_g = access([0], "x"), Load((0,), "gradient")
(_, _set_rate), (_get_scratch, _set_scratch) = access([0], "rate"), access([0], "scratch")
_SMALL = 256
WORTH_A_KERNEL = 3 * 10**5
"""Rounds, from which a small d gets a kernel of its own."""


class Vectors(Driver):
    @staticmethod
    def records(setup: Setup, count: int) -> tuple[type, ...]:
        of_rule = (WatchedRate, *journal.RULE_RECORDS)
        return Round, Gradient, WatchedPoint, *(of_rule if setup.rule else (Norm, Play))

    def fields(self) -> dict[str, float]:
        if self.setup.rule:
            return rule_fields(self.setup.rule.state) | journal.LAST_STEP
        return {"own_output": 0.0} if output_of(self.setup) is OUTPUTS["own"] else {}

    def _sides(self) -> list[tuple[int | None, ...]]:
        """Of each of `Space.arrays`, with None for a side that an option decides."""
        method, d = self.setup.method, self.problem.dimension
        shapes: list[Any] = [(WORK_ROWS, d)]
        if isinstance(method, Learner):
            shapes = [*method.state.values(), *shapes, d]
        listed = (each if isinstance(each, tuple) else (each,) for each in shapes)
        return [tuple(d if k == "d" else k if type(k) is int else None for k in s) for s in listed]

    @cached_property
    def _block(self) -> Block:
        length, layout = padded(self.problem.dimension, TILE), self.layout
        state = length + padded(self.cells(1), TILE) // TILE * layout.tile_size
        shapes: dict[Any, Any] = dict.fromkeys(("gradient", "rates", "scratch"), (length,))
        shapes |= {"state": (state,), "constants": (TILE * len(layout.constants),)}
        shapes |= {k: each for k, each in enumerate(self._sides()) if None not in each}
        return Block(shapes)

    def _arrays(self, run: Run, parts: dict[Any, Array]) -> tuple[Array, ...]:
        method, values = self.setup.method, run.options | run.told
        shapes = (
            method.shapes(values, self.problem.dimension) if isinstance(method, Learner) else {}
        )
        own = [parts[k] if k in parts else aligned(each) for k, each in enumerate(shapes.values())]
        if isinstance(method, Learner):
            method.prepare(named_tuple(tuple(shapes))(*own), run.problem.start, values)
        for k in range(len(own), len(self._sides())):
            parts[k][:] = 1
            own.append(parts[k])
        return tuple(own)

    def _used(self) -> int:
        """Cells are padded to whole vectors, so that no scalar loop mops up."""
        return 1 if self.cells(1) == 1 else padded(self.cells(1), vector_width())

    def memory(self, runs: list[Run], constants: Columns) -> Memory:
        problem, matrix, d = runs[0].problem, self.problem.matrix, self.problem.dimension
        if matrix.width < d and not problem.solved:
            matrix = matrix._replace(values=np.zeros(d), width=d)
        rows = np.zeros(BLOCK * int(problem.constants.get("batch", 0)), dtype=np.int64)
        deck = np.empty(matrix.height if problem.solved else 0, dtype=np.int64)
        watched = np.array(self.setup.watched, dtype=np.uint64)
        played = np.zeros((self.setup.recording.rounds * problem.whole, d))
        parts = self._block.parts(block := aligned((self._block.size,)))
        vectors = parts["gradient"], parts["rates"], parts["scratch"]
        own = self._arrays(runs[0], parts), played, block
        space = Space(matrix, rows, deck, watched, d, *vectors, *own)
        memory = Memory(parts["state"], parts["constants"], self._used(), padded(d, TILE), space)
        return self._started(memory, problem.start, constants, np.zeros(TILE, dtype=int))

    def work(self, memory: Memory) -> int:
        space = memory.own
        on_rows = len(space.matrix.values) // space.matrix.height * len(space.rows) // BLOCK
        return memory.cells + on_rows + (0 if self.setup.rule else sum(map(np.size, space.arrays)))

    def _named(self) -> Any:
        return named_tuple((*self.setup.method.state, *FOR_PROJECTING))

    def _lifted_rule(self, rule: Rule) -> Function:
        size, reserve_journal = self.layout.tile_size, journal.journal_reserver(self, TILE)
        decide, project = journal.decider(self, rule).decide, self.problem.domain.project
        book, (clear, review) = journal.bookkeeper(self, self.monitors), reviewer(self, 1, False)
        load_last, last = self.layout.access(journal.LAST_STEP, False)[0], journal.last_step(rule)
        store_last, kept = self.layout.access(last)[1], len(last)
        fetch = row_fetcher(self)

        def learn(memory: Memory, seen: float, value: float, o: Any, t: float, j: int) -> None:
            journal, state, own = reserve_journal(), memory.state, memory.own
            gradient, rates, d = own.gradient, own.rates, own.dimension
            for first in range(0, memory.cells, TILE):
                tile = memory.first_tile + first // TILE * size
                count, real = min(TILE, memory.cells - first), min(TILE, d - first)
                clear(journal)
                fetch(memory, j, first)
                for k in range(count):
                    (g,), (x,) = _get_g(gradient, first + k), _get_x(state, first + k)
                    decide(Cell(state, tile + k, journal, k, True), g, x, o, 1.0, t)
                for k in range(count):
                    (g,), (x,) = _get_g(gradient, first + k), _get_x(state, first + k)
                    cell = Cell(state, tile + k, journal, k, k < real)
                    before = load_last(state, tile + k)
                    lr, envelope, move = book(cell, (value, g, x), before, t, memory.constants, 0)
                    store_last(state, tile + k, (lr, envelope)[:kept])
                    write_loss(journal, k, (value, g, x))
                    _set_x(state, first + k, (x - move,))
                    _set_rate(rates, first + k, (lr,))
                review(state, memory.first_tile, journal, 0, real, t, first)
            project(state[:d], rates[:d], o.radius, own.arrays[0])

        return learn

    def _output_keeper(self) -> Function:
        """A learner's own output goes among the fields, where snapshots find it."""
        if "own_output" not in self.fields():
            return lambda memory: None
        size, (_, store) = self.layout.tile_size, self.layout.access(["own_output"], selects=False)

        own = "s.output" if self.setup.choices["output"] == "own" else "s.bandit_own"
        entry = written(f"lambda s, i: viewed({own}, ({own}.size,))[i]", viewed=viewed)
        named = self._named()

        def keep_output(memory: Memory) -> None:
            d, s = memory.own.dimension, named(*memory.own.arrays)
            for first in range(0, d, TILE):
                tile = memory.first_tile + first // TILE * size
                for k in range(min(TILE, d - first)):
                    store(memory.state, tile + k, (entry(s, first + k),))

        return keep_output

    def _learner(self, learner: Learner) -> Function:
        size, reserve_journal = self.layout.tile_size, journal.journal_reserver(self, TILE)
        step = on_domain(learner.step, self.problem.domain)
        book, (clear, review) = journal.bookkeeper(self, self.monitors), reviewer(self, 1, False)
        named = self._named()
        (tell_norm,), booked = self.recorders(Norm), any(m.record is Play for m in self.monitors)

        def learn_unbooked(
            memory: Memory, seen: float, value: float, o: Any, t: float, j: int
        ) -> None:
            x, g = memory.state[: memory.own.dimension], memory.own.gradient[: memory.own.dimension]
            step(x, g, seen, named(*memory.own.arrays), o, t)
            norm = Norm(t, value, unsoundness(x, g))
            tell_norm(memory.state, memory.first_tile, norm, memory.constants, 0)

        def learn(memory: Memory, seen: float, value: float, o: Any, t: float, j: int) -> None:
            journal, state, d = reserve_journal(), memory.state, memory.own.dimension
            gradient, played = memory.own.gradient, memory.own.scratch
            for i in range(memory.cells):
                _set_scratch(played, i, _get_x(state, i))
            learn_unbooked(memory, seen, value, o, t, j)
            for first in range(0, memory.cells, TILE):
                tile = memory.first_tile + first // TILE * size
                count, real = min(TILE, memory.cells - first), min(TILE, d - first)
                clear(journal)
                for k in range(count):
                    (g,), (x,) = _get_g(gradient, first + k), _get_scratch(played, first + k)
                    write_loss(journal, k, (value, g, x))
                    write_move(journal, k, (x - _get_x(state, first + k)[0],))
                    cell = Cell(state, tile + k, journal, k, k < real)
                    book(cell, (value, g, x), (), t, memory.constants, 0)
                review(state, memory.first_tile, journal, 0, real, t, first)

        return learn if booked else learn_unbooked

    def _is_sized(self) -> bool:
        rounds = self.setup.recording.rounds * self.count
        return self.problem.dimension <= _SMALL and rounds >= WORTH_A_KERNEL

    def _sizes(self) -> Function:
        d = self.problem.dimension
        if not self._is_sized():
            return lambda memory: memory
        sizes = self.setup.watched, self._used(), padded(d, TILE)
        return self._block.fixer(self._sides(), d, *sizes)

    def play(self) -> Function:
        problem, method, losses = self.problem, self.setup.method, losses_of(self, self._named())
        learn = self._lifted_rule(method) if isinstance(method, Rule) else self._learner(method)
        optimizer_numbers, problem_numbers = self.optimizer_numbers, self.problem_numbers
        tell_round, tell_gradient, tell_point, tell_rate = self.recorders(*OF_RUNS)
        draw_rows, support = row_drawer(self), problem.domain.support
        sized_memory, keep_output = self._sizes(), self._output_keeper()
        sized = any(each.record is Gradient for each in self.monitors)

        def play(given: Memory, done: int, end: int) -> None:
            memory = sized_memory(given)
            draw_rows(memory, done, end)
            state, constants, _, at, own = memory
            g = own.gradient[: own.dimension]
            for t in range(done + 1, end + 1):
                clock = 1 / t, math.sqrt(1 / t)
                p, o = problem_numbers(constants, 0, clock), optimizer_numbers(constants, 0, clock)
                seen, value = losses(memory, p, t, t - done - 1)
                tell_round(state, at, Round(float(t), value), constants, 0)
                if sized:
                    size = Gradient(dot(g, g), support(g, o.radius))
                    tell_gradient(state, at, size, constants, 0)
                learn(memory, seen, value, o, float(t), t - done - 1)
                for k, i in enumerate(own.watched):
                    tell_point(state, at + k, WatchedPoint(state[i]), constants, 0)
                    tell_rate(state, at + k, WatchedRate(own.rates[i]), constants, 0)
            keep_output(memory)

        return optimised_early(play) if self._is_sized() else play
