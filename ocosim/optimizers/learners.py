"""What the vector learners share."""

from dataclasses import replace
from typing import Any, NoReturn

from ocosim.core.errors import UsageError
from ocosim.core.interfaces import Array, Function
from ocosim.core.options import Values, count, positive
from ocosim.domains import Domain
from ocosim.domains.vectors import set_scaled
from ocosim.jit.access import access
from ocosim.jit.primitives import viewed
from ocosim.jit.reach import substituted
from ocosim.optimizers.base import Learner, Rule
from ocosim.optimizers.wrappers import Schedule

BOUNDED = ("box", "ball", "l1", "simplex")
GRADIENT_BOUND = positive(lambda scale: scale.gradient_norm, "G, a bound on |g|_2")
HORIZON = {"horizon": count(lambda scale: scale.rounds, "the T that it is tuned for")}
ROWS = {"rows": count(lambda scale: scale.rows, "of x as a matrix; on softmax, the classes")}
FOR_PROJECTING = ("domain_work", "domain_ones")
"""Arrays that every learner's state has too."""


# A learner calls these four, and `on_domain` makes them its domain's. Each works in place.
def project(y: Array, s: Any, o: Any) -> None:
    """To the nearest point of the domain."""
    _not_compiled()


def project_weighted(y: Array, lr: Array, s: Any, o: Any) -> None:
    """In the norm with the weights 1/lr."""
    _not_compiled()


def project_full(y: Array, matrix: Array, previous: Array, radius: float, work: Array) -> None:
    """In a matrix's norm, from a feasible `previous`. `work` has (8 + d) d numbers."""
    _not_compiled()


def extreme(slope: Array, radius: float, out: Array) -> None:
    """The point of the domain with the least <slope, out>."""
    _not_compiled()


def _not_compiled() -> NoReturn:
    raise UsageError("Only a compiled learner can project for itself.")


def on_domain(step: Function, domain: Domain) -> Function:
    nearest = domain.project

    def euclidean(y: Array, s: Any, o: Any) -> None:
        nearest(y, s.domain_ones, o.radius, s.domain_work)

    def weighted(y: Array, lr: Array, s: Any, o: Any) -> None:
        nearest(y, lr, o.radius, s.domain_work)

    parts = {project: euclidean, project_weighted: weighted, project_full: domain.project_full}
    return substituted(step, parts | {extreme: domain.extreme})


def as_learner(method: Rule | Learner) -> Learner:
    """One that takes vectors and stays inside, which is what wrappers and the engine call."""
    if isinstance(method, Rule):
        return _lifted(method)
    step = method.step

    def on_matrices(x: Array, g: Array, value: float, s: Any, o: Any, t: float) -> None:
        shape = int(o.rows), len(x) // int(o.rows)
        step(viewed(x, shape), viewed(g, shape), value, s, o, t)

    def projected(x: Array, g: Array, value: float, s: Any, o: Any, t: float) -> None:
        step(x, g, value, s, o, t)
        project(x, s, o)

    if method.matrix:
        return as_learner(replace(method, step=on_matrices, matrix=False))
    return method if method.stays_inside else replace(method, step=projected, stays_inside=True)


def _lifted(rule: Rule) -> Learner:
    update, named, size = rule.update, rule.named, len(rule.state)
    load, store = access(range(size))

    def step(x: Array, g: Array, value: float, s: Any, o: Any, t: float) -> None:
        for i in range(len(x)):
            result = update(g[i], x[i], named(load(s.rule_state, i * size)), o, t)
            direction, s.rule_lr[i] = result[:2]
            store(s.rule_state, i * size, result[2])
            x[i] -= s.rule_lr[i] * direction if direction != 0 else 0.0
        project_weighted(x, s.rule_lr, s, o)

    def prepare(s: Any, start: Array, options: Values) -> None:
        s.rule_state[:] = [*rule.state.values()] * len(start)

    state = {"rule_state": lambda options, d: size * d, "rule_lr": "d"}
    return Learner(step, state, prepare, stays_inside=True)


def copy(out: Array, x: Array) -> None:
    set_scaled(out, 1.0, x)


def is_outside(x: Array, work: Array, s: Any, o: Any) -> bool:
    copy(work, x)
    project(work, s, o)
    moved = False
    for i in range(len(x)):
        moved |= work[i] != x[i]
    return moved


def remember_start(s: Any, start: Array, options: Values) -> None:
    s.start[:] = start


def decay(o: Any) -> float:
    if o.schedule == Schedule.SQRT:
        return o.inv_sqrt_t
    return o.inv_t if o.schedule == Schedule.LINEAR else 1.0
