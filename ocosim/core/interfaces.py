"""What the engine and its parts say to each other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from numpy.typing import NDArray

NEVER = 1e300
"""The round of what has not happened. With inf, LLVM could not vectorise `lowest`."""

Array = NDArray[Any]
Columns = dict[str, Array]
State = tuple[float, ...]
Function = Callable[..., Any]
Label = Literal[
    "published", "transcribed", "recalled", "reconstructed", "derived", "imported", "user"
]


@dataclass(frozen=True)
class Scale:
    """What is known of a problem before it runs. Default steps are made from this."""

    dimension: int
    rounds: int
    lam: float
    """Every loss is lam-strongly convex."""
    reach: float
    """How far a coordinate may have to travel."""
    width: float
    diameter: float
    gradient: float
    """A bound on each coordinate of a gradient; an estimate where the domain is unbounded."""
    gradient_norm: float
    typical_gradient: float
    exp_concavity: float = 0.0
    row_square: float = 0.0
    """On labelled data, the mean |row|^2: a step of its inverse moves a score by about a slope."""
    smoothness: float = 0.0
    """How fast a usual gradient changes with x, or 0. Steps above 2/smoothness amplify errors."""
    rows: int = 1
    """How many rows x has, taken as a matrix."""


@dataclass(frozen=True)
class Fields:
    """The named floats of a state tuple, in order, with their first values."""

    initial: Mapping[str, float] = field(default_factory=dict)
    sums: tuple[str, ...] = ()
    """Long sums: the engine moves them into compensated totals, so code may only add to them.

    A sum's total from before this block of rounds is the fields `NAME.high` plus `NAME.low`.
    """


def sums(*names: str, **carried: float) -> Fields:
    return Fields(dict.fromkeys(names, 0.0) | carried, names)


class View(Protocol):
    """Snapshots of some runs. `view[field]` has the shape (stops, runs, coordinates)."""

    t: Array
    """The rounds completed, of shape (stops, 1)."""
    watched: list[int]
    runs: list[Any]
    reasons: list[dict[str, str]]
    """For each run, why a column that it might have had is left out."""

    def __getitem__(self, name: str) -> Array: ...

    def head(self, name: str, count: int = 1) -> Array:
        """A field's first coordinates, which is quick however many there are."""

    def __contains__(self, name: str) -> bool: ...

    def constant(self, name: str) -> Array:
        """A numeric option of the problem, or `radius` or `lam`, for each run."""

    def halfway(self, name: str) -> Array:
        """A field as it stood after round t // 2."""

    def at_rounds(self, rounds: Array) -> "View":
        """Play again, and stop after each of these, of which the first is 0."""

    @property
    def played(self) -> Array:
        """Each round's point, where the problem has asked to keep them."""

    def replay(self, t: int, **constants: Array) -> "View":
        """Play the first t rounds again, with some of the problem's constants changed."""


class Matrix(NamedTuple):
    """A data set or table as compiled code reads it. Dense rows have no `columns` or `starts`."""

    values: Array
    columns: Array
    starts: Array
    labels: Array
    row_squares: Array
    height: int
    width: int
