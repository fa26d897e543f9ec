"""A job: one tile of runs, played to the end, with its finished checkpoints safe at any time."""

import math
import threading
from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ocosim.core.interfaces import NEVER, Array, Columns
from ocosim.core.quantities import QUANTITIES
from ocosim.core.rows import Outcome
from ocosim.engine.plan import Plan
from ocosim.engine.player import Player, Raised, Snapshots, replay
from ocosim.monitors.guards import describe_fault
from ocosim.monitors.outputs import OUTPUTS, output_of
from ocosim.monitors.runs import Run, Setup

_LISTED_COORDINATES = 64


class _Piece(NamedTuple):
    """Consecutive rows of the curves."""

    t: Array
    columns: Columns


class _Progress(NamedTuple):
    """Replaced whole, so that another thread always sees a consistent one."""

    pieces: tuple[_Piece, ...] = ()
    latest: Snapshots | None = None
    faults: Array = np.empty(0)


class Job:
    def __init__(self, plan: Plan, runs: list[Run], indices: list[int]) -> None:
        self.plan, self.runs, self.indices = plan, runs, indices
        self.played = 0
        self._progress = _Progress()

    def execute(self, stop: threading.Event | None = None) -> list[Outcome]:
        # Overflow in a run that has diverged is expected, and reported by its guard.
        with np.errstate(all="ignore"):
            try:
                self._play(stop or threading.Event())
            except Raised as error:
                return self._after_exception(error, stop)
        outcomes = self.outcomes()
        if not (stop and stop.is_set()):
            self._progress = _Progress()
        return outcomes

    def _after_exception(self, error: Exception, stop: threading.Event | None) -> list[Outcome]:
        """A user's code has raised. Played one by one, only the runs at fault are marked."""
        if len(self.runs) > 1:
            return [Job(self.plan, [run], []).execute(stop)[0] for run in self.runs]
        message = f"your own code raised {error.__cause__!r} after round {self.played}."
        return [Outcome(rounds=self.played, status="diverged", message=message)]

    def _play(self, stop: threading.Event) -> None:
        plan, timetable = self.plan, self.plan.timetable
        # A solve is slow, so each checkpoint is made safe before the next is begun.
        one_by_one = plan.setup.has_regret and (plan.problem.solved or plan.problem.whole)
        player = Player(plan, self.runs)
        halves: dict[tuple[str, int], Array] = {}
        wanted = set((timetable.rounds[timetable.main] // 2).tolist()) if plan.halved else set()
        for t, made, view in player.play(timetable, one_by_one):
            for k, reached in enumerate(view.t[:, 0].tolist() if wanted else ()):
                if reached in wanted:
                    halves |= {(name, reached): view[name][k].copy() for name in plan.halved}
            view.halves = halves
            now = Snapshots(player, np.array([[t]]), player.memory.state[None])
            faults = now["fault"][0].min(axis=-1)
            self._keep(view, timetable.kept[made], timetable.main[made], faults)
            halves = {key: value for key, value in halves.items() if key[1] >= t // 2}
            self.played = t
            if stop.is_set() or faults.max() <= t:
                break

    def _keep(self, view: Snapshots, kept: Array, main: Array, faults: Array) -> None:
        pieces, latest, _ = self._progress
        kept = kept & (view.t[:, 0] < faults.max())
        if kept.any():
            view, main = view.only(kept), main[kept]
            columns = _read(self.plan, view, main)
            # Copies, or they would hold on to the whole of the snapshots.
            pieces += (_Piece(view.t[:, 0], {k: np.array(v) for k, v in columns.items()}),)
            if main.any():
                latest = view.only(view.t[:, 0] == view.t[main].max())
        self._progress = _Progress(pieces, latest, faults)

    def outcomes(self) -> list[Outcome]:
        """As of the last finished checkpoint."""
        pieces, latest, faults = self._progress
        outcomes = [Outcome() for _ in self.runs]
        if pieces:
            t, columns = _joined(pieces)
            curves = self._by_coordinate(columns) if self.plan.recording.curves else {}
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
            if name in QUANTITIES and QUANTITIES[name].kind == "round":
                continue
            if values.ndim == 2:
                flat[name] = values
            elif self.plan.problem.dimension == 1:
                flat[name] = values[..., 0]
            else:
                flat |= {f"{name}[{i}]": values[..., k] for k, i in enumerate(watched)}
        return flat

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


def _joined(pieces: tuple[_Piece, ...]) -> tuple[Array, Columns]:
    if len(pieces) == 1:
        return pieces[0]
    shapes = {name: values.shape[1:] for piece in pieces for name, values in piece.columns.items()}
    columns = Columns()
    for name, shape in shapes.items():
        parts = [c[name] if name in c else np.full((len(t), *shape), np.nan) for t, c in pieces]
        columns[name] = np.concatenate(parts)
    return np.concatenate([piece.t for piece in pieces]), columns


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
        # A job's fixed cost would show in short runs that keep no curves, so those get more lanes.
        if most > 1 and not setup.recording.curves and setup.recording.rounds <= 200_000:
            most *= 8
        share = (
            -(-len(indices) // (width * threads)) * width if len(groups) < threads else len(indices)
        )
        size = min(most, max(8, share))
        tiles = (indices[first : first + size] for first in range(0, len(indices), size))
        jobs += [Job(plan, [runs[index] for index in tile], tile) for tile in tiles]
    return jobs
