"""A round's loss and whole gradient, for the vector driver: separable, on data, or of arrays."""

from typing import Any

from ocosim.core.draws import STRIDE, position, uniform_at
from ocosim.core.interfaces import Array, Function
from ocosim.engine.drivers import journal
from ocosim.engine.drivers.base import Driver
from ocosim.engine.drivers.layout import BLOCK, TILE, Memory
from ocosim.jit.access import Load, Store
from ocosim.jit.primitives import prefetch, total
from ocosim.optimizers.learners import copy
from ocosim.problems.on_data import OnData
from ocosim.problems.rows import DENSE
from ocosim.problems.whole import Whole

_get_x, _get_entry = Load((0,), "x"), Load((0,), "table")
_set_g, _set_scratch = Store((0,), "gradient"), Store((0,), "scratch")


def row_drawer(driver: Driver) -> Function:
    """`draw_rows(memory, done, end)` chooses the rows of data for a block of rounds."""
    if not isinstance(driver.problem, OnData):
        return lambda memory, done, end: None
    draw, key = driver.problem.draw, driver.key

    def draw_rows(memory: Memory, done: int, end: int) -> None:
        batch = len(memory.own.rows) // BLOCK
        rows = memory.own.rows[: (end - done) * batch]
        draw(key(memory.constants, 0)[0], done * batch, rows, memory.own.deck)

    return draw_rows


def row_fetcher(driver: Driver) -> Function:
    """`fetch(memory, j, first)` asks for a tile's worth of the row that the round after j will see.

    A wide row then comes from memory while the learner is busy.
    """
    problem = driver.problem
    if not (isinstance(problem, OnData) and problem.storage is DENSE and problem.dimension > TILE):
        return lambda memory, j, first: None

    def fetch(memory: Memory, j: int, first: int) -> None:
        matrix, rows = memory.own.matrix, memory.own.rows
        start = rows[min(j + 1, BLOCK - 1) * (len(rows) // BLOCK)] * matrix.width
        for k in range(first, min(first + TILE, matrix.width), 8):
            prefetch(matrix.values, start + k)

    return fetch


def _loss(driver: Driver, played: bool) -> Function:
    """`loss(memory, point, p, t, j)` fills in the gradient. Only a played point is kept."""
    if isinstance(driver.problem, OnData):
        return _data_loss(driver, driver.problem)
    if isinstance(driver.problem, Whole):
        return _whole_loss(driver, driver.problem)
    return _separable_loss(driver, played)


def _separable_loss(driver: Driver, played: bool) -> Function:
    size, key, cell_loss = driver.layout.tile_size, driver.key, journal.cell_loss(driver, played)

    def loss(memory: Memory, point: Array, p: Any, t: int, j: int) -> float:
        d, table, (seed,) = memory.own.dimension, memory.own.matrix, key(memory.constants, 0)
        row = (t - 1) % table.height * table.width if table.height > 1 else 0
        state, g, values = memory.state, memory.own.gradient, memory.own.scratch
        for first in range(0, d, TILE):
            tile = memory.first_tile + first // TILE * size
            place = position(seed, (t - 1) * d + first)
            for cell in range(min(TILE, d - first)):
                i = first + cell
                (x,), (entry,) = _get_x(point, i), _get_entry(table.values, row + i)
                place += STRIDE
                noise = uniform_at(place)
                value, slope = cell_loss(state, tile + cell, x, p, float(t), noise, entry)
                _set_scratch(values, i, (value,))
                _set_g(g, i, (slope,))
        return total(values[:d])

    return loss


def _data_loss(driver: Driver, problem: OnData) -> Function:
    batch_loss, classes = problem.batch_loss(), problem.classes

    def loss(memory: Memory, point: Array, p: Any, t: int, j: int) -> float:
        own, d = memory.own, memory.own.dimension
        x, g, scores = point[:d], own.gradient[:d], own.scratch[:classes]
        return batch_loss(own.matrix, own.rows, j * int(p.batch), x, g, scores, p)

    return loss


def _whole_loss(driver: Driver, problem: Whole) -> Function:
    evaluate, key = problem.evaluator(), driver.key

    def loss(memory: Memory, point: Array, p: Any, t: int, j: int) -> float:
        own, d = memory.own, memory.own.dimension
        copy(own.played[t - 1], memory.state)
        seed = key(memory.constants, 0)[0]
        return evaluate(point[:d], own.played[t - 1], t, seed, p, own.gradient[:d])

    return loss


def losses_of(driver: Driver, named: Any) -> Function:
    """Gives the loss at x, and the round's: under two-point feedback, the mean of both."""
    loss = _loss(driver, True)

    def once(memory: Memory, p: Any, t: int, j: int) -> tuple[float, float]:
        value = loss(memory, memory.state, p, t, j)
        return value, value

    if driver.problem.feedback.points < 2:
        return once
    at_mirror = _loss(driver, False)

    def twice(memory: Memory, p: Any, t: int, j: int) -> tuple[float, float]:
        s = named(*memory.own.arrays)
        s.mirror_loss[0] = at_mirror(memory, s.mirror, p, t, j)
        value = loss(memory, memory.state, p, t, j)
        return value, (value + s.mirror_loss[0]) / 2

    return twice
