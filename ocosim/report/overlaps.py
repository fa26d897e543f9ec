"""Keep a curve in sight where another runs on top of it."""

from itertools import cycle
from typing import Any

import numpy as np

from ocosim.core.interfaces import Array
from ocosim.report.tags import curves_on, tag_of, tagged

_MARKERS = "os^Dv<>ph"
_PLACES = np.linspace(0, 1, 101)
_NEAR = 0.008
"""Of the axes' height: about a line's width."""
_HIDDEN = 0.3
"""The share of its length that a curve may lose."""
_MARKS = 6


def _on_axes(line: Any) -> Array:
    ax = line.axes
    ax.get_xlim(), ax.get_ylim()  # Settles the limits.
    return (ax.transScale + ax.transLimits).transform(line.get_xydata())


def _hidden(ax: Any) -> list[Any]:
    lines = [each for each in curves_on(ax) if tag_of(each) and each.get_linestyle() != "None"]
    points = (_on_axes(each).T for each in lines)
    heights = np.array([np.interp(_PLACES, x, y, np.nan, np.nan) for x, y in points])
    return [
        line
        for k, line in enumerate(lines)
        if (np.abs(heights[k + 1 :] - heights[k]) < _NEAR).any(axis=0).sum()
        > _HIDDEN * np.isfinite(heights[k]).sum()
    ]


def _who(line: Any) -> Any:
    tag = tag_of(line)
    return tag and (tag.name or tag.owner)


def reveal(axes: list[Any]) -> None:
    """A hidden curve gets open markers, in every panel, and at other places than the next one's."""
    hidden = dict.fromkeys(_who(line) for ax in axes for line in _hidden(ax))
    lines = [each for each, tag in tagged(axes) if each in each.axes.lines and not tag.is_guide]
    for k, (who, marker) in enumerate(zip(hidden, cycle(_MARKERS))):
        for line in (each for each in lines if who and _who(each) == who):
            if line.get_marker() in ("None", "") and len(line.get_xydata()):
                places = (np.arange(_MARKS) + (k + 0.5) / len(hidden)) / _MARKS
                nearest = np.abs(_on_axes(line)[:, :1] - places).argmin(axis=0)
                line.set_markevery(np.unique(nearest).tolist())
            size = 2.2 + 2.2 * line.get_linewidth()
            line.set(marker=marker, markersize=size, markerfacecolor="none", markeredgewidth=0.9)
