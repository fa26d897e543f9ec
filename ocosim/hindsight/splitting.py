"""A rough solution of an unconstrained SVM on dense rows, by ADMM (Boyd et al. 2011).

Its steps all solve one linear system, so each costs two products with the rows, and single
precision does for those. Row i is described by one number, its `place`: its margin less 1, less its
dual share divided by `firmness`. So the place is above 0 outside the margin, below -1 / firmness
inside it, and between the two on it.
"""

import numpy as np

from ocosim.hindsight.packed import substitute
from ocosim.jit import compiled
from ocosim.jit.primitives import Array

_RELAXATION = 1.8
_LOOK = 10  # steps between looks at the firmness


class Splitting:
    """It raises `LinAlgError` if the rows are too badly scaled to factor."""

    def __init__(self, rows: Array, weights: Array, ridge: float) -> None:
        scaled = rows * np.sqrt(weights)[:, None]
        self.gram, self.rows = scaled.T @ scaled, rows.astype(np.float32)
        self.weights, self.ridge = weights, ridge
        self.point, self.places = np.zeros(rows.shape[1]), np.zeros(len(rows))
        self._set_firmness(0.5)

    def _set_firmness(self, firmness: float) -> None:
        self.firmness, matrix = firmness, self.gram.copy()
        matrix.flat[:: len(matrix) + 1] += self.ridge / firmness
        self.factor = np.linalg.cholesky(matrix)

    def sides(self) -> Array:
        """-1 inside the margin, 0 on it and 1 outside."""
        return 1 * (self.places > 0) - (self.places < -1 / self.firmness)

    def clearances(self) -> Array:
        """How far each row is from changing sides."""
        return np.minimum(np.abs(self.places), np.abs(self.places + 1 / self.firmness))

    def advance(self, steps: int) -> None:
        for _ in range(steps // _LOOK):
            self._balance()
            numbers = self.ridge / self.firmness, 1 / self.firmness
            _step(self.rows, self.weights, self.factor, *numbers, self.point, self.places)

    def _balance(self) -> None:
        """Steps are fastest when the places on the margin are as spread as those off it."""
        pulls, on = np.clip(-self.places, 0, 1 / self.firmness), self.sides() == 0
        excess = self.places + pulls
        if on.all() or not on.any():
            return
        ratio = 1.3 * np.sqrt(np.mean(pulls[on] ** 2) / np.mean(excess[~on] ** 2))
        if 0 < ratio < 0.5 or 2 < ratio < np.inf:
            self._set_firmness(self.firmness * ratio)
            self.places = excess - pulls / ratio


@compiled
def _step(
    rows: Array,
    weights: Array,
    factor: Array,
    ridge: float,
    full_pull: float,
    point: Array,
    places: Array,
) -> None:
    rounded, forces = np.empty(len(point), np.float32), np.empty(len(places), np.float32)
    move = np.empty(len(point))
    for step in range(_LOOK + 1):
        for j in range(len(point)):
            rounded[j] = point[j]
        margins = np.dot(rows, rounded)
        for i in range(len(places)):
            excess, place = margins[i] - 1.0, places[i]
            if step:
                place += _RELAXATION * (excess - place - min(max(-place, 0.0), full_pull))
            places[i] = place
            forces[i] = weights[i] * (place + 2 * min(max(-place, 0.0), full_pull) - excess)
        if step == _LOOK:
            return
        # Solving for the move, not the point, keeps the rounding of the products from growing.
        pull = np.dot(forces, rows)
        for j in range(len(point)):
            move[j] = pull[j] - ridge * point[j]
        substitute(factor, move)
        for j in range(len(point)):
            point[j] += move[j]
