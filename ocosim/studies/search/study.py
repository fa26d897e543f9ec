"""A search as a study: each optimiser's worst run, beside its best bound and its verdict."""

import dataclasses
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from ocosim.core import limits
from ocosim.core.errors import UsageError
from ocosim.core.options import parse_count
from ocosim.core.quantities import QUANTITIES
from ocosim.core.rows import Row
from ocosim.optimizers.base import Rule
from ocosim.proofs.verdicts import Verdict
from ocosim.results.findings import Search
from ocosim.results.folder import slug
from ocosim.results.record import Record
from ocosim.spec.resolve import find_quantity
from ocosim.spec.scenario import Experiment
from ocosim.studies.runner import Runner
from ocosim.studies.search import objectives
from ocosim.studies.search.bounds import least_bound, with_best_bound
from ocosim.studies.search.conclusions import conclusions
from ocosim.studies.search.games import Game, Sequence
from ocosim.studies.search.growth import measure_growth
from ocosim.studies.search.objectives import Objective
from ocosim.studies.search.seeking import BUDGET, LEAST_BUDGET, LONGEST_PERIOD, find_worst
from ocosim.studies.search.staging import (
    Stage,
    against_run,
    hints_of,
    replay,
    written_out,
)

ROUNDS, WRITTEN_ROUNDS = 10**5, 10 * limits.RECORDED_ROUNDS
_ZOOM_ROUNDS = 300


class _Case(NamedTuple):
    """One optimiser's search for one objective."""

    game: Game
    objective: Objective
    sequence: Sequence
    verdict: Verdict | None
    search: Search


def search(
    experiment: Experiment, runner: Runner, objective: str | None, budget: Any, longest: Any
) -> Record:
    effort = {
        "budget": parse_count("budget", BUDGET if budget is None else budget, LEAST_BUDGET),
        "longest": parse_count("max_period", LONGEST_PERIOD if longest is None else longest, 2),
    }
    stage = Stage(experiment, runner, ROUNDS, ("radius", "start", "gradient"), (objective, effort))
    aims, optimizers = _objectives(stage.asked, objective), range(len(stage.labels))
    for k in optimizers:
        if aims[0].name == "switches" and not stage.game(k).optimizer.envelope:
            raise UsageError(f"{stage.labels[k]} has no envelope, so no cases to switch between.")
    return _record([case for k in optimizers for case in _cases(stage, k, aims, effort)], stage)


def _objectives(experiment: Experiment, name: str | None) -> list[Objective]:
    if name is None:
        return list(map(objectives.violation, experiment.claims)) or [objectives.REGRET]
    if name == objectives.BOUND_RATIO.name:
        return [objectives.BOUND_RATIO]
    quantity = find_quantity(experiment, name)
    if quantity.name in QUANTITIES:
        return [objectives.largest(quantity)]
    own = {"record": tuple(experiment.record), "claims": tuple(experiment.claims)}
    return [objectives.largest(quantity, **own)]


def _cases(stage: Stage, k: int, aims: list[Objective], effort: dict[str, int]) -> Iterator[_Case]:
    game, growth, runner = stage.game(k), None, stage.runner
    verdict = stage.verdict(k) if isinstance(game.optimizer.method, Rule) else None
    periods = hints_of(verdict) if verdict else []
    allowed = [p for p in periods if p.values["patience"] + p.values["width"] <= effort["longest"]]
    for aim in aims:
        hints = allowed + (hints_of(stage.verdict(k, aim.claim)) if verdict and aim.claim else [])
        worst = find_worst(game, runner, aim, hints=hints, **effort)
        if verdict and aim is objectives.REGRET:
            verdict = against_run(verdict, worst.score, game.rounds)
        game_at = partial(stage.game, k)
        growth = growth or measure_growth(game_at, game.rounds, worst.leads, periods, runner)
        found = Search(
            label=stage.labels[k],
            objective=aim.name,
            claim=aim.claim,
            sequence=worst.sequence.as_json(),
            score=worst.score,
            evaluations=worst.evaluations,
            failures=worst.failures,
            failure=worst.failure,
            verdict=verdict.verdict if verdict else "evidence",
            reason=verdict.reason if verdict else "",
            found=verdict.verdict == "refuted" if verdict else growth.seems_linear,
            exponent=growth.exponent,
            confirmed_at=growth.rounds,
            regret_there=growth.regret,
        )
        if verdict and (simplest := verdict.simplest):
            period = list(map(list, simplest.sequence))
            found = replace(found, period=period, limit=simplest.limit, exact=simplest.exact)
        yield _Case(game, aim, worst.sequence, verdict, found)


def _replay(case: _Case, asked: Experiment) -> Experiment:
    """The worst run, audited: from its gradients, or if they are too many, from its adversary."""
    game, sequence, label = case.game, case.sequence, case.search.label
    period = sequence.values.get("patience", 0) + sequence.values.get("width", 0)
    zoom = 3 * period if sequence.family == "periodic" and period <= 1000 else _ZOOM_ROUNDS
    several = case.objective.claim and len(asked.claims) > 1
    name = f"worst for {label}" + (f" against {case.objective.claim}" if several else "")
    window = [max(1, game.rounds - max(zoom, 30) + 1), game.rounds]
    how: Any = {"audit": True, "window": window, "record": asked.record, "claims": asked.claims}
    if game.rounds <= WRITTEN_ROUNDS:
        return replay(game, label, name, game.gradients(sequence), **how)
    if sequence.family == "free":
        return replay(game, label, name, np.array(sequence.values["gradients"]), **how)
    played = replay(game, label, name, None, set=sequence.values | game.interval, **how)
    return replace(played, problem="ambush")


def _finished(case: _Case, row: Row, ending: str) -> Search:
    source, bound, trivial = least_bound(case.game, case.verdict)
    return replace(
        case.search,
        score=case.objective.score(row),
        bound=bound,
        bound_source=source,
        trivial_bound=trivial,
        file=row.data or "",
        period_file=f"period{ending}" if case.search.period else UNSET,
    )


def _record(cases: list[_Case], stage: Stage) -> Record:
    replays = [_replay(each, stage.asked) for each in cases]
    first = max(range(len(cases)), key=lambda k: (cases[k].search.found, cases[k].search.score))
    endings = [f"-{k}-{slug(each.search.label)}.csv" for k, each in enumerate(cases, 1)]
    endings[first] = ".csv"
    stem = "worst" if stage.rounds <= WRITTEN_ROUNDS else "cycle"
    files = [stem + ending for ending in endings]
    record = stage.record(replays, files, title=f"The worst found at T = {stage.rounds:,}")
    searches = list(map(_finished, cases, record.rows, endings))
    rows = [with_best_bound(row, each.game, each.verdict) for row, each in zip(record.rows, cases)]
    periods = {str(each.period_file): written_out(each.period) for each in searches if each.period}
    return dataclasses.replace(record, rows=rows, inputs=record.inputs | periods).adding(
        [sentence for each, row in zip(searches, rows) for sentence in conclusions(each, row)],
        found=searches[first].found,
        exponent=searches[first].exponent,
        searches=searches,
    )
