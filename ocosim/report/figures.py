"""Which figures a record has, and which of its runs go in each panel."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

from ocosim.core.errors import UsageError, unknown
from ocosim.core.quantities import QUANTITIES, Quantity
from ocosim.report import atlas, audits, claims, curves, grids, searches
from ocosim.report.canvas import Canvas, Panel
from ocosim.report.palette import OWN
from ocosim.report.style import Style
from ocosim.results.naming import panel_titles, relabelled
from ocosim.results.record import Record
from ocosim.results.series import Series
from ocosim.spec.resolve import distinct
from ocosim.spec.scenario import Scenario


def _recorded(number: int, make: Callable[[Quantity], Panel]) -> Panel:
    """The panel of whatever an experiment records in this place."""

    def own(each: Series) -> Panel | None:
        texts = each.asked.record[number - 1 : number]
        return make(each.quantities[texts[0]]) if texts else None

    def draw(canvas: Canvas) -> Any:
        return own(canvas.series[0]).draw(canvas)  # type: ignore[union-attr]

    return replace(
        make(Quantity("recorded", "recorded expression")),
        applies=lambda each: (panel := own(each)) and panel.applies(each),
        draw=draw,
        topic=lambda each: each.asked.record[number - 1],
    )


def panels(scenario: Scenario) -> tuple[dict[str, Panel], dict[str, Panel]]:
    """Those against t, and those over a grid."""
    own = {k.replace("_", "-"): q for k, q in QUANTITIES.items() if q.kind != "round"}
    over_t = {k: curves.of_quantity(q) for k, q in sorted(own.items(), key=lambda q: q[1].place)}
    over_t |= curves.PANELS | audits.PANELS | searches.PANELS | atlas.PANELS
    over_grid = dict(grids.PANELS)
    for k in range(1, 1 + max(len(each.record) for each in scenario.experiments)):
        over_t[f"record-{k}"] = _recorded(k, curves.of_quantity)
        over_grid[f"record-{k}-sensitivity"] = _recorded(k, lambda q: grids.sensitivity(0, q.name))
        over_grid[f"record-{k}-map"] = _recorded(k, lambda q: grids.heat_map(q.name))
    for k in range(1, 1 + max(len(each.claims) for each in scenario.experiments)):
        over_t[f"claim-{k}"], over_grid[f"claim-{k}-map"] = (
            claims.sides(k),
            claims.where_it_holds(k),
        )
    return over_t, over_grid


def find_panel(scenario: Scenario, name: str) -> Panel:
    known = dict(ChainMap(*panels(scenario)))
    if name not in known:
        raise unknown("figure", name, known)
    return known[name]


def chosen(record: Record) -> list[str]:
    """The scenario's figures, or else the usual ones, as far as the record has what they show."""
    # A sweep's cells are alike, so one of each optimiser will do.
    groups = groupby(record.series(), lambda each: (each.experiment, each.label))
    samples, scenario = [next(group) for _, group in groups], record.scenario
    over_t, over_grid = panels(scenario)
    if all(each.checkpoints == 1 and not each.window for each in scenario.experiments):
        over_t = {}  # One point makes no curve.
    known = over_t | over_grid
    if asked := {name: find_panel(scenario, name) for name in scenario.figures}:
        known = asked | {k: v for k, v in known.items() if k.startswith(("record-", "claim-"))}
    return [
        name
        for name, panel in known.items()
        if panel.of_record(record)
        or any(panel.applies(each) and (name in asked or panel.usual(each)) for each in samples)
    ]


def _is_partial(series: list[Series]) -> bool:
    return any(row.status == "partial" for each in series for row in each.rows)


def panel_series(record: Record, name: str, experiment: str | None) -> dict[str, list[Series]]:
    """The series of each panel, by its title."""
    titles = panel_titles(record)
    if experiment is not None and experiment not in (names := {*titles, *titles.values()}):
        raise unknown("experiment", experiment, sorted(names))
    panel, groups = find_panel(record.scenario, name), dict[Any, list[Series]]()
    if title := panel.of_record(record):
        return {title: []}
    for each in record.series():
        title = titles[each.experiment]
        if experiment in (None, title, each.experiment) and panel.applies(each):
            if panel.per_optimizer and not record.findings.is_adversarial:
                title = f"{title}: {each.label}"
            groups.setdefault((title, panel.topic(each)), []).append(each)
    if not groups:
        raise UsageError(
            f"This result has nothing for {name}. It can draw: "
            f"{', '.join(chosen(record)) or 'nothing, as no run reached a checkpoint'}."
        )
    marked = [title + " (partial)" * _is_partial(group) for (title, _), group in groups.items()]
    return dict(zip(distinct(marked), groups.values()))


def check_request(record: Record, names: Iterable[str], style: Style) -> None:
    """Refuse a figure, label or colour that names nothing in the record."""
    for name in names:
        panel_series(record, name, None)
    labels, titles = [row.label for row in record.rows], panel_titles(record)
    known = dict.fromkeys([*labels, *titles, *titles.values()])
    for name in style.labels.keys() - known:
        raise unknown("label", name, known)
    relabelled(record, style.labels)
    known = dict.fromkeys([*labels, *style.labels.values(), *record.findings.methods])
    # One dict of colours may serve a whole paper, so any built-in optimiser may be in it.
    coloured = style.colors.keys() if isinstance(style.colors, Mapping) else set()
    for name in coloured - known.keys() - OWN.keys():
        raise unknown("label", name, known)
