"""What to run, and what to record of it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ocosim.core import limits
from ocosim.core.options import Values, as_numbers
from ocosim.optimizers.base import Learner, Optimizer, Rule
from ocosim.optimizers.learners import as_learner
from ocosim.optimizers.probing import has_infinite_rate
from ocosim.problems.base import Problem


@dataclass(frozen=True, eq=False)
class Recording:
    rounds: int
    checkpoints: int = 1
    window: tuple[int, int] | None = None
    """The first and last of the rounds to record in full."""
    coordinates: tuple[int, ...] | None = None
    curves: bool = True
    regret: bool = True
    audit: bool = False
    record: tuple[str, ...] = ()
    claims: tuple[str, ...] = ()


@dataclass(slots=True)
class Run:
    problem: Problem
    optimizer: Optimizer
    options: Values
    seed: int
    recording: Recording

    @property
    def numbers(self) -> Values:
        return self.problem.constants | as_numbers(self.optimizer.own_options, self.options)

    def number(self, name: str) -> float:
        """One of `numbers`. The problem's are at hand."""
        own = name in self.optimizer.own_options
        return (self.numbers if own else self.problem.constants)[name]

    @property
    def told(self) -> Values:
        """The numbers of `o` that come from the problem."""
        return self.problem.told(self.recording.rounds, self.seed)


@dataclass(frozen=True)
class Setup:
    """All that decides a kernel. Runs with equal setups differ only in numbers, and share one."""

    kind: Any
    optimizer: Optimizer
    chosen: tuple[Any, ...]
    without_eps: bool
    recording: Recording
    problem: Problem = field(compare=False)
    """Any one of that kind."""

    @classmethod
    def of(cls, run: Run) -> "Setup":
        problem, optimizer, options = run.problem, run.optimizer, run.options
        # A problem on data keeps its own rows and solves.
        kind = problem if problem.solved else problem.kind
        chosen = tuple(map(options.get, optimizer.choice_names))
        without_eps = has_infinite_rate(optimizer, options)
        return cls(kind, optimizer, chosen, without_eps, run.recording, problem)

    @property
    def choices(self) -> Values:
        return dict(zip(self.optimizer.choice_names, self.chosen))

    @cached_property
    def method(self) -> Rule | Learner:
        built = self.optimizer.build(self.choices)
        return built if isinstance(built, Rule) else as_learner(built)

    @property
    def rule(self) -> Rule | None:
        return self.method if isinstance(self.method, Rule) else None

    @property
    def has_lr(self) -> bool:
        return bool(self.rule and self.rule.has_lr)

    @property
    def watched(self) -> list[int]:
        """Whose curves are kept. Each costs time; an audit's raster wants many."""
        recording, d = self.recording, self.problem.dimension
        usual = min(d, limits.KEPT_COORDINATES if recording.audit else 4)
        return list(recording.coordinates or range(usual)) if recording.curves else []

    @property
    def has_regret(self) -> bool:
        return self.recording.regret and self.problem.has_minimum
