"""Products of a sparse matrix A with several vectors at once, as the softmax needs.

The vectors are interleaved in bundles of twelve, so that each entry of A is read once a bundle
and costs three vector instructions. SciPy's loop over the vectors takes several times as long.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse

from ocosim.jit.access import Across, Stack, access
from ocosim.jit.cache import Kernel
from ocosim.jit.primitives import Array

_LANES = 4
_BUNDLE = 3 * _LANES
_across, _reserve = Across(_LANES), Stack(1, _BUNDLE)
_load_row, _store_row = access(range(0, _BUNDLE, _LANES), "row")
_load_column, _store_column = access(range(0, _BUNDLE, _LANES), "column")
_get, _set = access([0], "row")


def multiply(points: Array, rows: Array | sparse.csr_array) -> Array:
    """points A', with a row for each point."""
    if isinstance(rows, np.ndarray) or len(points) == 1:
        return points @ rows.T
    scores = np.empty((len(points), rows.shape[0]))
    for first in range(0, len(points), _BUNDLE):
        some, bundle = points[first : first + _BUNDLE], _empty_bundle(rows.shape[1])
        bundle[:, : len(some)] = some.T
        _on(rows, _multiply)(bundle.ravel(), scores[first : first + _BUNDLE])
    return scores


def combine(amounts: Array, rows: Array | sparse.csr_array) -> Array:
    """amounts A."""
    if isinstance(rows, np.ndarray) or len(amounts) == 1:
        return amounts @ rows
    totals, amounts = np.empty((len(amounts), rows.shape[1])), np.ascontiguousarray(amounts)
    for first in range(0, len(amounts), _BUNDLE):
        some, bundle = amounts[first : first + _BUNDLE], _empty_bundle(rows.shape[1])
        _on(rows, _combine)(bundle.ravel(), some)
        totals[first : first + _BUNDLE] = bundle.T[: len(some)]
    return totals


def _on(rows: sparse.csr_array, loop: Callable[..., None]) -> Callable[[Array, Array], None]:
    return partial(_specialised(loop, rows.indices.dtype), rows.data, rows.indices, rows.indptr)


@cache
def _specialised(loop: Callable[..., None], index: np.dtype) -> Callable[..., None]:
    """Typing the arguments of each call would outweigh a small product."""
    floats, indices = np.empty(0), np.empty(0, index)
    return Kernel(loop).specialise(floats, indices, indices, floats, np.empty((0, 0)))


def _empty_bundle(width: int) -> Array:
    """Zeros, placed so that no vector straddles two cache lines."""
    memory = np.zeros(width * _BUNDLE + _LANES)
    first = -memory.ctypes.data // memory.itemsize % _LANES
    return memory[first : first + width * _BUNDLE].reshape(width, _BUNDLE)


def _gather(lane: int, entry: Any) -> bool:
    row, bundle, at, value = entry
    (a, b, c), (x, y, z) = _load_row(row, lane), _load_column(bundle, at + lane)
    _store_row(row, lane, (a + value * x, b + value * y, c + value * z))
    return False


def _scatter(lane: int, entry: Any) -> bool:
    row, bundle, at, value = entry
    (a, b, c), (x, y, z) = _load_row(row, lane), _load_column(bundle, at + lane)
    _store_column(bundle, at + lane, (x + value * a, y + value * b, z + value * c))
    return False


def _multiply(values: Array, columns: Array, starts: Array, bundle: Array, out: Array) -> None:
    (row,) = _reserve()
    for i in range(len(starts) - 1):
        for k in range(_BUNDLE):
            _set(row, k, (0.0,))
        for j in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            _across(_gather, (row, bundle, _BUNDLE * columns[j], values[j]))
        for k in range(_BUNDLE):
            if k < len(out):
                (out[k, i],) = _get(row, k)


def _combine(values: Array, columns: Array, starts: Array, bundle: Array, amounts: Array) -> None:
    (row,) = _reserve()
    for i in range(len(starts) - 1):
        for k in range(_BUNDLE):
            _set(row, k, (amounts[k, i] if k < len(amounts) else 0.0,))
        for j in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            _across(_scatter, (row, bundle, _BUNDLE * columns[j], values[j]))
