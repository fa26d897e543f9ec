"""Rounds on data in which x = scale * v, so that each costs as much as its row and no more.

The coordinates are never at hand. So there is one cell, whose learning rate is every coordinate's,
and a run whose monitors need more is left to `Vectors`.
"""

import numpy as np

from ocosim.core.interfaces import Array, Function
from ocosim.core.monitoring import Norm, Rate, Round, WatchedPoint, WatchedRate
from ocosim.engine.drivers.base import rule_fields
from ocosim.engine.drivers.layout import BLOCK, Memory, padded
from ocosim.engine.drivers.vector_losses import row_drawer
from ocosim.engine.drivers.vectors import Vectors
from ocosim.monitors.runs import Setup
from ocosim.problems.on_data import OnData

_RECORDS = (Round, Norm, Rate, WatchedPoint, WatchedRate)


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
        return rule_fields(self.setup.optimizer.lazy.state) | {"lr": np.inf}

    def read(self, name: str, x: Array, tiles: Array, cells: int) -> Array:
        if name == "x":
            return x * self.layout.read(tiles, "rule.scale", 1)
        values = self.layout.read(tiles, name, cells)
        return np.broadcast_to(values[:, :1], x.shape) if name == "lr" else values

    def play(self) -> Function:
        problem, lazy, rule = self.problem, self.setup.optimizer.lazy, self.setup.rule
        assert isinstance(problem, OnData) and lazy and rule
        tell_round, tell_norm, tell_rate, tell_point, tell_watched_rate = self.recorders(*_RECORDS)
        (inner, add, expect), link, draw_rows = problem.storage, problem.link, row_drawer(self)
        decide, update, renew = rule.update, lazy.update, lazy.renew
        numbers, (load, store) = self.optimizer_numbers, self.layout.access(rule_fields(lazy.state))
        load_last, store_last = self.layout.access(["lr"])

        def play(memory: Memory, done: int, end: int) -> None:
            draw_rows(memory, done, end)
            tiles, constants, _, at, own = memory
            matrix, rows = own.matrix, own.rows
            # The state starts with the scale and |v|^2.
            v, state, lr = tiles[: own.dimension], load(tiles, at), load_last(tiles, at)[0]
            due = done - done % padded(8 * own.dimension, BLOCK) + 1
            for j in range(end - done):
                t, row = done + j + 1, rows[j]
                o = numbers(constants, 0, (1 / t, (1 / t) ** 0.5))
                expect(matrix, rows, j)
                state = renew(state, v, t == due)
                product = inner(matrix, row, v)
                value, slope = link(state[0] * product, matrix.labels[row])
                value += o.lam / 2 * (state[0] * state[0] * state[1])
                added, state = update(state, product, slope, matrix.row_squares[row], o)
                if added != 0:
                    add(matrix, row, added, v)
                lr_before, lr = lr, decide(0.0, 0.0, (), o, float(t))[1]
                norm = Norm(float(t), value, state[0] * state[0] * state[1])
                tell_norm(tiles, at, norm, constants, 0)
                tell_rate(tiles, at, Rate(float(t), lr, lr_before), constants, 0)
                tell_round(tiles, at, Round(float(t), value), constants, 0)
                for k, i in enumerate(own.watched):
                    tell_point(tiles, at + k, WatchedPoint(state[0] * v[i]), constants, 0)
                    tell_watched_rate(tiles, at + k, WatchedRate(lr), constants, 0)
            store(tiles, at, state)
            store_last(tiles, at, (lr,))

        return play
