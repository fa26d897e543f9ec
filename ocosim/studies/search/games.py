"""Who plays, on what interval and for how long; and the sequences that can be played at them."""

import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ocosim.core.interfaces import Array, State
from ocosim.core.options import Option, Values
from ocosim.engine.job import Job
from ocosim.engine.plan import Plan
from ocosim.engine.player import Player
from ocosim.engine.timetable import Timetable
from ocosim.monitors.runs import Recording, Run, Setup
from ocosim.optimizers.base import Optimizer
from ocosim.problems.ambush import Ambush
from ocosim.problems.base import Problem, geometry
from ocosim.problems.separable import Isotropic
from ocosim.problems.tables import FILE_OPTIONS, Replay

FREE_ROUNDS = 64
_FREE_NAMES = tuple(f"g{t}" for t in range(1, FREE_ROUNDS + 1))


class Sequence(NamedTuple):
    family: str
    values: Values
    """The options of `ambush`; or in the family "free", `gradients`, which repeat."""

    def as_json(self) -> Values:
        return {"family": self.family} | self.values


def _listed(x: float, state: State, o: Any, t: float, noise: float, entry: float) -> Any:
    # `o` begins with inv_t and inv_sqrt_t.
    g = o[int(t) + 1]
    return g * x, g, (state[0] + g,)


class _Listed(Isotropic):
    """Each round's gradient is an option, so that many sequences share a kernel and its lanes."""

    name = "free"
    options = dict.fromkeys(_FREE_NAMES, Option(0.0)) | geometry("box")
    loss = staticmethod(_listed)
    adaptive = True


@dataclass(frozen=True)
class Game:
    """Linear losses with |g| <= gradient, on [-radius, radius]."""

    optimizer: Optimizer
    options: Values
    """All of them, with the defaults filled in."""
    rounds: int
    radius: float = 1.0
    gradient: float = 1.0
    start: float = 0.0
    seed: int = 0

    def until(self, rounds: int) -> "Game":
        return replace(self, rounds=rounds)

    @property
    def interval(self) -> Values:
        return {"radius": self.radius} | ({"start": self.start} if self.start else {})

    def problem(self, sequence: Sequence) -> Problem:
        if sequence.family != "free":
            return Ambush(sequence.values | self.interval)
        listed = sequence.values["gradients"]
        if self.rounds <= min(len(listed), FREE_ROUNDS):
            return _Listed(dict(zip(_FREE_NAMES, listed)) | self.interval)
        return Replay(
            self.interval, Replay.load(np.array(listed), None, dict.fromkeys(FILE_OPTIONS))
        )

    def runs(self, sequences: list[Sequence], **recorded: Any) -> list[Run]:
        how = self.optimizer, self.options, self.seed
        recording = Recording(self.rounds, curves=False, **recorded)
        return [Run(self.problem(each), *how, recording) for each in sequences]

    def gradients(self, sequence: Sequence) -> Array:
        """Of every round. Played back, they give the same run."""
        if sequence.family == "free":
            return np.resize(sequence.values["gradients"], self.rounds)
        (run,), every = self.runs([sequence]), np.full(self.rounds, True)
        timetable = Timetable(np.arange(1, self.rounds + 1), every, every)
        bursts = Player(_plan(run), [run]).play(timetable, False)
        return np.concatenate(
            [view["last_gradient"].flatten() for *_, view in bursts if len(view.t)]
        )

    def first_failure(self, sequence: Sequence) -> tuple[int, str]:
        """The round in which a failing run fails, and what the engine says of it."""

        def message(rounds: int) -> str:
            (run,) = self.until(rounds).runs([sequence])
            return Job(_plan(run), [run], []).execute()[0].message or ""

        # Of an exception the engine knows only the burst of rounds, so bisect with the horizon.
        good, bad = 0, self.rounds
        while bad - good > 1:
            middle = min((good + bad) // 2, 16 * good + 1)
            good, bad = (good, middle) if message(middle) else (middle, bad)
        return bad, re.sub(r"after round \d+\.$", f"in round {bad}.", message(bad))


def _plan(run: Run) -> Plan:
    """As for many runs, so that the search's own kernel serves."""
    return Plan(Setup.of(run), [run] * 16)
