"""Products and powers of small contiguous matrices, in place. NumPy's take long to compile."""

import math

import numpy as np

from ocosim.core.interfaces import Array
from ocosim.domains.vectors import add_scaled, fill, set_scaled
from ocosim.jit import allocating
from ocosim.jit.primitives import dot, viewed


def clear(out: Array) -> None:
    fill(viewed(out, (out.size,)), 0.0)


def assign(out: Array, scale: float, a: Array) -> None:
    set_scaled(viewed(out, (out.size,)), scale, viewed(a, (a.size,)))


def add(out: Array, scale: float, a: Array) -> None:
    add_scaled(viewed(out, (out.size,)), scale, viewed(a, (a.size,)))


def norm(a: Array) -> float:
    entries = viewed(a, (a.size,))
    return math.sqrt(dot(entries, entries))


def transpose(out: Array, a: Array) -> None:
    for i in range(len(a)):
        for j in range(len(out)):
            out[j, i] = a[i, j]


def add_product(out: Array, scale: float, a: Array, b: Array) -> None:
    """out += scale a b."""
    for i in range(len(a)):
        for k in range(len(b)):
            add_scaled(out[i], scale * a[i, k], b[k])


def product(out: Array, a: Array, b: Array) -> None:
    clear(out)
    add_product(out, 1.0, a, b)


def add_square(out: Array, a: Array) -> None:
    """out += a a'."""
    for i in range(len(a)):
        for j in range(i + 1):
            out[i, j] = out[j, i] = out[i, j] + dot(a[i], a[j])


def beyond_rounding(eigenvalue: float, largest: float) -> float:
    """Mere rounding counts as 0, as a root would magnify it."""
    return 0.0 if eigenvalue <= 1e-14 * largest else eigenvalue


@allocating
def decompose(values: Array, vectors: Array, squares: Array) -> None:
    """The eigenvectors become rows."""
    if not norm(squares) < math.inf:
        return fill(values, math.nan)
    found, columns = np.linalg.eigh(squares)
    for k in range(len(values)):
        values[k] = beyond_rounding(found[k], found[-1])
    transpose(vectors, columns)


def compose(out: Array, values: Array, vectors: Array) -> None:
    clear(out)
    for i in range(len(out)):
        for k in range(len(values)):
            add_scaled(out[i], values[k] * vectors[k, i], vectors[k])
