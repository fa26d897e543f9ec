"""Schedules and bias correction, wrapped around a rule so that it can read like its paper.

A wrapper changes some numbers of `o` before each round, and keeps what state it needs for that
behind the rule's own. Powers are carried along, since pow does not vectorise.
"""

import math
from dataclasses import replace
from enum import IntEnum
from typing import Any

from ocosim.core.interfaces import Function, State
from ocosim.jit.access import Amend
from ocosim.optimizers.base import Rule

Schedule = IntEnum("Schedule", "SQRT CONSTANT LINEAR", start=0)
Beta1Schedule = IntEnum("Beta1Schedule", "CONSTANT LINEAR GEOMETRIC", start=0)


def wrapped(rule: Rule, change: Function, names: tuple[str, ...], **kept: float) -> Rule:
    """`change(kept, o, t)` gives this round's values of `names`, and what to keep for the next."""
    inner, named, amend, own = rule.update, rule.named, Amend(names), len(rule.state)

    def update(g: float, x: float, state: State, o: Any, t: float) -> Any:
        values, more = change(state[own:], o, t)
        result = inner(g, x, named(state[:own]), amend(o, values), t)
        return result[:2] + (result[2][:] + more,) + result[3:]  # noqa: RUF005

    state = {**rule.state, **kept}
    return replace(rule, update=update, state=state, clockwork=(*rule.clockwork, *kept))


def _over_root_t(kept: State, o: Any, t: float) -> Any:
    return (o.inv_sqrt_t,), kept


def _over_t(kept: State, o: Any, t: float) -> Any:
    return (o.inv_t,), kept


def with_schedule(rule: Rule, schedule: str) -> Rule:
    if schedule == "constant":
        return rule
    return wrapped(rule, _over_root_t if schedule == "sqrt" else _over_t, ("decay",))


def _beta1_over_t(kept: State, o: Any, t: float) -> Any:
    return (o.beta1 * o.inv_t,), kept


def _geometric_beta1(kept: State, o: Any, t: float) -> Any:
    return (o.beta1 * kept[0],), (kept[0] * o.nu,)


def with_beta1_schedule(rule: Rule, schedule: str) -> Rule:
    if schedule == "geometric":
        return wrapped(rule, _geometric_beta1, ("beta1",), nu_power=1)
    return wrapped(rule, _beta1_over_t, ("beta1",)) if schedule == "linear" else rule


def _powers(kept: State, o: Any, t: float) -> Any:
    # Told that they are 0, the compiler drops each division by 1 - power.
    powers = (0.0, 0.0) if o.run_down else (kept[0] * o.beta1, kept[1] * o.beta2)
    return powers, powers


def _corrected_step(kept: State, o: Any, t: float) -> Any:
    first, second = _powers(kept, o, t)[0]
    return (o.alpha * math.sqrt(1 - second) / (1 - first),), (first, second)


def with_correction(rule: Rule, correction: str) -> Rule:
    if correction == "none":
        return rule
    if correction == "step":
        return wrapped(rule, _corrected_step, ("alpha",), beta1_power=1, beta2_power=1)
    second = "offer_power" if correction == "optax" and rule.envelope else "beta2_power"
    return wrapped(rule, _powers, ("beta1_power", second), beta1_power=1, beta2_power=1)
