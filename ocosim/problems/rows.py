"""Reading the rows of a data set in compiled code, and choosing which rows a round sees."""

from typing import NamedTuple

import numpy as np

from ocosim.core.draws import uniform
from ocosim.core.interfaces import Array, Function, Matrix
from ocosim.domains.vectors import add_scaled
from ocosim.jit import compiled
from ocosim.jit.primitives import dot, prefetch

_ONE, _TWO, _THREE, _FOUR = map(np.uint64, (1, 2, 3, 4))


class Storage(NamedTuple):
    inner: Function
    """`inner(matrix, row, x)`"""
    add: Function
    """`add(matrix, row, multiple, out)`"""
    expect: Function
    """`expect(matrix, rows, j)` asks the memory for the rows that follow `rows[j]`."""


def dense_inner(matrix: Matrix, row: int, x: Array) -> float:
    return dot(matrix.values[row * matrix.width : (row + 1) * matrix.width], x)


def dense_add(matrix: Matrix, row: int, multiple: float, out: Array) -> None:
    add_scaled(out, multiple, matrix.values[row * matrix.width :])


def dense_expect(matrix: Matrix, rows: Array, j: int) -> None:
    row = rows[min(j + 4, len(rows) - 1)]
    prefetch(matrix.labels, row)
    prefetch(matrix.row_squares, row)
    for k in range(0, min(matrix.width + 7, 32), 8):
        prefetch(matrix.values, row * matrix.width + k)


def _sparse_products(value: Function) -> tuple[Function, Function]:
    """`inner` and `add`, where `value(matrix, k)` is the k-th stored entry."""

    def inner(matrix: Matrix, row: int, x: Array) -> float:
        # Unsigned indices spare a test for negative ones; four sums spare the wait for the adder.
        columns = matrix.columns
        k, end = matrix.starts[np.uint64(row)], matrix.starts[np.uint64(row + 1)]
        a = b = c = d = 0.0
        while k + _THREE < end:
            a += value(matrix, k) * x[columns[k]]
            b += value(matrix, k + _ONE) * x[columns[k + _ONE]]
            c += value(matrix, k + _TWO) * x[columns[k + _TWO]]
            d += value(matrix, k + _THREE) * x[columns[k + _THREE]]
            k += _FOUR
        if k + _ONE < end:
            a += value(matrix, k) * x[columns[k]]
            b += value(matrix, k + _ONE) * x[columns[k + _ONE]]
            k += _TWO
        if k < end:
            c += value(matrix, k) * x[columns[k]]
        return (a + b) + (c + d)

    def add(matrix: Matrix, row: int, multiple: float, out: Array) -> None:
        for k in range(matrix.starts[np.uint64(row)], matrix.starts[np.uint64(row + 1)]):
            out[matrix.columns[k]] += multiple * value(matrix, k)

    return inner, add


def sparse_expect(matrix: Matrix, rows: Array, j: int) -> None:
    prefetch(matrix.starts, rows[min(j + 8, len(rows) - 1)])
    row = rows[min(j + 3, len(rows) - 1)]
    prefetch(matrix.labels, row)
    prefetch(matrix.row_squares, row)
    start, end = np.int64(matrix.starts[row]), np.int64(matrix.starts[row + 1])
    for k in range(start, end + 15, 16):
        prefetch(matrix.columns, k)
        prefetch(matrix.values, k)
        prefetch(matrix.values, k + 8)


def expect_nothing(matrix: Matrix, rows: Array, j: int) -> None:
    """Short rows in file order need no hints."""


DENSE = Storage(dense_inner, dense_add, dense_expect)
SPARSE = Storage(*_sparse_products(lambda matrix, k: matrix.values[k]), sparse_expect)


def for_short_rounds(storage: Storage, matrix: Matrix) -> Storage:
    """One-hot rows need not read their values, which shows where a round does little else."""
    if len(matrix.starts) and (matrix.values == 1).all():
        return Storage(*_sparse_products(lambda matrix, k: 1.0), storage.expect)
    return storage


def draw_iid(key: float, done: int, rows: Array, deck: Array) -> None:
    """Fill `rows` with the draws that follow the first `done`. `deck` has a place for each row."""
    for j in range(len(rows)):
        rows[j] = int(uniform(key, done + j + 1) * len(deck))


def draw_cyclic(key: float, done: int, rows: Array, deck: Array) -> None:
    place = done % len(deck)
    for j in range(len(rows)):
        rows[j] = place
        place = place + 1 if place + 1 < len(deck) else 0


def draw_shuffled(key: float, done: int, rows: Array, deck: Array) -> None:
    """Fisher and Yates, one card at a time, from a fresh deck in each pass."""
    draw_cyclic(key, done, rows, deck)
    for j in range(len(rows)):
        place = rows[j]
        if place == 0:
            draw_cyclic(key, 0, deck, deck)
        other = place + int(uniform(key, done + j + 1) * (len(deck) - place))
        rows[j], deck[other] = deck[other], deck[place]


ORDERS = {"iid": draw_iid, "cyclic": draw_cyclic, "shuffle": draw_shuffled}
_COMPILED = {name: compiled(draw) for name, draw in ORDERS.items()}
_CHUNK = 2**20


def count_rows(order: str, key: float, done: int, draws: int, height: int) -> Array:
    """How often each row comes up after the first `done` draws, up to draw `draws`."""
    deck, counts = np.empty(height, dtype=np.int64), np.zeros(height)
    if order != "iid":
        if done:
            return count_rows(order, key, 0, draws, height) - count_rows(
                order, key, 0, done, height
            )
        counts += draws // height
        done = draws - draws % height
    for first in range(done, draws, _CHUNK):
        rows = np.empty(min(_CHUNK, draws - first), dtype=np.int64)
        _COMPILED[order](key, first, rows, deck)
        counts += np.bincount(rows, minlength=height)
    return counts
