"""Mehrotra's interior-point method for an unconstrained SVM with few columns.

It minimises ridge/2 |u|^2 + sum_i w_i max(0, b_i - <a_i, u>). Row i has a dual `share` in (0, 1)
and its complement `rest`, and margin - b_i = surplus - deficit. On the central path
share * surplus = rest * deficit = mu. Eliminating these leaves one d x d system a step.
"""

import math

import numpy as np
from scipy import sparse

from ocosim.hindsight.packed import Packed, cholesky, combine, gram, multiply, pack, substitute
from ocosim.hindsight.rotation import Rotation
from ocosim.jit import compiled
from ocosim.jit.primitives import Array, dot

_MAX_STEPS = 200
_PATIENCE = 25  # steps without a better gap
_SMALLEST_PIVOT = 1e-12  # relative to its diagonal entry


def interior_point(
    rows: Array | sparse.csr_array,
    weights: Array,
    ridge: float,
    tolerance: float,
    targets: Array | None = None,
) -> tuple[Array, Array]:
    """The point and the shares with the smallest gap found. The targets b_i are 1 by default."""
    count, width = rows.shape
    if 0 < count < width and not sparse.issparse(rows):
        # The minimiser lies in the span of the rows.
        span = Rotation(rows)
        point, shares = interior_point(span.triangle, weights, ridge, tolerance, targets)
        return span.undo(point), shares
    point, shares = np.zeros(width), np.zeros(count)
    targets = np.ones(count) if targets is None else targets
    _follow_path(*pack(rows), targets, weights, ridge, tolerance, point, shares)
    return point, shares


def _factorise(rows: Packed, stiffness: Array, ridge: float, cap: float, factor: Array) -> float:
    """Factor ridge I + A' diag(stiffness) A, and return the cap put on the stiffness.

    Rows on the margin stiffen without limit, until the ridge is lost in rounding. Capping them
    is a proximal term on their shares, which slows the last steps but moves no solution.
    """
    for _ in range(20):
        stiffest = 0.0
        for i in range(len(stiffness)):
            stiffness[i] = min(stiffness[i], cap)
            stiffest = max(stiffest, stiffness[i])
        gram(rows, stiffness, factor)
        if cholesky(factor, ridge, _SMALLEST_PIVOT):
            break
        cap = stiffest / 30
    return cap


@compiled
def _follow_path(
    dense: Array,
    values: Array,
    columns: Array,
    starts: Array,
    targets: Array,
    weights: Array,
    ridge: float,
    tolerance: float,
    best_point: Array,
    best_shares: Array,
) -> None:
    rows, count, width = (dense, values, columns, starts), len(weights), len(best_point)
    by_row, by_column = np.zeros((14, count)), np.zeros((3, width))
    share, rest, surplus, deficit = by_row[0], by_row[1], by_row[2], by_row[3]
    d_share, d_surplus, d_deficit = by_row[4], by_row[5], by_row[6]
    margin, d_margin, stiffness, force = by_row[7], by_row[8], by_row[9], by_row[10]
    aim_surplus, aim_deficit, terms = by_row[11], by_row[12], by_row[13]
    point, residual, d_point = by_column[0], by_column[1], by_column[2]
    factor = np.zeros((width, width))
    total = 0.0
    for i in range(count):
        share[i], rest[i], surplus[i], deficit[i] = 0.5, 0.5, 1.0, 2.0
        total += weights[i]
    best_gap, best_step, cap = math.inf, 0, math.inf

    for step in range(_MAX_STEPS):
        multiply(rows, point, margin)
        for i in range(count):
            force[i] = weights[i] * share[i]
        combine(rows, force, residual)
        for j in range(width):
            residual[j] -= ridge * point[j]
        loss = ridge / 2 * dot(point, point)
        gap, mu = dot(residual, residual) / (2 * ridge), 0.0
        for i in range(count):
            hinge = max(targets[i] - margin[i], 0.0)
            loss += weights[i] * hinge
            gap += weights[i] * (hinge + share[i] * (margin[i] - targets[i]))
            mu += weights[i] * (share[i] * surplus[i] + rest[i] * deficit[i])
        if gap < best_gap:
            best_gap, best_step = gap, step
            for j in range(width):
                best_point[j] = point[j]
            for i in range(count):
                best_shares[i] = min(share[i], 1.0)
        goal = tolerance * max(1.0, loss)
        if not gap > goal or step > best_step + _PATIENCE:
            return

        for i in range(count):
            stiffness[i] = weights[i] / (surplus[i] / share[i] + deficit[i] / rest[i])
            aim_surplus[i] = aim_deficit[i] = 0.0
        cap = _factorise(rows, stiffness, ridge, cap, factor)
        length = 0.0
        for corrector in range(2):
            for i in range(count):
                force[i] = stiffness[i] * (targets[i] - margin[i] + aim_surplus[i] - aim_deficit[i])
            combine(rows, force, d_point)
            for j in range(width):
                d_point[j] += residual[j]
            substitute(factor, d_point)
            multiply(rows, d_point, d_margin)
            for i in range(count):
                change = (force[i] - stiffness[i] * d_margin[i]) / weights[i]
                up, down = change / share[i], change / rest[i]
                d_share[i] = change
                d_surplus[i] = aim_surplus[i] - surplus[i] * (1 + up)
                d_deficit[i] = aim_deficit[i] - deficit[i] * (1 - down)
                terms[i] = max(-up, down, -d_surplus[i] / surplus[i], -d_deficit[i] / deficit[i])
            fastest_fall = 0.0
            for i in range(count):
                fastest_fall = max(fastest_fall, terms[i])
            length = min(1.0, 0.995 / fastest_fall)
            if corrector:
                break
            for i in range(count):
                terms[i] = d_share[i] * (d_surplus[i] - d_deficit[i])
            shrinkage = 1 - length + length * length * dot(weights, terms) / mu
            # Aiming below the tolerance would only make the system stiffer.
            aim = max(shrinkage * shrinkage * shrinkage * mu, goal / 4) / (2 * total)
            for i in range(count):
                aim_surplus[i] = (aim - length * d_share[i] * d_surplus[i]) / share[i]
                aim_deficit[i] = (aim + length * d_share[i] * d_deficit[i]) / rest[i]

        for j in range(width):
            point[j] += length * d_point[j]
        for i in range(count):
            share[i] += length * d_share[i]
            rest[i] -= length * d_share[i]
            surplus[i] += length * d_surplus[i]
            deficit[i] += length * d_deficit[i]
