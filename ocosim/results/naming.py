"""Other names for a record's optimisers and experiments."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from msgspec.structs import asdict, replace

from ocosim.core.errors import UsageError
from ocosim.core.options import spelled
from ocosim.results.record import Record
from ocosim.results.series import Series
from ocosim.spec.resolve import distinct
from ocosim.spec.scenario import Experiment

_MOST_DIFFERENCES = 3
_LABELLED = ("verdicts", "rates", "grid_rates", "best", "comparisons", "searches", "proofs")
_LABEL_FIELDS = ("label", "matched_to", "first", "second")


def traits(each: Series) -> dict[str, Any]:
    """What may tell two runs of one label apart."""
    own = next(choice for choice in each.asked.choices if choice["label"] == each.label)
    return own | extent(each.asked)


def extent(asked: Experiment) -> dict[str, Any]:
    return {"T": f"{asked.rounds:,}", "seeds": asked.seeds, "seed": asked.seed}


def told_apart(names: list[str], described: list[dict[str, Any]]) -> list[str]:
    """A name that occurs twice gains the traits in which its bearers differ, or else a number."""
    bearers = defaultdict(list)
    for name, own in zip(names, described):
        bearers[name].append(own)

    def told(name: str, own: dict[str, Any]) -> str:
        differing = {k: v for k, v in own.items() if any(o.get(k) != v for o in bearers[name])}
        words = spelled(differing)[:_MOST_DIFFERENCES]
        return f"{name} ({', '.join(words)})" if words else name

    return distinct(list(map(told, names, described)))


def renamed(
    record: Record, labels: Mapping[tuple[str, str], str], experiments: Mapping[str, str]
) -> Record:
    """`labels` is keyed by an experiment's old name and an old label."""

    def item(each: Any) -> Any:
        fields = asdict(each)
        where = fields.get("experiment")
        if where is None:  # A search or a proof, which spans experiments.
            own = (new for (_, old), new in labels.items() if old == each.label)
            return replace(each, label=next(own, each.label))
        new = {k: labels.get((where, fields[k]), fields[k]) for k in _LABEL_FIELDS if k in fields}
        return replace(each, experiment=experiments.get(where, where), **new)

    def experiment(each: Experiment) -> Experiment:
        def label(old: str) -> str:
            return labels.get((each.name, old), old)

        return replace(
            each,
            name=experiments.get(each.name, each.name),
            optimizers=[choice | {"label": label(choice["label"])} for choice in each.choices],
            theory={label(old): text for old, text in each.theory.items()},
        )

    sections = {name: getattr(record.findings, name) for name in _LABELLED}
    findings = replace(record.findings, **{k: list(map(item, v)) for k, v in sections.items() if v})
    scenario = replace(
        record.scenario, experiments=list(map(experiment, record.scenario.experiments))
    )
    provenance = dict(record.provenance)
    if parts := provenance.get("combined"):
        provenance["combined"] = {
            experiments.get(name, name): part
            | {"panel": experiments.get(part["panel"], part["panel"])}
            for name, part in parts.items()
        }
    rows = list(map(item, record.rows))
    return dataclasses.replace(
        record, rows=rows, findings=findings, scenario=scenario, provenance=provenance
    )


def panel_titles(record: Record) -> dict[str, str]:
    """By experiment. Those of a combined result that pose the same problem share a title."""
    parts = record.provenance.get("combined", {})
    names = (each.name for each in record.scenario.experiments)
    return {name: parts[name]["panel"] if name in parts else name for name in names}


def relabelled(record: Record, names: Mapping[str, str]) -> Record:
    """With a user's names in place of these labels and titles."""
    if not names:
        return record
    titles = panel_titles(record)
    pairs = dict.fromkeys((row.experiment, row.label) for row in record.rows)
    labels = {pair: names.get(pair[1], pair[1]) for pair in pairs}
    for kept in (
        [(titles[where], new) for (where, _), new in labels.items()],
        [("", names.get(name, name)) for name in titles],
    ):
        if len(set(kept)) < len(kept):
            twice = next(pair[1] for pair in kept if kept.count(pair) > 1)
            raise UsageError(f"Two curves or experiments would both be called {twice!r}.")
    return renamed(record, labels, names)
