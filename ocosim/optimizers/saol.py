"""The strongly adaptive online learner: copies of any base, restarted on dyadic intervals."""

import math
from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from ocosim.core.errors import UsageError
from ocosim.core.interfaces import Array
from ocosim.core.options import Option, Values, positive
from ocosim.domains.vectors import add_scaled, fill
from ocosim.jit import written
from ocosim.jit.access import named_tuple
from ocosim.jit.primitives import dot, total
from ocosim.optimizers import gradient
from ocosim.optimizers.base import Learner, Optimizer
from ocosim.optimizers.common import rounded
from ocosim.optimizers.experts import ader_diameter
from ocosim.optimizers.filters import at_round
from ocosim.optimizers.learners import (
    BOUNDED,
    FOR_PROJECTING,
    GRADIENT_BOUND,
    HORIZON,
    as_learner,
    copy,
)
from ocosim.optimizers.small_matrices import assign


class _Base(Option):
    def code(self, value: Any) -> int:
        return 0


def _levels(options: Values, d: int) -> int:
    """Level k has the intervals [i 2^k, (i + 1) 2^k), from i = 1."""
    return int(options["horizon"]).bit_length()


def _rate(level: int) -> float:
    return min(0.5, math.sqrt(1 / (1 << level)))


def _over(base: Learner) -> Learner:
    """Each of the base's arrays gets a row for each level, and a last one that stays fresh."""
    inner, names = base.step, list(base.state)
    shared = ", ".join(f"s.{name}" for name in FOR_PROJECTING)
    own = "".join(f"s.{name}[k], " for name in names)
    state_of = written(
        f"lambda s, k: named({own}{shared})", named=named_tuple((*names, *FOR_PROJECTING))
    )
    copies = "".join(f"assign(s.{a}[k], 1.0, s.{a}[-1]), " for a in names)
    renew = written(f"lambda s, k: ({copies})", assign=assign)

    def step(x: Array, g: Array, value: float, s: Any, o: Any, t: float) -> None:
        points, weights, played = s.saol_points, s.saol_weights, dot(g, x)
        for k in range(len(weights)):
            if weights[k] > 0:
                gain = (played - dot(g, points[k])) / (o.gradient * o.diameter)
                weights[k] *= 1 + _rate(k) * min(max(gain, -1.0), 1.0)
                age = float(int(t) % (1 << k) + 1)
                inner(points[k], g, value, state_of(s, k), at_round(o, age), age)
            if (int(t) + 1) % (1 << k) == 0:
                weights[k] = _rate(k)
                copy(points[k], points[-1])
                renew(s, k)
        fill(x, 0.0)
        share = 1 / total(weights)
        for k in range(len(weights)):
            add_scaled(x, share * weights[k], points[k])

    def prepare(s: Any, start: Array, options: Values) -> None:
        fresh = {name: np.zeros(shape) for name, shape in base.shapes(options, len(start)).items()}
        base.prepare(SimpleNamespace(**fresh), start, options)
        for name, values in (fresh | {"saol_points": start}).items():
            getattr(s, name)[:] = values
        s.saol_weights[0] = _rate(0)

    def copied(shape: Any) -> tuple:
        return (
            lambda *given: _levels(*given) + 1,
            *(shape if isinstance(shape, tuple) else [shape]),
        )

    state = {name: copied(shape) for name, shape in {**base.state, "saol_points": "d"}.items()}
    return Learner(step, state | {"saol_weights": _levels}, prepare, stays_inside=True)


def _gentler(option: Option) -> Option:
    """A step made for one long run on data is too long for copies that take few steps each."""
    usual = option.default
    if option.role != "step" or not callable(usual):
        return option
    return replace(option, default=lambda s: rounded(usual(s) / 10) if s.row_square else usual(s))


@cache
def over(base: Optimizer) -> Optimizer:
    if base.name == "saol" or (isinstance(base.method, Learner) and base.method.in_python):
        raise UsageError(f"saol cannot copy {base.name}. Its base must be a compiled learner.")
    ours = {
        "gradient": GRADIENT_BOUND,
        "diameter": positive(ader_diameter, "D, or less on data; gains are in units of G D"),
        **HORIZON,
    }
    named = _Base(base.name, "the optimiser that it copies, whose options it takes", kind=str)
    return Optimizer(
        "saol",
        "a weighted mean of copies of `base`, each begun afresh on a dyadic interval",
        "Daniely et al. 2015, after PyNOL; ours sees one gradient a round, and scales by G D",
        "reconstructed",
        _over(as_learner(base.method)),
        {"base": named} | ours | {name: _gentler(each) for name, each in base.own_options.items()},
        check=base.check,
        weakness=lambda options, scale: (
            "Its copies keep beginning afresh, and on losses that never change most of its weight "
            "stays with young ones. That is the price of a low regret on every interval."
        ),
        domains=tuple(name for name in base.domains if name in BOUNDED),
        needs_isotropy=base.needs_isotropy,
        takes_start=base.takes_start,
        builder=lambda choices: _over(as_learner(base.build(choices))),
    )


OPTIMIZERS = (over(gradient.OPTIMIZERS[0]),)
