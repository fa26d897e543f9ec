"""The atlas's tables, and its map of Adam's shortest periods."""

from typing import Any

import numpy as np

from ocosim.report.canvas import Canvas, Panel
from ocosim.results.findings import Entry, Proof
from ocosim.results.record import Record


def _runs(runs: list[list[Any]]) -> str:
    return ", ".join(f"{g:g}" + f" ×{count}" * (count > 1) for g, count in runs)


def verdict_row(entry: Entry, proof: Proof) -> dict[str, Any]:
    plus = f" + {proof.offset:g}" if proof.offset else ""
    return {
        "rule": entry.name,
        "--opt": entry.opt,
        "verdict": proof.verdict,
        "bound, or period": (
            f"{proof.rate:g} sqrt(T){plus}" if proof.rate else _runs(proof.sequence or []) or None
        ),
        "R/T": proof.limit,
        "largest R/T found": proof.strongest and proof.strongest.limit,
    }


def source_row(entry: Entry) -> dict[str, Any]:
    said = {"paper": entry.paper, "it claims": entry.claims, "note": entry.note}
    return {"--opt": entry.opt, "code": entry.code, "label": entry.label} | said


def _title(record: Record) -> str:
    cells = record.findings.period_map
    return (
        f"Adam's shortest refuting period, at a margin of 1/{1 / cells[0].margin:g}"
        if cells
        else ""
    )


def _period_map(canvas: Canvas) -> Any:
    from matplotlib.colors import LogNorm

    cells = canvas.record.findings.period_map or []
    rows, columns = (sorted({getattr(each, k) for each in cells}) for k in ("beta1", "beta2"))
    periods = np.reshape([each.period or np.nan for each in cells], (len(rows), len(columns)))
    image = canvas.ax.pcolormesh(periods, norm=LogNorm(), cmap="viridis_r")
    for (row, column), period in np.ndenumerate(periods):
        colour = "white" if image.norm(period) > 0.45 else "black"
        text = "none" if np.isnan(period) else f"{period:,.0f}"
        place = {"ha": "center", "va": "center", "size": "small"}
        canvas.ax.text(column + 0.5, row + 0.5, text, color=colour, **place)
    canvas.ax.set_xticks(np.arange(len(columns)) + 0.5, [f"{b:g}" for b in columns])
    canvas.ax.set_yticks(np.arange(len(rows)) + 0.5, [f"{b:g}" for b in rows])
    canvas.ax.set(xlabel="beta2", ylabel="beta1")
    return image, "rounds in the shortest period found", None


_CAPTION = (
    "The shortest period found that makes Adam's regret linear. A darker cell needs a longer."
)
PANELS = {
    "period-map": Panel(lambda each: False, _period_map, _CAPTION, of_record=_title, is_map=True)
}
