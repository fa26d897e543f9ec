"""Panels over a grid of settings: sensitivity curves, heat maps and tuning curves."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import groupby
from typing import Any

import numpy as np

from ocosim.core.interfaces import Array
from ocosim.core.quantities import Quantity
from ocosim.report.canvas import Canvas, Panel, possible
from ocosim.report.palette import DASHES
from ocosim.report.scales import cell_ticks, tick_format
from ocosim.report.text import markup
from ocosim.results.series import Series, metric, ranked
from ocosim.spec.resolve import find_quantity

_MOST_LINES = 4
_EXPONENT = re.compile(r"(?:at most |at least )?(-?\d+(?:/[1-9]\d*|\.\d+)?)(?:,|$)")


def _is_numeric(values: list[Any]) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)


def _axis_values(series: list[Series], key: str) -> list[Any]:
    return _in_order(each.first.setting[key] for each in series)


def _in_order(settings: Iterable[Any]) -> list[Any]:
    values = list({repr(each): each for each in settings}.values())
    return sorted(values) if _is_numeric(values) else values


def _is_geometric(values: list[Any]) -> bool:
    """Whether the values crowd the bottom of a wide range."""
    return values[0] > 0 and values[-1] >= 20 * values[0] and np.median(values) < values[-1] / 3


def _best(series: list[Series], by: Quantity) -> Series:
    return ranked(series, by)[0] if series[1:] else series[0]


def _scored(canvas: Canvas, name: str) -> Quantity:
    return canvas.series[0].quantities[name] if name else metric(canvas.series)


def _has(each: Series, name: str) -> bool:
    return not name or each.first.status != "ok" or name in each.first.values


def _places(values: list[Any]) -> Array:
    return np.array(values, dtype=float) if _is_numeric(values) else np.arange(len(values))


def _setting_axis(canvas: Canvas, key: str, values: list[Any]) -> None:
    canvas.name_axes(x=key)
    if not _is_numeric(values):
        canvas.ax.set_xticks(_places(values), [markup(str(value)) for value in values])
    elif _is_geometric(values):
        canvas.log_x(_places(values))


def _theory(canvas: Canvas, each: Series, x: Array, mean: Array) -> Array:
    """The slope with which a scenario's `theory` begins, a little above the curve's start."""
    stated = _EXPONENT.match(each.asked.theory.get(each.label, ""))
    if not (stated and canvas.style.guides and (known := (x > 0) & (mean > 0)).sum() > 1):
        return np.empty(0)
    exponent, x = Fraction(stated[1]), np.geomspace(x[known][0], x[known][-1], 30)
    y = 1.3 * mean[known][0] * (x / x[0]) ** float(exponent)
    texts = (text for e in canvas.record.scenario.experiments for text in e.theory.values())
    slopes = list(dict.fromkeys(found[1] for found in map(_EXPONENT.match, texts) if found))
    dashes = DASHES[1 + slopes.index(stated[1]) % (len(DASHES) - 1)]
    canvas.guide(f"theory: slope {stated[1]}", x, y, dashes)
    return y


def sensitivity(place: int, of: str = "") -> Panel:
    """Along one axis: a line for each value of the others if they are few, and else their best."""

    def draw(canvas: Canvas) -> None:
        keys = dict.fromkeys(key for each in canvas.series for key in each.first.setting)
        key, score = list(keys)[place], _scored(canvas, of)
        having = [each for each in canvas.series if key in each.first.setting]
        values, shown = _axis_values(having, key), []
        places = dict(zip(map(repr, values), _places(values)))

        def others(each: Series) -> str:
            return ", ".join(f"{k}={v}" for k, v in each.first.setting.items() if k != key)

        variants = list(dict.fromkeys(map(others, having)))
        few = len(variants) <= _MOST_LINES
        lines: dict[tuple[str, str], dict[float, list[Series]]] = {}
        for each in having:
            line = lines.setdefault((each.label, others(each) if few else ""), defaultdict(list))
            line[places[repr(each.first.setting[key])]].append(each)
        alone = len({each.label for each in canvas.series}) == 1
        for (label, variant), cells in lines.items():
            x = np.array(sorted(cells))
            best = [_best(cells[at], score) for at in x]
            finals = np.array([each.finals(score.name) for each in best]).T
            order = variants.index(variant) if few else 0
            style = canvas.palette.look(label)
            if variant:
                style["linestyle"] = DASHES[order]
            if alone and order:
                style["color"] = canvas.palette.accent(order - 1)
            shown.append(mean := finals.mean(axis=0))
            if len(finals) > 1:
                canvas.interval(x, finals, style["color"], possible(best[0], score.name))
            canvas.line(f"{label}, {variant}" if variant else label, x, mean, label, **style)
            if key in ("rounds", "delay"):
                shown.append(_theory(canvas, best[0], x, mean))
        # An optimiser without this option is a level line, at its best.
        lacking = (each for each in canvas.series if key not in each.first.setting)
        for label, group in groupby(lacking, lambda each: each.label):
            ends = np.array([min(places.values()), max(places.values())])
            shown.append(np.full(2, _best(list(group), score).finals(score.name).mean()))
            canvas.line(label, ends, shown[-1], label, marker="")
        canvas.name_axes(y=score.label + ("" if few else ", best over other axes"))
        canvas.fit_y(shown)
        _setting_axis(canvas, key, values)

    caption = (
        "The last value along one axis of the grid. Where a curve is flat, the choice is easy."
    )
    return Panel(lambda each: len(each.asked.grid) > place and _has(each, of), draw, caption)


def _cell_ticks(axis: Any, values: list[Any]) -> None:
    if _is_numeric(values):
        ticks, places = cell_ticks(values)
        axis.set_ticks(places, list(map(tick_format(), ticks)))
    else:
        axis.set_ticks(range(len(values)), [markup(str(value)) for value in values])


def draw_cells(canvas: Canvas, value: Callable[..., Any], colours: Any, norm: Any) -> Any:
    """Over the first two axes. `norm` is given the values, and a cell without one is grey."""
    keys = list(canvas.series[0].first.setting)[:2]
    axes = [_axis_values(canvas.series, key) for key in keys]
    places = [{repr(value): k for k, value in enumerate(axis)} for axis in axes]
    cells = defaultdict(list)
    for each in canvas.series:
        cells[tuple(at[repr(each.first.setting[k])] for at, k in zip(places, keys))].append(each)
    grid = np.full([len(axis) for axis in axes], np.nan)
    for at, group in cells.items():
        grid[at] = value(group)
    known = grid[np.isfinite(grid)]
    if len(known) < grid.size:
        canvas.swatch("diverged or unfinished", color="#999999")
    style = {"cmap": colours.with_extremes(bad="#999999"), "norm": norm(known), "origin": "lower"}
    image = canvas.ax.imshow(np.atleast_2d(grid.T), aspect="auto", interpolation="nearest", **style)
    canvas.ax.set_yticks([])
    canvas.name_axes(**dict(zip("xy", keys)))
    for axis, values in zip((canvas.ax.xaxis, canvas.ax.yaxis), axes):
        _cell_ticks(axis, values)
    return image


def heat_map(of: str = "") -> Panel:
    """Of the metric, or of another quantity or x, at the metric's best over any further axes."""

    def norm(known: Array) -> Any:
        from matplotlib.colors import LogNorm, Normalize, SymLogNorm

        sizes = np.abs(known[known != 0])
        if of == "x":
            return Normalize(-sizes.max(initial=0) or -1.0, sizes.max(initial=0) or 1.0)
        if len(known) and known.min() > 0:
            return LogNorm()
        return SymLogNorm(np.percentile(sizes, 5) if len(sizes) else 1)

    def draw(canvas: Canvas) -> Any:
        from matplotlib import colormaps, rcParams

        score, further = metric(canvas.series), list(canvas.series[0].first.setting)[2:]
        colours = colormaps["RdBu_r" if of == "x" else rcParams["image.cmap"]]
        image = draw_cells(canvas, lambda c: _best(c, score).mean(of or score.name), colours, norm)
        name = "last iterate x" if of == "x" else _scored(canvas, of).label
        return image, name + (f" at the best {', '.join(further)}" if further else ""), None

    def applies(each: Series) -> bool:
        has = each.first.dimension == 1 if of == "x" else _has(each, of)
        return len(each.first.setting) > 1 and has

    caption = (
        f"The last {'point played' if of == 'x' else 'value'} in each cell of the grid, on one "
        "scale for all panels. Look for the edges, where a small change alters the outcome."
    )
    return Panel(applies, draw, caption, per_optimizer=True, is_map=True)


def _tuning(canvas: Canvas) -> None:
    """Along each optimiser's first tuned option, at the best of any others."""
    tuned, shown = [each.tuned for each in canvas.series if each.tuned], []
    keys, name = [next(iter(each.options)) for each in tuned], tuned[0].metric
    score = find_quantity(canvas.series[0].asked, name, tuned=True)
    values = _in_order(t.options[key] for key, each in zip(keys, tuned) for t in each.trials)
    places = dict(zip(values, _places(values)))
    scores = [trial.score for each in tuned for trial in each.trials if trial.score is not None]
    least, better = min(scores) * (name == "regret"), np.fmax if score.more_is_better else np.fmin
    for key, each in zip(keys, tuned):
        best: dict[Any, float] = defaultdict(lambda: np.nan)
        for trial in each.trials:
            at = places[trial.options[key]]
            best[at] = better(best[at], np.nan if trial.score is None else trial.score - least)
        shown.append(np.array(list(best.values())))
        dots: Any = {"marker": "o", "markersize": 3}
        canvas.line(each.label, np.array(list(best)), shown[-1], each.label, **dots)
    usual = f"{score.label} on tuning seeds"
    canvas.name_axes(y="regret above the best trial's" if name == "regret" else usual)
    canvas.fit_y(shown)
    _setting_axis(canvas, " or ".join(dict.fromkeys(keys)), values)


PANELS = {
    "sensitivity": sensitivity(0),
    "sensitivity-2": sensitivity(1),
    "sensitivity-3": sensitivity(2),
    "heat-map": heat_map(),
    "iterate-map": heat_map("x"),
    "tuning": Panel(
        lambda each: each.tuned,
        _tuning,
        "Every setting that was tried. A best at the end of a curve may not be the true best.",
    ),
}
