"""From an experiment to its runs: every name checked, every default filled in."""

import dataclasses
import math
import os
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from msgspec.structs import replace

from ocosim.core import limits
from ocosim.core.errors import UsageError, unknown
from ocosim.core.options import Option, Values, parse_count, parse_values, spelled
from ocosim.core.quantities import QUANTITIES, Quantity
from ocosim.core.rows import Row
from ocosim.data import is_available, locate
from ocosim.engine.timetable import checkpoints_of
from ocosim.monitors import claims
from ocosim.monitors.runs import Recording, Run
from ocosim.optimizers.base import Optimizer
from ocosim.optimizers.dressing import WRAPPERS, under
from ocosim.problems.base import Inputs, Problem
from ocosim.spec.catalogue import find_problem, optimizer_of
from ocosim.spec.checks import check_expressions, check_options, check_pair, check_problem
from ocosim.spec.scenario import Experiment
from ocosim.spec.syntax import Spaced, parse_axis, parse_expressions, parse_window

Axes = dict[str, list[Any]]
_ROUNDS = Option(None, range=f"[1, {limits.ROUNDS:.0e}]", kind=int)


@dataclass(frozen=True)
class Entrant:
    """One optimiser of an experiment."""

    optimizer: Optimizer
    label: str
    given: Values


@dataclass
class Resolved:
    experiment: Experiment
    """With every default written out."""
    runs: list[Run] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    settings: list[Values] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def distinct(names: list[str]) -> list[str]:
    taken: Counter[str] = Counter()
    result = []
    for name in names:
        unique = name
        while taken[unique]:
            taken[name] += 1
            unique = f"{name} ({taken[name]})"
        taken[unique] += 1
        result.append(unique)
    return result


def entrants(experiment: Experiment) -> list[Entrant]:
    found, labels = [], []
    grid, theirs = (
        experiment.grid | (experiment.tune.grid if experiment.tune else {}),
        find_problem(experiment.problem).options,
    )
    asked = {key: [value] for key, value in experiment.options.items()}
    asked |= {
        key: parse_axis(key, grid[key]) for key in grid.keys() & WRAPPERS.keys() - theirs.keys()
    }
    for choice in experiment.choices:
        optimizer = optimizer_of(choice, asked)
        del choice["name"]
        label = choice.pop("label", None)
        if choice.pop("match", None) and not experiment.tune:
            raise UsageError("match chooses a step on tuning seeds, so it needs ocosim tune.")
        own = parse_values(optimizer.name, optimizer.options, choice)
        shared = {k: v for k, v in experiment.options.items() if k in optimizer.options}
        found.append((optimizer, parse_values(optimizer.name, optimizer.options, shared) | own))
        keys = ",".join(spelled(own))
        labels.append(str(label or (f"{optimizer.name}:{keys}" if keys else optimizer.name)))
    known = dict.fromkeys(name for optimizer, _ in found for name in optimizer.options)
    for name in experiment.options.keys() - known:
        raise unknown("option of these optimisers", name, known)
    return [Entrant(each, label, given) for (each, given), label in zip(found, distinct(labels))]


def split_grid(grid: Values, kind: type[Problem], field: list[Entrant]) -> tuple[Axes, Axes]:
    """The problem's axes, parsed, and the optimisers', which each parses for itself."""
    theirs = dict.fromkeys(name for each in field for name in each.optimizer.options)
    problem_axes, optimizer_axes = {}, {}
    grid = {key: parse_axis(key, axis) for key, axis in grid.items()}
    limits.require(math.prod(map(len, grid.values())), limits.RUNS, "cells in the grid")
    for key, axis in grid.items():
        name = key.removeprefix("problem.")
        if key in theirs:
            optimizer_axes[key] = axis
        elif key == "rounds":
            problem_axes[key] = _parsed(key, _ROUNDS, axis)
        elif name in kind.options:
            problem_axes[name] = _parsed(name, kind.options[name], axis)
        else:
            raise unknown("grid key", key, [*theirs, *(f"problem.{name}" for name in kind.options)])
    return problem_axes, optimizer_axes


def _parsed(name: str, option: Option, axis: list[Any]) -> list[Any]:
    if option.kind is int and isinstance(axis, Spaced):
        axis = [round(value) for value in axis if math.isfinite(value)]
    values = [option.parse(name, value) for value in axis]
    return list({repr(value): value for value in values}.values())


def own_axes(entrant: Entrant, axes: Axes) -> Axes:
    options = entrant.optimizer.options
    free = [name for name in axes if name in options and name not in entrant.given]
    return {name: _parsed(name, options[name], axes[name]) for name in free}


def _cells(axes: Axes) -> list[Values]:
    return [dict(zip(axes, values)) for values in product(*axes.values())]


def _common(dicts: list[Values], varied: Any) -> Values:
    fixed = {k: v for k, v in dicts[0].items() if k not in varied}
    return {k: v for k, v in fixed.items() if all(each.get(k) == v for each in dicts)}


def is_missing(experiment: Experiment) -> bool:
    sources = [source for source in (experiment.data, experiment.test_data) if _is_name(source)]
    return experiment.optional and not all(map(is_available, sources))


def _is_name(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _portable(source: Any) -> Any:
    """A path becomes absolute, so that the scenario runs from any folder. A name stays a name."""
    if not _is_name(source):
        return source
    path, name = locate(source), os.fspath(source)
    whole = os.path.abspath(path) if path else ""
    return whole if whole.startswith(os.path.abspath(os.path.expanduser(name))) else name


class Resolver:
    """Reads each data set once, however many experiments and settings use it."""

    def __init__(self) -> None:
        self._inputs: dict[Any, Inputs] = {}
        self.names: dict[str, str] = {}
        """By their hashes, what data sets were called in a result that is being extended."""

    def with_data(self, experiment: Experiment) -> Experiment:
        data, test_data = experiment.data, experiment.test_data
        if experiment.fallback_data and _is_name(data) and not is_available(data):
            data, test_data = experiment.fallback_data, None
        if data is None:
            if test_data is not None:
                raise UsageError("--test-data needs --data as well.")
            data = find_problem(experiment.problem).default_data
        settled = replace(experiment, fallback_data=None, optional=False)
        return replace(settled, data=data, test_data=test_data)

    def problem(self, experiment: Experiment, cell: Values) -> Problem:
        kind = find_problem(experiment.problem)
        values = parse_values(kind.name, kind.options, experiment.set) | cell
        reading = {name: values.get(name, kind.options[name].default) for name in kind.reading}
        sources = experiment.data, experiment.test_data
        key = kind, *(each if _is_name(each) else id(each) for each in sources), *reading.values()
        if key not in self._inputs:
            self._inputs[key] = tuple(map(self._named, kind.load(*sources, reading)))
        return kind(values, self._inputs[key])

    def _named(self, data: Any) -> Any:
        if not (name := self.names.get(data.sha256)):
            return data
        return dataclasses.replace(data, name=name, reading=data.reading | {"name": name})

    def resolve(self, experiment: Experiment) -> Resolved:
        experiment, field = self.with_data(experiment), entrants(experiment)
        seeds = seed_range(experiment)
        if experiment.rounds is not None:
            horizon(experiment, None)
        problem_axes, axes = split_grid(experiment.grid, find_problem(experiment.problem), field)
        grids = [own_axes(entrant, axes) for entrant in field]
        for key in axes.keys() - {key for grid in grids for key in grid}:
            raise UsageError(f"{key} is both fixed and on the grid. Give one or the other.")
        count = sum(math.prod(map(len, (*grid.values(), *problem_axes.values()))) for grid in grids)
        limits.require(count * len(seeds), limits.RUNS, "runs (optimisers x cells x seeds)")

        problem_cells = _cells(problem_axes)
        if "rounds" in problem_axes:
            experiment = replace(experiment, rounds=max(problem_axes["rounds"]))
        own_cells = ({k: v for k, v in c.items() if k != "rounds"} for c in problem_cells)
        problems = [self.problem(experiment, cell) for cell in own_cells]
        recording = _recording(experiment, problems[0], count * len(seeds))
        until = {
            t: dataclasses.replace(recording, rounds=t) for t in problem_axes.get("rounds", ())
        }
        recordings = [until.get(cell.get("rounds"), recording) for cell in problem_cells]
        if experiment.rounds is None and len({problem.rounds for problem in problems}) > 1:
            raise UsageError("The cells' own horizons differ. Give one for all with -T.")
        for problem, own in zip(problems, recordings):
            check_problem(problem, own)
        scales = [problem.scale(own.rounds) for problem, own in zip(problems, recordings)]
        shown = [{"problem." * (k in axes) + k: v for k, v in c.items()} for c in problem_cells]
        resolved, choices = Resolved(experiment), []
        for entrant, grid in zip(field, grids):
            cells, bases = _cells(grid), []
            for problem, scale, problem_cell, own in zip(problems, scales, shown, recordings):
                optimizer = under(entrant.optimizer, problem.feedback)
                check_pair(problem, optimizer)
                bases.append(optimizer.defaults(scale) | entrant.given)
                for cell in cells:
                    options = bases[-1] | cell
                    check_options(problem, optimizer, options, scale)
                    resolved.runs += [Run(problem, optimizer, options, s, own) for s in seeds]
                    resolved.settings += [problem_cell | cell] * len(seeds)
            resolved.labels += [entrant.label] * (len(resolved.runs) - len(resolved.labels))
            choices.append({"name": optimizer.name, "label": entrant.label} | _common(bases, grid))
        resolved.notes = check_expressions(resolved.runs, resolved.labels)
        resolved.experiment = replace(
            experiment,
            problem=problems[0].name,
            optimizers=list(choices),
            options={},
            set=_common([problem.values for problem in problems], problem_axes),
            grid={"problem." * (k != "rounds") + k: axis for k, axis in problem_axes.items()}
            | {k: next((grid[k] for grid in grids if k in grid), axis) for k, axis in axes.items()},
            data=_portable(experiment.data),
            test_data=_portable(experiment.test_data),
            rounds=recording.rounds,
            record=list(recording.record),
            claims=list(recording.claims),
            metric=experiment.metric and find_quantity(experiment, experiment.metric).name,
            seeds=len(seeds),
            seed=seeds.start,
            checkpoints=recording.checkpoints,
            window=recording.window and list(recording.window),
            coordinates=recording.coordinates and list(recording.coordinates),
        )
        return resolved


def seed_range(experiment: Experiment) -> range:
    first = parse_count("seed", experiment.seed or 0, least=0)
    count = _count(experiment, "seeds", 1)
    limits.require(count, limits.SEEDS, "seeds")
    return range(first, first + count)


def _count(experiment: Experiment, name: str, default: int | None) -> int:
    return parse_count(name, default if (given := getattr(experiment, name)) is None else given)


def horizon(experiment: Experiment, default: int | None) -> int:
    limits.require(rounds := _count(experiment, "rounds", default), limits.ROUNDS, "rounds")
    return rounds


def _coordinates(chosen: Any) -> tuple[int, ...]:
    listed = chosen.split(",") if isinstance(chosen, str) else np.ravel(chosen).tolist()
    coordinates = tuple(dict.fromkeys(parse_count("A coordinate", k, least=0) for k in listed))
    limits.require(len(coordinates), limits.KEPT_COORDINATES, "coordinates to keep")
    return coordinates


def _recorded(experiment: Experiment) -> list[str]:
    """Each is the name of its own column, so one such as x, which is taken, becomes (x)."""
    taken = {"t", "lr", "envelope", *QUANTITIES, *Row.__struct_fields__}
    texts = parse_expressions(experiment.record)
    return list(dict.fromkeys(f"({text})" if text in taken else text for text in texts))


def quantities_of(experiment: Experiment) -> dict[str, Quantity]:
    own = claims.quantities(_recorded(experiment), parse_expressions(experiment.claims))
    return QUANTITIES | own


def find_quantity(experiment: Experiment, name: str, tuned: bool = False) -> Quantity:
    """To a tuning, "objective" means its gap."""
    name = "objective_gap" if tuned and name == "objective" else name
    known, text = quantities_of(experiment), " ".join(str(name).split())
    for spelling in (text, f"({text})", text.replace("-", "_")):
        if spelling in known:
            return known[spelling]
    raise UsageError(f"{unknown('quantity', text, known)} --record makes one of an expression.")


def _legs(experiment: Experiment) -> tuple[tuple[int, int], ...]:
    for aim, reached in experiment.legs:
        if not 1 <= reached <= aim <= limits.ROUNDS:
            raise UsageError(f"A leg is [its horizon, the round reached], not {[aim, reached]}.")
    return tuple(experiment.legs)


def _recording(experiment: Experiment, problem: Problem, runs: int) -> Recording:
    rounds = horizon(experiment, problem.rounds)
    if experiment.audit and not experiment.regret:
        raise UsageError("An audit needs the comparator. Leave out --no-regret.")
    record, claimed = tuple(_recorded(experiment)), tuple(parse_expressions(experiment.claims))
    asked: Any = {"regret": experiment.regret, "audit": experiment.audit, "legs": _legs(experiment)}
    usual = partial(Recording, rounds, record=record, claims=claimed, **asked)
    if experiment.grid:
        for_curves = experiment.window is not None or experiment.coordinates is not None
        if for_curves or experiment.checkpoints not in (None, 1):
            raise UsageError("A sweep keeps final values only. Use ocosim run for a cell's curves.")
        return usual(curves=False)
    # Each costs a solve, or a copy of the state and many passes over it.
    costly = problem.solved or problem.probed or problem.dimension > 10**5
    checkpoints = _count(experiment, "checkpoints", 30 if costly else 200)
    limits.require(checkpoints, limits.CHECKPOINTS, "checkpoints", "A window records every round.")
    window = None if experiment.window is None else parse_window(experiment.window, rounds)
    coordinates = () if experiment.coordinates is None else _coordinates(experiment.coordinates)
    count = len(checkpoints_of(usual(checkpoints=checkpoints))) if experiment.legs else checkpoints
    rows = min(rounds, count + (window[1] - window[0] + 2 if window else 0))
    kept = min(problem.dimension, limits.KEPT_COORDINATES)
    columns = 16 + (7 + 6 * len(record)) * kept + 20 * (experiment.audit + len(claimed))
    mend = "Use fewer seeds or checkpoints, or a shorter window."
    limits.require(runs * rows * columns, limits.CURVE_VALUES, "numbers in the curves", mend)
    return usual(checkpoints=checkpoints, window=window, coordinates=coordinates or None)
