"""Rounds on data in which x = scale * v, so that each costs as much as its row and no more.

The coordinates are never at hand. So there is one cell, whose learning rate is every coordinate's,
and a run whose monitors need more is left to `Vectors`. The rounds of a block write a journal,
which the monitors then read in loops that vectorise across the rounds.
"""

from typing import Any

import numpy as np

from ocosim.core import limits
from ocosim.core.interfaces import Array, Function
from ocosim.core.monitoring import Norm, Rate, Round, WatchedPoint, WatchedRate
from ocosim.engine.drivers.base import rule_fields
from ocosim.engine.drivers.layout import BLOCK, Memory, padded
from ocosim.engine.drivers.vector_losses import row_drawer
from ocosim.engine.drivers.vectors import Vectors
from ocosim.jit.access import Load, Stack, Store, access
from ocosim.monitors.runs import Setup
from ocosim.problems.on_data import OnData
from ocosim.problems.rows import for_short_rounds

_RECORDS = (Round, Norm, Rate, WatchedPoint, WatchedRate)
_SHORT_ROW, _OFTEN = 24, 0.2  # entries, and a share of the rounds
# The journal has a row each for the loss, |x|^2 and the scale, and then for each watched v[i].
_NOTES, _ROW = 3, BLOCK + 8  # rows a power of two apart would compete for the cache
_reserve_journal = Stack(1, (_NOTES + limits.KEPT_COORDINATES) * _ROW)
_reserve_rates = Stack(1, BLOCK + 1)
_read, _write = access([0], "journal")
_read_round, _write_round = access(range(0, _NOTES * _ROW, _ROW), "journal")


class Lazy(Vectors):
    @staticmethod
    def records(setup: Setup, count: int) -> tuple[type, ...]:
        problem = setup.problem
        suits = (
            setup.optimizer.lazy
            and isinstance(problem, OnData)
            and (problem.classes, problem.batch) == (1, 1)
            and problem.domain.name in ("ball", "whole")
            and not problem.start.any()
        )
        return _RECORDS if suits else ()

    def cells(self, runs: int) -> int:
        return 1

    def fields(self) -> dict[str, float]:
        assert self.setup.optimizer.lazy
        return rule_fields(self.setup.optimizer.lazy.state) | {"lr": np.inf, "moved": 0.0}

    def read(self, name: str, x: Array, tiles: Array, cells: int) -> Array:
        if name == "x":
            return x * self.layout.read(tiles, "rule.scale", 1)
        values = self.layout.read(tiles, name, cells)
        return np.broadcast_to(values[:, :1], x.shape) if name == "lr" else values

    def _reporter(self) -> Function:
        """`report(memory, journal, done, count)` tells the monitors of a block's rounds."""
        assert self.setup.rule
        tell_round, tell_norm, tell_rate, tell_point, tell_watched_rate = self.recorders(*_RECORDS)
        decide, numbers = self.setup.rule.update, self.optimizer_numbers
        load_last, store_last = self.layout.access(["lr"])

        def report(memory: Memory, journal: Any, done: int, count: int) -> None:
            tiles, constants, _, at, own = memory
            (rates,) = _reserve_rates()
            _write(rates, 0, load_last(tiles, at))
            for j in range(count):
                t = float(done + j + 1)
                o = numbers(constants, 0, (1 / t, (1 / t) ** 0.5))
                _write(rates, j + 1, (decide(0.0, 0.0, (), o, t)[1],))
            store_last(tiles, at, _read(rates, count))
            for j in range(count):
                t, (value, square, _) = float(done + j + 1), _read_round(journal, j)
                (lr_before,), (lr,) = _read(rates, j), _read(rates, j + 1)
                tell_norm(tiles, at, Norm(t, value, square), constants, 0)
                tell_rate(tiles, at, Rate(t, lr, lr_before), constants, 0)
            # A sum keeps its order, so its loop cannot be vectorised, and stands apart.
            for j in range(count):
                t, value = float(done + j + 1), _read_round(journal, j)[0]
                tell_round(tiles, at, Round(t, value), constants, 0)
            for k in range(len(own.watched)):
                for j in range(count):
                    (entry,), (lr,) = _read(journal, (_NOTES + k) * _ROW + j), _read(rates, j + 1)
                    point = WatchedPoint(_read_round(journal, j)[2] * entry)
                    tell_point(tiles, at + k, point, constants, 0)
                    tell_watched_rate(tiles, at + k, WatchedRate(lr), constants, 0)

        return report

    def play(self) -> Function:
        problem, lazy = self.problem, self.setup.optimizer.lazy
        assert isinstance(problem, OnData) and lazy
        (inner, add, expect), link = for_short_rounds(problem.storage, problem.matrix), problem.link
        update, renew, report, draw_rows = (
            lazy.update,
            lazy.renew,
            self._reporter(),
            row_drawer(self),
        )
        numbers, (load, store) = self.optimizer_numbers, self.layout.access(rule_fields(lazy.state))
        load_moved, store_moved = self.layout.access(["moved"])
        is_short = len(problem.matrix.values) <= _SHORT_ROW * problem.matrix.height
        watched = self.setup.watched
        read_watched = Load(tuple(watched))
        write_watched = Store(tuple(_ROW * (_NOTES + k) for k in range(len(watched))), "journal")

        def play(memory: Memory, done: int, end: int) -> None:
            draw_rows(memory, done, end)
            tiles, constants, _, at, own = memory
            matrix, rows, (journal,) = own.matrix, own.rows, _reserve_journal()
            # The state starts with the scale and |v|^2.
            v, state = tiles[: own.dimension], load(tiles, at)
            due = done - done % padded(8 * own.dimension, BLOCK) + 1
            # If many rounds move v, adding 0 in the others is cheaper than guessing which they are.
            skipped = -1.0 if is_short and load_moved(tiles, at)[0] > _OFTEN else 0.0
            moves = 0
            for j in range(end - done):
                t, row = done + j + 1, rows[j]
                o = numbers(constants, 0, (1 / t, (1 / t) ** 0.5))
                expect(matrix, rows, j)
                state = renew(state, v, t == due)
                product = inner(matrix, row, v)
                value, slope = link(state[0] * product, matrix.labels[np.uint64(row)])
                value += o.lam / 2 * (state[0] * state[0] * state[1])
                added, state = update(state, product, slope, matrix.row_squares[np.uint64(row)], o)
                moves += added != 0
                if not abs(added) <= skipped:
                    add(matrix, row, added, v)
                _write_round(journal, j, (value, state[0] * state[0] * state[1], state[0]))
                write_watched(journal, j, read_watched(v, 0))
            store(tiles, at, state)
            store_moved(tiles, at, (moves / (end - done),))
            report(memory, journal, done, end - done)

        return play
