"""A longer run of a result: from its saved states where that is right, and else from round 1.

Checkpoints are spread over the whole horizon, so a longer run has others than those recorded. Runs
that go on keep theirs, and the scenario says so in `legs`. Where little is saved by going on, they
are played again, and then equal a plain run in their checkpoints too.
"""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ocosim.core.errors import UsageError
from ocosim.core.options import Values
from ocosim.engine.resuming import obstacle, resumed_jobs
from ocosim.engine.saving import Saved
from ocosim.monitors.runs import Run, Setup
from ocosim.optimizers.base import Learner
from ocosim.results.findings import Tuned
from ocosim.results.record import Record
from ocosim.results.states import with_curves
from ocosim.results.storage import (
    PROVENANCE,
    SCENARIO,
    SUMMARY,
    read_json,
    read_record,
    stored_inputs,
)
from ocosim.results.work_log import UNFINISHED, Work, is_resumable, read_work
from ocosim.spec.resolve import Resolved, horizon
from ocosim.spec.scenario import Experiment, Scenario, read_scenario
from ocosim.studies.audit import audited
from ocosim.studies.identity import provenance, with_lengths
from ocosim.studies.keeping import furthest
from ocosim.studies.runner import Runner
from ocosim.studies.study import run_scenario

_FEW_STEPS, _SMALL_SHARE = 10**8, 0.1
"""Of the work that going on would save: steps of a coordinate, and its share of the whole."""


@dataclass
class Source:
    """What is extended."""

    scenario: Scenario
    provenance: dict[str, Any]
    inputs: dict[str, Any]
    is_finished: bool
    work: Work = field(default_factory=Work)
    tuned: list[Tuned] = field(default_factory=list)

    @classmethod
    def of(cls, record: Record, folder: Path | None) -> "Source":
        if record.findings.is_adversarial:
            raise UsageError(
                "The runs of search, prove and atlas only show what those found at their horizon. "
                "Repeat the command with a larger -T."
            )
        work = read_work(folder) if folder and is_resumable(folder) else Work()
        states = record.states
        work.saved += with_curves(states, record.curves) if isinstance(states, bytes) else states
        is_finished = all(row.status != "partial" for row in record.rows)
        about = record.scenario, record.provenance, record.inputs
        return cls(*about, is_finished, work, record.findings.best or [])

    @classmethod
    def in_folder(cls, folder: Path) -> "Source":
        if (folder / SUMMARY).exists() or not is_resumable(folder):
            return cls.of(read_record(folder), folder)
        if not (own := folder / UNFINISHED).joinpath(SCENARIO).exists():
            raise UsageError(
                f"{folder} has no run to extend yet. To finish its study, repeat the command with "
                f"--out {folder}."
            )
        scenario = read_scenario(own / SCENARIO)
        about = scenario, read_json(own / PROVENANCE), stored_inputs(own, scenario, [])
        return cls(*about, False, read_work(folder))

    def horizons(self, rounds: Any) -> list[int]:
        """Of each experiment, once extended. None finishes an interrupted run."""
        experiments = self.scenario.experiments
        if any("rounds" in each.grid for each in experiments):
            raise UsageError("The horizon is an axis of this grid. Sweep again with a longer one.")
        before = [horizon(each, None) for each in experiments]
        if "combined" in self.provenance and len(set(before)) > 1:
            raise UsageError(
                "This result combines runs of several horizons, which its names state. "
                "Extend each source, and combine those."
            )
        asked = [horizon(replace(each, rounds=rounds), t) for each, t in zip(experiments, before)]
        if self.is_finished and (asked == before or max(asked) < max(before)):
            raise UsageError(
                f"This result has {max(before):,} rounds already. Give a larger horizon with -T."
            )
        return asked


def extend(
    source: Source, rounds: Any, replay: bool | None, runner: Runner, say: Callable[[str], None]
) -> Record:
    """`say` is told how, before the work begins."""
    data = source.provenance.get("data", [])
    hashes = [each["sha256"] for each in data]
    runner.resolver.names = {e["sha256"]: e["name"] for e in data if hashes.count(e["sha256"]) == 1}
    legs = [
        _Extension(source, each, t, runner)
        for each, t in zip(source.scenario.experiments, source.horizons(rounds))
    ]
    planned = [each.planned(replay) for each in legs]
    for each in legs:
        for sentence in each.how:
            say(sentence)
    notes = list(dict.fromkeys(note for each in legs for note in each.notes))
    return run_scenario(replace(source.scenario, experiments=planned), runner, notes)


class _Extension:
    """Of one experiment."""

    def __init__(self, source: Source, old: Experiment, rounds: int, runner: Runner) -> None:
        self.source, self.runner, self.rounds = source, runner, rounds
        self.old, self.before = self._with_data(old), horizon(old, None)
        self.how: list[str] = []
        self.notes: list[str] = []
        self.tuned = {
            each.label: each.options for each in source.tuned if each.experiment == old.name
        }
        self.followers: dict[str, list[str]] = {}
        """For each label, the options whose defaults change with the horizon."""

    def _with_data(self, experiment: Experiment) -> Experiment:
        names = {key: getattr(experiment, key) for key in ("data", "test_data")}
        sources = {key: self.source.inputs.get(name, name) for key, name in names.items()}
        self.runner.carried |= {str(each) for each in sources.values() if isinstance(each, Path)}
        return replace(experiment, **sources)

    def _longer(self) -> Experiment:
        """As it would have been asked for at the new horizon."""
        old, resolver = self.old, self.runner.resolver
        if self.rounds == self.before:
            return old
        one = resolver.resolve(replace(old, seeds=1))
        runs = dict(zip(one.labels, one.runs))
        choices = [self._at_new_horizon(each, runs[each["label"]]) for each in old.choices]
        longer = replace(old, rounds=self.rounds, optimizers=list(choices), legs=[])
        if old.audit and old.window == audited(replace(old, window=None), resolver, False).window:
            return audited(replace(longer, window=None), resolver, False)
        return longer

    def _at_new_horizon(self, choice: Values, run: Run) -> Values:
        """A stored scenario has every default written out. Those that follow T are taken back."""
        label, scale = choice["label"], run.problem.scale
        then, now = (run.optimizer.defaults(scale(t)) for t in (self.before, self.rounds))
        in_label = {pair.partition("=")[0] for pair in label.partition(":")[2].split(",")}
        given = {*in_label, *self.tuned.get(label, ()), *self.old.grid}
        usual = [k for k in then if k not in given and choice.get(k, then[k]) == then[k]]
        self.followers[label] = [name for name in usual if then[name] != now[name]]
        return {name: value for name, value in choice.items() if name not in self.followers[label]}

    def planned(self, replay: bool | None) -> Experiment:
        """The experiment to run. What it goes on from is handed to the runner."""
        runner, longer, name = self.runner, self._longer(), self.old.name
        resolved = runner.resolver.resolve(longer)
        runs, keys = resolved.runs, runner.keys_of(resolved.runs)
        is_same = self.rounds == self.before
        if any(self.tuned.values()) and not is_same:
            self.notes.append(
                f"On {name} the options stay as they were tuned for T = {self.before:,}."
            )
        if replay:
            self.how.append(f"Playing {name} again from round 1.")
            if any(map(self._has_new_data, runs)):
                self.notes.append(f"The data of {name} has changed since the shorter run.")
            return replace(longer, legs=[])

        places = furthest(self.source.work.saved, keys, runs)
        reached = max((place.saved.t for place in places.values()), default=0)
        in_legs = longer
        if reached and not is_same:
            in_legs = replace(longer, legs=[*self.old.legs, (self.before, reached)])
            recording = runner.resolver.resolve(replace(in_legs, seeds=1)).runs[0].recording
            runs = [dataclasses.replace(run, recording=recording) for run in runs]
        done = self._hand_over_outcomes(with_lengths(keys, runs))
        steps = sum(self.rounds * runs[index].problem.dimension for index in done)
        usable, obstacles = list[Saved](), dict[int, str | None]()
        for job in resumed_jobs(runs, runner.threads, done, places):
            usable += [job.saved] if job.saved else []
            steps += job.played * len(job.runs) * job.plan.problem.dimension
            for index in () if job.saved else job.indices:
                obstacles[index] = (
                    obstacle(job.plan, places[index].saved) if index in places else None
                )
        self.notes += (hindrances := list(self._hindrances(resolved, obstacles)))
        self.how += hindrances

        whole = self.rounds * sum(run.problem.dimension for run in runs)
        is_little = (
            replay is None and not is_same and steps <= max(_FEW_STEPS, _SMALL_SHARE * whole)
        )
        if is_little or not (usable or done):
            why = "that adds little, and gives a plain run's checkpoints"
            why = why if usable else "no state that it could go on from was kept"
            self.how += [] if hindrances else [f"Playing {name} again from round 1: {why}."]
            return replace(longer, legs=[])
        kept = {id(place.saved): place.saved for index, place in places.items() if index in done}
        runner.keeper.work.saved += [*usable, *kept.values()]
        self.how.append(f"Going on with {name}" + f" from round {reached:,}" * bool(reached) + ".")
        if in_legs.legs and not in_legs.grid:
            self.notes.append(
                f"{name} was extended. Up to round {max(t for _, t in in_legs.legs):,} it keeps "
                "the checkpoints that it had, and what is fitted or checked at checkpoints uses "
                "those. For a plain run's, extend with --replay."
            )
        return in_legs

    def _hand_over_outcomes(self, cells: list[str]) -> frozenset[int]:
        """Of the runs that had finished when their study was interrupted."""
        old, new = self.source.work, self.runner.keeper.work
        new.answers |= {cell: old.answers[cell] for cell in cells if cell in old.answers}
        new.outcomes |= {cell: old.outcomes[cell] for cell in cells if cell in old.outcomes}
        known = old.answers.keys() | old.outcomes.keys()
        return frozenset(index for index, cell in enumerate(cells) if cell in known)

    def _hindrances(self, resolved: Resolved, obstacles: dict[int, str | None]) -> Iterator[str]:
        """Why runs cannot go on, for each reason that there is."""
        then, now = self.source.provenance, provenance(Scenario([]), [resolved])
        labels: dict[str, list[str]] = {}
        for label, index in {resolved.labels[index]: index for index in obstacles}.items():
            why = obstacles[index] or self._change(label, resolved.runs[index], then, now)
            labels.setdefault(why, []).append(label)
        for why in filter(None, labels):
            who = " and ".join(labels[why])
            yield f"On {self.old.name}, {who} had to start again from round 1: {why}."

    def _has_new_data(self, run: Run) -> bool:
        hashes = {each["sha256"] for each in self.source.provenance.get("data", ())}
        return any(each.sha256 not in hashes for each in run.problem.inputs)

    def _change(self, label: str, run: Run, then: dict[str, Any], now: dict[str, Any]) -> str:
        if names := self.followers.get(label):
            values = ", ".join(f"{name} = {run.options[name]:g}" for name in names)
            return f"a default follows the horizon, and now {values}"
        if run.problem.feedback.points and "exploration" not in run.problem.common:
            return "its exploration follows the horizon" * (self.rounds != self.before)
        if self._has_new_data(run):
            return "the data has changed"
        if "code" not in then:
            return "this result kept no state, as it is combined or from an earlier ocosim"
        for name in now["user_code"].keys() & {run.optimizer.name, run.problem.name}:
            if then["user_code"].get(name) != now["user_code"][name]:
                return f"the code of {name} has changed"
        if then["code"] != now["code"]:
            return "ocosim, or a library under it, has changed"
        method = Setup.of(run).method
        in_python = isinstance(method, Learner) and method.in_python
        return "the state of a learner that is not compiled cannot be kept" * in_python
