"""Saved runs, packed anew into jobs."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from ocosim.core.interfaces import Columns
from ocosim.engine.job import Job, make_jobs
from ocosim.engine.plan import Plan
from ocosim.engine.saving import Saved, stops_until
from ocosim.monitors.runs import Run


class Place(NamedTuple):
    """Of one run."""

    saved: Saved
    position: int


def gathered(places: list[Place]) -> Saved:
    """These runs as one. All are at the same point."""
    groups = (list(group) for _, group in groupby(places, lambda place: id(place.saved)))
    parts = [(group[0].saved, [place.position for place in group]) for group in groups]
    first = parts[0][0]

    def taken(of: Callable[[Saved], Columns], names: Any = None, axis: int = 0) -> Columns:
        return {
            name: np.concatenate([of(saved)[name].take(at, axis) for saved, at in parts], axis)
            for name in (of(first) if names is None else names)
        }

    changed = {name for saved, _ in parts for name in saved.at_checkpoint}
    return replace(
        first,
        fields=taken(lambda saved: saved.fields),
        arrays=taken(lambda saved: saved.arrays),
        at_checkpoint=taken(lambda saved: saved.fields | saved.at_checkpoint, sorted(changed)),
        halves={t: taken(lambda saved, t=t: saved.halves[t]) for t in first.halves},  # type: ignore[misc]
        reasons=[saved.reasons[k] for saved, k in places],
        columns=taken(lambda saved: saved.columns, axis=1),
        keys=[saved.keys[k] for saved, k in places],
        rows=[],
    )


def alike(places: dict[int, Place]) -> Iterator[list[int]]:
    """The runs that can be `gathered`."""
    points: dict[int, Any] = {}
    groups = defaultdict(list)
    for index, (saved, _) in places.items():
        if id(saved) not in points:
            names = [frozenset(each) for each in (saved.fields, saved.arrays, saved.columns)]
            sizes = saved.fields["x"].shape[1], len(saved.rounds)
            points[id(saved)] = (
                saved.t,
                saved.stops,
                saved.checkpoint,
                *sizes,
                *names,
                *saved.halves,
            )
        groups[points[id(saved)]].append(index)
    return iter(groups.values())


def obstacle(plan: Plan, saved: Saved) -> str | None:
    """Why a run of this plan would not have passed through this state, or needs more than it."""
    timetable = plan.timetable
    if saved.fields.keys() != {"x", *plan.driver.layout.row}:
        return "its state was kept in another form"
    if saved.stops != stops_until(timetable, saved.t):
        return "it had other checkpoints"
    to_come = timetable.rounds[timetable.main & (timetable.rounds > saved.t)]
    averages = any(each.halved for each in plan.output.monitors)
    halves = (to_come if averages else to_come[-1:]) // 2 if plan.halved else ()
    if all(t > saved.t or t in saved.halves for t in halves):
        return None
    if averages:
        return "its output is an average over the last half, which began before the state was kept"
    return "an audit counts the switches of the last half, which began before the state was kept"


def resumed_jobs(
    runs: list[Run], threads: int, done: frozenset[int], places: dict[int, Place]
) -> list[Job]:
    """For the runs that are not done. Each goes on from its place, if it has one that suits."""
    places = {index: place for index, place in places.items() if index not in done}
    jobs = []
    for indices in alike(places):
        for job in make_jobs([runs[index] for index in indices], threads):
            job.indices = [indices[k] for k in job.indices]
            saved = gathered([places[index] for index in job.indices])
            if not obstacle(job.plan, saved):
                job.go_on_from(saved)
            jobs.append(job)
    return jobs + make_jobs(runs, threads, done | places.keys())
