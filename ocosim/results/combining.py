"""Several records as one. No number is computed again, and no run is left out."""

import dataclasses
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from ocosim.core.errors import UsageError
from ocosim.results.findings import Findings
from ocosim.results.naming import extent, renamed, told_apart, traits
from ocosim.results.record import Record
from ocosim.spec.scenario import FORMAT, Experiment, Scenario

_LISTS = ("notes", "files", "verdicts", "rates", "grid_rates", "best", "comparisons")


@dataclasses.dataclass
class _Part:
    """An experiment of one of the records."""

    source: int
    asked: Experiment
    name: str
    """As it was first called, before any combining."""
    data: list[str]
    """The hashes of its data."""
    labels: dict[str, dict[str, Any]]
    """Each with its traits."""

    @property
    def problem(self) -> dict[str, Any]:
        """Parts of one name share a panel if they agree on this."""
        asked = self.asked
        data = "+".join(digest[:6] for digest in self.data)
        about = {"problem": asked.problem, "data": data, "grid": "+".join(asked.grid)}
        return about | asked.set | {"test": Path(asked.test_data or "").name, "by": asked.metric}


def _unique(items: Iterable[Any]) -> list[Any]:
    return list({repr(each): each for each in items}.values())


def _parts(source: int, record: Record) -> Iterable[_Part]:
    for name, group in groupby(record.series(), lambda each: each.experiment):
        series = list({each.label: each for each in group}.values())
        read = [e["sha256"] for e in record.provenance["data"] if e["name"] == series[0].first.data]
        was = record.provenance.get("combined", {}).get(name, {"name": name, "data": read})
        labels = {each.label: traits(each) for each in series}
        yield _Part(source, series[0].asked, was["name"], was["data"], labels)


def _with_own_inputs(source: int, record: Record) -> Record:
    """Every result calls its first array data-1, so each gets a prefix."""
    names = {name: f"{source + 1}-{name}" for name in record.inputs}
    experiments = [
        replace(each, **{k: names.get(v := getattr(each, k), v) for k in ("data", "test_data")})
        for each in record.scenario.experiments
    ]
    inputs = {names[name]: content for name, content in record.inputs.items()}
    scenario = replace(record.scenario, experiments=experiments)
    return dataclasses.replace(record, scenario=scenario, inputs=inputs)


def _settings(part: _Part) -> Experiment:
    return replace(part.asked, name="", optimizers=[], theory={})


def _named(parts: list[_Part]) -> tuple[list[str], list[str], list[dict[str, str]]]:
    """For each part: its panel's title, its experiment's name, and its new labels."""

    def names(keys: list[Any], stems: list[str], described: list[dict[str, Any]]) -> list[str]:
        firsts = sorted({keys.index(key) for key in keys})
        told = told_apart([stems[k] for k in firsts], [described[k] for k in firsts])
        return [told[firsts.index(keys.index(key))] for key in keys]

    problems, stems = [part.problem for part in parts], [part.name for part in parts]
    titles = names(list(zip(stems, problems)), stems, problems)
    sizes = [extent(part.asked) for part in parts]
    experiments = names(list(zip(titles, map(_settings, parts))), titles, sizes)
    labels: list[dict[str, str]] = [{} for _ in parts]
    for title in set(titles):
        here = [(k, old) for k, part in enumerate(parts) for old in part.labels]
        here = [(k, old) for k, old in here if titles[k] == title]
        told = told_apart([old for _, old in here], [parts[k].labels[old] for k, old in here])
        for (k, old), new in zip(here, told):
            labels[k][old] = new
    return titles, experiments, labels


def _findings(records: list[Record]) -> Findings:
    sections: dict[str, Any] = {}
    for name in _LISTS:
        given = [own for each in records if (own := getattr(each.findings, name)) is not UNSET]
        sections[name] = _unique(item for own in given for item in own) if given else UNSET
    methods = {k: v for each in records for k, v in each.findings.methods.items()}
    return Findings(methods=methods, **sections)


def _scenario(records: list[Record]) -> Scenario:
    experiments: dict[str, Experiment] = {}
    for each in (each for record in records for each in record.scenario.experiments):
        if first := experiments.get(each.name):
            both = [*first.optimizers, *each.optimizers]
            each = replace(first, optimizers=both, theory=first.theory | each.theory)
        experiments[each.name] = each
    asked = [record.scenario.figures for record in records]
    figures = _unique(name for own in asked for name in own) if all(asked) else []
    return Scenario(list(experiments.values()), figures=figures, format=FORMAT)


def _provenance(sources: list[dict[str, Any]]) -> dict[str, Any]:
    def joined(key: str) -> dict[str, str]:
        names = _unique(name for each in sources for name in each[key])
        return {k: " and ".join(_unique(e[key][k] for e in sources if k in e[key])) for k in names}

    data = _unique(entry for each in sources for entry in each["data"])
    return {k: joined(k) for k in ("versions", "user_code")} | {"data": data, "sources": sources}


def combined(records: list[Record]) -> Record:
    if any(each.findings.is_adversarial for each in records):
        raise UsageError(
            "Results of search, prove and atlas cannot be combined, since each optimiser met "
            "sequences of its own. Give one such command all the optimisers."
        )
    records = [_with_own_inputs(k, each) for k, each in enumerate(records)]
    parts = [part for k, each in enumerate(records) for part in _parts(k, each)]
    titles, names, labels = _named(parts)
    of_all = set.intersection(*(set(each.findings.notes) for each in records))
    for source, record in enumerate(records):
        own = [(p.asked.name, k) for k, p in enumerate(parts) if p.source == source]
        new_labels = {(name, old): new for name, k in own for old, new in labels[k].items()}
        # A note speaks in the old names, which may now fit another result's runs too.
        shared = {old for (_, old), new in new_labels.items() if new != old}
        shared |= {name for name, k in own if titles[k] != name}
        notes = [
            f"Result {source + 1}: {note}"
            if note not in of_all and any(name in note for name in shared)
            else note
            for note in record.findings.notes
        ]
        record = dataclasses.replace(record, findings=replace(record.findings, notes=notes))
        records[source] = renamed(record, new_labels, {name: names[k] for name, k in own})
    rows = sorted(
        (row for each in records for row in each.rows), key=lambda row: names.index(row.experiment)
    )
    origins = {
        name: {"name": part.name, "panel": title, "data": part.data}
        for name, title, part in zip(names, titles, parts)
    }
    return Record(
        [replace(row, run=run) for run, row in enumerate(rows)],
        _findings(records),
        _scenario(records),
        _provenance([each.provenance for each in records]) | {"combined": origins},
        {name: content for each in records for name, content in each.inputs.items()},
    )
