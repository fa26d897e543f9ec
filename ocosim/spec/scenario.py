"""The description of a study. Flags, TOML files and Python calls all become one."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ocosim.core.errors import DataError, UsageError
from ocosim.spec.migration import from_format_1
from ocosim.spec.syntax import parse_optimizers

FORMAT = 2
"""Of a stored scenario. `migration` brings an older one up to it."""
Count = int | float | str
_PACKAGE = Path(__file__).parents[1]
# A wheel has the scenarios inside the package, and a checkout beside it.
SHIPPED = (
    _PACKAGE / "scenarios" if (_PACKAGE / "scenarios").is_dir() else _PACKAGE.parent / "scenarios"
)


class _Strict(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Tuning(_Strict):
    metric: str = "regret"
    seeds: Count = 5
    grid: dict[str, Any] = {}


class Experiment(_Strict):
    """One problem, and the optimisers to run on it. docs/results.md describes the fields."""

    problem: str
    optimizers: list[str | dict[str, Any]] = []
    name: str = ""
    rounds: Count | None = None
    seeds: Count | None = None
    seed: Count | None = None
    checkpoints: Count | None = None
    legs: list[tuple[int, int]] = []
    data: Any = None
    test_data: Any = None
    fallback_data: str | None = None
    optional: bool = False
    regret: bool = True
    audit: bool = False
    window: str | list[Count] | None = None
    coordinates: str | list[int] | None = None
    record: str | list[str] = []
    claims: str | list[str] = []
    metric: str = ""
    set: dict[str, Any] = {}
    options: dict[str, Any] = {}
    grid: dict[str, Any] = {}
    tune: Tuning | None = None
    theory: dict[str, str] = {}
    published: dict[str, dict[str, tuple[float, float]]] = {}

    @property
    def choices(self) -> list[dict[str, Any]]:
        return as_choices(self.optimizers)


class Scenario(_Strict):
    experiments: list[Experiment]
    title: str = ""
    description: str = ""
    label: str = ""
    figures: list[str] = []
    format: int = 0


def as_choices(optimizers: Any) -> list[dict[str, Any]]:
    """One dict for each optimiser: its `name`, its own options, and perhaps `label` or `match`."""
    several = isinstance(optimizers, Iterable) and not isinstance(optimizers, str | Mapping)
    choices: list[dict[str, Any]] = []
    for each in optimizers if several else [optimizers]:
        choices += (
            [dict(each)]
            if isinstance(each, Mapping)
            else parse_optimizers(str(getattr(each, "name", each)))
        )
    for choice in choices:
        if not isinstance(choice.get("name"), str):
            raise UsageError(f"An optimiser needs a name, and {choice} has none.")
        choice["name"] = choice["name"].lower()
    return choices


def shipped_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}


def read_scenario(path: Path) -> Scenario:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(table.get("format"), int) and table["format"] > FORMAT:
            raise ValueError(f"it has format {table['format']}, which needs a newer ocosim")
        scenario = msgspec.convert(table, Scenario)
    except ValueError as error:
        raise DataError(f"{path} is not a scenario: {error}.") from None
    if not scenario.experiments:
        raise DataError(f"{path} has no [[experiments]].")
    if scenario.format != 1:
        return scenario
    experiments = [from_format_1(each) for each in scenario.experiments]
    return replace(scenario, experiments=experiments, format=FORMAT)


def anchored(scenario: Scenario, folder: Path) -> Scenario:
    """With data files that lie beside the scenario named by their whole path."""

    def beside(source: Any) -> Any:
        if source is not None and not isinstance(source, str):
            raise DataError(f"In a scenario, data is a name or a path in quotes, not {source!r}.")
        return (
            os.path.abspath(folder / source)
            if source and os.path.isfile(folder / source)
            else source
        )

    experiments = [
        replace(each, data=beside(each.data), test_data=beside(each.test_data))
        for each in scenario.experiments
    ]
    return replace(scenario, experiments=experiments)


def to_toml(scenario: Scenario) -> bytes:
    return msgspec.toml.encode(replace(scenario, format=FORMAT))
