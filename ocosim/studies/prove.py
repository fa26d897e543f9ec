"""`prove` as a study: each verdict with its files, and a real run that shows it."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from ocosim.core.errors import UsageError, unknown
from ocosim.core.interfaces import Array
from ocosim.core.rows import Row
from ocosim.proofs import verdicts
from ocosim.proofs.verdicts import Verdict
from ocosim.results.findings import Counterexample, Proof
from ocosim.results.folder import slug
from ocosim.results.record import Record
from ocosim.spec.resolve import distinct
from ocosim.spec.scenario import Experiment
from ocosim.spec.syntax import parse_names
from ocosim.studies.proof_sentences import sentences
from ocosim.studies.runner import Runner
from ocosim.studies.search import objectives
from ocosim.studies.search.bounds import with_best_bound
from ocosim.studies.search.families import periodic
from ocosim.studies.search.games import Game, Sequence
from ocosim.studies.search.seeking import NothingFinished, find_worst
from ocosim.studies.search.staging import (
    Stage,
    against_run,
    hints_of,
    replay,
    written_out,
)

ROUNDS, MOST_PLAYED = 10**6, 10**8
_ATTACKED_ROUNDS, _ATTACKS = 10**5, 512
_FIGURES = ["counterexample", "worst-case", "regret", "iterate"]


class _Case(NamedTuple):
    label: str
    stem: str
    """Of its files' names."""
    game: Game
    verdict: Verdict


class _Play(NamedTuple):
    kind: str
    experiment: Experiment
    counterexample: verdicts.Counterexample | None = None
    sequence: Sequence | None = None


def prove(experiment: Experiment, runner: Runner, for_all: Any, purpose: str = "prove") -> Record:
    if experiment.record:
        raise UsageError("prove takes claims, and records nothing. Use ocosim run or search.")
    symbols = parse_names(for_all)
    stage = Stage(experiment, runner, ROUNDS, ("radius", "gradient"), (purpose, symbols))
    cases = list(_cases(stage, symbols))
    plays = [list(_plays(each, runner)) for each in cases]
    listed = [(case, play) for case, own in zip(cases, plays) for play in own]
    record = stage.record(
        [play.experiment for _, play in listed],
        [f"{case.stem}.{play.kind}.csv" for case, play in listed],
        title="Verdicts in real arithmetic",
        figures=_FIGURES,
    )
    rows = [_with_guides(row, *pair) for row, pair in zip(record.rows, listed)]
    remaining, files = iter(rows), dict(record.inputs)
    proofs = [_proof(case, list(zip(own, remaining)), files) for case, own in zip(cases, plays)]
    return dataclasses.replace(record, rows=rows, inputs=files).adding(proofs=proofs)


def _cases(stage: Stage, symbols: list[str]) -> Iterator[_Case]:
    games, claims = list(map(stage.game, range(len(stage.labels)))), stage.asked.claims
    known = dict.fromkeys(name for game in games for name in game.optimizer.options)
    for name in set(symbols) - known.keys():
        raise unknown("option to make a symbol", name, known)
    stems = map(slug, distinct([slug(game.optimizer.name) for game in games]))
    for k, (label, stem, game) in enumerate(zip(stage.labels, stems, games)):
        stage.runner.progress(f"proving for {label}", k / len(games))
        own = [name for name in symbols if name in game.optimizer.options]
        for number, claim in enumerate(claims or [None], 1):
            ending = f".claim-{number}" * (len(claims) > 1)
            yield _Case(label, stem + ending, game, stage.verdict(k, claim, own))


def _plays(case: _Case, runner: Runner) -> Iterator[_Play]:
    (label, _, game, verdict), claims = case, list(filter(None, [case.verdict.claim]))

    def played(kind: str, what: str, gradients: Array, rounds: int, **more: Any) -> _Play:
        name = f"{label}: {verdict.claim or what}"
        return _Play(
            kind, replay(game.until(rounds), label, name, gradients, claims=claims), **more
        )

    if verdict.simplest and verdict.strongest:
        both = [("period", "simplest", verdict.simplest), ("strongest",) * 2 + (verdict.strongest,)]
        for kind, what, found in both[: 1 + (verdict.strongest != verdict.simplest)]:
            rounds, period = min(game.rounds, MOST_PLAYED), written_out(found.sequence)
            while True:
                play = played(kind, f"{what} counterexample", period, rounds, counterexample=found)
                if 10 * rounds > MOST_PLAYED or _has_shown(play, runner):
                    break
                rounds *= 10
            yield play
    elif claims and (runs := verdict.sequence or verdict.worst):
        gradients = written_out(runs)
        closest = Sequence("free", {"gradients": gradients.tolist()})
        yield played("gradients", "", gradients, len(gradients), sequence=closest)
    else:
        short = game.until(min(game.rounds, _ATTACKED_ROUNDS))
        aim = objectives.violation(verdict.claim) if verdict.claim else objectives.REGRET
        try:
            worst = find_worst(
                short, runner, aim, budget=_ATTACKS, hints=hints_of(verdict)
            ).sequence
            gradients = short.gradients(worst)
        except NothingFinished:
            worst, gradients = periodic(*[(game.gradient, 1)] * 2), np.array([game.gradient])
        yield played("worst", "worst found", gradients, short.rounds, sequence=worst)


def _shown_from(row: Row, found: verdicts.Counterexample) -> int | None:
    """A run may cross its limit on the way, so it must have stayed there for a while."""
    if row.status != "ok":
        return None
    t = row.curves["t"]
    share = row.curves["regret"] / t / found.limit
    away = t[(share < 0.9) | ((share > 1.1) & found.exact)].max(initial=0)
    return int(t[t > away][0]) if 2 * away < t[-1] else None


def _has_shown(play: _Play, runner: Runner) -> bool:
    assert play.counterexample
    (row,) = runner.rows(play.experiment, "playing the counterexample", again=True)
    return row.status != "ok" or _shown_from(row, play.counterexample) is not None


def _with_guides(row: Row, case: _Case, play: _Play) -> Row:
    if play.counterexample and row.curves:
        limit = np.full(len(row.curves["t"]), play.counterexample.limit)
        return replace(row, curves=row.curves | {"certified_limit": limit})
    return row if case.verdict.claim else with_best_bound(row, case.game, case.verdict)


def _proof(case: _Case, played: list[tuple[_Play, Row]], files: dict[str, Any]) -> Proof:
    """Adds its pages and certificates to `files`."""
    play, row = played[0]
    verdict = against_run(case.verdict, row.values["regret"] or 0, row.rounds)

    def kept(ending: str, content: Any) -> str:
        text = content.encode() if isinstance(content, str) else msgspec.json.encode(content)
        files[name := f"{case.stem}.{ending}"] = text
        return name

    found = [
        Counterexample(
            list(map(list, each.sequence)),
            each.limit,
            kept("strongest.certificate.json" if k else "certificate.json", each.certificate),
            shown.run,
            _shown_from(shown, each),
        )
        for k, (one, shown) in enumerate(played)
        if (each := one.counterexample)
    ]
    same = {k: v for k, v in asdict(verdict).items() if k in Proof.__struct_fields__}
    own: dict[str, Any] = {
        "sequence": verdict.sequence and list(map(list, verdict.sequence)),
        "exact": verdict.simplest and verdict.simplest.exact,
        "simplest": found[0] if found else None,
        "strongest": found[-1] if found else None,
        "worst": play.sequence.as_json() if play.sequence and not verdict.sequence else None,
        "certificate": verdict.certificate and kept("certificate.json", verdict.certificate),
        "pages": [kept("md", verdict.markdown), kept("tex", verdict.latex)],
    }
    proof = Proof(label=case.label, rounds=case.game.rounds, run=row.run, **same | own)
    rows = [shown for _, shown in played]
    return replace(proof, sentences=list(sentences(proof, rows, verdict.worst)))
