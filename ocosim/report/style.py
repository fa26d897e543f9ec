"""What a user may choose about a figure, and the Matplotlib settings that follow from it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from ocosim.core.errors import UsageError, unknown

_COLUMN = Path(__file__).parents[1] / "column.mplstyle"
PAPER_STYLES: dict[str, list[Any]] = {
    "column": [_COLUMN],
    "two-column": [_COLUMN, {"figure.figsize": (6.75, 2.2)}],
}
_LARGEST_INCHES = 50
_DEFAULTS = {
    "axes.titlesize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": "small",
    "legend.handlelength": 3.0,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.hashsalt": "ocosim",
    "savefig.dpi": 200,
}


def is_users(key: str) -> bool:
    """Whether this setting of Matplotlib's has been changed."""
    from matplotlib import rcParams, rcParamsDefault

    return bool(rcParams[key] != rcParamsDefault[key])  # type: ignore[index]


def defaults() -> Any:
    """Ours, where the user has no setting."""
    return {key: value for key, value in _DEFAULTS.items() if not is_users(key)}


@dataclass(frozen=True)
class Style:
    """docs/figures.md says what each field means."""

    colors: Mapping[str, Any] | Sequence[Any] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    style: Any = ()
    size: Sequence[float] | None = None
    guides: bool = True
    bands: bool = True
    legend: bool = True
    titles: bool = True

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "Style":
        if not keywords:
            return cls()  # Without loading Matplotlib, which --no-plot has no use for.
        from matplotlib.colors import is_color_like

        known = [each.name for each in fields(cls)]
        for name in keywords.keys() - known:
            raise unknown("keyword of a figure", name, known)
        style = cls(**{name: value for name, value in keywords.items() if value is not None})
        colors, labels, size = style.colors, style.labels, style.size
        if isinstance(colors, str) or not isinstance(colors, Mapping | Sequence):
            raise UsageError(f"colors takes a list, or a dict by label, and not {colors!r}.")
        for colour in colors.values() if isinstance(colors, Mapping) else colors:
            if not is_color_like(colour):
                raise UsageError(f"{colour!r} is not a colour, as 'navy' and '#0072B2' are.")
        if not isinstance(labels, Mapping) or not all(isinstance(v, str) for v in labels.values()):
            raise UsageError(f"labels takes a dict from old names to new, not {labels!r}.")
        if size is not None and not _is_size(size):
            raise UsageError(
                f"size is a width and a height, from 1 to {_LARGEST_INCHES} inches; not {size!r}."
            )
        style.settings()
        return style

    @property
    def sheets(self) -> list[Any]:
        return list(self.style) if isinstance(self.style, list | tuple) else [self.style]

    @property
    def is_for_paper(self) -> bool:
        """Whether the last sheet that could set the size is one of ours."""
        names = [each for each in self.sheets if "figure.figsize" in _settings([each])]
        return bool(names) and isinstance(names[-1], str) and names[-1] in PAPER_STYLES

    def settings(self) -> Any:
        return defaults() | _settings(self.sheets)


def _is_size(size: Any) -> bool:
    numbers = isinstance(size, Sequence) and all(isinstance(each, int | float) for each in size)
    return numbers and len(size) == 2 and all(1 <= each <= _LARGEST_INCHES for each in size)


def _settings(sheets: list[Any]) -> Any:
    from matplotlib import RcParams, rc_params_from_file

    found: Any = {}
    for sheet in sheets:
        if isinstance(sheet, Mapping):
            try:
                found |= RcParams(sheet)
            except (KeyError, ValueError) as error:
                raise UsageError(f"Matplotlib refuses this style: {error.args[0]}") from None
        elif isinstance(sheet, str) and sheet in PAPER_STYLES:
            found |= _settings(PAPER_STYLES[sheet])
        elif isinstance(sheet, str | os.PathLike) and os.path.isfile(sheet):
            found |= rc_params_from_file(sheet, use_default_template=False)
        else:
            from matplotlib.style import available, library

            if sheet not in available:
                raise unknown("style or file", str(sheet), [*PAPER_STYLES, *available])
            found |= library[sheet]
    return found
