"""What a page says first: the answer in a few lines, and the verdicts side by side."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from ocosim.report.tables import settings, shown
from ocosim.results.findings import Findings, Proof, Verdict
from ocosim.results.record import Record
from ocosim.results.series import Series, metric, ranked
from ocosim.spec.resolve import find_quantity

_MOST_LISTED, _MOST_COLUMNS, _TOPIC_WORDS = 6, 4, 3


@dataclass(frozen=True)
class Answer:
    head: str
    sentences: list[str]


def _of_proof(proof: Proof) -> Answer:
    claim = f", on {proof.claim}" if proof.claim else ""
    if proof.verdict == "refuted" and not proof.claim:
        period = sum(count for _, count in proof.sequence or ())
        text = f"The regret grows linearly, on gradients that repeat every {period:,} rounds."
    else:
        text = "".join(proof.sentences[:1])
    return Answer(f"{proof.label}{claim}: {proof.verdict}", [text])


def _of_searches(record: Record) -> Iterator[Answer]:
    for search, row in zip(record.findings.searches or (), record.rows):
        regret = shown(row.values["regret"])
        text = f"The worst sequence found has regret {regret} at T = {row.rounds:,}."
        text += f" The best bound on any sequence is {shown(search.bound)}." if search.bound else ""
        if search.objective != "regret":
            text = (
                f"The search for {search.claim or search.objective} reached {shown(search.score)}."
            )
        verdict = search.verdict if search.verdict in ("proved", "refuted") else ""
        yield Answer(search.label + f": O(sqrt T) is {verdict}" * bool(verdict), [text])


def _ranking(series: list[Series], findings: Findings) -> str:
    by, first = metric(series), series[0]
    if first.asked.tune:
        by = find_quantity(first.asked, first.asked.tune.metric, tuned=True)
    growth = {
        each.label: f" (fitted growth t^{each.exponent:.2f})"
        for each in findings.rates or ()
        if (each.experiment, each.quantity) == (first.experiment, by.name) and each.exponent > 0
    }

    def entry(each: Series) -> str:
        if stopped := [row.status for row in each.rows if row.status != "ok"]:
            return f"{each.label}, {stopped[0]}"
        cell = f" at {settings(each.first.setting)}" * bool(each.first.setting)
        value = shown(each.mean(by.name)) or "unknown"
        return f"{each.label} has {value}{cell}{growth.get(each.label, '')}"

    # A shorter horizon is no better cell.
    series = [e for e in series if e.first.setting.get("rounds") in (None, first.asked.rounds)]
    best = [ranked(list(cells), by)[0] for _, cells in groupby(series, lambda each: each.label)]
    listed = list(map(entry, ranked(best, by)[:_MOST_LISTED]))
    listed += [f"{len(best) - _MOST_LISTED} more are in the table"] * (len(best) > _MOST_LISTED)
    mean = f", as a mean of {len(first.rows)} seeds" * (len(first.rows) > 1)
    cell = ", in the best cell" * bool(first.asked.grid)
    order = ", best first" * (len(best) > 1)
    return f"The {by.label} at T = {first.asked.rounds:,}{mean}{cell}{order}: {'; '.join(listed)}."


def _slopes(experiment: str, findings: Findings) -> list[str]:
    return [
        f"For {' at '.join(filter(None, [each.label, settings(each.setting)]))}, the "
        f"{each.quantity.replace('_', ' ')} grows like {each.axis}^{each.exponent:.2f}"
        + (f"; in theory, {each.theory}." if each.theory else ".")
        for each in findings.grid_rates or ()
        if each.experiment == experiment
    ]


def _checks(series: list[Series]) -> Iterator[str]:
    """What was observed of the proof and the claims, with who it was observed for."""
    facts: dict[str, dict[str, None]] = {}
    for label, group in groupby(series, lambda each: each.label):
        rows, found = [row for each in group for row in each.rows], []
        if cases := [row.cases for row in rows if row.cases and row.cases.active_coordinates]:
            switched = any(each.active_switches or each.last_switch for each in cases)
            found.append(f"The single-case assumption {'fails' if switched else 'holds'} here")
        bounds = [each for row in rows for each in row.bounds or () if each.exceeded is not None]
        if any(each.exceeded for each in bounds):
            found.append("A bound was EXCEEDED")
        elif bounds:
            vacuous = all(each.vacuous for each in bounds)
            found.append("Every bound is vacuous" if vacuous else "No bound was exceeded")
        checks = [check for row in rows for check in row.claims or ()]
        failed = {check.claim for check in checks if check.violations}
        found += [f"{c.claim} {'fails' if c.claim in failed else 'held here'}" for c in checks]
        for fact in found:
            facts.setdefault(fact, {})[label] = None
    return (f"{fact} for {', '.join(labels)}." for fact, labels in facts.items())


def answers(record: Record) -> list[Answer]:
    findings = record.findings
    if findings.atlas:
        counts = Counter(each.verdict for each in findings.proofs or ())
        text = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
        return [Answer("Regret O(sqrt T)", [f"Of {len(findings.atlas)} entries: {text}."])]
    if findings.is_adversarial:
        return [*map(_of_proof, findings.proofs or ()), *_of_searches(record)]
    groups = ((k, list(group)) for k, group in groupby(record.series(), lambda s: s.experiment))
    return [
        Answer(k, [*_checks(own), *(_slopes(k, findings) or [_ranking(own, findings)])])
        for k, own in groups
    ]


def verdict_parts(verdict: Verdict) -> dict[str, list[str]]:
    parts = {"Observed on this run": verdict.observed, "Proved": verdict.proved}
    return parts | ({"Not shown": verdict.caveats} if verdict.caveats else {})


@dataclass(frozen=True)
class Cell:
    """A sentence, or none, and the neighbouring optimisers of which it is said."""

    text: str
    labels: list[str]


def _aligned(said: dict[str, list[str]]) -> list[list[Cell]]:
    """Sentences that open with the same words share a row."""
    topics: list[tuple[str, int]] = []
    rows: dict[tuple[str, int], dict[str, str]] = {}
    for label, sentences in said.items():
        seen, place = Counter[str](), 0
        for sentence in sentences:
            opening = " ".join(re.sub(r"^Seed \d+: ", "", sentence).split()[:_TOPIC_WORDS])
            seen[opening] += 1
            if (topic := (opening, seen[opening])) not in topics:
                topics.insert(place, topic)
            place = topics.index(topic) + 1
            rows.setdefault(topic, {})[label] = sentence
    return [
        [Cell(text or "", list(labels)) for text, labels in groupby(said, rows[topic].get)]
        for topic in topics
    ]


@dataclass(frozen=True)
class SideBySide:
    experiment: str
    labels: list[str]
    parts: dict[str, list[list[Cell]]]


def side_by_side(findings: Findings) -> Iterator[SideBySide]:
    for experiment, group in groupby(findings.verdicts or (), lambda each: each.experiment):
        verdicts = list(group)
        for first in range(0, len(verdicts), _MOST_COLUMNS):
            parts = {v.label: verdict_parts(v) for v in verdicts[first : first + _MOST_COLUMNS]}
            headings = dict.fromkeys(heading for own in parts.values() for heading in own)
            rows = {h: _aligned({k: own.get(h, []) for k, own in parts.items()}) for h in headings}
            yield SideBySide(experiment, list(parts), rows)
