"""Moves between memory and tuples of floats, in compiled code only. `moves` has their LLVM."""

from collections import namedtuple
from dataclasses import dataclass
from functools import cache
from typing import Any


class Move:
    """Stands for an intrinsic, without importing Numba."""

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self} exists only in compiled code")


@dataclass(frozen=True)
class Load(Move):
    """`load(array, at)`: the tuple of `array[at + offset]`, unchecked. A pointer will do too.

    Given a tuple of pointers, it loads `array[offset][at]`, and each has a region of its own.
    """

    offsets: tuple[int, ...]
    region: str = ""
    """A promise that moves in differently named regions never touch the same float."""
    frozen: bool = False
    """Stops LLVM from making a masked store of `store(new if condition else load)`. On AMD
    processors those make a whole round four times slower."""


@dataclass(frozen=True)
class Store(Move):
    """`store(array, at, values)`: the inverse of `Load`."""

    offsets: tuple[int, ...]
    region: str = ""


@dataclass(frozen=True)
class Copy(Move):
    """`copy(target, to, source, at)`: loads and stores for so many lanes, in whole vectors."""

    load: Load
    store: Store
    lanes: int


@dataclass(frozen=True)
class Stack(Move):
    """`reserve()`: pointers to `count` blocks of `size` floats on the stack.

    LLVM knows that nothing aliases them, and drops a block that is never read.
    """

    count: int
    size: int


@dataclass(frozen=True)
class Across(Move):
    """`across(stage, argument)`: whether `stage(lane, argument)` is true in any of the lanes.

    The lanes become one run of vector instructions, with no loop left, so that a loop around the
    call can keep their state in registers.
    """

    lanes: int


@dataclass(frozen=True)
class InTurn(Move):
    """Calls each stage with the same arguments. A function for this would cost a compilation."""

    stages: tuple[Any, ...]


@dataclass(frozen=True)
class Name(Move):
    """`name(values)`: the same tuple of floats, whose entries are attributes too."""

    names: tuple[str, ...]

    def __call__(self, *arguments: Any) -> Any:
        return named_tuple(self.names)(*arguments[0])


@dataclass(frozen=True)
class Amend(Move):
    """`amend(named, values)`: a named tuple with new floats under these names."""

    names: tuple[str, ...]

    def __call__(self, *arguments: Any) -> Any:
        return arguments[0]._replace(**dict(zip(self.names, arguments[1])))


@cache
def named_tuple(names: tuple[str, ...]) -> Any:
    return namedtuple("Named", names)


def access(offsets: Any, region: str = "", frozen: bool = False) -> tuple[Load, Store]:
    return Load(tuple(offsets), region, frozen), Store(tuple(offsets), region)
