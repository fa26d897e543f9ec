"""Newton's equations, by preconditioned conjugate gradients."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg.lapack import dpotrs

from ocosim.hindsight.objective import Loss, Matrix, Objective, entrywise, scale_rows
from ocosim.jit.primitives import Array

Operator = Callable[[Array], Array]

MAX_FACTOR = 1500  # the widest matrix that is factored
_BLOCK = 2**20  # entries
_DAMPING = 1e-13  # keeps a factorisation from failing


def column_squares(rows: Matrix, weights: Array) -> Array:
    if isinstance(rows, np.ndarray):
        return np.einsum("i,ij,ij->j", weights, rows, rows)
    return weights @ entrywise(np.square, rows)


def _gram(rows: Matrix, weights: Array) -> Array:
    """rows' diag(weights) rows, in blocks small enough to be made dense."""
    width, used = rows.shape[1], np.flatnonzero(weights)
    gram = np.zeros((width, width))
    for chosen in np.array_split(used, 1 + len(used) * width // _BLOCK):
        block = scale_rows(rows[chosen], np.sqrt(weights[chosen]))
        if not isinstance(block, np.ndarray) and block.size > 0.03 * len(chosen) * width:
            block = block.toarray()
        gram += block.T @ block
    return gram


def _factored(gram: Array, diagonals: Array) -> Operator | None:
    """Solves with gram + diag(diagonal) on each output. Equal diagonals share one factor."""
    distinct = diagonals[:1] if (diagonals == diagonals[0]).all() else diagonals
    damped = distinct + _DAMPING * np.diag(gram)
    try:
        factors = [np.linalg.cholesky(gram + np.diag(diagonal)).T for diagonal in damped]
    except np.linalg.LinAlgError:
        return None

    def solve(vector: Array) -> Array:
        parts = vector.reshape(len(factors), -1, len(gram))
        return np.concatenate([dpotrs(f, part.T)[0].T for f, part in zip(factors, parts)]).ravel()

    return solve


def gram_solver(objective: Objective, loss: Loss, slopes: Array, diagonal: Array) -> Operator:
    """Solves with the Hessian, as if every output had the mean of their curvatures."""
    rows, stiffness = objective.rows, objective.weights * loss.curvatures(slopes).mean(axis=0)
    diagonals = diagonal.reshape(loss.outputs, -1)
    solve = _factored(_gram(rows, stiffness), diagonals) if rows.shape[1] <= MAX_FACTOR else None
    return solve or partial(np.multiply, 1 / (column_squares(rows, stiffness) + diagonals).ravel())


def with_normal(solve: Operator, normal: Array) -> Operator:
    """Solves with the same matrix + normal normal'."""
    if not normal.any():
        return solve
    response = solve(normal)
    response /= math.sqrt(1 + normal @ response)
    return lambda vector: solve(vector) - response * (response @ vector)


def conjugate_gradients(
    hessian: Operator, precondition: Operator, gradient: Array, reduction: float, limit: int
) -> tuple[Array, int]:
    """The Newton step, and the products that it took.

    Progress is measured in the preconditioner's norm. SciPy's norm sees only the largest column.
    """
    step, residual = np.zeros_like(gradient), -gradient
    direction = precondition(residual)
    size = first_size = residual @ direction
    products = 0
    while products < limit and size > reduction * first_size:
        products += 1
        image = hessian(direction)
        length = size / (direction @ image)
        if not 0 < length < math.inf:
            break
        step += length * direction
        residual -= length * image
        smoothed = precondition(residual)
        size, last_size = residual @ smoothed, size
        direction = smoothed + size / last_size * direction
    return step, products
