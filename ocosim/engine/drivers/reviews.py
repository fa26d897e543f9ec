"""A claim's margins in the journal are reviewed in bulk: a stretch of rounds, or a tile of cells.

The rounds only count failures and keep the least margin. A new least, or the first failure, is
looked for afterwards, so that no round pays for noting where it was.
"""

from typing import Any

from ocosim.core.interfaces import NEVER, Array, Function
from ocosim.core.monitoring import Judged
from ocosim.engine.drivers.base import Driver
from ocosim.engine.drivers.journal import named_columns, note_columns
from ocosim.jit.access import Across, InTurn, Load, access
from ocosim.jit.elementary import smaller


def reviewer(driver: Driver, lanes: int, along_rounds: bool) -> tuple[Function, Function]:
    """`clear(journal)`, and `review(tiles, at, journal, first, count, t, coordinate)`.

    Each lane has `count` entries. The `first` is of that round and coordinate, and the rest go on
    in rounds, or in coordinates.
    """
    judged = [(m.judged, columns) for m, columns in note_columns(driver).items() if m.judged]
    stages = [_review(driver, *each, lanes, along_rounds) for each in judged]
    return InTurn(tuple(each[0] for each in stages)), InTurn(tuple(each[1] for each in stages))


def _review(
    driver: Driver, claim: Judged, columns: range, lanes: int, along_rounds: bool
) -> tuple[Function, Function]:
    layout, across = driver.layout, Across(lanes)
    read_margin, read_sides = (Load(tuple(c), "journal") for c in (columns[:1], columns[1:3]))
    read_shown = Load(tuple(map(named_columns(driver).__getitem__, claim.shown)), "journal")
    load_counts, store_counts = layout.access(claim.counts, selects=False)
    note_tightest, note_first = (layout.access(claim.moment(k))[1] for k in ("tightest", "first"))
    read_found, write_found = access(columns[3:], "journal")

    def clear(journal: Any) -> None:
        for lane in range(lanes):
            write_found(journal, lane, (0.0, NEVER))

    def moment(journal: Any, first: int, j: int, t: float, coordinate: int) -> Any:
        where = (t + j, 0.0) if along_rounds else (t, float(coordinate + j))
        return where + read_sides(journal, first + j * lanes)

    def is_news(lane: int, place: Any) -> bool:
        tiles, at, journal = place
        (failures, least), (so_far, tightest) = (
            read_found(journal, lane),
            load_counts(tiles, at + lane),
        )
        return (least <= tightest) & (least < NEVER) | (failures > 0) & (so_far == 0)

    def add_up(lane: int, place: Any) -> bool:
        tiles, at, journal = place
        (failures, least), (so_far, tightest) = (
            read_found(journal, lane),
            load_counts(tiles, at + lane),
        )
        store_counts(tiles, at + lane, (so_far + failures, smaller(least, tightest)))
        return False

    def review(
        tiles: Array, at: int, journal: Any, first: int, count: int, t: float, coordinate: int
    ) -> None:
        for lane in range(lanes if across(is_news, (tiles, at, journal)) else 0):
            failures, least = read_found(journal, lane)
            so_far, tightest = load_counts(tiles, at + lane)
            if least <= tightest and least < NEVER:
                j = count - 1
                while read_margin(journal, first + j * lanes + lane)[0] != least:
                    j -= 1
                note_tightest(tiles, at + lane, moment(journal, first + lane, j, t, coordinate))
            if failures > 0 and so_far == 0:
                j = 0
                while read_margin(journal, first + j * lanes + lane)[0] >= 0:
                    j += 1
                found = moment(journal, first + lane, j, t, coordinate)
                note_first(tiles, at + lane, found + read_shown(journal, first + j * lanes + lane))
        across(add_up, (tiles, at, journal))

    return clear, review
