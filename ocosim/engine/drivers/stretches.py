"""A stretch of rounds in one dimension: its clock, and a loop that keeps its state in registers."""

import math
from typing import Any, NamedTuple

from numpy import float64, int32

from ocosim.core.interfaces import Array, Function
from ocosim.engine.drivers import journal
from ocosim.engine.drivers.layout import BLOCK, Layout
from ocosim.jit import optimised_early
from ocosim.jit.access import Across, Copy, InTurn, Load, Stack, access
from ocosim.jit.primitives import release_registers

reserve_clock, read_clock = Stack(4, BLOCK), Load((0, 1, 2, 3), "clock")
read_x, write_x = access([journal.X], "journal")
read_noise, write_noise = access([journal.NOISE], "journal")
get_x, set_x = access([0], "x")


class Stretch(NamedTuple):
    """Some rounds of one tile. The journal's first entries hold the round before them."""

    state: Array
    tile: int
    constants: Array
    journal: Any
    clock: Any
    first: int
    length: int


class Turn(NamedTuple):
    """One round of a tile, with its state on the stack."""

    x: Any
    state: Any
    constants: Array
    journal: Any
    entry: int
    clock: tuple[float, ...]


@optimised_early
def tabulate(clock: Any, done: int, count: int, table: Array, by_series: bool) -> None:
    """Tabulate t, 1/t, 1/sqrt(t) and the table's entry for a block of rounds."""
    times, inverse, inverse_root, entries = clock
    for j in range(count):
        times[j] = float64(done + 1) + float64(int32(j))
    base = float64(done - done % BLOCK)
    if base < 2**21 or not by_series:
        for j in range(count):
            inverse[j] = 1 / times[j]
        for j in range(count):
            inverse_root[j] = math.sqrt(inverse[j])
    else:
        # From here on, a series about the block's start is exact to rounding, and needs no root.
        share, root = 1 / base, math.sqrt(1 / base)
        for j in range(count):
            e = (base - times[j]) * share
            inverse[j] = share + share * (e + e * e * (1 + e + e * e))
            inverse_root[j] = root + root * e * (0.5 + e * (0.375 + e * (0.3125 + e * 0.2734375)))
    row = done % len(table)
    for j in range(count):
        entries[j] = table[row]
        row = row + 1 if row + 1 < len(table) else 0


def looped(stages: list[Function], fields: list[str], layout: Layout, lanes: int = 1) -> Function:
    """`loop(stretch)` calls `stage(lane, turn)` in each round. One run may have several stages.

    On the stack nothing can alias the fields, so they become registers.
    """
    width, across, first, then = layout.width, Across(lanes), stages[0], InTurn(tuple(stages[1:]))
    copy, copy_x = Copy(*layout.access(fields, selects=False), width), Copy(read_x, set_x, width)
    reserve_state, reserve_x = Stack(1, layout.tile_size), Stack(1, width)

    @optimised_early
    def loop(s: Stretch) -> None:
        (state,), (x,) = reserve_state(), reserve_x()
        release_registers()
        copy(state, 0, s.state, s.tile)
        copy_x(x, 0, s.journal, width)
        for k in range(s.length):
            clock = read_clock(s.clock, s.first + k)
            turn = Turn(x, state, s.constants, s.journal, (k + 1) * width, clock)
            across(first, turn)
            then(0, turn)
        copy(s.state, s.tile, state, 0)
        release_registers()

    return loop
