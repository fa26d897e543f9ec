"""Logarithmic axes, and round ticks."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ocosim.core.interfaces import Array
from ocosim.report.text import has_all_glyphs

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_CELL_TICKS = 6
_WIDEST = 1e150
"""A diverging run leaves the axis here, before its margins would overflow."""


def _plain_tick(value: float, position: Any = None) -> str:
    if value == 0 or 0.01 <= abs(value) < 1000:
        return f"{value:.7g}".replace("-", "−")
    mantissa, exponent = f"{value:.2e}".split("e")
    factor = {"1.00": "", "-1.00": "−"}.get(mantissa, f"{float(mantissa):g}×".replace("-", "−"))
    return f"{factor}10{str(int(exponent)).translate(_SUPERSCRIPTS)}"


def _typeset_tick(value: float, position: Any = None) -> str:
    text = _plain_tick(value)
    base = text.rstrip("⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
    exponent = text[len(base) :].translate({v: k for k, v in _SUPERSCRIPTS.items()})
    base = base.replace("−", "-").replace("×", r"{\times}")
    return rf"$\mathdefault{{{base}{f'^{{{exponent}}}' if exponent else ''}}}$"


def tick_format() -> Callable[..., str]:
    """Plain text where the font allows it, since Matplotlib's maths parser is slow to start."""
    return _plain_tick if has_all_glyphs() else _typeset_tick


def _powers(low: float, high: float, most: int) -> list[float]:
    first, last = math.ceil(math.log10(low) - 1e-9), math.floor(math.log10(high) + 1e-9)
    stride = max(1, math.ceil((last - first + 1) / most))
    return [10.0**k for k in range(first, last + 1) if k % stride == 0]


def spans_decades(values: Array) -> bool:
    """Whether a linear axis would flatten most of them, and they keep to one sign."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes) or ((values < 0).mean() > 0.1 and (values > 0).mean() > 0.1):
        return False
    return bool(sizes.max() > 50 * np.percentile(sizes, 20))


def _room(axis: Any) -> int:
    """How many short labels fit along it."""
    return int(np.clip(axis.get_tick_space() * (1.4 if axis.axis_name == "x" else 1), 3, 8))


def log_axis(ax: Any, which: str, values: Array, pad: float = 0.05, decades: int = 12) -> None:
    """Logarithmic, with a linear middle if a zero or negative point would otherwise vanish.

    Limits that the user has fixed stay.
    """
    from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator

    def within(ticks: Array, low: float, high: float) -> list[float]:
        return ticks[(low <= ticks) & (ticks <= high)].tolist()

    if fixed := not getattr(ax, f"get_autoscale{which}_on")():
        values, pad = np.array(getattr(ax, f"get_{which}lim")()), 0
    values = values[np.isfinite(values)]
    values = np.sign(values) * np.clip(np.abs(values), 1 / _WIDEST, _WIDEST)
    if not values.any():
        return
    axis, set_scale = getattr(ax, f"{which}axis"), getattr(ax, f"set_{which}scale")
    low, high, top = float(values.min()), float(values.max()), float(np.abs(values).max())
    if low > 0:
        set_scale("log")
        margin = (high / low) ** pad if high > low * 1.001 else 2
        low, high = low / margin, high * margin
        ticks = _powers(low, high, _room(axis))
        if high < 30 * low:
            ticks = within(np.outer(_powers(low / 10, high, 8), (1, 2, 5)), low, high)
        locator = FixedLocator(ticks) if len(ticks) > 1 else MaxNLocator(4)
    else:
        smallest = max(float(np.percentile(np.abs(values[values != 0]), 2)), top * 10.0**-decades)
        linear = 10.0 ** math.floor(math.log10(smallest))
        set_scale("symlog", linthresh=linear, linscale=max(0.6, math.log10(top / linear) / 6))
        low, high = min(1.5 * low, -0.3 * linear), max(1.5 * high, 0.3 * linear)
        powers = _powers(linear, 1.5 * top, _room(axis) - 1 if low > -linear else _room(axis) // 2)
        locator = FixedLocator([0, *within(np.outer(powers, (1, -1)), low, high)])
    if not fixed:
        getattr(ax, f"set_{which}lim")(low, high, auto=None)
    axis.set(major_locator=locator, minor_locator=NullLocator(), major_formatter=tick_format())


def _is_round(value: float) -> bool:
    return any(math.isclose(float(f"{v:.3g}"), v, rel_tol=1e-9) for v in (value, 1 - value))


def cell_ticks(values: list[float]) -> tuple[Array, Array]:
    """Round values along a row of cells, and their places, where cell k is at k.

    The cells may be spaced evenly in the value, its logarithm, or that of its distance from 1.
    """
    from matplotlib.ticker import MaxNLocator

    cells, places = np.array(values, dtype=float), np.arange(len(values))
    if len(cells) < 3 or (len(cells) <= _MOST_CELL_TICKS and all(map(_is_round, cells))):
        return cells, places

    def decades(low: float, high: float) -> Array:
        if len(powers := _powers(low, high, _MOST_CELL_TICKS - 1)) > 2:
            return np.array(powers)
        return np.outer(_powers(low / 10, high, 8), (1, 3) if high > 30 * low else (1, 2, 5))

    low, high = cells[0], cells[-1]
    even = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high))
    spacings: list[tuple[Any, Array]] = [(lambda v: v, even)]
    if low > 0:
        spacings.append((np.log, decades(low, high)))
    if low >= 0 and high < 1:
        spacings.append((lambda v: -np.log(1 - v), 1 - decades(1 - high, 1 - low)))
    warp, ticks = min(spacings, key=lambda s: (gaps := np.diff(s[0](cells))).std() / gaps.mean())
    slack = 1e-9 * np.diff(cells).min()
    ticks = np.sort(ticks[(low - slack <= ticks) & (ticks <= high + slack)])
    at = np.interp(warp(ticks), warp(cells), places)
    # Uneven cells can crowd the ticks.
    kept = [0]
    for k in range(1, len(ticks)):
        kept += [k] * bool(at[k] - at[kept[-1]] >= len(cells) / 9)
    return (ticks[kept], at[kept]) if len(kept) > 1 else (cells[[0, -1]], places[[0, -1]])
