"""Methods whose second moment has an envelope e that never falls: AMSGrad and C-Adam."""

from collections.abc import Callable
from typing import Any

from ocosim.core.errors import UsageError
from ocosim.core.interfaces import Function, Scale
from ocosim.core.options import Option, Values
from ocosim.jit.elementary import larger
from ocosim.jit.primitives import rarely
from ocosim.optimizers.base import Envelope, Optimizer, Rule
from ocosim.optimizers.common import ADAM_OPTIONS, MOMENTS, average, rate
from ocosim.optimizers.envelope_audits import (
    AMSGRAD_BOUND,
    CASE_FREE_BOUND,
    SHARP_AMSGRAD,
    SHARP_CADAM,
    SHARP_CADAM_EMA,
    auditing_cadam,
)


def offer(v: float, o: Any) -> float:
    """v itself, unless the bias is corrected before the envelope, as optax does."""
    return v / (1 - o.offer_power)


def soft(e: float, v: float, excess: float) -> float:
    """C-Adam's (1-l) M + l e, with M = max(e, v), l = e/M and excess = v - e, free of 0/0."""
    return e + excess * (excess / v) if rarely(excess > 0) else e


def amsgrad(g: float, x: float, s: Any, o: Any, t: float) -> Any:
    m = average(s.m, g, o.beta1)
    v = average(s.v, g * g, o.beta2)
    e = larger(s.e, offer(v, o))
    return m, rate(e, o), (m, v, e), offer(v, o) - s.e, e


def cadam(g: float, x: float, s: Any, o: Any, t: float) -> Any:
    m = average(s.m, g, o.beta1)
    v = average(s.e, g * g, o.beta2)
    excess = (1 - o.beta2) * (g * g - s.e)  # v - e, with exactly the sign of g^2 - e
    e = soft(s.e, v, excess)
    return m, rate(e, o), (m, v, e), excess, e


def cadam_ema(g: float, x: float, s: Any, o: Any, t: float) -> Any:
    m = average(s.m, g, o.beta1)
    v = average(s.v, g * g, o.beta2)
    excess = offer(v, o) - s.e
    e = soft(s.e, offer(v, o), excess)
    return m, rate(e, o), (m, v, e), excess, e


def cadam_v2(g: float, x: float, s: Any, o: Any, t: float) -> Any:
    m = average(s.m, g, o.beta1)
    v = average(s.e, g * g, o.beta2)
    excess = larger((1 - o.beta2) * (g * g - s.e), o.eps0 - s.e)
    e = soft(s.e, larger(v, o.eps0), excess)
    return m, rate(e, o), (m, v, e), excess, e


def envelope(g: float, x: float, s: Any, o: Any, t: float) -> Any:
    m = average(s.m, g, o.beta1)
    v = average(s.e if o.feedback else s.v, g * g, o.beta2)
    e, offered = s.e, offer(v, o)
    excess = (1 - o.beta2) * (g * g - e) if o.feedback else offered - e
    if rarely(excess > 0):
        e = larger(e, offered) if o.power == 0 else e + excess * (excess / offered) ** o.power
    return m, rate(e, o), (m, v, e), excess, e


def envelope_floor(options: Values) -> float:
    p = options["power"]
    return 1 - p / (p + 1) ** (1 + 1 / p) if p else 1.0


def check_feedback(options: Values, scale: Scale) -> None:
    if options["bias_correction"] == "optax" and options.get("feedback", True):
        raise UsageError(
            "bias_correction=optax would feed a corrected moment back and correct it again. "
            "Use bias_correction=torch, or a method without feedback such as cadam-ema."
        )


def _is_steady(choices: Values) -> bool:
    plain = choices["eps_mode"] != "decaying" and choices["bias_correction"] == "none"
    return plain and choices["schedule"] == "sqrt"


def _rule(update: Function, floor: Callable[[Values], float] = lambda options: 0.75) -> Rule:
    return Rule(update, MOMENTS | {"e": 0}, Envelope(floor, "e", _is_steady))


_CADAM = "Kumari et al. 2026, arXiv 2605.29273"
_TWO_WAYS = "C-Adam's second moment can be read in two ways."
_AUDIT = auditing_cadam(soft)

OPTIMIZERS = (
    Optimizer(
        "amsgrad",
        "m and v as adam; e = max(e, v); lr = alpha/sqrt(t)/sqrt(e + eps)",
        "Reddi et al. 2018",
        "published",
        _rule(amsgrad, lambda options: 1.0),
        ADAM_OPTIONS,
        bounds=(AMSGRAD_BOUND, SHARP_AMSGRAD),
    ),
    Optimizer(
        "cadam",
        "v = b2 e + (1-b2) g^2; if v > e: e += (v - e)^2/v; m and lr as amsgrad",
        f"{_CADAM}, from the zij catalogue",
        "transcribed",
        _rule(cadam),
        ADAM_OPTIONS,
        bounds=(CASE_FREE_BOUND, SHARP_CADAM),
        check=check_feedback,
        note=f"{_TWO_WAYS} cadam averages from its running top; cadam-ema is the other.",
        **_AUDIT,
    ),
    Optimizer(
        "cadam-ema",
        "v as adam; if v > e: e += (v - e)^2/v; m and lr as amsgrad",
        f"the other reading of {_CADAM}",
        "reconstructed",
        _rule(cadam_ema),
        ADAM_OPTIONS,
        bounds=(CASE_FREE_BOUND, SHARP_CADAM_EMA),
        note=f"{_TWO_WAYS} cadam-ema keeps Adam's average; cadam is the other.",
        **_AUDIT,
    ),
    Optimizer(
        "cadam-v2",
        "cadam with max(v, eps0) offered to the envelope",
        _CADAM,
        "reconstructed",
        _rule(cadam_v2),
        ADAM_OPTIONS | {"eps0": Option(1e-4, "the threshold; the default is ours", "[0, inf)")},
        bounds=(CASE_FREE_BOUND,),
        check=check_feedback,
        **_AUDIT,
    ),
    Optimizer(
        "envelope",
        "if v > e: e += (v - e) (1 - e/v)^power; m and lr as amsgrad",
        "ocosim",
        "derived",
        _rule(envelope, envelope_floor),
        ADAM_OPTIONS
        | {
            "power": Option(1.0, "0 is AMSGrad's maximum, 1 is C-Adam's", "[0, 1e6]"),
            "feedback": Option(True, "whether v is built on e, as in cadam", kind=bool),
        },
        check=check_feedback,
    ),
)
