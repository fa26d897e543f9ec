"""A weighted sum of losses of linear scores over a domain, and its duality gap."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from ocosim.domains import WORK_ROWS, Domain
from ocosim.domains.vectors import EPSILON
from ocosim.hindsight import TOLERANCE, Solution
from ocosim.hindsight.closed_form import minimise
from ocosim.hindsight.many_outputs import combine, multiply
from ocosim.jit.cache import Kernel
from ocosim.jit.primitives import Array

Matrix: TypeAlias = Array | sparse.csr_array

TARGET = TOLERANCE / 10  # solvers aim below the tolerance, so that rounding cannot tip them over


@cache
def _projection(domain: Domain) -> Callable[..., None]:
    """Specialised once, as typing the arguments of each call outweighs a small projection."""
    vector = np.ones(1)
    return Kernel(domain.project).specialise(vector, vector, 1.0, np.ones((WORK_ROWS, 1)))


class Loss(ABC):
    """A convex loss l_i of each row's scores. Scores and slopes have shape (outputs, rows)."""

    outputs = 1
    floor = 0.0  # no loss is lower

    @abstractmethod
    def values(self, scores: Array) -> Array:
        """l_i(scores_i)."""

    @abstractmethod
    def slopes(self, scores: Array) -> Array:
        """The gradient of each loss, or of a smoothing of it."""

    @abstractmethod
    def curvatures(self, slopes: Array) -> Array:
        """The second derivatives where the gradients are `slopes`: the Hessians' diagonals."""

    @abstractmethod
    def slack(self, scores: Array, slopes: Array) -> Array:
        """l_i(scores_i) + l_i*(slopes_i) - <slopes_i, scores_i>, or a bound above it; never < 0."""

    def hessian(self, slopes: Array) -> Callable[[Array], Array]:
        """The map from a change of the scores to the change of the slopes."""
        return partial(np.multiply, self.curvatures(slopes))

    def sharpened(self, slopes: Array) -> "Loss":
        """A smoothing that is exact if these slopes are optimal."""
        return self

    def smoothing_error(self, slopes: Array) -> Array:
        """What sharpening stands to gain on each row."""
        return np.zeros_like(slopes)


def seen_rows(features: Matrix, weights: Array) -> tuple[Matrix, Array]:
    """A copy of the rows with a positive weight, and their indices."""
    seen = np.flatnonzero(weights)
    rows = features[seen]
    if not isinstance(rows, np.ndarray) and rows.nnz > len(seen) * rows.shape[1] / 2:
        rows = rows.toarray()
    return rows, seen


def scale_rows(rows: Matrix, factors: Array) -> Matrix:
    """Multiply each row by its factor, in place."""
    if isinstance(rows, np.ndarray):
        rows *= factors[:, None]
    else:
        rows.data *= np.repeat(factors, np.diff(rows.indptr))
    return rows


def entrywise(function: Callable[[Array], Array], rows: Matrix) -> Matrix:
    """For a function that keeps 0. SciPy's own would copy the indices too."""
    if isinstance(rows, np.ndarray):
        return function(rows)
    return type(rows)((function(rows.data), rows.indices, rows.indptr), rows.shape)


class Trial(NamedTuple):
    """A point and a slope for each row, with their products with the rows."""

    point: Array
    scores: Array
    slopes: Array
    total_slope: Array


@dataclass(frozen=True)
class Objective:
    """ridge/2 |u|^2 + sum_i weights_i l_i(U rows_i), where U is u with a row for each output."""

    rows: Matrix
    weights: Array
    loss: Loss
    ridge: float
    domain: Domain
    radius: float

    def scores(self, point: Array) -> Array:
        return multiply(point.reshape(self.loss.outputs, self.rows.shape[1]), self.rows)

    def total_slope(self, slopes: Array) -> Array:
        return combine(slopes * self.weights, self.rows).ravel()

    def project(self, point: Array, metric: Array | None = None) -> Array:
        """The feasible x with the least sum metric (x - point)^2."""
        nearest, lr = point.copy(), np.ones(len(point)) if metric is None else 1 / metric
        work = np.empty((WORK_ROWS, len(point)))
        _projection(self.domain)(nearest, lr, float(self.radius), work)
        return nearest

    def trial(self, point: Array, slopes: Array | None = None, loss: Loss | None = None) -> Trial:
        """By default the slopes are the loss's own."""
        scores = self.scores(point)
        slopes = (loss or self.loss).slopes(scores) if slopes is None else slopes
        return Trial(point, scores, slopes, self.total_slope(slopes))

    def bracket(self, trial: Trial, rounding: bool = False) -> Solution:
        """The loss of a feasible point, and the gap to the dual bound that the slopes give.

        Primal minus dual is rearranged into terms that are each at least 0, so none cancel.
        """
        point, scores, slopes, slope = trial
        losses = self.weights * self.loss.values(scores)
        minimum = losses.sum() + self.ridge / 2 * np.square(point).sum()
        if self.ridge > 0:
            best = self.project(-slope / self.ridge)
        else:
            best = minimise(self.domain, self.radius, slope, 0.0)[0]
        away = point - best
        gap = np.vdot(self.weights, self.loss.slack(scores, slopes))
        gap += self.ridge / 2 * (away @ away) + abs((self.ridge * best + slope) @ away)
        if rounding:
            gap += self._rounding(point, best, slopes)
            gap += 8 * EPSILON * (abs(minimum) + np.abs(losses).sum())  # of the pairwise sums
        ceiling = minimum - self.loss.floor * self.weights.sum()
        return Solution(point, float(minimum), float(np.fmin(gap, ceiling)))

    def certify(self, trial: Trial) -> Solution:
        return self.bracket(trial, rounding=True)

    def _rounding(self, point: Array, best: Array, slopes: Array) -> float:
        """What the gap may have lost, if each product in the scores and the slope is an ulp off."""
        error = (
            EPSILON * combine(np.abs(slopes) * self.weights, entrywise(np.abs, self.rows)).ravel()
        )
        # An error in the slope also moves `best`: by error / ridge, or at most across the domain.
        move = math.sqrt(error @ error)
        reach = self.domain.diameter(self.radius, len(point))
        if self.ridge > 0:
            reach = min(reach, move / (2 * self.ridge))
        return error @ (np.abs(point) + np.abs(point - best)) + move * reach
