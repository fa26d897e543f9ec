"""What `search` and `prove` share: from a request to games, and from sequences to real runs."""

import dataclasses
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from ocosim.core.errors import unknown
from ocosim.core.interfaces import Array
from ocosim.core.options import positive
from ocosim.proofs.deciding import decide, withdrawn
from ocosim.proofs.verdicts import Verdict
from ocosim.results.record import Record
from ocosim.spec.catalogue import find_optimizer
from ocosim.spec.scenario import Experiment, Scenario
from ocosim.studies.runner import Runner
from ocosim.studies.search.families import periodic
from ocosim.studies.search.games import Game, Sequence
from ocosim.studies.study import run_scenario


class Stage:
    """An experiment on `ambush` gives the optimisers, the interval, T and the seed.

    `terms` is whatever else decides the study.
    """

    def __init__(
        self,
        experiment: Experiment,
        runner: Runner,
        rounds: int,
        settings: tuple[str, ...],
        terms: Any,
    ) -> None:
        for name in experiment.set.keys() - settings:
            raise unknown("setting", name, settings)
        given = dict(experiment.set)
        # Gradients of the largest size, which is what the default steps then follow.
        size = positive(None, "").parse("gradient", given.pop("gradient", 1))
        given |= {"spike": size, "drift": -size}
        horizon = rounds if experiment.rounds is None else experiment.rounds
        self.runner, self._experiment = runner, replace(experiment, rounds=horizon, set=given)
        resolved = runner.resolver.resolve(self._experiment)
        self.asked, self.labels = resolved.experiment, resolved.labels
        self.rounds = resolved.runs[0].recording.rounds
        self._runs = {self.rounds: resolved.runs}
        runner.begin([resolved], terms)

    def game(self, k: int, rounds: int | None = None) -> Game:
        """Of the k-th optimiser. Some learners' defaults follow the horizon."""
        rounds = rounds or self.rounds
        if rounds not in self._runs:
            longer = replace(self._experiment, rounds=rounds)
            self._runs[rounds] = self.runner.resolver.resolve(longer).runs
        run = self._runs[rounds][k]
        place = run.problem.radius, run.problem.values["spike"], float(run.problem.start[0])
        return Game(run.optimizer, run.options, rounds, *place, run.seed)

    def verdict(self, k: int, claim: str | None = None, for_all: Iterable[str] = ()) -> Verdict:
        game, symbols = self.game(k), list(for_all)
        place: Any = {"radius": game.radius, "gradient": game.gradient, "rounds": game.rounds}
        how = {"claim": claim, "for_all": symbols, "compiled": True} | place
        decision = partial(decide, game.optimizer, game.options, **how)
        return self.runner.keeper.remembered(("verdict", k, claim, symbols), Verdict, decision)

    def record(self, replays: list[Experiment], files: list[str], **about: Any) -> Record:
        """Plays them, and keeps each one's gradients, if it has any, under its file's name."""
        game = self.game(0)
        setting = f"Losses are g x on [{-game.radius:g}, {game.radius:g}], with |g| <= "
        scenario = Scenario(replays, description=f"{setting}{game.gradient:g}.", **about)
        record = run_scenario(scenario, self.runner, [])
        inputs = {name: each.data for name, each in zip(files, replays) if each.data is not None}

        def renamed(items: list[Any]) -> list[Any]:
            return [replace(each, data=k) if k in inputs else each for k, each in zip(files, items)]

        # That a run did badly needs no note here.
        notes = dict.fromkeys(find_optimizer(row.optimizer).note for row in record.rows)
        return dataclasses.replace(
            record,
            rows=renamed(record.rows),
            scenario=replace(record.scenario, experiments=renamed(record.scenario.experiments)),
            findings=replace(record.findings, notes=list(filter(None, notes))),
            inputs=inputs,
            states=[],
        )


def replay(game: Game, label: str, name: str, gradients: Array | None, **more: Any) -> Experiment:
    choice = {"name": game.optimizer.name, "label": label} | game.options
    how: Any = {"rounds": game.rounds, "seed": game.seed, "set": game.interval, "data": gradients}
    return Experiment("replay", [choice], name, **how | more)


def against_run(verdict: Verdict, regret: float, rounds: int) -> Verdict:
    """A proof stands only if no real run passes its bound."""
    if verdict.rate is None or regret <= verdict.rate * rounds**0.5 + (verdict.offset or 0):
        return verdict
    reason = f"its formulas have a proof, but a real run of {rounds:,} rounds passes that bound"
    return withdrawn(verdict, reason)


def written_out(runs: Iterable[Any]) -> Array:
    return np.concatenate([np.full(count, float(g)) for g, count in runs])


def hints_of(verdict: Verdict) -> list[Sequence]:
    """What the refuter certified, or what came closest."""
    certified = [each.sequence for each in (verdict.simplest, verdict.strongest) if each]
    found = certified or list(filter(None, [verdict.sequence or verdict.worst]))
    if verdict.claim:
        return [Sequence("free", {"gradients": written_out(runs).tolist()}) for runs in found]
    return [periodic(runs[0], runs[-1]) for runs in found]
