"""What happens to one cell in one round: its loss, its rule and its monitors.

The learner writes what it did in a journal, and the monitors read it in a loop of their own.
A root and two divisions take some 70 cycles. In one long loop the processor would run out of
registers and wait for them; in a short one it overlaps those of several cells or rounds.
"""

import math
from typing import Any, NamedTuple

from ocosim.core.interfaces import NEVER, Array, Function, State
from ocosim.core.monitoring import Case, Monitor, Play, Rate, Step
from ocosim.engine.drivers.base import Driver, rule_fields
from ocosim.jit.access import Amend, InTurn, Stack, access
from ocosim.jit.primitives import lowest, tally
from ocosim.optimizers.base import Rule

LAST_STEP = {"lr": math.inf, "envelope": 0.0}
RULE_RECORDS = (Play, Step, Rate, Case)

# The journal's columns. The rule's state and the notes follow. LLVM drops any that nothing reads.
NOISE, LOSS, GRADIENT, X, MOVE, DIRECTION, RATE, EXCESS, ENVELOPE, _STATE = range(10)
read_loss, write_loss = access((LOSS, GRADIENT, X), "journal")
read_move, write_move = access((MOVE,), "journal")
_read_decision, _write_decision = access((MOVE, DIRECTION, RATE, EXCESS, ENVELOPE), "journal")


def last_step(rule: Rule) -> list[str]:
    """Those fields of `LAST_STEP` that ever change."""
    return list(LAST_STEP)[: 2 if rule.envelope else 1]


def note_columns(driver: Driver) -> dict[Monitor, range]:
    """A claim has two more than its notes: for each lane, its failures and its least margin."""
    end, columns = _STATE + len(driver.setup.rule.state if driver.setup.rule else ()), {}
    for each in driver.monitors:
        columns[each] = range(end, end := end + each.notes + 2 * bool(each.judged))
    return columns


def journal_reserver(driver: Driver, entries: int) -> Function:
    return Stack(max(each.stop for each in note_columns(driver).values()), entries)


def named_columns(driver: Driver) -> dict[str, int]:
    state = driver.setup.rule.state if driver.setup.rule else ()
    own = {"loss": LOSS, "g": GRADIENT, "x": X, "direction": DIRECTION, "lr": RATE}
    return own | {name: column for column, name in enumerate(state, _STATE)}


def _state_access(rule: Rule) -> tuple[Function, Function]:
    return access(range(_STATE, _STATE + len(rule.state)), "journal")


class Cell(NamedTuple):
    """Where a cell's state is, and its entry in the journal for this round."""

    tiles: Array
    at: int
    journal: Any
    entry: int
    real: bool
    """False if it only pads a vector."""


def cell_loss(driver: Driver, kept: bool = True) -> Function:
    """`loss(tiles, at, x, o, t, noise, entry) -> (value, gradient)` of a separable problem."""
    own = driver.problem.loss  # type: ignore[attr-defined]
    load, store = driver.layout.access(driver.problem.state.initial)

    def loss(tiles: Array, at: int, x: float, o: Any, t: float, noise: float, entry: float) -> Any:
        value, gradient, state = own(x, load(tiles, at), o, t, noise, entry)
        if kept:
            store(tiles, at, state)
        return float(value), float(gradient)

    return loss


class Decider(NamedTuple):
    """A rule, applied to a cell: `decide(cell, g, x, o, inv_sqrt_t, t) -> move`."""

    decide: Function
    hold: Function
    """The same for less work, where no envelope rises or the rule's clockwork has run down."""
    rises: Function
    """`rises(cell, g, x, o, t)` says that `hold` will not do, and changes nothing."""


def _plain_move(lr: float, direction: float) -> float:
    return lr * direction


def _careful_move(lr: float, direction: float) -> float:
    """With no direction there is no move, even at an infinite learning rate."""
    return lr * direction if direction != 0 else 0.0


def decider(driver: Driver, rule: Rule, steady: bool = False) -> Decider:
    """If `steady`, it keeps lr sqrt(t) from the last rise, so that a hold takes no root.

    It then needs `o.inv_sqrt_t` to be given as 1.
    """
    update, named, layout = rule.update, rule.named, driver.layout
    (load, store), (_, write_state) = layout.access(rule_fields(rule.state)), _state_access(rule)
    careful = driver.setup.without_eps or driver.setup.optimizer.label == "user"
    move_of = _careful_move if careful else _plain_move
    no_envelope = () if rule.envelope else (-1.0, 0.0)
    (load_gain, store_gain), gains = layout.access(["gain"] if steady else []), int(steady)

    def decide(cell: Cell, g: float, x: float, o: Any, pace: float, t: float) -> float:
        before = named(load(cell.tiles, cell.at))
        direction, gain, state, excess, envelope = update(g, x, before, o, t) + no_envelope
        store(cell.tiles, cell.at, state)
        store_gain(cell.tiles, cell.at, (gain,)[:gains])
        move = move_of(gain * pace, direction)
        _write_decision(cell.journal, cell.entry, (move, direction, gain * pace, excess, envelope))
        write_state(cell.journal, cell.entry, state)
        return move

    load_clockwork, _ = layout.access(rule_fields(dict.fromkeys(rule.clockwork, 0)))
    amend = Amend(("run_down",))

    def run_down(cell: Cell, g: float, x: float, o: Any, pace: float, t: float) -> float:
        return decide(cell, g, x, amend(o, (1.0,)), pace, t)

    def is_running(cell: Cell, g: float, x: float, o: Any, t: float) -> bool:
        return sum(load_clockwork(cell.tiles, cell.at)) != 0

    if not (steady and rule.envelope):
        if rule.clockwork:
            return Decider(decide, run_down, is_running)
        return Decider(decide, decide, lambda cell, g, x, o, t: True)
    load_envelope, store_envelope = layout.access(rule_fields({rule.envelope.name: 0}))

    def hold(cell: Cell, g: float, x: float, o: Any, pace: float, t: float) -> float:
        (envelope,), (gain,) = load_envelope(cell.tiles, cell.at), load_gain(cell.tiles, cell.at)
        direction, _, state, excess, _ = update(g, x, named(load(cell.tiles, cell.at)), o, t)
        store(cell.tiles, cell.at, state)
        store_envelope(cell.tiles, cell.at, (envelope,))
        move = move_of(gain * pace, direction)
        _write_decision(cell.journal, cell.entry, (move, direction, gain * pace, excess, envelope))
        write_state(cell.journal, cell.entry, load(cell.tiles, cell.at))
        return move

    def rises(cell: Cell, g: float, x: float, o: Any, t: float) -> bool:
        return update(g, x, named(load(cell.tiles, cell.at)), o, t)[3] > 0

    return Decider(decide, hold, rises)


def _noters(driver: Driver, monitor: Monitor) -> list[Function]:
    update, load, store, numbers = driver.parts_of(monitor)
    columns = note_columns(driver)
    read_given, _ = access(columns[monitor.given] if monitor.given else (), "journal")
    _, write_notes = access(columns[monitor][: monitor.notes], "journal")
    read_margin, _ = access(columns[monitor][:1], "journal")
    read_found, write_found = access(columns[monitor][monitor.notes :], "journal")

    def note(cell: Cell, record: Any, constants: Array, lane: int) -> None:
        o, given = numbers(constants, lane, ()), read_given(cell.journal, cell.entry)
        state, notes = update(load(cell.tiles, cell.at), record, o, given)
        store(cell.tiles, cell.at, state)
        write_notes(cell.journal, cell.entry, notes)

    def count(cell: Cell, record: Any, constants: Array, lane: int) -> None:
        margin = read_margin(cell.journal, cell.entry)[0] if cell.real else NEVER
        failures, least = read_found(cell.journal, lane)
        failures = tally(failures, 1.0 if margin < 0 else 0.0)
        write_found(cell.journal, lane, (failures, lowest(least, margin)))

    return [note, count] if monitor.judged else [note]


def bookkeeper(driver: Driver, monitors: list[Monitor]) -> Function:
    """`book(cell, (loss, g, x), last, t, constants, lane)` tells monitors of a cell's round.

    Under a rule, `last` holds the lr and envelope before, and it gives the new ones and the move.
    """
    tell_play, tell_step, tell_rate, tell_case = driver.recorders(*RULE_RECORDS, among=monitors)
    note = InTurn(tuple(f for each in monitors if each.notes for f in _noters(driver, each)))

    def book_play(cell: Cell, loss: State, _: State, t: float, constants: Array, lane: int) -> None:
        play = Play(t, *loss, *read_move(cell.journal, cell.entry))
        tell_play(cell.tiles, cell.at, play, constants, lane)
        note(cell, play, constants, lane)

    if not driver.setup.rule:
        return book_play
    read_state, _ = _state_access(driver.setup.rule)

    def book(cell: Cell, loss: State, last: State, t: float, constants: Array, lane: int) -> State:
        (tiles, at, journal, entry, _), (value, g, x) = cell, loss
        move, direction, lr, excess, envelope = _read_decision(journal, entry)
        step = Step(t, value, g, x, move, direction, lr, excess > 0, read_state(journal, entry))
        tell_case(tiles, at, Case(t, g, excess, envelope, last[1]), constants, lane)
        tell_rate(tiles, at, Rate(t, lr, last[0]), constants, lane)
        tell_step(tiles, at, step, constants, lane)
        tell_play(tiles, at, Play(t, value, g, x, move), constants, lane)
        note(cell, step, constants, lane)
        return lr, envelope, move

    return book
