"""The vector driver's memory, and the same with every length and place known to the compiler.

Short loops then need no set-up and no check for overlaps, and pass their values on in registers.
"""

import math
from typing import Any, NamedTuple

from ocosim.core.interfaces import Array, Function, Matrix
from ocosim.engine.drivers.layout import Memory, padded
from ocosim.jit import written
from ocosim.jit.primitives import viewed

Shape = tuple[int, ...]
_LINE = 8
"""Floats in a cache line."""


class Space(NamedTuple):
    """Beside the state: the problem's table, and vectors that last for a round."""

    matrix: Matrix
    rows: Array
    """The block's rows of data, and the `deck` from which they are shuffled."""
    deck: Array
    watched: Array
    dimension: int
    gradient: Array
    rates: Array
    scratch: Array
    """It serves the loss, and then the learner."""
    arrays: tuple[Array, ...]
    """A learner's state, or the projection's work."""
    played: Array
    """Each round's point, for a problem that keeps them."""
    block: Array
    """The state, the constants and all arrays of a fixed shape are parts of this one."""


class Block:
    """Named arrays side by side, each from the start of a cache line."""

    def __init__(self, shapes: dict[Any, Shape]) -> None:
        self.size, self._places = 0, {}
        for name, shape in shapes.items():
            self._places[name] = self.size, self.size + math.prod(shape), shape
            self.size += padded(math.prod(shape), _LINE)

    def parts(self, block: Array) -> dict[Any, Array]:
        return {name: block[a:b].reshape(shape) for name, (a, b, shape) in self._places.items()}

    def fixer(
        self, arrays: list[tuple[Any, ...]], d: int, watched: list[int], *sizes: int
    ) -> Function:
        """`fix(memory)`. `arrays` has each one's sides, with None for any that may vary."""
        whole = f"viewed(m.own.block, ({self.size},))"
        parts = {k: f"viewed({whole}[{a}:{b}], {s})" for k, (a, b, s) in self._places.items()}
        for k, sides in enumerate(arrays):
            own = f"m.own.arrays[{k}]"
            shape = "".join(f"{side or f'{own}.shape[{i}]'}, " for i, side in enumerate(sides))
            parts.setdefault(k, f"viewed({own}, ({shape}))")
        parts["arrays"] = f"({''.join(f'{parts[k]}, ' for k in range(len(arrays)))})"
        parts["dimension"] = str(d)
        if watched == list(range(len(watched))):
            parts["watched"] = f"range({len(watched)})"
        space = ", ".join(parts.get(name, f"m.own.{name}") for name in Space._fields)
        fields = parts["state"], parts["constants"], *map(str, sizes), f"Space({space})"
        source = f"lambda m: Memory({', '.join(fields)})"
        return written(source, Memory=Memory, Space=Space, viewed=viewed)
