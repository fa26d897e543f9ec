"""The atlas: a verdict on each of a list of optimisers, and a map of how soon Adam breaks."""

import dataclasses
import tomllib
from functools import partial
from itertools import product

import msgspec
from msgspec.structs import replace

from ocosim.optimizers import OPTIMIZERS
from ocosim.proofs.deciding import model_of
from ocosim.proofs.refuter import find_shortest
from ocosim.results.findings import Entry, MapCell, Method
from ocosim.results.record import Record
from ocosim.spec.scenario import SHIPPED, Experiment
from ocosim.studies.prove import prove
from ocosim.studies.runner import Runner

RULES = SHIPPED / "atlas" / "rules.py"
MARGIN = 1 / 64
BETA1, BETA2 = (0.0, 0.5, 0.8, 0.9, 0.95, 0.99), (0.0, 0.5, 0.9, 0.95, 0.99, 0.995, 0.999)


def entries() -> list[Entry]:
    table = tomllib.loads((SHIPPED / "atlas" / "entries.toml").read_text(encoding="utf-8"))
    return msgspec.convert(table["entries"], list[Entry])


def map_cell(beta1: float, beta2: float) -> tuple[MapCell, dict[str, bytes]]:
    """With its certificate, by the name of its file."""
    model = model_of(OPTIMIZERS["adam"], {"beta1": beta1, "beta2": beta2}, compiled=True)
    if (found := find_shortest(model, MARGIN)) is None:
        return MapCell(beta1, beta2, MARGIN), {}
    name = f"map-{beta1:g}-{beta2:g}.certificate.json"
    period = sum(count for _, count in found.sequence)
    cell = MapCell(beta1, beta2, MARGIN, period, list(map(list, found.sequence)), name)
    return cell, {name: msgspec.json.encode(found.certificate)}


def atlas(experiment: Experiment, runner: Runner, listed: list[Entry], mapped: bool) -> Record:
    """The experiment has an optimiser for each entry."""
    record, cells = prove(experiment, runner, (), "atlas" + " and map" * mapped), []
    files, pairs = dict(record.inputs), list(product(BETA1, BETA2)) * mapped
    for at, pair in enumerate(pairs):
        runner.progress("mapping Adam's periods", at / len(pairs))
        kind = tuple[MapCell, dict[str, bytes]]
        cell, own = runner.keeper.remembered(("map", pair), kind, partial(map_cell, *pair))
        cells.append(cell)
        files |= own
    # Those that came through the plugin door have a source too.
    methods = dict(record.findings.methods)
    for entry, proof in zip(listed, record.findings.proofs or ()):
        if methods[proof.optimizer].label == "user":
            methods[proof.optimizer] = Method(entry.label, entry.code)
    figures = ["period-map"] if mapped else record.scenario.figures
    scenario = replace(record.scenario, title="The atlas, in real arithmetic", figures=figures)
    record = dataclasses.replace(record, scenario=scenario, inputs=files)
    return record.adding(atlas=listed, period_map=cells, methods=methods)
