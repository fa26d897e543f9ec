"""Semismooth Newton steps on an augmented Lagrangian: any loss on any domain.

The domain enters as a `Penalty` and a kinked loss as a smoothing. Both are re-centred on the
current multipliers whenever a Newton step has less to gain than that does.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ocosim.hindsight import Solution, is_certified
from ocosim.hindsight.linear_systems import (
    Operator,
    column_squares,
    conjugate_gradients,
    gram_solver,
    with_normal,
)
from ocosim.hindsight.objective import TARGET, Loss, Objective, Trial
from ocosim.hindsight.penalty import Penalty
from ocosim.jit.primitives import Array

Preconditioner = Callable[[Loss, Array, Array], Operator]
"""From a loss, its slopes and a diagonal: roughly solves with their Hessian + diag(diagonal)."""

_MAX_STEPS = 600
_PATIENCE = 100  # steps without a better gap
_MAX_PRODUCTS = 30_000  # with the Hessian, in one solve
_MAX_FIRMNESS = 1e8
_STAND_IN_RIDGE = 1e-10  # keeps rounding from driving steps along a flat valley


def _step_length(derivative: Callable[[float], float], initial: float) -> float:
    """Nearly the minimiser on [0, 1] of a convex function. Its values would drown in rounding."""
    low, high, length, at_low, at_high = 0.0, 1.0, 1.0, initial, math.inf
    for trial in range(40):
        value = derivative(length)
        if value <= -1e-3 * initial and (length == 1 or value >= 0.1 * initial):
            return length
        if value < 0:
            low, at_low = length, value
        else:
            high, at_high = length, value
        # Behind a kink the minimiser may be many decades short of the step.
        farthest = 0.8 if low > 0 or trial == 0 else 0.1
        length = low + (high - low) * min(farthest, max(0.1, at_low / (at_low - at_high)))
    return low or 1.0  # with no descent at any length, the derivative is all rounding


class _Lagrangian:
    """The smooth function that Newton's method descends, and its current point."""

    def __init__(self, objective: Objective, point: Array, preconditioner: Preconditioner) -> None:
        loss = objective.loss
        self.objective, self.point, self.loss = objective, point, loss
        self.preconditioner = preconditioner
        scale = column_squares(objective.rows, objective.weights) + objective.ridge
        self.scale = np.tile(np.where(scale > 0, scale, 1.0), loss.outputs)
        self.penalty = Penalty(objective, self.scale, np.zeros(len(point)))
        self.violation, self.products = math.inf, 0

    def descend(self, last: Trial) -> tuple[float, Array]:
        """Take a Newton step; return its decrement and the slopes at its end."""
        objective, point, loss, penalty = self.objective, self.point, self.loss, self.penalty
        weights, ridge = objective.weights, objective.ridge
        is_current = loss is objective.loss and np.array_equal(point, last.point)
        _, scores, slopes, total_slope = last if is_current else objective.trial(point, loss=loss)
        gradient = total_slope + ridge * point + penalty.gradient(point)
        diagonal, normal = penalty.hessian(point)
        diagonal = diagonal + (ridge or _STAND_IN_RIDGE * self.scale)
        bend = loss.hessian(slopes)

        def hessian(vector: Array) -> Array:
            image = objective.total_slope(bend(objective.scores(vector)))
            return image + diagonal * vector + normal * (normal @ vector)

        precondition = with_normal(self.preconditioner(loss, slopes, diagonal), normal)
        step, products = conjugate_gradients(hessian, precondition, gradient, 1e-2, 500)
        self.products += products
        change, decrement = objective.scores(step), -float(gradient @ step)

        def derivative(length: float) -> float:
            moved = point + length * step
            along_rows = np.vdot(loss.slopes(scores + length * change), weights * change)
            return along_rows + (ridge * moved + penalty.gradient(moved)) @ step

        length = _step_length(derivative, -decrement) if decrement > 0 else 0.0
        self.point = point + length * step
        return decrement, loss.slopes(scores + length * change)

    def recentre(self, decrement: float, slopes: Array) -> float:
        """Update the multipliers if it is time; return roughly what was left to gain."""
        penalty, objective = self.penalty, self.objective
        violation = self.scale @ (self.point - penalty.nearest(self.point)) ** 2
        firmness = penalty.metric[0] / self.scale[0]
        gain = firmness * violation + np.sum(objective.weights * self.loss.smoothing_error(slopes))
        if decrement <= 0.1 * gain:
            # A firmer penalty converges faster, but magnifies rounding.
            slow = violation > max(self.violation / 100, 1e-28 * (self.scale @ self.point**2))
            to_blame = firmness * violation > 0.1 * gain
            metric = penalty.metric * (4 if slow and to_blame and firmness < _MAX_FIRMNESS else 1)
            self.penalty = Penalty(objective, metric, penalty.gradient(self.point))
            self.loss, self.violation = self.loss.sharpened(slopes), violation
        return decrement + gain


def newton(
    objective: Objective, start: Array | None = None, preconditioner: Preconditioner | None = None
) -> Solution:
    """The best solution found from a feasible start, by default the domain's centre."""
    loss, preconditioner = objective.loss, preconditioner or partial(gram_solver, objective)
    if start is None:
        start = objective.domain.centre(loss.outputs * objective.rows.shape[1])
    with np.errstate(all="ignore"):
        best_trial = trial = objective.trial(start)
        best, best_step = objective.bracket(trial), 0
        lagrangian, to_gain = _Lagrangian(objective, start, preconditioner), math.inf
        for step in range(_MAX_STEPS):
            settled = is_certified(best.minimum, 2 * best.gap) or to_gain < 1e-24 * best.minimum
            patience = 5 if settled else _PATIENCE
            solved = best.gap <= TARGET * max(1.0, abs(best.minimum))
            if solved or step > best_step + patience or lagrangian.products > _MAX_PRODUCTS:
                break
            decrement, slopes = lagrangian.descend(trial)
            trial = objective.trial(lagrangian.penalty.nearest(lagrangian.point), slopes)
            candidate = objective.bracket(trial)
            if candidate.gap < best.gap:
                best, best_trial, best_step = candidate, trial, step
            to_gain = lagrangian.recentre(decrement, slopes)
        return objective.certify(best_trial)
