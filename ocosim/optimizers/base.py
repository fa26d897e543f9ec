"""What an optimiser is: a scalar rule or a vector learner, with options, a source and bounds."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ocosim.core.interfaces import Function, Label, Scale
from ocosim.core.monitoring import Monitor
from ocosim.core.options import Option, Values, as_numbers
from ocosim.domains import DOMAINS
from ocosim.jit.access import Name, named_tuple
from ocosim.optimizers.bounds import Bound

OUTPUTS = ("last", "uniform", "weighted", "suffix", "polynomial")
UNWRAPPED = {"decay": 1.0, "beta1_power": 0.0, "beta2_power": 0.0, "offer_power": 0.0}
"""Numbers in a rule's `o` that `wrappers` sets anew in each round, and their values without one."""
UNWRAPPED["run_down"] = 0.0  # The engine may set it once a rule's clockwork is all 0.


@dataclass(frozen=True)
class Envelope:
    """A moment that never falls. Its rule also returns `offered - old one`, and the new one."""

    floor: Callable[[Values], float]
    """The share of max(old envelope, offered) that it always reaches."""
    name: str = ""
    """In the rule's state."""
    steady: Callable[[Values], bool] = lambda choices: False
    """Whether lr is a function of it, times inv_sqrt_t. While it holds, no root is then taken."""


@dataclass(frozen=True)
class Rule:
    """`update(g, x, state, o, t) -> (direction, lr, state)`, applied to each coordinate.

    Beside the options, `o` holds inv_t, inv_sqrt_t, radius and lam.
    """

    update: Function
    state: Mapping[str, float] = field(default_factory=dict)
    """The names and first values. `update` is given `named(values)`, and returns a plain tuple."""
    envelope: Envelope | None = None
    has_lr: bool = True
    """False where the direction is the whole move. Its lr of 1 is then never reported."""
    clockwork: tuple[str, ...] = ()
    """Powers in the state. They follow from t and the options but the step, and run down to 0."""

    @property
    def named(self) -> Function:
        return Name(tuple(self.state))


@dataclass(frozen=True)
class Learner:
    """`step(x, g, value, s, o, t)` moves the whole of x in place. It is then projected."""

    step: Function
    state: Mapping[str, Any]
    """The shapes of the arrays in `s`: a side, or a tuple of sides.

    A side is a number, "d", "rows", "columns", or a function of (options, d).
    """
    prepare: Function = lambda s, start, options: None
    """Fills in whatever of `s` does not start at 0."""
    stays_inside: bool = False
    """Whether x always ends in the domain, so that no projection is needed."""
    matrix: bool = False
    """Whether it takes x and g as matrices. It then has the option `rows`."""
    in_python: bool = False
    """Whether it calls back into code that is not compiled."""

    def shapes(self, options: Values, d: int) -> dict[str, tuple[int, ...]]:
        def length(side: Any) -> int:
            if side in ("rows", "columns"):
                return options["rows"] if side == "rows" else d // options["rows"]
            return side(options, d) if callable(side) else d if side == "d" else side

        return {
            name: tuple(map(length, shape if isinstance(shape, tuple) else (shape,)))
            for name, shape in self.state.items()
        }


@dataclass(frozen=True)
class Lazy:
    """A rule written again for data rows, with x = scale * v, so that a round costs O(row)."""

    update: Function
    renew: Function
    state: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Optimizer:
    name: str
    formula: str
    source: str
    label: Label
    method: Rule | Learner
    """As its paper has it. `build` adds the schedules and corrections that the options choose."""
    own_options: Mapping[str, Option]
    bounds: tuple[Bound, ...] = ()
    output: str = "last"
    check: Callable[[Values, Scale], None] = lambda options, scale: None
    """Raises UsageError for options, or a problem, that make no sense."""
    domains: tuple[str, ...] = tuple(DOMAINS)
    needs_isotropy: bool = False
    takes_start: bool = True
    lazy: Lazy | None = None
    note: str = ""
    """Shown with every run."""
    weakness: Callable[[Values, Scale], str] = lambda options, scale: ""
    """Why it may do worse than never moving, if we know."""
    rivals: Callable[[Values], Iterable[Values]] = lambda given: ()
    """What an audit runs beside it, each as a name with options."""
    audit_monitors: tuple[Monitor, ...] = ()
    remarks: Callable[[Values], Iterable[str]] = lambda values: ()
    """Sentences for an audit's verdict, from a run's last values."""
    caveat: str = ""
    """What an audit of it does not show."""
    builder: Callable[[Values], Rule | Learner] | None = None
    """Stands in for `build`, where wrappers or another library make the update."""

    @cached_property
    def options(self) -> dict[str, Option]:
        outputs = tuple(dict.fromkeys((*OUTPUTS, self.output)))
        output = Option(self.output, "the point that is scored", kind=outputs)
        return {**self.own_options, "output": output}

    @cached_property
    def choice_names(self) -> list[str]:
        return [name for name, option in self.options.items() if not option.is_numeric]

    @cached_property
    def roles(self) -> dict[str, str]:
        """The option that plays each role."""
        return {each.role: name for name, each in self.options.items() if each.role}

    @cached_property
    def envelope(self) -> Envelope | None:
        return self.method.envelope if isinstance(self.method, Rule) else None

    def defaults(self, scale: Scale) -> Values:
        values = {name: option.default for name, option in self.options.items()}
        return {name: value(scale) if callable(value) else value for name, value in values.items()}

    def build(self, choices: Values) -> Rule | Learner:
        """The whole update at these choices. It is of the same kind as `method`."""
        if self.builder:
            return self.builder(choices)
        method = self.method
        for name, option in reversed(self.options.items()) if isinstance(method, Rule) else ():
            method = option.wrap(method, choices[name]) if option.wrap else method
        return method

    def rule(self, choices: Values) -> Rule | None:
        return built if isinstance(built := self.build(choices), Rule) else None

    def numbers(self, options: Values, **more: Any) -> Any:
        """The `o` of round 1, for calling a rule as plain Python."""
        usual = {"inv_t": 1.0, "inv_sqrt_t": 1.0, "radius": 1.0, "lam": 1.0} | UNWRAPPED
        values = usual | as_numbers(self.own_options, options) | more
        return named_tuple(tuple(values))(**values)
