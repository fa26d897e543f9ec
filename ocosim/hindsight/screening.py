"""Solving a tall SVM on the rows near the margin, as Portnoy and Koenker (1997) do for l1 fits.

A rough solution on a thinned set says which rows those are. The others are merged, and checked.
"""

import numpy as np

from ocosim.hindsight.interior_point import interior_point
from ocosim.hindsight.merging import merge
from ocosim.hindsight.objective import Matrix
from ocosim.jit.primitives import Array

_THINNING = 6  # the first guess comes from one row in this many
_ROUGH = 1e-3
_MAX_ROUNDS = 8


def screened(rows: Matrix, weights: Array, ridge: float, tolerance: float) -> tuple[Array, Array]:
    """The result of `interior_point`, sooner."""
    count, width = rows.shape
    band = max(count // _THINNING, 20 * width, 500)
    if 2 * band > count:
        return interior_point(rows, weights, ridge, tolerance)
    thinned = weights[::_THINNING] * (weights.sum() / weights[::_THINNING].sum())
    margins = rows @ screened(rows[::_THINNING], thinned, ridge, _ROUGH)[0]
    inside, distance = margins < 1, np.abs(margins - 1)
    near = distance <= np.partition(distance, band)[band]
    for _ in range(_MAX_ROUNDS):
        if 2 * near.sum() > count:
            break
        merged = merge(rows, weights, np.flatnonzero(near), inside)
        point, shares = interior_point(merged.rows, merged.weights, ridge, tolerance)
        crossed = ~near & ((rows @ point < 1) != inside)
        if not crossed.any():
            return point, merged.spread(shares)
        if crossed.sum() < band:
            near |= crossed
        else:
            band = min(2 * band, count - 1)
            near |= distance <= np.partition(distance, band)[band]
    return interior_point(rows, weights, ridge, tolerance)
