"""Keep a curve in sight where another runs on top of it."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np

from ocosim.core.interfaces import Array
from ocosim.report.tags import curves_on, tag_of, tagged

_MARKERS = "os^Dv<>ph"
_PLACES = np.linspace(0, 1, 101)
_NEAR = 0.008
"""Of the axes' height: about a line's width."""
_HIDDEN, _BURIED = 0.3, 0.8
"""Shares of a curve's length."""
_MARKS = 6


def _on_axes(line: Any) -> Array:
    ax = line.axes
    ax.get_xlim(), ax.get_ylim()  # Settles the limits.
    return (ax.transScale + ax.transLimits).transform(line.get_xydata())


def _lost(ax: Any) -> Iterator[tuple[Any, float, float]]:
    """Each curve, the share of it that lies under later ones, and that under later solid ones."""
    lines = [each for each in curves_on(ax) if tag_of(each) and each.get_linestyle() != "None"]
    points = (_on_axes(each).T for each in lines)
    heights = np.array([np.interp(_PLACES, x, y, np.nan, np.nan) for x, y in points])
    solid = np.array([each.get_linestyle() == "-" for each in lines])
    for k, line in enumerate(lines):
        under = np.abs(heights[k + 1 :] - heights[k]) < _NEAR
        length = max(1, np.isfinite(heights[k]).sum())
        yield line, under.any(0).sum() / length, under[solid[k + 1 :]].any(0).sum() / length


def _who(line: Any) -> Any:
    tag = tag_of(line)
    return tag and (tag.name or tag.owner)


def reveal(axes: list[Any]) -> None:
    """A hidden curve gets open markers, in every panel, and at other places than the next one's.

    One that a solid line buries also becomes wider than that line, and goes under all.
    """
    from matplotlib import rcParams

    width = rcParams["lines.linewidth"]
    size = 2.2 + 2.2 * width
    lost = [each for ax in axes for each in _lost(ax)]
    hidden = dict.fromkeys(_who(line) for line, share, _ in lost if share > _HIDDEN)
    lines = [each for each, tag in tagged(axes) if each in each.axes.lines and not tag.is_guide]
    for k, (who, marker) in enumerate(zip(hidden, cycle(_MARKERS))):
        for line in (each for each in lines if who and _who(each) == who):
            if line.get_marker() in ("None", "") and len(line.get_xydata()):
                places = (np.arange(_MARKS) + (k + 0.5) / len(hidden)) / _MARKS
                nearest = np.abs(_on_axes(line)[:, :1] - places).argmin(axis=0)
                line.set_markevery(np.unique(nearest).tolist())
            line.set(marker=marker, markersize=size, markerfacecolor="none", markeredgewidth=0.9)
    buried = [line for line, _, share in lost if share > _BURIED]
    for ax in axes:
        for depth, line in enumerate(reversed([each for each in buried if each.axes is ax][-2:])):
            line.set(linewidth=width * (2.3 + 1.2 * depth), zorder=1.9 - depth / 10)
