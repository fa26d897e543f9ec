"""Solving a dense SVM of some hundreds of columns on the few rows whose side is in doubt.

A rough solution says which rows lie inside the margin, on it and outside it. Those surely on it are
pinned there, which removes a column each, and those surely off it are merged. The interior-point
method solves what is left. Then the gap on all rows says whether the guess was right.
"""

from contextlib import suppress
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from ocosim.hindsight.interior_point import interior_point
from ocosim.hindsight.merging import merge
from ocosim.hindsight.rotation import Rotation
from ocosim.hindsight.screening import screened
from ocosim.hindsight.splitting import Splitting
from ocosim.jit.primitives import Array

_STEPS = (100, 100, 200)  # of the rough solution, before each guess
_CORRECTIONS = 3  # of one guess


def pinned(rows: Array, weights: Array, ridge: float, tolerance: float) -> tuple[Array, Array]:
    """The result of `interior_point`, sooner."""
    # Copies of a row could not all be pinned.
    keys = np.einsum("ij,j->i", rows, np.random.default_rng(0).random(rows.shape[1]))
    _, first, copy_of = np.unique(keys, return_index=True, return_inverse=True)
    if len(first) < len(rows):
        point, shares = pinned(rows[first], np.bincount(copy_of, weights), ridge, tolerance)
        return point, shares[copy_of]
    if len(rows) < 0.8 * rows.shape[1]:
        span = Rotation(rows)
        point, shares = pinned(span.triangle, weights, ridge, tolerance)
        return span.undo(point), shares
    with suppress(np.linalg.LinAlgError):
        rough = Splitting(rows, weights, ridge)
        for steps in _STEPS:
            rough.advance(steps)
            if found := _from_guess(rough, rows, tolerance):
                return found
    return screened(rows, weights, ridge, tolerance)


def _from_guess(rough: Splitting, rows: Array, tolerance: float) -> tuple[Array, Array] | None:
    (count, width), weights, ridge, sides = rows.shape, rough.weights, rough.ridge, rough.sides()
    sure = np.ones(count, bool)
    sure[np.argsort(rough.clearances())[: max(2 * min(count, width) // 5, count // 10)]] = False
    for _ in range(_CORRECTIONS):
        if (sure & (sides == 0)).sum() >= width:
            sure &= sides != 0
        pins = np.flatnonzero(sure & (sides == 0))
        merged = merge(rows, weights, np.append(pins, np.flatnonzero(~sure)), sides < 0)
        point, shares = _with_pins(merged.rows, merged.weights, len(pins), ridge, tolerance)
        shares, shortfall = merged.spread(shares), 1 - rows @ point
        wrong = sure & np.where(sides == 0, np.abs(shares - 0.5) > 0.5, sides * shortfall > 0)
        shares, hinge = np.clip(shares, 0, 1), np.maximum(shortfall, 0)
        residual = (weights * shares) @ rows - ridge * point
        gap = weights @ (hinge - shares * shortfall) + residual @ residual / (2 * ridge)
        loss = ridge / 2 * (point @ point) + weights @ hinge
        if gap <= 2 * tolerance * max(1.0, loss):
            return point, shares
        if not wrong.any():
            raise np.linalg.LinAlgError("The guess was right, but rounding has spoilt it.")
        if wrong.sum() > (~sure).sum() / 2:
            break
        sure &= ~wrong
    return None


def _with_pins(
    rows: Array, weights: Array, pins: int, ridge: float, tolerance: float
) -> tuple[Array, Array]:
    """The first rows are held on the margin, by shares that may leave [0, 1]."""
    if not pins:
        return interior_point(rows, weights, ridge, tolerance)
    # In the rotated basis the pinned rows are a triangle, and fix the first coordinates.
    rotation = Rotation(rows[:pins])
    divide = partial(solve_triangular, rotation.triangle, lower=True, check_finite=False)
    # A margin rounded down costs its row's whole weight, and one rounded up only its share.
    margins = np.full(pins, 1 + tolerance / 10)
    fixed, others = divide(margins), rotation.apply(rows[pins:])
    targets = 1 - others[:, :pins] @ fixed
    free, shares = interior_point(others[:, pins:], weights[pins:], ridge, tolerance, targets)
    pulls = divide(ridge * fixed - (weights[pins:] * shares) @ others[:, :pins], trans="T")
    point = rotation.undo(np.append(fixed, free))
    # Rotating mixes the rounding of large columns into small ones.
    point += rotation.undo(divide(margins - rows[:pins] @ point))
    return point, np.append(pulls / weights[:pins], shares)
