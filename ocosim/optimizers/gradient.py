"""Gradient descent with a schedule: OGD and Pegasos."""

import math
from typing import Any

import numpy as np

from ocosim.core.interfaces import Array, State
from ocosim.jit.primitives import dot, rarely
from ocosim.optimizers.base import Lazy, Optimizer, Rule
from ocosim.optimizers.bounds import Facts, published
from ocosim.optimizers.common import (
    SCHEDULE,
    gradient_step,
    needs_strong_convexity,
    step_option,
    without_a_step,
)

GRADIENT_ALPHA = step_option(gradient_step, "the step; by default about D/G")


def ogd(g: float, x: float, s: Any, o: Any, t: float) -> Any:
    return g, o.alpha * o.decay, ()


def pegasos(g: float, x: float, s: Any, o: Any, t: float) -> Any:
    return g, o.inv_t / o.lam, ()


def constant(g: float, x: float, s: Any, o: Any, t: float) -> Any:
    return 0.0, 1.0, ()


def lazy_pegasos(state: State, inner: float, slope: float, row_square: float, o: Any) -> Any:
    """Pegasos from 0 on a ball, with x_{t+1} = scale v and scale = shrinkage / t.

    `inner` is <v, row>. Returns the multiple of the row to add to v, and the new state.
    """
    _, square, shrinkage = state
    added = -slope * (1 / (o.lam * shrinkage))
    square += added * (2 * inner + added * row_square)
    scale = shrinkage * o.inv_t
    if rarely(scale * scale * square > o.radius * o.radius):
        scale = o.radius / math.sqrt(square)
        shrinkage = scale / o.inv_t
    return added, (scale, square, shrinkage)


def renew_pegasos(state: State, v: Array, due: bool) -> State:
    """Clear the running norm's rounding errors, and keep v from overflowing."""
    scale, _, shrinkage = state
    if not rarely(due | (shrinkage < 1e-30)):
        return state
    for i in range(len(v)):
        v[i] *= shrinkage
    return scale / shrinkage, dot(v, v), 1.0


def sqrt_bound(f: Facts) -> Array:
    f.require(schedule="sqrt")
    f.require_bounded()
    alpha = f.options["alpha"]
    return (f.scale.diameter**2 / (2 * alpha) + alpha * f.gradient_norm**2) * np.sqrt(f.t)


def log_bound(f: Facts) -> Array:
    f.require_strong_convexity()
    return f.gradient_norm**2 * (1 + np.log(f.t)) / (2 * f.scale.lam)


OPTIMIZERS = (
    Optimizer(
        "ogd",
        "lr = alpha/sqrt(t)",
        "Zinkevich 2003, as Reddi et al. 2018 give it",
        "transcribed",
        Rule(ogd),
        GRADIENT_ALPHA | SCHEDULE,
        bounds=(published("Zinkevich 2003", "transcribed", sqrt_bound),),
    ),
    Optimizer(
        "pegasos",
        "lr = 1/(lam t): strongly convex OGD",
        "Shalev-Shwartz et al. 2011, as stated on Prove2me",
        "transcribed",
        Rule(pegasos),
        {},
        bounds=(published("Shalev-Shwartz et al. 2011, Lemma 1", "transcribed", log_bound),),
        check=needs_strong_convexity("pegasos"),
        weakness=without_a_step,
        lazy=Lazy(lazy_pegasos, renew_pegasos, {"scale": 1, "square": 0, "shrinkage": 1}),
    ),
    Optimizer(
        "constant",
        "stays at the start; on a portfolio, uniform rebalancing",
        "a baseline",
        "derived",
        Rule(constant),
        {},
    ),
)
