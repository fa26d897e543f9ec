"""From a record to a figure of ours, or to a user's axes. Matplotlib loads on first use."""

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ocosim.core.errors import UsageError, unknown
from ocosim.report import legends
from ocosim.report.canvas import Canvas
from ocosim.report.figures import chosen, find_panel, panel_series
from ocosim.report.overlaps import reveal
from ocosim.report.palette import Palette
from ocosim.report.scales import tick_format
from ocosim.report.style import Style, is_users
from ocosim.report.tags import tagged
from ocosim.report.text import markup, write
from ocosim.results.naming import relabelled, told_apart, traits
from ocosim.results.record import Record
from ocosim.spec.resolve import distinct

_MOST_PANELS = 24
_ALONE, _AMONG_OTHERS, _MAP = (5.2, 3.4), (3.5, 2.8), (3.9, 3.5)  # inches, with the labels
_COLOUR_BAR = 0.8
_GAPS = {"wspace": 0.05, "hspace": 0.05}
_NARROWEST, _NARROWEST_MAP = 2.1, 2.9


def _under_new_names(record: Record, style: Style, names: Mapping[str, str]) -> tuple[Any, Style]:
    """A colour follows its label."""
    if isinstance(colors := style.colors, Mapping):
        style = replace(style, colors={names.get(k, k): v for k, v in colors.items()} | {**colors})
    return relabelled(record, names), style


def _optimizers(record: Record) -> dict[str, str]:
    return {c["label"]: c["name"] for each in record.scenario.experiments for c in each.choices}


@contextmanager
def _styled(style: Style) -> Iterator[None]:
    from matplotlib import rc_context

    with rc_context(style.settings()), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


@cache
def _figure_class() -> Any:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    class PaperFigure(Figure):
        """Keeps its style, and so its embeddable fonts, wherever it is saved."""

        ocosim_style = Style()

        def freeze(self) -> None:
            """Lay it out once and for all. Otherwise each file would draw it twice."""
            with _styled(self.ocosim_style):
                self.get_layout_engine().execute(self)  # type: ignore[union-attr]
            with rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
                self.set_layout_engine(None)

        def savefig(self, *arguments: Any, **keywords: Any) -> None:
            with _styled(self.ocosim_style):
                super().savefig(*arguments, **keywords)

        def _repr_png_(self) -> bytes:
            return render(self, "png", dpi=110)

    return PaperFigure


class Gallery(dict[str, Any]):
    """Figures by name, which a notebook shows."""

    def _repr_html_(self) -> str:
        return "".join(f'<img src="{data_url(each._repr_png_())}">' for each in self.values())


def data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _colour_bar(figure: Any, scales: list[Any], axes: list[Any], rows: int = 1) -> None:
    """One scale for all the panels, so that they can be compared."""
    from matplotlib.colors import LogNorm
    from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

    norms = [mappable.norm for mappable, *_ in scales if mappable.norm.scaled()]
    mappable, _, ticks = min(scales, key=lambda scale: isinstance(scale[0].norm, LogNorm))
    mappable.set_clim(min(norm.vmin for norm in norms), max(norm.vmax for norm in norms))
    for other, *_ in scales:
        other.set_norm(mappable.norm)
    low, high = mappable.get_clim()
    if isinstance(mappable.norm, LogNorm) and high < 100 * low:
        ticks = LogLocator(subs=(1, 2, 5)) if high > 5 * low else MaxNLocator(5)
    place = {"ax": axes, "pad": 0.02, "shrink": 1 / min(rows, 2)}
    bar = figure.colorbar(mappable, ticks=ticks, format=FuncFormatter(tick_format()), **place)
    write(bar.ax.yaxis.label, max((label for _, label, _ in scales), key=len))
    bar.ax.yaxis.set_minor_formatter(NullFormatter())


def _arrangement(count: int, is_map: bool, style: Style) -> tuple[int, int, float, float]:
    """Rows and columns of panels, and the width and height in inches."""
    from matplotlib import rcParams

    columns = 2 if count == 4 else min(count, 3)
    if style.size or is_users("figure.figsize"):
        width, height = style.size or rcParams["figure.figsize"]
        columns = max(1, min(columns, int(width / (_NARROWEST_MAP if is_map else _NARROWEST))))
        rows = math.ceil(count / columns)
        return rows, columns, width, height * (1 if style.size else rows)
    width, height = _ALONE if count == 1 else _MAP if is_map else _AMONG_OTHERS
    rows, scale = math.ceil(count / columns), max(1, rcParams["font.size"] / 10)
    return rows, columns, scale * (columns * width + _COLOUR_BAR * is_map), scale * rows * height


def _entitle(ax: Any, title: str, inches: float) -> None:
    # With a given height, Matplotlib does not measure the axes again to place it.
    text = ax.set_title("", y=1.0)
    letters = max(12, int(inches * 72 / (0.62 * text.get_fontsize())))
    typeset = "$" in markup(title)
    write(text, title if typeset else textwrap.fill(title, letters, max_lines=2, placeholder="…"))


def make_figure(record: Record, name: str, style: Style, experiment: str | None = None) -> Any:
    record, style = _under_new_names(record, style, style.labels)
    experiment = experiment and style.labels.get(experiment, experiment)
    groups = list(panel_series(record, name, experiment).items())[:_MOST_PANELS]
    panel = find_panel(record.scenario, name)
    with _styled(style):
        grows = not style.size and (style.is_for_paper or not is_users("figure.figsize"))
        rows, columns, width, height = _arrangement(len(groups), panel.is_map, style)
        figure = _figure_class()(figsize=(width, height), layout="constrained")
        figure.ocosim_style, grid = style, figure.add_gridspec(rows, columns, **_GAPS)
        axes = [figure.add_subplot(grid[k]) for k in range(len(groups))]
        palette, scales = Palette(axes[0], style, _optimizers(record), {}), []
        palette.settle()
        for ax, (title, series) in zip(axes, groups):
            scales.append(panel.draw(Canvas(ax, record, series, style, palette)))
            if style.titles:
                _entitle(ax, title, width / columns)
        reveal(axes)
        if scales[0]:
            _colour_bar(figure, scales, axes, rows)
        legends.label(axes)
        if style.legend:
            figure.set_figheight(height + legends.above_panels(figure, axes) * grows)
    return figure


def draw_into(
    ax: Any,
    record: Record,
    name: str | None,
    style: Style,
    experiment: str | None,
    label: str | None,
) -> Any:
    if style.size or style.sheets:
        raise UsageError(
            "Your axes have their own size and style. For a column, make them under "
            'plt.style.context("ocosim.column").'
        )
    name = name or next(iter(chosen(record)), "regret")
    earlier = [tag for _, tag in tagged([ax])]
    owners = list(dict.fromkeys(tag.owner for tag in earlier if tag.owner))
    # A label that these axes have already is another curve, and must not take that one's look.
    given = {old: style.labels.get(old, old) for old in _optimizers(record)}
    own = dict(zip(given, distinct([*owners, *given.values()])[len(owners) :]))
    record, style = _under_new_names(record, style, own)
    groups = [
        kept
        for each in panel_series(record, name, experiment).values()
        if (kept := [s for s in each if label is None or s.label == own.get(label, label)])
        or not each
    ]
    if label is not None and not groups:
        raise unknown(f"label with a curve of {name}", label, given)
    if len(groups) != 1:
        raise UsageError(
            f"{name} has {len(groups)} panels here, and axes hold one. Choose it with "
            "experiment= and label=."
        )
    (series,), figure = groups, ax.figure.canvas.figure
    with _styled(style):
        taken = {tag.owner: tag.look for _, tag in tagged(figure.axes) if tag.owner}
        palette = Palette(ax, style, _optimizers(record), taken)
        if not palette.cycle:
            palette.settle()
        canvas = Canvas(ax, record, series, style, palette)
        if scale := find_panel(record.scenario, name).draw(canvas):
            _colour_bar(ax.figure, [scale], [ax])
        was = {own[old]: given[old] for old in own}
        about = {"figure": name, "label": None}
        _tell_apart(
            ax,
            {s.label: (was[s.label], {"on": s.experiment} | traits(s) | about) for s in series},
        )
        reveal([ax])
        legends.label([ax])
        if style.legend:
            legends.inside(ax)
    return ax


def _tell_apart(ax: Any, origins: dict[str, Any]) -> None:
    """Where two results have brought one label, the legend says how they differ."""
    tags = [tag for _, tag in tagged([ax]) if tag.owner]
    for tag in tags:
        tag.origin = tag.origin or origins.get(str(tag.owner))
    known = {tag.owner: tag.origin for tag in tags if tag.origin}
    told = told_apart([label for label, _ in known.values()], [own for _, own in known.values()])
    for tag in tags:
        tag.shown_as = dict(zip(known, told)).get(tag.owner)


def render(figure: Any, form: str, **keywords: Any) -> bytes:
    # Without dates, the same result gives the same file.
    extras: Any = {
        "png": {"pil_kwargs": {"compress_level": 1}},
        "svg": {"metadata": {"Date": None}},
        "pdf": {"metadata": {"CreationDate": None}},
    }
    figure.savefig(buffer := io.BytesIO(), format=form, **extras[form], **keywords)
    return buffer.getvalue()


def figure_files(
    record: Record, formats: Iterable[str], names: Iterable[str], style: Style
) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for name in (names or chosen(record)) if formats else ():
        figure = make_figure(record, name, style)
        figure.freeze()
        files |= {f"{name}.{form}": render(figure, form) for form in formats}
    return files
