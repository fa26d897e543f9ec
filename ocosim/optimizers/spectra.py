"""The spectrum of A + g g' from that of A, for the price of one product of matrices.

In A's eigenvectors the sum is diag(poles) + z z'. Its eigenvalues are the roots of
1 + sum z^2/(pole - root), one after each pole (Bunch, Nielsen and Sorensen 1978). The vectors are
made from a z that has exactly the roots found, which keeps them orthogonal (Gu and Eisenstat 1992).
"""

import math

import numpy as np

from ocosim.core.interfaces import Array
from ocosim.domains.vectors import EPSILON, add_scaled, set_scaled
from ocosim.jit import allocating
from ocosim.jit.access import Stack
from ocosim.jit.primitives import dot
from ocosim.optimizers.small_matrices import decompose

_LANES = 8
_reserve = Stack(10, _LANES)
_MOST_ROWS = 6
"""More take longer, one by one, than LAPACK does for the whole."""


def accumulate(squares: Array, values: Array, vectors: Array, rows: Array, t: float) -> None:
    """squares += rows' rows, with its spectrum, which is found afresh now and then."""
    for k in range(len(rows)):
        for i in range(len(values)):
            add_scaled(squares[i], rows[k, i], rows[k])
    is_due = int(t) % 256 == 1 or values[-1] == 0
    if is_due or len(rows) > min(_MOST_ROWS, len(values) // 2 + 1):
        return decompose(values, vectors, squares)
    for k in range(len(rows)):
        add_outer_product(values, vectors, rows[k])


def _set_aside(values: Array, vectors: Array, z: Array, moving: Array, unit: float) -> int:
    """Lists the eigenvectors that g moves, turned so that their values are distinct."""
    count, square, rounding = 0, dot(z, z), 4 * EPSILON * unit
    for k in range(len(z)):
        if abs(z[k]) * math.sqrt(square) <= rounding:
            continue
        j = moving[count - 1] if count else k
        length = math.sqrt(z[j] * z[j] + z[k] * z[k])
        c, s, gap = z[k] / length, z[j] / length, values[k] - values[j]
        if count and abs(gap * c * s) <= rounding:
            for i in range(len(z)):
                a, b = vectors[j, i], vectors[k, i]
                vectors[j, i], vectors[k, i] = c * a - s * b, s * a + c * b
            values[j], values[k], z[k] = values[j] + s * s * gap, values[k] - s * s * gap, length
            count -= 1
        moving[count] = k
        count += 1
    return count


def _next_offset(a: float, b: float, value: float, left: float, right: float) -> float:
    """The change in a root, if each side of the sum were one pole with the same slope.

    The poles lie at a < 0 and b > 0 from it. For the last root, b is 0.
    """
    level, linear = value - a * left - b * right, (a + b) * value - a * b * (left + right)
    root = math.sqrt(abs(linear * linear - 4 * a * b * value * level))
    above = a * value if b == 0 else 2 * a * b * value if linear > 0 else (linear - root) / 2
    return above / (linear + root if (b != 0) & (linear > 0) else level)


def _find_roots(poles: Array, z: Array, first: int, origins: Array, offsets: Array) -> None:
    """A vector of them at once. Each is its nearer pole, the origin, plus an offset."""
    origin, offset, pole, next_pole, low, high, value, size, left, right = _reserve()
    n, square = len(z), dot(z, z)
    for k in range(_LANES):
        j = min(first + k, n - 1)
        origin[k], pole[k], next_pole[k] = poles[j], poles[j], poles[min(j + 1, n - 1)]
        low[k], high[k] = 0.0, next_pole[k] - pole[k] if j + 1 < n else square
        offset[k] = high[k] / 2 if j + 1 < n else high[k]
    for step in range(200):
        for k in range(_LANES):
            value[k], size[k], left[k], right[k] = 1.0, 1.0, 0.0, 0.0
        for j in range(n):
            at, weight = poles[j], z[j]
            for k in range(_LANES):
                ratio = weight / ((at - origin[k]) - offset[k])
                value[k], size[k] = value[k] + ratio * weight, size[k] + abs(ratio * weight)
                slope, is_left = ratio * ratio, at <= pole[k]
                left[k] += slope * is_left
                right[k] += slope * (not is_left)
        unsettled = False
        for k in range(_LANES):
            start, now, f = origin[k], offset[k], value[k]
            a, b = (pole[k] - start) - now, (next_pole[k] - start) - now
            b = b if next_pole[k] > pole[k] else 0.0
            swap = (step == 0) & (f < 0) & (b != 0)
            origin[k], now = (next_pole[k], -now) if swap else (start, now)
            least, most = now if f < 0 else low[k], 0.0 if swap else high[k] if f < 0 else now
            guess = now + _next_offset(a, b, f, left[k], right[k])
            guess = guess if (least < guess) & (guess < most) else (least + most) / 2
            goes_on = (abs(f) > 4 * EPSILON * size[k]) & (least < guess) & (guess < most)
            low[k], high[k], offset[k] = least, most, guess if goes_on else now
            unsettled |= goes_on
        if not unsettled:
            break
    for k in range(min(_LANES, n - first)):
        origins[first + k], offsets[first + k] = origin[k], offset[k]


@allocating
def add_outer_product(values: Array, vectors: Array, g: Array) -> None:
    """The eigenvectors are rows, and the values ascend."""
    d = len(g)
    room, moving = np.empty((6, d)), np.empty(d, np.int64)
    along, origins, offsets = room[0], room[4], room[5]
    for k in range(d):
        along[k] = dot(vectors[k], g)
    unit = max(values[-1], dot(along, along))
    n = _set_aside(values, vectors, along, moving, unit)
    z, poles, exact = room[1, :n], room[2, :n], room[3, :n]
    turn, old = np.empty((n, n)), np.empty((n, d))
    for k in range(n):
        # In this unit nothing overflows.
        z[k], poles[k], exact[k] = along[moving[k]] / math.sqrt(unit), values[moving[k]] / unit, 1.0
        set_scaled(old[k], 1.0, vectors[moving[k]])
    for first in range(0, n, _LANES):
        _find_roots(poles, z, first, origins, offsets)
    for k in range(n):
        origin, offset, pole = origins[k], offsets[k], poles[k]
        values[moving[k]] = (origin + offset) * unit
        for j in range(n):
            turn[k, j] = gap = (poles[j] - origin) - offset
            exact[j] *= gap / (-1.0 if j == k else poles[j] - pole)
    for j in range(n):
        exact[j] = math.copysign(math.sqrt(exact[j]), z[j])
    for k in range(n):
        for j in range(n):
            turn[k, j] = exact[j] / turn[k, j]
        set_scaled(turn[k], 1 / math.sqrt(dot(turn[k], turn[k])), turn[k])
    new = turn @ old
    for k in range(n):
        set_scaled(vectors[moving[k]], 1.0, new[k])
    _sort(values, vectors)


def _sort(values: Array, vectors: Array) -> None:
    """A root may have passed values that were set aside."""
    for k in range(len(values)):
        least = k
        for j in range(k + 1, len(values)):
            least = j if values[j] < values[least] else least
        values[k], values[least] = values[least], values[k]
        for i in range(len(values) if least > k else 0):
            vectors[k, i], vectors[least, i] = vectors[least, i], vectors[k, i]
