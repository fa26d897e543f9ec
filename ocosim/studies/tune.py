"""Fair tuning: one grid for every optimiser, scored on seeds that are never reported."""

import math
from itertools import groupby
from typing import Any

import numpy as np
from msgspec.structs import replace

from ocosim.core.errors import OcosimError, UsageError, unknown
from ocosim.core.options import Option, Values, parse_count
from ocosim.core.rows import Row
from ocosim.optimizers.common import decades, rounded
from ocosim.results.findings import Trial, Tuned
from ocosim.spec import resolve
from ocosim.spec.catalogue import find_problem
from ocosim.spec.resolve import Axes, Entrant, entrants, find_quantity, own_axes, seed_range
from ocosim.spec.scenario import Experiment
from ocosim.studies.runner import Runner

_MULTIPLES = decades(-2, 2, 0.5)
"""Of each optimiser's default step, when no grid is given."""
_MULTIPLE = Option(None, range="(0, inf)")
_MOST_WIDENINGS = 12
_REPORTED_SEEDS = 20
_MATCHING_PASSES = 3


def beyond(edge: float, inner: float, option: Option) -> float | None:
    """The next value past an edge, geometrically towards the option's limit."""
    limit = option.limits[edge > inner]
    if math.isfinite(limit):
        value = limit + (edge - limit) ** 2 / (inner - limit)
    else:
        value = edge * edge / inner if edge * inner > 0 else 2 * edge - inner
    value = round(value) if option.kind is int else float(f"{value:.12g}")
    return value if option.allows(value) and value != edge else None


class Tuner:
    def __init__(self, runner: Runner, experiment: Experiment) -> None:
        assert experiment.tune
        self.runner, self.tuning, self.field = runner, experiment.tune, entrants(experiment)
        self.matches = [choice.get("match") for choice in experiment.choices]
        problem = runner.resolver.problem(experiment, {})
        self.metric = find_quantity(experiment, self.tuning.metric, tuned=True)
        self.is_random, self.scored = problem.varies_by_seed, self.metric.name
        if self.scored == "regret" and not problem.adaptive:
            # Every setting has the same comparator, so the loss ranks them as the regret would.
            self.scored = "cumulative_loss"
        usual = _REPORTED_SEEDS if self.is_random else 1
        seeds = usual if experiment.seeds is None else experiment.seeds
        stops = experiment.checkpoints or (1 if problem.solved and experiment.regret else None)
        self.experiment = replace(experiment, seeds=seeds, checkpoints=stops, tune=None)
        # Resolving checks the whole experiment before any work.
        plain = replace(self.experiment, optimizers=[_choice(each, {}) for each in self.field])
        self.untuned = runner.resolver.resolve(plain)
        self.defaults = [run.options for run in self.untuned.runs[:: len(seed_range(plain))]]
        count = parse_count("tuning seeds", self.tuning.seeds)
        first, kind = seed_range(self.experiment).stop, find_problem(experiment.problem)
        self.seeds = range(first, first + (count if self.is_random else 1))
        problem_axes, self.axes = resolve.split_grid(self.tuning.grid, kind, self.field)
        if problem_axes or experiment.grid:
            raise UsageError("Tuning chooses an optimiser's options. For the problem's, use sweep.")
        self.relative = not self.axes
        for entrant in self.field if self.relative else ():
            for option, axis in _usual_axes(entrant).items():
                self.axes[axis] = list(entrant.optimizer.options[option].trials or _MULTIPLES)
        self.scores: list[dict[tuple[Any, ...], float]] = [{} for _ in self.field]

    @property
    def terms(self) -> tuple[Any, ...]:
        """All that decides the choice, beside the `untuned` experiment."""
        grids = list(map(self._grid, range(len(self.field))))
        return self.tuning.metric, self.seeds, self.matches, self.relative, grids

    def _axis(self, k: int, name: str) -> str:
        return _usual_axes(self.field[k])[name] if self.relative else name

    def _grid(self, k: int) -> Axes:
        options = self.field[k].optimizer.options
        if self.matches[k]:
            return {}
        if self.relative:
            scaled = {
                name: [rounded(self.defaults[k][name] * m) for m in sorted(self.axes[axis])]
                for name, axis in _usual_axes(self.field[k]).items()
            }
            return {name: list(filter(options[name].allows, axis)) for name, axis in scaled.items()}
        axes = own_axes(self.field[k], self.axes).items()
        return {name: sorted(axis) if options[name].is_numeric else axis for name, axis in axes}

    def _trials(self, choice: Values, stage: str, **changes: Any) -> list[Row]:
        quiet: Values = dict.fromkeys(("window", "coordinates", "checkpoints")) | {"options": {}}
        if self.scored in ("regret", "cumulative_loss", "objective_gap"):
            quiet |= {"regret": self.scored == "regret", "audit": False, "record": [], "claims": []}
        quiet |= {"seed": self.seeds.start, "seeds": len(self.seeds), "optimizers": [choice]}
        return self.runner.rows(replace(self.experiment, **quiet | changes), stage)

    def _cost(self, rows: list[Row]) -> float:
        if rows[0].status == "ok" and self.scored not in rows[0].values:
            who = f"{rows[0].label} on {rows[0].problem}"
            raise UsageError(f"{who} has no {self.metric.label}. Tune by regret.")
        values = [row.values.get(self.scored) for row in rows]
        return math.inf if None in values else self.metric.cost(sum(values) / len(values))  # type: ignore[arg-type]

    def _score(self, k: int, grid: Axes) -> None:
        entrant = self.field[k]
        trials = self._trials(_choice(entrant, {}), f"tuning {entrant.label}", grid=grid)
        for setting, rows in groupby(trials, lambda row: row.setting):
            self.scores[k][tuple(setting.values())] = self._cost(list(rows))

    def _is_best_still(self, k: int) -> bool:
        """Whether its smallest step is as good as any, and no better than never moving."""
        grid, step = self._grid(k), self.field[k].optimizer.roles.get("step", "")
        if len(grid.get(step, ())) < 2 or self.metric.name not in ("regret", "objective_gap"):
            return False
        place, least = list(grid).index(step), self.scores[k][self._best(k)]
        smallest = min(v for cell, v in self.scores[k].items() if cell[place] == grid[step][0])
        if not math.isclose(smallest, least):
            return False
        still = self._cost(self._trials({"name": "constant"}, "staying still", checkpoints=1))
        return still <= least or math.isclose(still, least)

    def _best(self, k: int) -> tuple[Any, ...]:
        return min(self.scores[k], key=self.scores[k].__getitem__)

    def _edges(self, k: int) -> set[tuple[str, bool]]:
        """The axes whose top (or bottom) value beats its neighbour, and could go further."""
        grid, best, edges = self._grid(k), self._best(k), set()
        least = self.scores[k][best]
        for place, (name, axis) in enumerate(grid.items()):
            option = self.field[k].optimizer.options[name]
            for top in (False, True) if option.is_numeric and len(axis) > 1 else ():
                edge, inner = axis[::-1][:2] if top else axis[:2]
                neighbour = self.scores[k][(*best[:place], inner, *best[place + 1 :])]
                better = least < neighbour and not math.isclose(least, neighbour)
                if best[place] == edge and better and beyond(edge, inner, option) is not None:
                    edges.add((self._axis(k, name), top))
        return edges

    def _widen(self, axis: str, top: bool) -> None:
        """For every optimiser, whichever asked for it, so that the budgets stay equal."""
        everyone = range(len(self.field))
        owners = [(k, key) for k in everyone for key in self._grid(k) if self._axis(k, key) == axis]
        first, name = owners[0]
        ends = sorted(self.axes[axis] if self.relative else self._grid(first)[name], reverse=top)
        options = [self.field[k].optimizer.options[name] for k, name in owners]
        values = {beyond(ends[0], ends[1], o) for o in ([_MULTIPLE] if self.relative else options)}
        if None not in values:
            self.axes[axis] = [*ends, values.pop()]
            for k, name in owners:
                grid = self._grid(k)
                self._score(k, grid | {name: [grid[name][-top]]})

    def _mean_log_rate(self, entrant: Entrant, options: Values) -> float:
        """Over the seeds and the rounds, of the median coordinate."""
        logs = []
        for row in self._trials(_choice(entrant, options), "matching steps", checkpoints=200):
            rate = row.curves.get("lr_median", row.curves.get("lr"))
            if row.status != "ok" or rate is None:
                raise UsageError(f"{entrant.label} has no effective learning rate to match.")
            logs.append(np.average(np.log(rate), weights=np.diff(row.curves["t"], prepend=0)))
        return float(np.mean(logs))

    def _match(self, k: int, chosen: list[Values]) -> Values:
        labels = [each.label for each, match in zip(self.field, self.matches) if not match]
        if self.matches[k] not in labels:
            raise unknown("label to match", str(self.matches[k]), labels)
        if not (step := self.field[k].optimizer.roles.get("step")):
            raise UsageError(f"{self.field[k].label} has no option with which to match a step.")
        other = [each.label for each in self.field].index(str(self.matches[k]))
        target, alpha = (
            self._mean_log_rate(self.field[other], chosen[other]),
            self.defaults[k][step],
        )
        # The gradients, and so the moments, change with the step: once would not be enough.
        for _ in range(_MATCHING_PASSES):
            alpha *= math.exp(target - self._mean_log_rate(self.field[k], {step: alpha}))
        return {step: rounded(alpha)}

    def tuned(self) -> tuple[Experiment, list[Tuned]]:
        """The experiment with the chosen values written in, and how each was chosen."""
        tuned = [k for k in range(len(self.field)) if self._grid(k)]
        if not (tuned or any(self.matches)):
            names = "a step" if self.relative else " or ".join(self.axes)
            raise UsageError(f"There is nothing to tune: no optimiser has {names} left free.")
        for k in tuned:
            self._score(k, self._grid(k))
        for _ in range(_MOST_WIDENINGS):
            for name, top in sorted({edge for k in tuned for edge in self._edges(k)}):
                self._widen(name, top)
        chosen: list[Values] = [{} for _ in self.field]
        for k in tuned:
            chosen[k], who = dict(zip(self._grid(k), self._best(k))), self.field[k].label
            if math.isinf(self.scores[k][self._best(k)]):
                raise OcosimError(f"{who} diverged at every setting. Try smaller steps.")
        chosen = [self._match(k, chosen) if to else chosen[k] for k, to in enumerate(self.matches)]
        choices = [_choice(each, options) for each, options in zip(self.field, chosen)]
        best = [self._account(k, options) for k, options in enumerate(chosen)]
        return replace(self.experiment, optimizers=list(choices), options={}), best

    def _account(self, k: int, chosen: Values) -> Tuned:
        entrant, names = self.field[k], list(self._grid(k))
        trials = [
            Trial(dict(zip(names, cell)), self.metric.cost(cost) if math.isfinite(cost) else None)
            for cell, cost in sorted(self.scores[k].items())
        ]
        still = bool(trials) and self._is_best_still(k)
        return Tuned(
            self.experiment.name,
            entrant.optimizer.name,
            entrant.label,
            chosen,
            matched_to=self.matches[k],
            metric=self.tuning.metric,
            tuning_seeds=list(self.seeds),
            held_out=self.is_random,
            left_free=bool(trials or (_usual_axes(entrant) and not self.matches[k])),
            budget=len(trials),
            on_edge=bool(trials and self._edges(k)) and not still,
            trials=trials,
            best_by_not_moving=still,
        )


def _usual_axes(entrant: Entrant) -> dict[str, str]:
    """The options that are tuned unasked, each with its axis. All steps share one."""
    return {
        name: option.role or name
        for name, option in entrant.optimizer.options.items()
        if (option.role == "step" or option.trials) and name not in entrant.given
    }


def _choice(entrant: Entrant, options: Values) -> dict[str, Any]:
    return {"name": entrant.optimizer.name, "label": entrant.label} | entrant.given | options
