"""Panels of a user's claims: both sides against t, and over a grid where each holds."""

import re
from typing import Any

import numpy as np

from ocosim.core.statistics import outside
from ocosim.report.canvas import Canvas, Panel
from ocosim.report.grids import draw_cells
from ocosim.report.palette import DASHED, GREY
from ocosim.results.series import Series

_HOLDS = "#009E73"


def sides(number: int) -> Panel:
    """Each point is the round, coordinate and seed that came closest since the checkpoint before.

    So no failure falls between two points.
    """
    name = f"claim{number}"

    def draw(canvas: Canvas) -> None:
        (each,) = canvas.series
        length = min(len(curve["t"]) for curve in each.curves)

        def column(key: str) -> Any:
            absent = np.full(length, np.nan)
            return np.array([curve.get(f"{name}_{key}", absent)[:length] for curve in each.curves])

        margins = np.where(np.isnan(column("least")), np.inf, column("least"))
        closest = margins.argmin(axis=0), np.arange(length)
        t, left, right = (column(f"tightest_{key}")[closest] for key in ("round", "left", "right"))
        seen, counts = ~np.isnan(t), np.fmax.accumulate(column("violations").sum(axis=0))
        failed = np.diff(np.nan_to_num(counts), prepend=0) > 0
        # A window counts as one stretch, or its many rounds would make a spike of the end.
        inside = ~outside(each.asked.window, each.curves[0]["t"][:length])
        least = margins.min(axis=0)
        seen &= ~inside | (least == least[inside].min(initial=np.inf))
        texts = re.split(r"[<>=]=?", claim := each.asked.claims[number - 1])
        if len(texts) > 2:
            texts = [f"left of the worst link of {claim}", "its right"]
        words = f"{each.label}: {texts[0].strip()}"
        canvas.line(words, t[seen], left[seen], each.label, linestyle="-")
        canvas.line(texts[1].strip(), t[seen], right[seen], color=GREY, linestyle=DASHED)
        if failed.any():
            # Along the foot of the axes, since a side may be NaN there.
            foot = {"transform": canvas.ax.get_xaxis_transform(), "linestyle": "", "marker": "|"}
            marks = t[failed], np.full(failed.sum(), 0.025)
            canvas.line(f"{claim} fails", *marks, color="black", markersize=6, **foot)
        canvas.against_t("the sides, at their tightest", (left[seen], right[seen]), log=None)

    caption = (
        "The claim's two sides where they came closest since the checkpoint before. A tick at "
        "the foot marks a failure."
    )
    return Panel(lambda each: each.has(f"{name}_violations"), draw, caption, per_optimizer=True)


def where_it_holds(number: int) -> Panel:
    """A cell holds only if the claim does on every seed, and at every value of any further axis."""

    def checks(each: Series) -> list[Any]:
        text = each.asked.claims[number - 1 : number]
        return [next((c for c in row.claims or () if c.claim in text), None) for row in each.rows]

    def share(cell: list[Series]) -> float:
        found = [check for each in cell for check in checks(each)]
        if None in found or any(row.status != "ok" for each in cell for row in each.rows):
            return np.nan
        return sum(each.violations for each in found) / max(1, sum(each.checks for each in found))

    def draw(canvas: Canvas) -> Any:
        from matplotlib import colormaps
        from matplotlib.colors import SymLogNorm

        def norm(shares: Any) -> Any:
            least = min(shares[shares > 0].min(initial=1), 0.1) / 2
            return SymLogNorm(least, vmin=least, vmax=1)

        claim = canvas.series[0].asked.claims[number - 1]
        canvas.swatch(f"{claim} holds", color=_HOLDS)
        image = draw_cells(canvas, share, colormaps["OrRd"].with_extremes(under=_HOLDS), norm)
        return image, "share of checks that fail", None

    def applies(each: Series) -> bool:
        return bool(each.first.setting) and (each.first.status != "ok" or any(checks(each)))

    caption = "The claim held in the green cells. The darker a red one, the more often it failed."
    return Panel(applies, draw, caption, per_optimizer=True, is_map=True)
