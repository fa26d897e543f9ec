"""A job: one tile of runs, played to the end, with its finished checkpoints safe at any time."""

import math
import threading
import time
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np

from ocosim.core.interfaces import NEVER, Array, Columns
from ocosim.core.quantities import QUANTITIES
from ocosim.core.rows import Outcome
from ocosim.engine import saving
from ocosim.engine.drivers.layout import padded
from ocosim.engine.plan import Plan
from ocosim.engine.player import Halves, Player, Raised, Snapshots, replay
from ocosim.engine.saving import Piece, Progress, Saved, joined
from ocosim.monitors.guards import describe_fault
from ocosim.monitors.outputs import OUTPUTS, output_of
from ocosim.monitors.runs import Run, Setup

_LISTED_COORDINATES = 64


class Job:
    def __init__(self, plan: Plan, runs: list[Run], indices: list[int]) -> None:
        self.plan, self.runs, self.indices = plan, runs, indices
        self.played = 0
        self.saved: Saved | None = None
        """A recent state, from which `execute` goes on."""
        self._progress = Progress()

    def go_on_from(self, saved: Saved | None) -> None:
        self.saved, self.played, self._progress = saved, saved.t if saved else 0, Progress()

    def execute(
        self, stop: threading.Event | None = None, seconds: float = math.inf
    ) -> list[Outcome]:
        """After about so many `seconds` it pauses, if it can, and gives no outcomes."""
        # Overflow in a run that has diverged is expected, and reported by its guard.
        with np.errstate(all="ignore"):
            try:
                if self._play(stop or threading.Event(), time.monotonic() + seconds):
                    return []
            except Raised as error:
                self.saved = None
                return self._after_exception(error, stop)
        outcomes = self.outcomes()
        if not (stop and stop.is_set()):
            self._progress = Progress()
        return outcomes

    def _after_exception(self, error: Exception, stop: threading.Event | None) -> list[Outcome]:
        """A user's code has raised. Played one by one, only the runs at fault are marked."""
        if len(self.runs) > 1:
            return [Job(self.plan, [run], []).execute(stop)[0] for run in self.runs]
        message = f"your own code raised {error.__cause__!r} after round {self.played}."
        return [Outcome(rounds=self.played, status="diverged", message=message)]

    def _player(self) -> tuple[Player, Progress]:
        player = Player(self.plan, self.runs)
        return player, saving.restore(player, self.saved) if self.saved else Progress()

    def _play(self, stop: threading.Event, deadline: float) -> bool:
        """Gives whether it paused for the deadline."""
        plan, timetable = self.plan, self.plan.timetable
        # A solve is slow, so each checkpoint is made safe before the next is begun.
        one_by_one = plan.setup.has_regret and (plan.problem.solved or plan.problem.whole)
        player, self._progress = self._player()
        halves: Halves = self.saved.halves if self.saved else {}
        wanted = set((timetable.rounds[timetable.main] // 2).tolist()) if plan.halved else set()
        last = saving.last_to_save(plan)
        due = time.monotonic() + saving.seconds_between_saves(player, self._progress)
        for t, made, view in player.play(timetable, one_by_one, last):
            view.halves = halves | {
                reached: {name: view[name][k].copy() for name in plan.halved}
                for k, reached in enumerate(view.t[:, 0].tolist() if wanted else ())
                if reached in wanted
            }
            now = Snapshots(player, np.array([[t]]), player.memory.state[None])
            faults = now["fault"][0].min(axis=-1)
            self._keep(view, timetable.kept[made], timetable.main[made], faults)
            halves = {k: each for k, each in view.halves.items() if k in wanted and k >= t // 2}
            self.played, all_diverged = t, faults.max() <= t
            if t == last or all_diverged:
                self.saved = None
                if t <= last and saving.is_worth_storing(player, t):
                    self._save(player, halves)
            elif t < last and time.monotonic() > due:
                self._save(player, halves)
                if time.monotonic() > deadline:
                    return True
                due = time.monotonic() + saving.seconds_between_saves(player, self._progress)
            if stop.is_set() or all_diverged:
                break
        return False

    def _save(self, player: Player, halves: Halves) -> None:
        if pieces := self._progress.pieces:
            # Joined once, the curves are shared by the saved state and the outcomes.
            self._progress = self._progress._replace(pieces=(joined(pieces),))
        self.saved = saving.save(player, self._progress, halves)

    def _keep(self, view: Snapshots, kept: Array, main: Array, faults: Array) -> None:
        pieces, latest, _ = self._progress
        kept = kept & (view.t[:, 0] < faults.max())
        if kept.any():
            view, main = view.only(kept), main[kept]
            columns = self._by_coordinate(_read(self.plan, view, main))
            # Copies, or they would hold on to the whole of the snapshots.
            pieces += (Piece(view.t[:, 0], {k: np.array(v) for k, v in columns.items()}),)
            if main.any():
                latest = view.only(view.t[:, 0] == view.t[main].max())
        self._progress = Progress(pieces, latest, faults)

    def outcomes(self) -> list[Outcome]:
        """As of the last finished checkpoint."""
        has_begun = len(self._progress.faults) or not self.saved
        pieces, latest, faults = self._progress if has_begun else self._player()[1]
        outcomes = [Outcome() for _ in self.runs]
        if pieces:
            t, columns = joined(pieces)
            curves = self._curves(columns)
            for k, outcome in enumerate(outcomes if curves else ()):
                rows, left_out = t.searchsorted(faults[k]), latest.reasons[k] if latest else ()
                own = {name: curves[name][:rows, k] for name in curves if name not in left_out}
                outcome.curves = {"t": t[:rows]} | own if rows else {}
            if latest is not None:
                rows = t.searchsorted(latest.t[0, 0]) + 1
                so_far = {name: values[:rows] for name, values in ({"t": t} | columns).items()}
                with np.errstate(all="ignore"):
                    self._finish(outcomes, so_far, latest)
        for k in np.flatnonzero(faults < NEVER).tolist():
            run, fault = self.runs[k], int(faults[k])
            message = run.problem.explain_fault(run.seed, fault, partial(self._played, run, fault))
            message = message or describe_fault(fault, self.plan.setup.without_eps)
            ended: Any = {"rounds": fault - 1, "status": "diverged", "message": message}
            outcomes[k] = Outcome(**ended, curves=outcomes[k].curves)
        return outcomes

    def _played(self, run: Run, t: int) -> Array:
        return replay(self.plan, [run], t - 1)["x"][0, 0] if t > 1 else run.problem.start

    def _by_coordinate(self, columns: Columns) -> Columns:
        flat, watched = {}, self.plan.setup.watched
        for name, values in columns.items():
            if values.ndim == 2:
                flat[name] = values
            else:
                names = [
                    name if self.plan.problem.dimension == 1 else f"{name}[{i}]" for i in watched
                ]
                flat |= {each: values[..., k] for k, each in enumerate(names)}
        return flat

    def _curves(self, columns: Columns) -> Columns:
        recording = self.plan.recording
        # A claim's last step changes its curves in place.
        return {
            name: values.copy() if recording.claims else values
            for name, values in (columns.items() if recording.curves else ())
            if name not in QUANTITIES or QUANTITIES[name].kind != "round"
        }

    def _finish(self, outcomes: list[Outcome], columns: Columns, view: Snapshots) -> None:
        plan, rounds = self.plan, int(view.t[0, 0])
        last = {
            name: _as_json(values[-1], QUANTITIES[name].kind != "number")
            for name, values in columns.items()
            if name in QUANTITIES
        }
        points = {"x": view["x"][0]}
        if output_of(plan.setup) is not OUTPUTS["last"]:
            points["output"] = plan.output.point(view)[0]
        status = "ok" if rounds == plan.recording.rounds else "partial"
        for k, (outcome, *values) in enumerate(zip(outcomes, *last.values())):
            outcome.rounds, outcome.status = rounds, status
            outcome.values = dict(zip(last, values)) | dict.fromkeys(view.reasons[k])
            for name, point in points.items():
                if plan.problem.dimension <= _LISTED_COORDINATES:
                    setattr(outcome, name, point[k].tolist())
                elif plan.recording.curves:
                    outcome.arrays[name] = point[k].copy()
        for monitor in plan.monitors:
            monitor.finish(view, columns, outcomes)


def _read(plan: Plan, view: Snapshots, main: Array) -> Columns:
    """Columns of shape (stops, runs[, watched]). Costly ones are NaN between checkpoints."""
    problem, columns = plan.problem, Columns()
    for monitor in plan.monitors:
        columns |= monitor.read(view)
    compared = main if problem.solved or problem.probed else np.ones_like(main)
    if compared.any():
        seen, found = view.only(compared), Columns()
        best = problem.hindsight(seen, plan.recording.audit) if plan.setup.has_regret else None
        for monitor in plan.monitors:
            found |= monitor.compare(seen, best, found)
        columns |= _spread(found, compared)
    if main.any():
        scored = view.only(main)
        columns |= _spread(problem.assess(plan.output.point(scored), scored), main)
    return columns


def _spread(columns: Columns, chosen: Array) -> Columns:
    if chosen.all():
        return columns
    spread = {name: np.full((len(chosen), *v.shape[1:]), np.nan) for name, v in columns.items()}
    for name, values in columns.items():
        spread[name][chosen] = values
    return spread


def _as_json(values: Array, whole: bool) -> list[Any]:
    if np.isfinite(values).all():
        return (values.astype(np.int64) if whole else values).tolist()
    return [(int(v) if whole else v) if math.isfinite(v) else None for v in values.tolist()]


def make_jobs(runs: list[Run], threads: int, skip: frozenset[int] = frozenset()) -> list[Job]:
    """Pack the runs into jobs. No result depends on the packing."""
    groups: dict[Setup, list[int]] = defaultdict(list)
    for index, run in enumerate(runs):
        if index not in skip:
            groups[Setup.of(run)].append(index)
    jobs = []
    for setup, indices in groups.items():
        plan = Plan(setup, [runs[index] for index in indices])
        most, width = plan.driver.runs_at_once, plan.driver.layout.width
        # A job's fixed cost would show in short runs, so those get more lanes.
        if most > 1 and setup.recording.rounds <= 200_000:
            most *= 4 if setup.recording.curves else 8
        count = padded(-(-len(indices) // most), threads if len(groups) < threads else 1)
        size = padded(-(-len(indices) // count), width) if most > 1 else 1
        tiles = (indices[first : first + size] for first in range(0, len(indices), size))
        jobs += [Job(plan, [runs[index] for index in tile], tile) for tile in tiles]
    return jobs
