"""One panel as it is drawn: lines, bands and guides, and axes that fit them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ocosim.core.interfaces import Array
from ocosim.core.statistics import half_width
from ocosim.report.palette import GREY, Palette
from ocosim.report.scales import log_axis, spans_decades
from ocosim.report.style import Style
from ocosim.report.tags import Tag, curves_on, put, tagged
from ocosim.report.text import write
from ocosim.results.record import Record
from ocosim.results.series import Series

_RANGE = "range between checkpoints"
_SHADE = {"alpha": 0.22, "linewidth": 0}
_DEEPEST = 5
"""On a log axis, an interval comes no nearer to zero than its mean over this."""


def possible(each: Series, column: str) -> tuple[float, float]:
    """The least and the most that a column can hold."""
    name, options = column.partition("[")[0], each.first.problem_options
    if name.endswith("accuracy") or (name == "x" and options.get("domain") == "simplex"):
        return 0, 1
    if name == "x" and (radius := options.get("radius")):
        return -radius, radius
    counted = name in each.quantities and each.quantities[name].kind == "count"
    return 0 if counted or name.startswith(("lr", "wealth")) else -np.inf, np.inf


@dataclass
class _Band:
    name: str
    x: Array
    low: Array
    high: Array
    colour: Any
    middle: Array
    is_interval: bool = False


@dataclass
class Canvas:
    ax: Any
    record: Record
    series: list[Series]
    style: Style
    palette: Palette
    _bands: list[_Band] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._earlier_names = {tag.name for _, tag in tagged([self.ax])}
        # What these axes, or those that share one of theirs, already hold must stay in view.
        self._before = {
            which: np.concatenate([[], *(xy[:, k] for ax in shared for xy in _points(ax))])
            for k, which in enumerate("xy")
            for shared in [getattr(self.ax, f"get_shared_{which}_axes")().get_siblings(self.ax)]
        }

    def line(
        self, name: str | None, x: Array, y: Array, owner: str | None = None, **style: Any
    ) -> None:
        """In the look of the optimiser labelled `owner`, but for `style`."""
        look = self.palette.look(owner) if owner else {}
        style = ({"marker": "o", "markersize": 3} if len(x) <= 12 else {}) | look | style
        put(self.ax.plot(x, y, **style)[0], Tag(name, owner, look))

    def guide(self, name: str, x: Array, y: Array, dashes: Any) -> None:
        """A slope to compare with. The axes are not fitted to it."""
        from matplotlib.lines import Line2D

        if self.style.guides and name not in self._earlier_names:
            # Dashes shrink with the width, and would be too fine to tell apart.
            longer = 0, [2 * length for length in dashes[1]]
            line = Line2D(x, y, color=GREY, linewidth=0.8, linestyle=longer, zorder=1)
            put(self.ax.add_artist(line), Tag(name, is_guide=True))

    def key(self, name: str, dashes: Any) -> None:
        """In the legend alone: what a kind of line means, whatever its colour."""
        self.line(name, np.empty(0), np.empty(0), color=GREY, linestyle=dashes, marker="")

    def swatch(self, name: str, **style: Any) -> None:
        """In the legend alone: what a shade means."""
        from matplotlib.patches import Rectangle

        patch = Rectangle((0, 0), 0, 0, transform=self.ax.transAxes, in_layout=False, **style)
        put(self.ax.add_artist(patch), Tag(name))

    def band(self, name: str, x: Array, low: Array, high: Array, colour: Any) -> None:
        self._bands.append(_Band(name, x, low, high, colour, (low + high) / 2))

    def interval(self, x: Array, seeds: Array, colour: Any, within: tuple[float, float]) -> None:
        """Student's, for the mean of `seeds`, which has a row for each."""
        mean, error = seeds.mean(axis=0), half_width(seeds)
        low, high = np.clip([mean - error, mean + error], *within)
        # One entry of the legend serves all the panels.
        alike = {each.seeds for each in self.record.scenario.experiments} <= {1, len(seeds)}
        name = f"95% interval, {len(seeds)} seeds" if alike else "95% interval over seeds"
        self._bands.append(_Band(name, x, low, high, colour, mean, is_interval=True))

    def curve(
        self, each: Series, column: str, transform: Any = None, name: str | None = "", **style: Any
    ) -> Array:
        """The mean over seeds with its interval, or one run with its range between checkpoints."""
        t, values = each.stack(column)
        if not len(t):
            return np.empty(0)
        transform = transform or (lambda t, values: values)
        owner = None if "color" in style else each.label
        colour = (self.palette.look(each.label) | style)["color"]
        values = transform(t, values)
        mean = values.mean(axis=0)
        stem, bracket, index = column.partition("[")
        ends = [f"{stem}_{end}{bracket}{index}" for end in ("low", "high")]
        if (values != values[0]).any():
            self.interval(t, values, colour, possible(each, column))
        elif all(map(each.has, ends)):
            # A checkpoint catches a periodic curve at any phase, so the line follows the middle
            # of each range, at the middle of its rounds. It ends at the last value itself.
            rounds = each.curves[0]["t"]
            rows = np.isin(rounds, t)
            middle = np.sqrt((np.concatenate([[0], rounds[:-1]]) + 1.0) * rounds)[rows]
            ranges = (transform(middle, each.curves[0][end][rows]) for end in ends)
            low, high = (np.append(end, mean[-1]) for end in ranges)
            t, mean = np.append(middle, t[-1]), (low + high) / 2
            self.band(_RANGE, t, low, high, colour)
        self.line(each.label if name == "" else name, t, mean, owner, **style)
        return mean

    def name_axes(self, **texts: str) -> None:
        for which, text in texts.items():
            write(getattr(self.ax, f"set_{which}label")(""), text)

    def log_x(self, values: Array, pad: float = 0.05) -> None:
        log_axis(self.ax, "x", np.concatenate([values, self._before["x"]]), pad)

    def fit_y(self, shown: Any, log: bool | None = True, **how: Any) -> None:
        """Draw the bands, and fit the axis to them and to `shown`. With `log=None`, they decide."""
        bands = self._bands if self.style.bands else []
        values = np.concatenate([self._before["y"], *shown])
        ranges = [end for band in bands if not band.is_interval for end in (band.low, band.high)]
        log = log or (log is None and spans_decades(np.concatenate([values, *ranges])))
        for band in bands:
            if log:
                _keep_off_the_floor(band)
            shade = self.ax.fill_between(band.x, band.low, band.high, color=band.colour, **_SHADE)
            put(shade, Tag(None))
        if log:
            edges = (end for band in bands for end in (band.low, band.high))
            log_axis(self.ax, "y", np.concatenate([values, *edges]), **how)
        for name in dict.fromkeys(band.name for band in bands if self._shows(band)):
            self.swatch(name, color=GREY, **_SHADE)

    def _shows(self, band: _Band) -> bool:
        """Whether a range is anywhere wider than a line. An interval is always named."""
        scale = self.ax.yaxis.get_transform().transform
        height = np.ptp(scale(np.array(self.ax.get_ylim())))
        return band.is_interval or (scale(band.high) - scale(band.low) > height / 100).any()

    def against_t(self, ylabel: str, shown: Any = (), log: bool | None = True, **how: Any) -> None:
        self.name_axes(x="round t", y=ylabel)
        self.fit_y(shown, log, **how)
        self.log_x(np.concatenate([each.curves[0].get("t", [1]) for each in self.series]), pad=0)


def _points(ax: Any) -> list[Array]:
    shades = (each for each, _ in tagged([ax]) if each in ax.collections)
    outlines = [path.vertices for each in shades for path in each.get_paths()]
    return [*(line.get_xydata() for line in curves_on(ax)), *outlines]


def _keep_off_the_floor(band: _Band) -> None:
    """A range was observed, so it is cut only where it reaches zero."""
    floor = band.middle / _DEEPEST
    limit = floor if band.is_interval else 0
    below, above = (floor > 0) & (band.low <= limit), (floor < 0) & (band.high >= limit)
    if (below | above).any():
        band.low, band.high = np.where(below, floor, band.low), np.where(above, floor, band.high)
        band.name += f", cut at mean/{_DEEPEST}" if band.is_interval else ", cut short of 0"


@dataclass(frozen=True)
class Panel:
    applies: Callable[[Series], Any]
    draw: Callable[[Canvas], Any]
    """Returns a colour map's mappable, label and ticks, if it has one."""
    caption: str
    """What it shows, and what to look for."""
    per_optimizer: bool = False
    usual: Callable[[Series], Any] = lambda each: True
    """Whether it is drawn unless a scenario chooses."""
    of_record: Callable[[Record], str] = lambda record: ""
    """Its title, if it draws a record's findings and no series."""
    topic: Callable[[Series], Any] = lambda each: None
    """Series share a panel only if they agree on this."""
    is_map: bool = False
