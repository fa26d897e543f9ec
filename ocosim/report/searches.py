"""Runs against an adversary: under the best bound on any sequence, or beside a certified limit."""

from typing import Any

import numpy as np

from ocosim.report.canvas import Canvas, Panel
from ocosim.report.palette import DASHED, DOTTED, GREY

_BOUND: Any = {"color": "black", "linestyle": DASHED}


def _annotate(canvas: Canvas, text: str, side: str) -> None:
    place = {"ha": "right", "va": side, "transform": canvas.ax.transAxes}
    canvas.ax.text(1, 0.99 if side == "top" else 0.01, text, size="small", **place)


def _worst_case(canvas: Canvas) -> None:
    (each,) = canvas.series
    (t, (bound,)), (_, (trivial,)) = each.stack("best_bound"), each.stack("any_learner")
    root, words = np.sqrt(t), f"{each.label}: worst found"
    regret = canvas.curve(each, "regret", lambda t, r: r / np.sqrt(t), words, linestyle="-")
    canvas.line("trivial bound", t, trivial / root, color=GREY, linestyle=DOTTED)
    if (telling := bound < trivial * (1 - 1e-9)).any():
        canvas.line("best bound on any sequence", t[telling], (bound / root)[telling], **_BOUND)
    last = each.curves[0]["regret"][-1] / root[-1]
    canvas.line(None, t[-1:], np.array([last]), each.label, linestyle="", clip_on=False)
    _annotate(canvas, f"at T: {last:.4g}, under {bound[-1] / root[-1]:.4g}", "bottom")
    top = min(1.25 * (bound / root).max(), 3 * bound[-1] / root[-1])
    canvas.ax.set_ylim(min(0, 1.1 * regret.min()), max(top, 1.25 * regret.max()))
    canvas.against_t("regret / √t", log=False)


def _counterexample(canvas: Canvas) -> None:
    (each,) = canvas.series
    t, (limit,) = each.stack("certified_limit")
    average = canvas.curve(
        each, "regret", lambda t, r: r / t, f"{each.label}: a real run", linestyle="-"
    )
    canvas.line("certified limit", t, limit, **_BOUND)
    _annotate(canvas, f"limit {limit[0]:.4g}", "top")
    canvas.against_t("average regret R/t", [average, limit, 3 * limit], decades=3)


PANELS = {
    "counterexample": Panel(
        lambda each: each.has("certified_limit"),
        _counterexample,
        "A real run on the refuting sequence. Its regret per round levels off at the certified "
        "limit, above 0, so the regret grows linearly.",
    ),
    "worst-case": Panel(
        lambda each: each.has("best_bound"),
        _worst_case,
        "The worst sequence found, over the root of t. The true worst case at T lies between the "
        "curve's end and the bound's, so the nearer they end, the tighter the bound.",
    ),
}
