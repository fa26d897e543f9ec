"""Legends that name everything on the axes, and cover none of it."""

import math
import textwrap
from typing import Any

import numpy as np

from ocosim.report.tags import curves_on, tag_of, tagged
from ocosim.report.text import markup, write

_MOST_OF_THE_AXES = 0.6


def entries(axes: list[Any]) -> dict[str, Any]:
    """Ours by name: optimisers first, then other lines, then shades."""
    named = [(artist, tag) for artist, tag in tagged(axes) if tag.words]
    named.sort(key=lambda pair: (not pair[1].owner, not hasattr(pair[0], "get_xdata")))
    found: dict[str, Any] = {}
    for artist, tag in named:
        found.setdefault(str(tag.words), artist)
    # A shade that is named with a remark, and without, needs one entry.
    shades = [name for name, artist in found.items() if not hasattr(artist, "get_xdata")]
    plainer = {name for name in shades for other in shades if other.startswith(f"{name}, ")}
    return {name: artist for name, artist in found.items() if name not in plainer}


def label(axes: list[Any]) -> None:
    """Give the entries Matplotlib's labels, so that a user's own `legend()` finds them."""
    for ax in axes:
        for name, artist in entries([ax]).items():
            artist.set_label(markup(name))


def _legend(owner: Any, ours: dict[str, Any], theirs: list[Any], **place: Any) -> Any:
    # The words are set afterwards, as Matplotlib drops a label such as _x.
    labels = [each.get_label() for each in theirs]
    legend = owner.legend([*theirs, *ours.values()], [*labels, *["x"] * len(ours)], **place)
    for text, name in zip(legend.get_texts()[len(theirs) :], ours):
        write(text, name)
    return legend


def _folded(name: str, share: float) -> str:
    """In lines, if only this share of it fits in one. TeX cannot be broken."""
    if share >= 1 or "$" in name:
        return name
    return textwrap.fill(name, max(8, int(0.9 * share * len(name))))


def _widest(owner: Any, ours: dict[str, Any], theirs: list[Any], room: float, **place: Any) -> Any:
    """With as few rows as fit in `room`, which is in pixels."""
    legend = _legend(owner, ours, theirs, **place)
    em = legend.prop.get_size_in_points() * legend.figure.dpi / 72
    handle = em * (legend.handlelength + legend.handletextpad + legend.columnspacing)
    widths = np.array([text.get_window_extent().width + handle for text in legend.get_texts()])
    legend.remove()
    room += em * (legend.columnspacing - 2 * legend.borderpad - 2 * legend.borderaxespad)
    shares = (room - handle) / np.maximum(1, widths[len(theirs) :] - handle)
    ours = dict(zip(map(_folded, ours, shares), ours.values()))
    counts = range(1, len(widths) + 1)
    fitting = [n for n in counts if sum(map(max, np.array_split(widths, n))) <= room] or [1]
    columns = min(fitting, key=lambda n: math.ceil(len(widths) / n))
    return _legend(owner, ours, theirs, ncols=columns, **place)


def above_panels(figure: Any, axes: list[Any]) -> float:
    """Gives its height in inches."""
    if not (ours := entries(axes)):
        return 0
    place = {"loc": "outside upper center", "borderaxespad": 0.2}
    legend = _widest(figure, ours, [], figure.bbox.width, **place)
    return legend.get_window_extent().height / figure.dpi


def _covers_a_curve(legend: Any, ax: Any) -> bool:
    box = legend.get_window_extent().padded(2)
    paths = (ax.transData.transform_path(line.get_path()) for line in curves_on(ax))
    return any(path.intersects_bbox(box, filled=False) for path in paths)


def inside(ax: Any) -> None:
    """On a user's axes, with their own labelled artists. If no corner is free, the axis grows."""
    ours = entries([ax])
    theirs = [each for each in ax.get_legend_handles_labels()[0] if not tag_of(each)]
    if not ours:
        return
    from matplotlib import rcParams

    legend = _legend(ax, ours, theirs)
    legend.set_in_layout(False)
    whole = ax.figure.canvas.figure  # The axes may be in a subfigure.
    if engine := whole.get_layout_engine():
        engine.execute(whole)
    if ax.images or ax.get_autoscaley_on() is False or rcParams["legend.loc"] != "best":
        return
    if _covers_a_curve(legend, ax):
        legend = _widest(ax, ours, theirs, ax.bbox.width, loc="upper center", borderaxespad=0.1)
        legend.set_in_layout(False)
        share = min(legend.get_window_extent().height / ax.bbox.height + 0.03, _MOST_OF_THE_AXES)
        scale = ax.yaxis.get_transform()
        low, high = scale.transform(np.array(ax.get_ylim()))
        (top,) = scale.inverted().transform(np.array([low + (high - low) / (1 - share)]))
        ax.set_ylim(top=top, auto=None)
