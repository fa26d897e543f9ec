"""Which colour and dashes each label gets. No two labels of a figure look alike."""

import tomllib
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ocosim.report.style import Style, is_users

Look = dict[str, Any]
_COLOURS = tomllib.loads(Path(__file__).with_name("colours.toml").read_text(encoding="utf-8"))
OWN, SPARE = _COLOURS["optimizers"], _COLOURS["spare"]
DASHED, DOTTED = (0, (4, 1.5)), (0, (1, 1.3))
DASHES: tuple[Any, ...] = (
    "-",
    DASHED,
    (0, (4, 1, 1, 1)),
    DOTTED,
    (0, (2, 1)),
    (0, (3, 1, 1, 1, 1, 1)),
)
GREY = "#555555"
_APART, _LONGEST_CYCLE = 0.5, 64


def _distance(colour: Any, others: list[Any]) -> float:
    from matplotlib.colors import to_rgb

    gaps = (np.linalg.norm(np.subtract(to_rgb(colour), to_rgb(each))) for each in others)
    return float(min(gaps, default=np.inf))


def _next_in_cycle(ax: Any) -> Look:
    # Matplotlib tells an axes' cycle only by drawing with it.
    (line,) = ax.plot([], [])
    line.remove()
    marker = {} if line.get_marker() == "None" else {"marker": line.get_marker()}
    return {"color": line.get_color(), "linestyle": line.get_linestyle()} | marker


def _users_cycle(ax: Any, style: Style) -> list[Look]:
    """From the look that comes next on these axes. Empty if the cycle is Matplotlib's own."""
    from matplotlib import rcParamsDefault

    if style.colors and not isinstance(style.colors, Mapping):
        return [{"color": colour} for colour in style.colors]
    cycle = [_next_in_cycle(ax)]
    while len(cycle) < _LONGEST_CYCLE and (look := _next_in_cycle(ax)) != cycle[0]:
        cycle.append(look)
    for _ in cycle[1:]:  # Once round, to leave the axes where they were.
        _next_in_cycle(ax)
    usual = rcParamsDefault["axes.prop_cycle"].by_key()["color"]
    same = len(cycle) == len(usual) and all(look["color"] in usual for look in cycle)
    return [] if same and not is_users("axes.prop_cycle") else cycle


class Palette:
    """`optimizers` has the optimiser of each label, and `taken` the looks already in the figure."""

    def __init__(
        self, ax: Any, style: Style, optimizers: dict[str, str], taken: dict[str, Look]
    ) -> None:
        self._optimizers, self._looks = optimizers, dict(taken)
        self._chosen = style.colors if isinstance(style.colors, Mapping) else {}
        self.cycle = _users_cycle(ax, style)

    def settle(self) -> None:
        """Give every label its look now, so that it is the same in a figure that lacks some."""
        first: dict[str, str] = {}
        for label, optimizer in self._optimizers.items():
            if label == optimizer or optimizer not in first:
                first[optimizer] = label
        # Those with a colour of their own go first, so that the rest can keep clear of them.
        owners = {label for optimizer, label in first.items() if optimizer in OWN}
        for label in sorted(self._optimizers, key=lambda k: not self.cycle and k not in owners):
            self.look(label)

    def accent(self, index: int) -> Any:
        """The colour of a curve that belongs to no optimiser."""
        colours = [look["color"] for look in self.cycle] or SPARE
        return colours[index % len(colours)]

    def look(self, label: str) -> Look:
        if label not in self._looks:
            self._looks[label] = self._new(label, list(self._looks.values()))
        return dict(self._looks[label])

    def _new(self, label: str, taken: list[Look]) -> Look:
        optimizer, used = self._optimizers.get(label, label), [look["color"] for look in taken]
        look = {"linestyle": DASHES[len(taken) % len(DASHES)]}
        if (key := label if label in self._chosen else optimizer) in self._chosen:
            look["color"] = self._chosen[key]
        elif self.cycle:
            look |= min(self.cycle, key=lambda each: _times_used(each, taken))
        elif optimizer in OWN and OWN[optimizer] not in used:
            look["color"] = OWN[optimizer]
        else:
            # A name always starts at the same spare colour, and moves on only if that is too near.
            start = zlib.crc32((label if optimizer in OWN else optimizer).encode())
            spare = [SPARE[(start + k) % len(SPARE)] for k in range(len(SPARE))]
            look["color"] = max(spare, key=lambda each: min(_distance(each, used), _APART))
        variants = [look, *(look | {"linestyle": dashes} for dashes in DASHES)]
        return next((each for each in variants if each not in taken), look)


def _times_used(look: Look, taken: list[Look]) -> int:
    return sum(all(each.get(key) == value for key, value in look.items()) for each in taken)
