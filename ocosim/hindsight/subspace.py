"""Preconditioning a wide softmax by its own Hessian, in the few directions where rows are long.

In all other directions the ridge dominates, unless it is small. Then the Gram matrix is factored,
which costs far more and knows nothing of the differences between classes.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import block_diag
from scipy.linalg.lapack import dpotrs

from ocosim.hindsight.linear_systems import MAX_FACTOR, Operator, gram_solver
from ocosim.hindsight.many_outputs import combine, multiply
from ocosim.hindsight.objective import Loss, Objective
from ocosim.jit.primitives import Array

_MAX_DIRECTIONS = 24
_MAX_UNKNOWNS = 360  # directions times classes
_SAMPLE = 2000  # rows
_MAX_TAIL = 100  # the curvature outside the directions, in ridges
_MAX_HEAD = 1e8  # and that inside them
_MAX_PRODUCTS = 100  # in one Newton step, beyond which the directions have failed
_FEW_PRODUCTS = 30  # and within which their last Hessian may serve again
_MAX_DRIFT = 0.1  # of the curvatures, before a preconditioner is made anew


def _sampled(importance: Array) -> tuple[Array, Array]:
    """Some rows, always the same, and the factors that make sums over them unbiased."""
    chance = np.minimum(_SAMPLE * importance / importance.sum(), 1.0)
    chosen = np.flatnonzero(np.random.default_rng(0).random(len(chance)) < chance)
    return chosen, 1 / chance[chosen]


class SoftmaxPreconditioner:
    """It serves one solve, and keeps its last result while the Hessian changes little."""

    def __init__(self, objective: Objective, truth: Array) -> None:
        self.objective, self.truth = objective, truth
        self.count = min(_MAX_DIRECTIONS, _MAX_UNKNOWNS // len(truth))
        entries, width = objective.rows.size, objective.rows.shape[1]
        # The rival of very wide rows is a diagonal, and the directions may outweigh the rows.
        self.has_directions = self.count > 0 and (
            width <= MAX_FACTOR or entries > self.count * width
        )
        self.products = 0
        self.last: tuple[Array, Array, Operator] | None = None

    def __call__(self, loss: Loss, slopes: Array, diagonal: Array) -> Operator:
        products, self.products = self.products, 0
        self.has_directions &= products <= _MAX_PRODUCTS
        curvatures = self.objective.weights * loss.curvatures(slopes)
        if self.last and products <= _FEW_PRODUCTS:
            old_curvatures, old_diagonal, solve = self.last
            drift = np.abs(curvatures - old_curvatures).sum() / curvatures.sum()
            if drift < _MAX_DRIFT and np.allclose(diagonal, old_diagonal, _MAX_DRIFT, 0):
                return solve
        found = self._in_directions(slopes + self.truth, curvatures, diagonal)
        # A factor is never kept: on the hard problems that need one, a stale one stalls the solve.
        self.last = (curvatures, diagonal, found) if found else None
        return found or gram_solver(self.objective, loss, slopes, diagonal)

    @cached_property
    def _directions(self) -> tuple[Array, Array]:
        """Orthonormal rows that nearly span the leading principal axes, and the mean squares."""
        chosen, factors = _sampled(self.objective.weights)
        rows, weights = self.objective.rows[chosen], self.objective.weights[chosen] * factors
        basis = np.random.default_rng(0).normal(size=(self.count, rows.shape[1]))
        for _ in range(3):
            image = combine(multiply(basis, rows) * weights, rows)
            columns, triangle = np.linalg.qr(image.T)
            basis = columns.T
        return basis, np.abs(np.diag(triangle)) / weights.sum()

    @cached_property
    def _coordinates(self) -> Array:
        return multiply(self._directions[0], self.objective.rows)

    def _in_directions(
        self, probabilities: Array, curvatures: Array, diagonal: Array
    ) -> Operator | None:
        classes = len(probabilities)
        diagonals = diagonal.reshape(classes, -1)
        if not self.has_directions or (diagonals != diagonals[0]).any():
            return None
        basis, squares = self._directions
        bends, ridge = squares * curvatures.sum() / classes, np.median(diagonals[0])
        if not (bends.min() <= _MAX_TAIL * ridge and bends.max() <= _MAX_HEAD * ridge):
            return None
        outside = diagonals[0] + bends.min()
        hessian = self._hessian(probabilities, curvatures.sum(axis=0))
        hessian += np.kron(np.eye(classes), (basis * diagonals[0]) @ basis.T)
        try:
            factor = np.linalg.cholesky(hessian).T
            replaced = np.linalg.inv((basis * outside) @ basis.T)
        except np.linalg.LinAlgError:
            return None

        def solve(vector: Array) -> Array:
            self.products += 1
            parts = vector.reshape(classes, -1)
            inside = parts @ basis.T
            solved = dpotrs(factor, inside.ravel())[0].reshape(inside.shape)
            return (parts / outside + (solved - inside @ replaced) @ basis).ravel()

        return solve

    def _hessian(self, probabilities: Array, stiffness: Array) -> Array:
        """The sum of w (diag(p) - p p') kron c c', over a sample of rows with coordinates c."""
        chosen, factors = _sampled(stiffness * np.square(self._coordinates).sum(axis=0))
        scaled = self._coordinates[:, chosen] * np.sqrt(self.objective.weights[chosen] * factors)
        mixed = (probabilities[:, None, chosen] * scaled).reshape(-1, len(chosen))
        return block_diag(*np.split(mixed @ scaled.T, len(probabilities))) - mixed @ mixed.T
