"""Methods that precondition by matrices: full AdaGrad, Shampoo and Muon."""

import math
from dataclasses import replace
from typing import Any

from ocosim.core.interfaces import Array, Function, Scale
from ocosim.core.options import Option, Values, count, positive
from ocosim.domains import full_work_size
from ocosim.domains.vectors import add_scaled
from ocosim.jit.primitives import dot, viewed
from ocosim.optimizers.base import Learner, Optimizer
from ocosim.optimizers.common import SCHEDULE, adaptive_step, average, rounded, step_option
from ocosim.optimizers.learners import ROWS, copy, decay, is_outside, project_full
from ocosim.optimizers.small_matrices import (
    add,
    add_product,
    add_square,
    assign,
    beyond_rounding,
    clear,
    compose,
    decompose,
    norm,
    product,
    transpose,
)
from ocosim.optimizers.spectra import accumulate


def full_adagrad(x: Array, g: Array, value: float, s: Any, o: Any, t: float) -> None:
    accumulate(s.squares, s.values, s.vectors, viewed(g, (1, len(g))), t)
    copy(s.previous, x)
    for k in range(len(x)):
        s.roots[k] = o.delta + math.sqrt(beyond_rounding(s.values[k], s.values[-1]))
        add_scaled(x, -o.alpha * dot(s.vectors[k], g) / s.roots[k], s.vectors[k])
    if is_outside(x, s.nearest, s, o):
        compose(s.root, s.roots, s.vectors)
        project_full(x, s.root, s.previous, o.radius, s.factors)


def _whiten(out: Array, rows: Array, side: Array, epsilon: float) -> None:
    """out = rows (A + epsilon I)^(-1/4). `side` holds A, its eigenvectors and its eigenvalues."""
    vectors, values = side[1], side[2, 0]
    clear(out)
    for k in range(len(values)):
        scale = 1 / math.sqrt(math.sqrt(beyond_rounding(values[k], values[-1]) + epsilon))
        for i in range(len(rows)):
            add_scaled(out[i], scale * dot(vectors[k], rows[i]), vectors[k])


def shampoo(x: Array, g: Array, value: float, s: Any, o: Any, t: float) -> None:
    transpose(s.turned[0], g)
    accumulate(s.left[0], s.left[2, 0], s.left[1], s.turned[0], t)
    accumulate(s.right[0], s.right[2, 0], s.right[1], g, t)
    _whiten(s.turned[1], s.turned[0], s.left, o.epsilon)
    transpose(s.half[0], s.turned[1])
    _whiten(s.half[1], s.half[0], s.right, o.epsilon)
    add(x, -o.alpha, s.half[1])


def newton_schulz(u: Array, s: Any, o: Any) -> None:
    """Takes a wide matrix's singular values roughly to 1: u = (a + b A + c A^2) u, A = u u'."""
    square, factor = s.small[0], s.small[1]
    assign(u, 1 / (norm(u) + o.eps), u)
    for _ in range(int(o.steps)):
        clear(square)
        add_square(square, u)
        assign(factor, -4.775, square)
        add_product(factor, 2.0315, square, square)
        assign(s.wide, 1.0, u)
        assign(u, 3.4445, u)
        add_product(u, 1.0, factor, s.wide)


def polar(u: Array, s: Any, o: Any) -> None:
    """Takes them to 1 exactly, unless they are 0: u = A^(-1/2) u."""
    square, values = s.small[0], s.small[2, 0]
    clear(square)
    add_square(square, u)
    decompose(values, s.small[1], square)
    for k in range(len(values)):
        values[k] = 1 / math.sqrt(values[k]) if values[k] != 0 else 0.0
    compose(square, values, s.small[1])
    assign(s.wide, 1.0, u)
    product(u, square, s.wide)


def _muon(orthogonalise: Function) -> Function:
    def muon(x: Array, g: Array, value: float, s: Any, o: Any, t: float) -> None:
        (rows, columns), m, u = x.shape, s.m, s.u
        mass = s.mass[0] = average(s.mass[0], 1.0, o.beta)
        kept = o.beta / average(mass, 1.0, o.beta) if o.nesterov else 1 / mass
        assign(m, o.beta, m)
        add(m, 1 - o.beta, g)
        assign(u, kept, m)
        add(u, (1 - o.beta) / mass * o.nesterov, g)
        if rows > columns:
            transpose(s.turned, s.u)
        orthogonalise(s.turned if rows > columns else s.u, s, o)
        if rows > columns:
            transpose(s.u, s.turned)
        add(x, -o.alpha * decay(o) * math.sqrt(max(1.0, columns / rows)), u)

    return muon


def _shorter(options: Values, d: int) -> int:
    return min(options["rows"], d // options["rows"])


def _longer(options: Values, d: int) -> int:
    return d // _shorter(options, d)


_AS_X, _TURNED = ("rows", "columns"), ("columns", "rows")
_FULL: dict[str, Any] = dict.fromkeys(("squares", "vectors", "root"), ("d", "d"))
_FULL |= dict.fromkeys(("values", "roots", "previous", "nearest"), "d")
_FULL["factors"] = lambda options, d: full_work_size(d)
_SIDES = {"left": (3, "rows", "rows"), "right": (3, "columns", "columns")}
_ROOM = {"small": (3, _shorter, _shorter), "wide": (_shorter, _longer), "turned": _TURNED}
_MUON = Learner(_muon(newton_schulz), {"m": _AS_X, "u": _AS_X, "mass": 1} | _ROOM, matrix=True)
_EXACT_MUON = replace(_MUON, step=_muon(polar))


def _step(size: Any) -> dict[str, Option]:
    def default(scale: Scale) -> float:
        return rounded(adaptive_step(scale) * size(scale))

    return step_option(default, "the step")


OPTIMIZERS = (
    Optimizer(
        "full-adagrad",
        "H = delta I + (sum g g')^(1/2); x = project(x - alpha H^-1 g), in the norm of H",
        "Duchi et al. 2011",
        "transcribed",
        Learner(full_adagrad, _FULL, stays_inside=True),
        _step(lambda scale: 2)
        | {"delta": positive(lambda scale: rounded(scale.typical_gradient / 100), "damps H")},
    ),
    Optimizer(
        "shampoo",
        "L += G G'; R += G' G; X -= alpha L^(-1/4) G R^(-1/4)",
        "Gupta et al. 2018",
        "transcribed",
        Learner(shampoo, _SIDES | {"half": (2, *_AS_X), "turned": (2, *_TURNED)}, matrix=True),
        _step(lambda scale: 2) | {"epsilon": positive(1e-4, "L and R start at epsilon I")} | ROWS,
    ),
    Optimizer(
        "muon",
        "X -= alpha/sqrt(t) U, where U is the momentum with its singular values taken to about 1",
        "Jordan et al. 2024, as in optax",
        "transcribed",
        _MUON,
        _step(lambda scale: math.sqrt(scale.rows))
        | {
            "beta": Option(0.95, "the momentum's decay", "[0, 1)"),
            "nesterov": Option(True, "whether the momentum looks ahead", kind=bool),
            "steps": count(5, "of Newton and Schulz"),
            "exact": Option(False, "whether to take the polar factor instead", kind=bool),
            "eps": positive(1e-8, "keeps the first scaling finite"),
        }
        | SCHEDULE
        | ROWS,
        builder=lambda choices: _EXACT_MUON if choices["exact"] else _MUON,
    ),
)
