"""The best fixed point for the regularised hinge loss."""

from dataclasses import dataclass, replace

import numpy as np

from ocosim.domains import Domain
from ocosim.hindsight import Solution, is_certified
from ocosim.hindsight.coordinate_ascent import coordinate_ascent
from ocosim.hindsight.newton import newton
from ocosim.hindsight.objective import TARGET, Loss, Matrix, Objective, scale_rows, seen_rows
from ocosim.hindsight.pinning import pinned
from ocosim.hindsight.screening import screened
from ocosim.jit.primitives import Array

_MAX_SYSTEM = 1000  # the largest that the interior-point method factors
_MIN_PINNED = 150  # on a smaller system, that method alone is as fast
_MAX_SHARPNESS = 1e5


@dataclass(frozen=True)
class _Hinge(Loss):
    """max(0, 1 - margin), whose slopes are those of the method of multipliers' smoothing."""

    anchor: Array | float = 0.0  # the slopes on the margin
    sharpness: float = 1.0

    def values(self, scores: Array) -> Array:
        return np.maximum(1 - scores, 0)

    def slopes(self, scores: Array) -> Array:
        return np.clip(self.anchor + self.sharpness * (scores - 1), -1, 0)

    def curvatures(self, slopes: Array) -> Array:
        return self.sharpness * ((slopes > -1) & (slopes < 0))

    def slack(self, scores: Array, slopes: Array) -> Array:
        return np.maximum((1 + slopes) * (1 - scores), slopes * (1 - scores))

    def sharpened(self, slopes: Array) -> Loss:
        return _Hinge(slopes, min(2 * self.sharpness, _MAX_SHARPNESS))

    def smoothing_error(self, slopes: Array) -> Array:
        return (slopes - self.anchor) ** 2 / self.sharpness


def _unconstrained(rows: Matrix, weights: Array, ridge: float) -> tuple[Array, Array]:
    size = min(rows.shape) if isinstance(rows, np.ndarray) else rows.shape[1]
    if size > _MAX_SYSTEM:
        return coordinate_ascent(rows, weights, ridge, TARGET)
    if size >= _MIN_PINNED and isinstance(rows, np.ndarray):
        return pinned(rows, weights, ridge, TARGET)
    return screened(rows, weights, ridge, TARGET)


def best_svm(
    features: Matrix, signs: Array, weights: Array, lam: float, domain: Domain, radius: float
) -> Solution:
    """Minimise sum_i w_i (lam/2 |u|^2 + max(0, 1 - y_i <u, a_i>)) over the domain."""
    rows, seen = seen_rows(features, weights)
    rows, weights = scale_rows(rows, signs[seen]), weights[seen]
    objective = Objective(rows, weights, _Hinge(), lam * weights.sum(), domain, radius)
    with np.errstate(all="ignore"):
        point, shares = _unconstrained(rows, weights, objective.ridge)
        first = objective.certify(objective.trial(objective.project(point), -shares[None]))
    if is_certified(first.minimum, first.gap):
        return first
    # The domain binds, or the rows are too badly scaled for coordinate ascent.
    if not np.isfinite(first.gap):
        return newton(objective)
    second = newton(replace(objective, loss=_Hinge(-shares)), first.point)
    return min(first, second, key=lambda solution: solution.gap)
