"""Methods with little to tune: AdaGrad-Norm, DoG, Prodigy, schedule-free."""

import math
from collections.abc import Callable
from typing import Any

from ocosim.core.interfaces import Array, Scale
from ocosim.core.options import Option, Values, positive
from ocosim.domains.vectors import add_scaled
from ocosim.jit.primitives import dot, total
from ocosim.optimizers.base import Learner, Optimizer
from ocosim.optimizers.common import (
    BETA1,
    adaptive_step,
    average,
    decades,
    gradient_step,
    rounded,
    step_option,
)
from ocosim.optimizers.learners import project


def adagrad_norm(x: Array, g: Array, value: float, s: Any, o: Any, t: float) -> None:
    s.squares[0] += dot(g, g)
    add_scaled(x, -o.alpha / math.sqrt(o.b0**2 + s.squares[0]), g)


def dog(x: Array, g: Array, value: float, s: Any, o: Any, t: float) -> None:
    for i in range(len(x)):
        s.offset[i] = x[i] - s.start[i]
    s.farthest[0] = max(s.farthest[0], math.sqrt(dot(s.offset, s.offset)))
    s.squares[0] += dot(g, g)
    add_scaled(x, -o.alpha * s.farthest[0] / math.sqrt(s.squares[0] + o.eps), g)


def prepare_dog(s: Any, start: Array, options: Values) -> None:
    s.start[:] = start
    s.farthest[0] = options["first_distance"] * (1 + math.sqrt(start @ start))


def prodigy(x: Array, g: Array, value: float, s: Any, o: Any, t: float) -> None:
    d, beta3 = s.distance[0], math.sqrt(o.beta2)
    # Each is 1 - beta^t. The power itself would stick at a subnormal, which is slow.
    s.mass[0], s.mass[1] = average(s.mass[0], 1.0, o.beta1), average(s.mass[1], 1.0, o.beta2)
    lr = o.alpha * d * math.sqrt(s.mass[1]) / s.mass[0]
    weight = lr * d / o.first_distance
    for i in range(len(x)):
        s.m[i] = average(s.m[i], d * g[i], o.beta1)
        s.v[i] = average(s.v[i], (d * g[i]) ** 2, o.beta2)
        s.total[i] = beta3 * s.total[i] + weight * g[i]
    for i in range(len(x)):
        s.offset[i], s.sizes[i] = s.start[i] - x[i], abs(s.total[i])
    length = total(s.sizes)
    s.gain[0] = beta3 * s.gain[0] + weight * dot(g, s.offset)
    d = s.distance[0] = max(d, s.gain[0] / length) if length > 0 else d
    for i in range(len(x)):
        x[i] -= lr * s.m[i] / (math.sqrt(s.v[i]) + d * o.eps)


def prepare_prodigy(s: Any, start: Array, options: Values) -> None:
    s.start[:], s.distance[0] = start, options["first_distance"]


def _average_and_query(x: Array, s: Any, o: Any) -> None:
    """z has moved. The output is its mean, weighted by the largest step so far, squared."""
    project(s.z, s, o)
    s.largest[0] = max(s.largest[0], o.alpha)
    s.weights[0] += s.largest[0] ** 2
    share = s.largest[0] ** 2 / s.weights[0]
    for i in range(len(x)):
        s.output[i] += share * (s.z[i] - s.output[i])
        x[i] = average(s.output[i], s.z[i], o.beta1)


def schedule_free(x: Array, g: Array, value: float, s: Any, o: Any, t: float) -> None:
    add_scaled(s.z, -o.alpha, g)
    _average_and_query(x, s, o)


def schedule_free_adamw(x: Array, g: Array, value: float, s: Any, o: Any, t: float) -> None:
    s.mass[0] = average(s.mass[0], 1.0, o.beta2)
    correction = 1 / s.mass[0]
    for i in range(len(x)):
        s.v[i] = average(s.v[i], g[i] * g[i], o.beta2)
        s.z[i] -= o.alpha * (
            g[i] / (math.sqrt(s.v[i] * correction) + o.eps) + o.weight_decay * x[i]
        )
    _average_and_query(x, s, o)


def prepare_average(s: Any, start: Array, options: Values) -> None:
    s.z[:] = s.output[:] = start


def _whole_step(scale: Scale) -> float:
    return rounded(adaptive_step(scale) * math.sqrt(scale.dimension))


def _lasting(first_step: Callable[[Scale], float]) -> dict[str, Option]:
    """Averaging lets a constant step be longer than the usual 1/sqrt(T) of a first one."""
    help = "the constant step; by default a first step over T^(1/4)"
    return step_option(lambda scale: rounded(first_step(scale) / scale.rounds**0.25), help)


def _arrays(vectors: str, numbers: str) -> dict[str, Any]:
    return dict.fromkeys(vectors.split(), "d") | dict.fromkeys(numbers.split(), 1)


_FACTOR = step_option(1.0, "a factor on the step that it finds")
_EPS = {"eps": positive(1e-8, "keeps the step finite")}
_BETA2 = {"beta2": Option(0.999, "the second moment's decay", "[0, 1)")}
_FIRST = {"first_distance": positive(1e-6, "its first guess", trials=decades(0, 4, 2))}
_AVERAGE = _arrays("z output", "largest weights")
_DEFAZIO = "Defazio et al. 2024, as in optax"

OPTIMIZERS = (
    Optimizer(
        "adagrad-norm",
        "x -= alpha g/sqrt(b0^2 + sum |g|^2)",
        "Ward et al. 2019",
        "transcribed",
        Learner(adagrad_norm, {"squares": 1}),
        step_option(_whole_step, "the step") | {"b0": positive(1e-8, "keeps the step finite")},
    ),
    Optimizer(
        "dog",
        "distance over gradients: x -= g max |x - x_1|/sqrt(sum |g|^2)",
        "Ivgi et al. 2023, as in optax",
        "transcribed",
        Learner(dog, _arrays("start offset", "farthest squares"), prepare_dog),
        _FACTOR | _FIRST | _EPS,
    ),
    Optimizer(
        "prodigy",
        "Adam, at a step that follows a lower bound on the distance to the solution",
        "Mishchenko and Defazio 2023, as in optax",
        "transcribed",
        Learner(
            prodigy,
            _arrays("start offset m v total sizes", "distance gain") | {"mass": 2},
            prepare_prodigy,
        ),
        _FACTOR | BETA1 | _BETA2 | _FIRST | _EPS,
        weakness=lambda options, scale: (
            ""
            if options.get("schedule", "constant") != "constant"
            else "The step that it finds never falls, so its noise costs something in every round. "
            "Try prodigy:schedule=cosine."
        ),
    ),
    Optimizer(
        "schedule-free",
        "z -= alpha g; the output is z's mean; it plays beta1 output + (1 - beta1) z",
        _DEFAZIO,
        "transcribed",
        Learner(schedule_free, _AVERAGE, prepare_average, stays_inside=True),
        _lasting(gradient_step) | BETA1,
        output="own",
    ),
    Optimizer(
        "schedule-free-adamw",
        "as schedule-free, where z takes RMSProp's corrected step, with weight decay",
        _DEFAZIO,
        "transcribed",
        Learner(
            schedule_free_adamw, _AVERAGE | _arrays("v", "mass"), prepare_average, stays_inside=True
        ),
        _lasting(adaptive_step)
        | (BETA1 | _BETA2 | _EPS)
        | {"weight_decay": Option(0.0, "pulls towards 0", "[0, inf)")},
        output="own",
    ),
)
