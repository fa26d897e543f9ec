"""Linear losses made to trouble a learner."""

import math
from typing import Any, ClassVar

from ocosim.core.errors import UsageError
from ocosim.core.interfaces import Array, Label, State, View, sums
from ocosim.core.options import Option, count, positive
from ocosim.jit.primitives import rarely
from ocosim.problems.base import geometry
from ocosim.problems.separable import COMPARATOR, Isotropic

_REDDI = "Reddi et al. 2018; the step, start and horizon are ours"
_INTERVAL = geometry("box") | COMPARATOR
_LEVELS = {
    "spike": Option(1010.0, "the rare gradient"),
    "drift": Option(-10.0, "the usual gradient"),
}


def blocks(x: float, state: State, o: Any, t: float, noise: float, entry: float) -> Any:
    slope, phase = state
    g = o.spike if phase < o.width else o.drift
    return g * x, g, (slope + g, 0.0 if rarely(phase + 1 >= o.period) else phase + 1)


def spikes(x: float, state: State, o: Any, t: float, noise: float, entry: float) -> Any:
    g = o.spike if noise < o.p else o.drift
    return g * x, g, (state[0] + g,)


def alternating(x: float, state: State, o: Any, t: float, noise: float, entry: float) -> Any:
    slope, sign = state
    g = sign / 2 if t == 1 else sign
    return g * x, g, (slope + g, -sign)


class TwoLevel(Isotropic):
    """The gradient is `spike` in a share p of the rounds, and `drift` in the rest."""

    rounds = 10**7

    def levels(self) -> dict[str, float]:
        return {}

    def check(self) -> None:
        super().check()
        self.constants.update(self.levels())

    def coordinate_gradient(self) -> tuple[float, float]:
        spike, drift, p = (self.constants[name] for name in ("spike", "drift", "p"))
        return max(abs(spike), abs(drift)), math.hypot(spike * p**0.5, drift * (1 - p) ** 0.5)

    def mean_slope(self, view: View) -> Array:
        p = view.constant("p")
        return (p * view.constant("spike") + (1 - p) * view.constant("drift"))[:, None]


class Reddi(TwoLevel):
    name = "reddi"
    summary = "g = spike in the first `width` rounds of each period, else drift; the best x is -1"
    source, label = _REDDI, "published"
    options = (
        _LEVELS
        | {
            "period": count(101, "rounds from one spike to the next", 2),
            "width": count(1, "rounds that a spike lasts"),
        }
        | _INTERVAL
    )
    loss = staticmethod(blocks)
    state = sums("slope", phase=0)

    def levels(self) -> dict[str, float]:
        if self.values["width"] >= self.values["period"]:
            raise UsageError("width must be less than period, or every round would be a spike.")
        return {"p": self.values["width"] / self.values["period"]}


class ReddiStochastic(TwoLevel):
    name = "reddi-stochastic"
    summary = "g = spike with probability p, else drift"
    source = _REDDI
    label: ClassVar[Label] = "published"
    options = _LEVELS | {"p": Option(0.01, "the chance of a spike", "[0, 1]")} | _INTERVAL
    loss = staticmethod(spikes)
    iid = True


class ReddiTheorem1(Reddi):
    name = "reddi-theorem1"
    summary = (
        "g = C, -1, -1, repeating. For C > 2 it defeats Adam at beta1 = 0 and beta2 = 1/(1 + C^2)"
    )
    source, label = "Reddi et al. 2018, Theorem 1", "published"
    options = {"C": positive(3.0, "the large gradient")} | geometry("box", 1.0) | COMPARATOR

    def levels(self) -> dict[str, float]:
        return {"spike": self.values["C"], "drift": -1.0, "period": 3, "width": 1, "p": 1 / 3}


class AdoptToy(ReddiStochastic):
    name = "adopt-toy"
    summary = "g = k^2 with probability 1/k, else -k"
    source = "Taniguchi et al. 2024"
    label: ClassVar[Label] = "recalled"
    options = {"k": Option(10.0, "the noise level", "[1, 1e75]")} | _INTERVAL

    def levels(self) -> dict[str, float]:
        k = self.values["k"]
        return {"spike": k * k, "drift": -k, "p": 1 / k}


class RandomSign(ReddiStochastic):
    name = "random-sign"
    summary = "each coordinate of g is +1 or -1 at random: every learner's regret is order sqrt(T)"
    source = "the lower bound in Orabona's textbook, as formalised in LMLExplore"
    label: ClassVar[Label] = "transcribed"
    options = {"dimension": count(1, "coordinates")} | _INTERVAL
    rounds = 10**6

    def levels(self) -> dict[str, float]:
        return {"spike": 1.0, "drift": -1.0, "p": 0.5}


class FtlTrap(Isotropic):
    name = "ftl-trap"
    summary = "g = -1/2, +1, -1, +1, ...: the leader is wrong in every round"
    source, label = "Orabona's textbook, from a reader's notes", "transcribed"
    options = _INTERVAL
    loss = staticmethod(alternating)
    state = sums("slope", sign=-1)


PROBLEMS = (Reddi, ReddiStochastic, ReddiTheorem1, AdoptToy, RandomSign, FtlTrap)
