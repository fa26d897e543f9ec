"""Later variants of Adam. docs/methods.md says whose code each choice gives."""

import math
from dataclasses import replace
from enum import IntEnum
from typing import Any

from ocosim.core.interfaces import Scale
from ocosim.core.options import Option, positive
from ocosim.jit.elementary import larger, smaller
from ocosim.optimizers.adam import adam
from ocosim.optimizers.base import Optimizer, Rule
from ocosim.optimizers.common import (
    ADAM_OPTIONS,
    ALPHA,
    BETA1,
    BETA2,
    MOMENTS,
    SCHEDULE,
    average,
    correction_option,
    decades,
    eps_option,
    gradient_step,
    rate,
    root,
)
from ocosim.optimizers.wrappers import Beta1Schedule, with_correction

Early = IntEnum("Early", "MOMENTUM STILL", start=0)
Corrected = IntEnum("Corrected", "STEP OPTAX", start=0)
_FADING = 0.96**0.004


def with_weight_decay(rule: Rule) -> Rule:
    inner = rule.update

    def decayed(g: float, x: float, s: Any, o: Any, t: float) -> Any:
        m, lr, state = inner(g, x, s, o, t)
        return m + o.alpha * o.decay * o.weight_decay * x / lr, lr, state

    return replace(rule, update=decayed)


def nadam(g: float, x: float, s: Any, o: Any, t: float) -> Any:
    m, lr, state = adam(g, x, s, o, t)
    ahead = o.beta1
    if o.beta1_schedule != Beta1Schedule.CONSTANT:
        ahead *= t / (t + 1) if o.beta1_schedule == Beta1Schedule.LINEAR else o.nu
    # lr holds this round's correction, and m needs the next round's.
    ahead *= (1 - o.beta1_power) / (1 - o.beta1_power * ahead)
    return ahead * m + (1 - o.beta1) * g, lr, state


def torch_nadam(g: float, x: float, s: Any, o: Any, t: float) -> Any:
    m = average(s.m, g, o.beta1)
    v = average(s.v, g * g, o.beta2)
    fading = s.fading * _FADING
    mu, next_mu = o.beta1 * (1 - fading / 2), o.beta1 * (1 - fading * _FADING / 2)
    product = s.product * mu
    direction = next_mu * m / (1 - product * next_mu) + (1 - mu) * g / (1 - product)
    return direction, o.alpha / root(v / (1 - o.beta2_power), o) * o.decay, (m, v, fading, product)


def _nadam_of(rule: Rule, correction: str) -> Rule:
    if correction == "torch":
        rule = Rule(torch_nadam, MOMENTS | {"fading": 1, "product": 1})
    return with_correction(rule, correction)


def radam(g: float, x: float, s: Any, o: Any, t: float) -> Any:
    m = average(s.m, g, o.beta1)
    v = average(s.v, g * g, o.beta2)
    correction = 1 / (1 - o.beta2_power)
    limit = 2 / (1 - o.beta2) - 1
    rho = limit - 2 * t * o.beta2_power * correction
    direction, divisor = m, 1 - o.beta1_power
    if rho > o.threshold:
        over_r_squared = (limit - 4) * (limit - 2) * rho / ((rho - 4) * (rho - 2) * limit)
        if o.bias_correction == Corrected.STEP:
            divisor *= math.sqrt(over_r_squared * correction) * root(v, o)
        else:
            divisor *= math.sqrt(over_r_squared) * root(v * correction, o)
    elif o.early == Early.STILL:
        direction = 0.0
    return direction, o.alpha * o.decay / divisor, (m, v)


def _early_steps(scale: Scale) -> str:
    """They are |g| times as long as the rest, which on unscaled data never make up for them."""
    return "still" if scale.row_square and scale.typical_gradient > 2 else "momentum"


def yogi(g: float, x: float, s: Any, o: Any, t: float) -> Any:
    m = average(s.m, g, o.beta1)
    v, change = o.v0 if t == 1 else s.v, (1 - o.beta2) * (g * g)
    v += (change if g * g > v else 0.0) - (change if g * g < v else 0.0)
    return m, rate(v, o), (m, v)


def adabound(g: float, x: float, s: Any, o: Any, t: float) -> Any:
    m, lr, state = adam(g, x, s, o, t)
    final, spread = o.final_alpha * o.decay, 1 + o.inv_t / o.gamma
    return m, smaller(larger(final / spread, lr), final * spread), state


def adopt(g: float, x: float, s: Any, o: Any, t: float) -> Any:
    if t == 1:
        return 0.0, o.alpha, (s.m, g * g)
    scaled = g / larger(math.sqrt(s.v), o.eps)
    if o.clip:
        limit = math.sqrt(math.sqrt(t - 1))
        scaled = smaller(larger(scaled, -limit), limit)
    m = average(s.m, scaled, o.beta1)
    return m, o.alpha * o.decay, (m, average(s.v, g * g, o.beta2))


_OUTSIDE = ADAM_OPTIONS | eps_option(1e-8, "outside")

OPTIMIZERS = (
    Optimizer(
        "adamw",
        "bias-corrected adam, and x shrinks by the step times weight_decay",
        "Loshchilov and Hutter 2019, as torch and optax have it",
        "transcribed",
        Rule(adam, MOMENTS),
        ADAM_OPTIONS
        | eps_option(1e-8, "outside", "(0, inf)")
        | {
            "bias_correction": replace(
                correction_option("torch")["bias_correction"],
                wrap=lambda rule, choice: with_weight_decay(with_correction(rule, choice)),
            ),
            "weight_decay": Option(0.01, "the decoupled decay", "[0, inf)"),
        },
    ),
    Optimizer(
        "nadam",
        "bias-corrected adam along b1 m + (1-b1) g",
        "Dozat 2016; his code, with eps outside the root as in optax",
        "published",
        Rule(nadam, MOMENTS),
        _OUTSIDE
        | {
            "bias_correction": Option(
                "optax",
                "optax's is Dozat's; torch also warms the momentum up",
                kind=("none", "torch", "optax"),
                wrap=_nadam_of,
            )
        },
    ),
    Optimizer(
        "radam",
        "bias-corrected adam times the rectifier r_t; plain momentum until rho_t > threshold",
        "Liu et al. 2020; their code, with its early momentum steps on, as in torch",
        "published",
        with_correction(Rule(radam, MOMENTS), "torch"),
        ALPHA
        | BETA1
        | BETA2
        | eps_option(1e-8, "outside")
        | SCHEDULE
        | {
            "threshold": Option(5.0, "of rho_t, above which the step is rectified", "[4, inf)"),
            "early": Option(
                _early_steps, "below the threshold; still on unscaled data", kind=Early
            ),
            "bias_correction": Option(
                "step", "the authors and torch correct alpha; optax corrects v", kind=Corrected
            ),
        },
    ),
    Optimizer(
        "yogi",
        "bias-corrected adam with v -= (1-b2) sign(v - g^2) g^2",
        "Zaheer et al. 2018; the code in TensorFlow Addons",
        "transcribed",
        Rule(yogi, MOMENTS),
        ADAM_OPTIONS
        | eps_option(1e-3, "outside")
        | correction_option("step")
        | {"v0": Option(1e-6, "v before the first round", "[0, inf)")},
    ),
    Optimizer(
        "adabound",
        "bias-corrected adam's lr, clipped to "
        "final_alpha/sqrt(t) [1 - 1/(gamma t + 1), 1 + 1/(gamma t)]",
        "Luo et al. 2019; their code",
        "published",
        Rule(adabound, MOMENTS),
        _OUTSIDE
        | correction_option("step")
        | {
            "final_alpha": positive(
                gradient_step, "the step that it closes on; by default ogd's", trials=decades(-2, 2)
            ),
            "gamma": positive(1e-3, "how fast the clip closes"),
        },
    ),
    Optimizer(
        "adopt",
        "m = b1 m + (1-b1) clip(g/max(sqrt(v), eps)), with last round's v; lr = alpha/sqrt(t)",
        "Taniguchi et al. 2024; their code",
        "published",
        Rule(adopt, MOMENTS),
        ALPHA
        | BETA1
        | BETA2
        | SCHEDULE
        | {
            "eps": positive(1e-6, "the least divisor", role="eps"),
            "clip": Option(True, "whether to clip the scaled gradient at (t-1)^(1/4)", kind=bool),
        },
    ),
)
