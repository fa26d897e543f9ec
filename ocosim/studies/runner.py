"""Running a scenario: resolve it, tune it, play it, and gather the record."""

import copy
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import UNSET
from msgspec.structs import asdict, replace

from ocosim.core.errors import UsageError
from ocosim.core.quantities import QUANTITIES
from ocosim.core.rows import Outcome, Row
from ocosim.engine.job import Job
from ocosim.engine.resuming import alike, gathered, resumed_jobs
from ocosim.engine.saving import Saved
from ocosim.engine.threads import Finished, Report, on_threads
from ocosim.monitors.runs import Run
from ocosim.optimizers.base import Optimizer
from ocosim.results.findings import Findings, Method
from ocosim.results.record import Record
from ocosim.results.storage import study_files
from ocosim.spec.resolve import Resolved, Resolver, distinct, is_missing
from ocosim.spec.scenario import FORMAT, Experiment, Scenario
from ocosim.studies.identity import RunKeys, provenance, with_lengths
from ocosim.studies.keeping import Keeper, furthest
from ocosim.studies.notes import on_not_moving

Inputs = dict[str, Any]


class Stopped(KeyboardInterrupt):
    """Ctrl-C, with what was finished by then."""

    def __init__(self, record: Record) -> None:
        self.record = record


@dataclass
class Runner:
    threads: int
    scheduler: str | None = None
    progress: Callable[[str, float], None] = lambda stage, share: None
    keeper: Keeper = field(default_factory=Keeper)
    resolver: Resolver = field(default_factory=Resolver)
    keys_of: RunKeys = field(default_factory=RunKeys)
    carried: set[str] = field(default_factory=set)
    """Data files in another result's folder, which this one is to have too."""

    def begin(self, resolved: list[Resolved], *more: Any) -> None:
        """Name a study that has work to do before its `record`, so that this is kept too."""
        scenario, _ = self._stored(Scenario([]), resolved)
        self.keeper.begin(provenance(scenario, resolved, *more)["study"])

    def _finishing(self, jobs: list[Job], report: Report) -> Iterator[Finished]:
        if self.scheduler:
            from ocosim.engine.cluster import on_cluster

            return on_cluster(jobs, self.scheduler, report)
        return on_threads(jobs, self.threads, report)

    def play(
        self, runs: list[Run], stage: str, outcomes: Any = None, states: list[Saved] | None = None
    ) -> list[Outcome]:
        """Fills in `outcomes` and `states`, if given. After Ctrl-C they hold what was finished."""
        keeper, keys = self.keeper, self.keys_of(runs)
        cells, places = with_lengths(keys, runs), furthest(keeper.work.saved, keys, runs)
        outcomes = [] if outcomes is None else outcomes
        outcomes[:] = list(map(keeper.outcome, cells))
        done = frozenset(index for index, outcome in enumerate(outcomes) if outcome)
        jobs = resumed_jobs(runs, self.threads, done, places)
        unfinished = {job: job.played for job in jobs}
        if states is not None:
            for rows in alike({index: places[index] for index in places if index in done}):
                states.append(replace(gathered([places[index] for index in rows]), rows=rows))

        def saved(job: Job) -> list[Saved]:
            own = [keys[index] for index in job.indices]
            return [replace(each, keys=own, rows=job.indices) for each in filter(None, [job.saved])]

        def running() -> list[Saved]:
            return [
                s for job, start in unfinished.items() if job.played > start for s in saved(job)
            ]

        def keep(job: Job, finished: list[Outcome]) -> list[Saved]:
            for index, outcome in zip(job.indices, finished):
                outcomes[index] = outcome
            if states is None:
                return []
            states.extend(own := saved(job))
            return own

        def report(share: float) -> None:
            keeper.write_if_due(running)
            self.progress(stage, share)

        try:
            with closing(self._finishing(jobs, report)) as finishing:  # type: ignore[type-var]
                for job, finished in finishing if jobs else ():
                    by_cell = {cells[index]: each for index, each in zip(job.indices, finished)}
                    keeper.finished(by_cell, job.plan.recording.curves, keep(job, finished))
                    del unfinished[job]
                    job.saved = None
        except KeyboardInterrupt:
            keeper.write(running())
            for job in unfinished if states is not None else ():
                if outcomes[job.indices[0]] is None:
                    keep(job, job.outcomes())
            raise
        return outcomes

    def rows(self, experiment: Experiment, stage: str, again: bool = False) -> list[Row]:
        """Of an experiment that serves another study. One that may come `again` is kept."""
        runs = (resolved := self.resolver.resolve(experiment)).runs
        outcomes = self.play(runs, stage)
        if again:
            self.keeper.work.outcomes |= zip(with_lengths(self.keys_of(runs), runs), outcomes)
        return _rows([resolved], outcomes)

    def record(self, scenario: Scenario, notes: list[str]) -> Record:
        """Run a scenario that needs no more tuning."""
        resolved = [self.resolver.resolve(each) for each in scenario.experiments]
        runs = [run for each in resolved for run in each.runs]
        scenario, inputs = self._stored(scenario, resolved)
        origin, keeper = provenance(scenario, resolved), self.keeper
        if not keeper.study:
            keeper.begin(origin["study"])
            if keeper.log:
                keeper.log.add_files(study_files(scenario, origin, inputs))
        origin["study"] = keeper.study
        outcomes: list[Any] = [None] * len(runs)
        states: list[Saved] = []

        def so_far() -> Record:
            optimizers = dict.fromkeys(run.optimizer for run in runs)
            methods = {each.name: Method(each.label, each.source) for each in optimizers}
            findings = Findings(notes, methods, _readings(resolved) or UNSET)
            record = Record(_rows(resolved, outcomes), findings, scenario, origin, inputs, states)
            said = [each.note for each in optimizers if each.note]
            said += [note for each in resolved for note in each.notes]
            for each in record.series() if any(record.curves) else ():
                said += () if each.asked.grid else on_not_moving(each, runs[each.first.run])
            return record.adding(said)

        try:
            self.play(runs, "running", outcomes, states)
        except KeyboardInterrupt:
            raise Stopped(so_far()) from None
        return so_far()

    def _stored(self, scenario: Scenario, resolved: list[Resolved]) -> tuple[Scenario, Inputs]:
        """The scenario as a result holds it, and the data that goes with it."""
        inputs: Inputs = {}
        experiments = [_with_named_data(e.experiment, inputs, self.carried) for e in resolved]
        return replace(scenario, experiments=experiments, format=FORMAT), inputs


def _rows(resolved: list[Resolved], outcomes: list[Outcome]) -> list[Row]:
    rows: list[Row] = []
    for each in resolved:
        promised: dict[Optimizer, dict[str, None]] = {}
        for run, label, setting in zip(each.runs, each.labels, each.settings):
            problem, found = run.problem, asdict(outcomes[len(rows)] or Outcome())
            if (optimizer := run.optimizer) not in promised:
                promised[optimizer] = {k: None for k, q in QUANTITIES.items() if q.promised(run)}
            found["values"] = promised[optimizer] | found["values"]
            if run.recording.audit:
                found["ledger"] = found["ledger"] or None
            data = problem.inputs[0].name if problem.inputs else None
            where = each.experiment.name, problem.name, problem.values, data, problem.dimension
            who = run.optimizer.name, label, run.options, setting, run.seed
            rows.append(Row(len(rows), *where, *who, **found))
    return rows


def _readings(resolved: list[Resolved]) -> list[dict[str, Any]]:
    """How each data set was read."""
    inputs = dict.fromkeys(run.problem.inputs for each in resolved for run in each.runs)
    return list({repr(each.reading): each.reading for read in inputs for each in read}.values())


def default_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_sweep(scenario: Scenario) -> bool:
    return any(each.grid for each in scenario.experiments)


def available(scenario: Scenario, resolver: Resolver) -> tuple[Scenario, list[str]]:
    """The experiments whose data is here, each with a name of its own, and notes on the rest."""
    missing = [each for each in scenario.experiments if is_missing(each)]
    names = ", ".join(dict.fromkeys(str(each.data) for each in missing))
    absent = f"Not on this machine, and left out: {names}. ocosim fetch NAME downloads a set."
    if len(missing) == len(scenario.experiments):
        raise UsageError(absent)
    notes, experiments = [absent] if missing else [], []
    for each in scenario.experiments:
        if not is_missing(each):
            experiments.append(resolver.with_data(each))
            if (other := each.fallback_data) and experiments[-1].data == other:
                notes.append(f"{each.data} is not on this machine, so {other} stands in.")
    titles = distinct([each.name or _title(each) for each in experiments])
    named = [replace(each, name=title) for each, title in zip(experiments, titles)]
    return replace(scenario, experiments=named), notes


def _title(experiment: Experiment) -> str:
    named = isinstance(experiment.data, str | os.PathLike)
    return experiment.problem.lower() + (f" on {Path(experiment.data).name}" if named else "")


def _with_named_data(experiment: Experiment, inputs: Inputs, carried: set[str]) -> Experiment:
    """Data from memory is stored with the result, under a name that the scenario can give."""
    names = {}
    for key in ("data", "test_data"):
        source = getattr(experiment, key)
        if source is not None and not isinstance(source, str):
            names[key] = f"data-{len(inputs) + 1}.{'npz' if isinstance(source, tuple) else 'npy'}"
            inputs[names[key]] = copy.deepcopy(source)
        elif source in carried:
            names[key] = f"data-{len(inputs) + 1}{Path(source).suffix}"
            inputs[names[key]] = Path(source)
    return replace(experiment, **names)
