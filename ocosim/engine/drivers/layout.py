"""Where each named float lives. A cell is a lane of a 1-D problem, or a coordinate of a vector.

Cells lie in tiles of `width`, as [field * width + cell]. The offsets are then compile-time
constants, from which LLVM can see that fields never overlap, and vectorise across cells.
"""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from ocosim.core.interfaces import Array, Fields, Function, State
from ocosim.jit.access import Load, Store, access, named_tuple

BLOCK = 256
"""Rounds between settlements. Fixed, so that no result depends on where a run pauses."""
TILE = 64
VECTOR = 4
"""Cells are padded to a multiple of this, so that no scalar loop mops up."""


class Memory(NamedTuple):
    """All that a kernel reads and writes."""

    state: Array
    """x, padded to whole tiles; then the tiles. A snapshot is a copy of this."""
    constants: Array
    cells: int
    first_tile: int
    own: Any
    """Whatever else the driver needs."""


def padded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


class Layout:
    """A tile's rows: carried fields, those that restart, this block's sums, and their totals.

    Each total has two rows, its high and its low part.
    """

    def __init__(
        self,
        groups: Iterable[Fields],
        restarts: list[str],
        constants: Iterable[str],
        width: int,
        shared: Collection[str],
    ) -> None:
        """The `shared` constants are the same in all lanes, so what follows from them is too."""
        groups, self.shared = list(groups), shared
        self.width, self.restarts, self.constants = width, restarts, list(constants)
        self.initial = {name: value for group in groups for name, value in group.initial.items()}
        self.sums = [name for group in groups for name in group.sums]
        totals = [f"{name}.{part}" for part in ("high", "low") for name in self.sums]
        last = restarts + self.sums + totals
        self.carried = [name for name in self.initial if name not in last]
        self.row = {name: row for row, name in enumerate(self.carried + last)}
        self.tile_size = width * len(self.row)

    def access(self, names: Iterable[str], selects: bool = True) -> tuple[Load, Store]:
        """`load(tiles, cell)` and `store(tiles, cell, state)` for these fields.

        `selects` says that code may keep an old value under a condition.
        """
        offsets = tuple(self.row[name] * self.width for name in names)
        return access(offsets, "tiles", frozen=selects and self.width == TILE)

    def constant_loader(self, names: Iterable[str]) -> Function:
        return Load(tuple(self.constants.index(name) * self.width for name in names), "constants")

    def numbers_loader(self, owner: str, given: tuple[str, ...] = (), fixed: Any = ()) -> Function:
        """`load(constants, lane, given)` makes `owner`'s `o`, with `fixed` compiled in."""
        names = [name for name in self.constants if name.startswith(f"{owner}.")]
        shared = [name for name in names if name in self.shared]
        names = [name for name in names if name not in shared]
        own = [name.removeprefix(f"{owner}.") for name in names + shared]
        fixed = {name: value for name, value in dict(fixed).items() if name not in own}
        load, load_shared = self.constant_loader(names), self.constant_loader(shared)
        numbers, values = named_tuple((*given, *own, *fixed)), tuple(fixed.values())

        def load_numbers(constants: Array, lane: int, given: State) -> Any:
            return numbers(*given, *load(constants, lane), *load_shared(constants, 0), *values)

        return load_numbers

    def fresh_tiles(self, count: int) -> Array:
        tiles = np.zeros((count, self.tile_size // self.width, self.width))
        for name, value in self.initial.items():
            tiles[:, self.row[name]] = value
        return tiles.ravel()

    def by_row(self, tiles: Array, cells: int) -> Array:
        """Snapshots of the tiles, as (rows, snapshots, cells)."""
        shape = len(tiles), -1, self.tile_size // self.width, self.width
        rows = tiles.reshape(shape)[..., :cells].transpose(2, 0, 1, 3)
        return rows.reshape(len(rows), len(tiles), -1)[..., :cells]

    def read(self, rows: Array, name: str) -> Array:
        values = rows[self.row[name]]
        if name in self.sums:
            return rows[self.row[f"{name}.high"]] + (rows[self.row[f"{name}.low"]] + values)
        return values
