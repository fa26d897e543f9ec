"""Panels of an audit: the bounds, the ledger, the raster of cases, and the zoom."""

from typing import Any

import numpy as np

from ocosim.core.interfaces import Array
from ocosim.core.rows import BoundCheck
from ocosim.report.canvas import Canvas, Panel
from ocosim.report.curves import watched
from ocosim.report.palette import DASHED, DASHES, DOTTED, GREY
from ocosim.results.series import Series

_TERMS = ("drift", "step", "lag", "projection", "remainder", "curvature")
_SUBTRACTED = _TERMS[3:]
# In greys, since a colour means an optimiser.
_BOUND_LOOKS: dict[str, Any] = {
    "certificate": ("black", DASHED),
    "case_free_bound": ("#999999", DASHES[2]),
    "derived_bound": ("#999999", "-"),
    "sharp_bound": ("#999999", "-"),
}


def applicable_bounds(each: Series) -> list[BoundCheck]:
    return [bound for bound in each.first.bounds or () if each.has(bound.key)]


def _bounds(canvas: Canvas) -> None:
    (each,), shown = canvas.series, []
    bounds = applicable_bounds(each)
    for name, dashes in zip(dict.fromkeys(["regret", *(b.quantity for b in bounds)]), DASHES):
        words = f"{each.label}: {name.replace('_', ' ')}"
        shown.append(canvas.curve(each, name, name=words, linestyle=dashes))
    for bound in bounds:
        colour, dashes = _BOUND_LOOKS.get(bound.key, ("black", DASHES[5]))
        words = f"{each.quantities[bound.key].label} ({bound.label})"
        shown.append(canvas.curve(each, bound.key, name=words, color=colour, linestyle=dashes))
    if each.has("trivial_bound"):
        style: Any = {"name": "trivial bound", "color": GREY, "linestyle": DOTTED}
        shown.append(canvas.curve(each, "trivial_bound", **style))
    canvas.against_t("regret and its bounds", shown)


def _ledger(canvas: Canvas) -> None:
    (each,), shown = canvas.series, []
    for index, term in enumerate(_TERMS):
        split = each.has(f"ledger_{term}_rise")
        parts = {f"{term}_rise": "-", f"{term}_hold": DASHED} if split else {term: "-"}
        for part, dashes in parts.items():
            t, values = each.stack(f"ledger_{part}")
            if values.any():
                name = ("− " if term in _SUBTRACTED else "") + part.replace("_", ", ")
                shown.append(values.mean(axis=0) * (-1 if term in _SUBTRACTED else 1))
                colour = canvas.palette.accent(index)
                canvas.line(name, t, shown[-1], color=colour, linestyle=dashes, linewidth=1)
    t, regret = each.stack("regret")
    canvas.line("regret, their sum", t, regret.mean(axis=0), color="black", linestyle="-")
    canvas.against_t("terms of the ledger", [*shown, regret.mean(axis=0)], decades=4)


def _seed(each: Series) -> str:
    return f", seed {each.first.seed}" if each.rows[1:] else ""


def _rises(each: Series) -> tuple[list[str], Array]:
    """The first seed's count of rises at each kept coordinate."""
    columns = watched(each, "rises_at") or ["rises"]
    return [c[9:-1] or "0" for c in columns], np.array([each.curves[0][c] for c in columns])


def _raster(canvas: Canvas) -> Any:
    from matplotlib.colors import PowerNorm

    (each,) = canvas.series
    (names, rises), t = _rises(each), each.curves[0]["t"]
    share = np.diff(rises, prepend=0) / np.diff(t, prepend=0)
    edges = np.concatenate([[0], t]) + 0.5, np.arange(len(names) + 1) - 0.5
    norm = PowerNorm(1 / 3, 0, 1)
    mesh = canvas.ax.pcolormesh(*edges, share, cmap="Blues", norm=norm, rasterized=True)
    d = each.first.dimension
    rows = f"coordinate ({len(names)} of {d:,})" if len(names) < d else "coordinate"
    canvas.against_t(rows, log=False)
    canvas.name_axes(x=f"round t{_seed(each)}")
    stride = 1 + len(names) // 9
    canvas.ax.set_yticks(range(0, len(names), stride), names[::stride])
    return mesh, "share of rounds that rise", [0, 0.001, 0.01, 0.1, 0.5, 1]


def _zoom(name: str, ylabel: str, caption: str, relative: bool = False) -> Panel:
    def draw(canvas: Canvas) -> None:
        from matplotlib.ticker import MaxNLocator

        (each,) = canvas.series
        curve, column = each.curves[0], watched(each, name)[0]
        first, last = map(int, each.asked.window or (0, 0))
        inside = (curve["t"] >= first) & (curve["t"] <= last)
        t, values = curve["t"][inside] - first, curve[column][inside]
        if relative:
            values = values / values[0] - 1
        canvas.line(None, t, values, each.label, linestyle="-")
        if "rises" in curve and (each.first.dimension == 1 or watched(each, "rises_at")):
            rose = np.diff(_rises(each)[1][0], prepend=0)[inside] > 0
            marks: Any = {"color": "black", "linestyle": "", "marker": "^", "markersize": 4}
            canvas.line("the envelope rises", t[rose], values[rose], **marks)
        canvas.name_axes(x=f"rounds after {first:,}{_seed(each)}", y=ylabel + column[len(name) :])
        low, high = canvas.ax.get_ylim()
        digits = int(np.clip(np.log10(max(-low, high) / (high - low)) + 2, 2, 7))
        canvas.ax.yaxis.set(major_locator=MaxNLocator(4), major_formatter=f"{{x:.{digits}g}}")

    def applies(each: Series) -> Any:
        window = each.asked.window
        return window and watched(each, name) and each.curves[0]["t"][-1] >= window[0]

    return Panel(applies, draw, caption, per_optimizer=True)


PANELS = {
    "bounds": Panel(
        applicable_bounds,
        _bounds,
        "The regret, in colour, must stay under every bound. A bound says something only where "
        "it lies below the dotted trivial one, which any learner meets.",
        per_optimizer=True,
    ),
    "ledger": Panel(
        lambda each: each.has("ledger_drift"),
        _ledger,
        "The regret, in black, is exactly the sum of these terms of the proof. The term nearest "
        "to it is where the regret comes from.",
        per_optimizer=True,
    ),
    "raster": Panel(
        lambda each: each.first.cases,
        _raster,
        "How often each coordinate's running maximum rises. A row that turns white has settled "
        "in one case, and one that keeps a middle shade goes on switching.",
        per_optimizer=True,
        is_map=True,
    ),
    "zoom": _zoom(
        "x", "iterate x", "The point in every round of the window. See whether it cycles, and how."
    ),
    "zoom-rate": _zoom(
        "lr",
        "relative change of lr",
        "The step in every round of the window, against its first value. See whether it goes up.",
        relative=True,
    ),
}
