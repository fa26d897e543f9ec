"""Panels of a quantity against t."""

from typing import Any

import numpy as np

from ocosim.core.interfaces import Array
from ocosim.core.quantities import Quantity, never
from ocosim.report.canvas import Canvas, Panel
from ocosim.report.palette import DASHED, DOTTED, GREY
from ocosim.results.series import Series

_MOST_COORDINATES = 4


def against_t(
    column: str, ylabel: str, caption: str, change: Any = None, guides: Any = (), **how: Any
) -> Panel:
    log = how.pop("log", True)

    def draw(canvas: Canvas) -> None:
        names = [watched(each, column)[:_MOST_COORDINATES] for each in canvas.series]
        shown = [canvas.curve(s, k, change) for s, own in zip(canvas.series, names) for k in own]
        indices = ", ".join(name[len(column) + 1 : -1] for name in names[0])
        if guides:
            _guides(canvas, column, guides)
        canvas.against_t(f"{ylabel}, coordinates {indices}" if indices else ylabel, shown, log)

    return Panel(lambda each: watched(each, column), draw, caption, **how)


def of_quantity(quantity: Quantity) -> Panel:
    how = {"log": True if quantity.guides else None, "usual": lambda s: quantity.drawn(s.first)}
    caption = f"The {quantity.label} after each round."
    if quantity.guides:
        caption += " On these axes a power of t is a straight line, so compare the slopes."
    return against_t(quantity.name, quantity.label, caption, None, quantity.guides, **how)


def _guides(canvas: Canvas, column: str, guides: dict[str, float]) -> None:
    """The steeper guide ends at the highest curve, and the other at the lowest."""
    stacks = [each.stack(column) for each in canvas.series]
    ends = sorted((values[:, -1].mean(), t[-1]) for t, values in stacks if len(t) > 1)
    ends = [end for end in ends if end[0] > 0]
    for name, (value, end), dashes in zip(guides, ends[-1:] + ends[:1], (DOTTED, DASHED)):
        t = np.geomspace(end**0.3, end, 30)
        canvas.guide(name, t, value * (t / end) ** guides[name], dashes)


def watched(each: Series, name: str) -> list[str]:
    """The columns of a quantity that each kept coordinate has."""
    return [key for key in each.curves[0] if key.partition("[")[0] == name and each.has(key)]


def _learning_rate(canvas: Canvas) -> None:
    shown = []
    for each in canvas.series:
        shown.append(canvas.curve(each, "lr" if each.has("lr") else "lr_median"))
        if len(each.rows) == 1 and each.has("lr_min"):
            (t, low), (_, high) = each.stack("lr_min"), each.stack("lr_max")
            colour = canvas.palette.look(each.label)["color"]
            canvas.band("range over coordinates", t, low[0], high[0], colour)
    canvas.against_t("effective learning rate" + ("" if each.has("lr") else " (median)"), shown)


def _kinds(canvas: Canvas, columns: dict[str, str]) -> list[Array]:
    """Colour tells the optimiser, and dashes the kind of curve."""
    shown = []
    for (column, name), dashes in zip(columns.items(), ("-", DASHED, DOTTED)):
        having = [each for each in canvas.series if each.has(column)]
        if column == "ties":
            having = [each for each in having if any(own["ties"].any() for own in each.curves)]
        shown += [canvas.curve(each, column, linestyle=dashes) for each in having]
        if having:
            canvas.key(name, dashes)
    return shown


def _cases(canvas: Canvas) -> None:
    shown = _kinds(canvas, {"switches": "switches", "rises": "rises", "ties": "ties"})
    canvas.against_t("count so far", shown)


def _accuracy(canvas: Canvas) -> None:
    if tested := any("test_accuracy" in curves for curves in canvas.record.curves):
        shown = _kinds(canvas, {"train_accuracy": "train", "test_accuracy": "test"})
    else:
        shown = [canvas.curve(each, "train_accuracy") for each in canvas.series]
    canvas.against_t("accuracy" if tested else "train accuracy", shown, log=False)


def _wealth(canvas: Canvas) -> None:
    """Or its logarithm, where that leaves what an axis can show."""
    logs = (v for each in canvas.series for k, v in each.curves[0].items() if "log_wealth" in k)
    name = "log_wealth" if any((np.abs(values) > 200).any() for values in logs) else "wealth"
    shown = [canvas.curve(each, name) for each in canvas.series]
    rivals = ("best", "best constant portfolio", "-"), ("uniform", "uniform rebalancing", DOTTED)
    for whose, label, dashes in rivals:
        if canvas.series[0].has(column := f"{whose}_{name}"):
            style: Any = {"name": label, "color": GREY, "linestyle": dashes}
            shown.append(canvas.curve(canvas.series[0], column, **style))
    canvas.against_t(name.replace("_", " "), shown)


def _rates(canvas: Canvas) -> None:
    """Regret, dynamic where there is one, under each learner's own bound."""
    column = "dynamic_regret" if canvas.series[0].has("dynamic_regret") else "regret"
    shown = [canvas.curve(each, column, linestyle="-") for each in canvas.series]
    for each in canvas.series:
        for bound in each.first.bounds or ():
            if bound.key == "published_bound" and bound.quantity == column and bound.value:
                t, values = each.stack(bound.key)
                shown.append(values.mean(axis=0))
                canvas.line(None, t, shown[-1], each.label, linestyle=DOTTED)
                canvas.key("published bound", DOTTED)
    canvas.against_t(column.replace("_", " "), shown)


PANELS = {
    "average-regret": against_t(
        "regret",
        "average regret R/t",
        "The regret per round. It falls towards 0 for a method that learns, and levels off for "
        "one that does not.",
        lambda t, values: values / t,
    ),
    "rates": Panel(
        lambda each: each.has("regret"),
        _rates,
        "Each regret should stay under the dotted bound of its own colour, and grow no faster.",
        usual=never,
    ),
    "iterate": against_t(
        "x",
        "iterate x",
        "The point that each method plays. See where it settles, and how widely it still swings.",
        log=False,
    ),
    "learning-rate": Panel(
        lambda each: each.has("lr") or each.has("lr_median"),
        _learning_rate,
        "The step that multiplies each direction. The usual proofs need it never to go up.",
    ),
    "cases": Panel(
        lambda each: each.has("switches"),
        _cases,
        "A round is a rise if it lifts the running maximum under the root, and else a hold. A "
        "switch is a change between the two. If the switches keep climbing, the run never "
        "settles in one case.",
    ),
    "scaled-gap": against_t(
        "objective_gap",
        "t × objective gap",
        "Level if the gap falls like 1/t, and a steady climb if like log t / t.",
        lambda t, values: values * t,
        usual=never,
        log=False,
    ),
    "accuracy": Panel(
        lambda each: each.has("train_accuracy"),
        _accuracy,
        "The share of rows that the output classifies rightly. Higher and sooner is better.",
    ),
    "wealth": Panel(
        lambda each: each.has("wealth"),
        _wealth,
        "What one unit has grown to. The distance to the best constant portfolio is the regret.",
    ),
}
"""Beside each quantity's own."""
