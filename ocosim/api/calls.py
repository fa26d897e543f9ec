"""The Python calls, which the commands are thin wrappers of. docs/python.md lists the keywords."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ocosim.api.delivery import Study, deliver, perform, split
from ocosim.api.plugins import load_plugin
from ocosim.api.result import PathLike, Result
from ocosim.core.errors import UsageError, unknown
from ocosim.results.record import Record
from ocosim.spec.scenario import Experiment, Scenario, Tuning, as_choices
from ocosim.spec.syntax import parse_names
from ocosim.studies import extend as extending
from ocosim.studies.audit import audited
from ocosim.studies.runner import Runner, available
from ocosim.studies.study import run_scenario


def _each(change: Callable[[Experiment, Runner], Experiment]) -> Study:
    def study(scenario: Scenario, runner: Runner) -> Record:
        scenario, notes = available(scenario, runner.resolver)
        experiments = [change(each, runner) for each in scenario.experiments]
        return run_scenario(replace(scenario, experiments=experiments), runner, notes)

    return study


def run(problem: Any, optimizers: Any = None, **keywords: Any) -> Result:
    """Run optimisers on a problem, or run a scenario.

    Keywords are the command's flags: rounds, seeds, seed, data, test_data, set, checkpoints,
    regret, window, coordinates, record, claims, threads, out, plot, formats, report, plugins,
    progress. Any other is an option of each optimiser that has it, or else of the problem.
    """
    return perform(problem, optimizers, keywords, _each(lambda experiment, runner: experiment))


def audit(problem: Any, optimizers: Any = None, *, rivals: bool = True, **keywords: Any) -> Result:
    """As `run`, and check the proof on the way: cases, ledger, bounds and a verdict."""
    study = _each(lambda experiment, runner: audited(experiment, runner.resolver, rivals))
    return perform(problem, optimizers, keywords, study)


def sweep(problem: Any, optimizers: Any = None, **keywords: Any) -> Result:
    """As `run`, for every cell of `grid={"alpha": [0.1, 1], "beta1": "lin:0:0.9:10"}`.

    `metric` names the quantity that is ranked and drawn. With `out`, the same call resumes after a
    kill. With `scheduler`, it runs on Dask.
    """

    def swept(experiment: Experiment, runner: Runner) -> Experiment:
        if not experiment.grid:
            raise UsageError("A sweep needs a grid, such as --grid alpha=log:0.01:10:7.")
        return experiment

    return perform(problem, optimizers, keywords, _each(swept))


def tune(
    problem: Any,
    optimizers: Any = None,
    *,
    metric: str | None = None,
    tuning_seeds: Any = None,
    **keywords: Any,
) -> Result:
    """Choose each optimiser's step, or the options of `grid`, and compare them on other seeds."""

    def tuned(experiment: Experiment, runner: Runner) -> Experiment:
        given = {"metric": metric, "seeds": tuning_seeds, "grid": experiment.grid or None}
        given = {key: value for key, value in given.items() if value is not None}
        return replace(experiment, tune=replace(experiment.tune or Tuning(), **given), grid={})

    return perform(problem, optimizers, keywords, _each(tuned), reopens=True)


def extend(
    source: Result | PathLike, rounds: Any = None, *, replay: bool | None = None, **keywords: Any
) -> Result:
    """Go on to round `rounds` from a result or a folder, finished, interrupted or killed.

    `replay` starts again from round 1, for a plain run's checkpoints; by default, if that adds
    little. The other keywords say where the result goes, as for `run`.
    """
    delivery, request = split(keywords, None)
    for name, value in vars(request).items():
        if value is not None and not (isinstance(value, dict | tuple) and not value):
            given = next(iter(value)) if name == "options" else name
            raise UsageError(f"extend changes only the horizon, and takes no {given}.")
    delivery.load_plugins()
    if isinstance(source, Result):
        old = extending.Source.of(source, source.folder)
    else:
        old = extending.Source.in_folder(Path(source))

    def say(sentence: str) -> None:
        if delivery.progress:
            print(sentence, file=sys.stderr)

    def study(scenario: Scenario, runner: Runner) -> Record:
        return extending.extend(old, rounds, replay, runner, say)

    return deliver(old.scenario, delivery, study, old.scenario.experiments[0].problem, False)


def _on_own_sequences(name: str, optimizers: Any, keywords: dict[str, Any], study: Any) -> Result:
    for key in ("seeds", "grid", "data", "test_data", "window", "checkpoints"):
        if keywords.get(key) is not None:
            raise UsageError(f"{name} makes its own sequences, and takes no {key}.")

    def of_experiment(scenario: Scenario, runner: Runner) -> Record:
        return study(scenario.experiments[0], runner)

    return perform("ambush", optimizers, keywords, of_experiment, True, name)


def search(
    optimizers: Any,
    *,
    objective: str | None = None,
    budget: Any = None,
    max_period: Any = None,
    **keywords: Any,
) -> Result:
    """Look for the gradients that maximise the regret, a claim's violation, or `objective`."""
    # The prover takes a while to import, and most calls have no use for it.
    from ocosim.studies.search.study import search

    study = partial(search, objective=objective, budget=budget, longest=max_period)
    return _on_own_sequences("search", optimizers, keywords, study)


def prove(optimizers: Any, *, for_all: Any = (), **keywords: Any) -> Result:
    """Prove that each rule's regret is O(sqrt T), or refute it; or do so for each of `claims`.

    The options named in `for_all` become symbols. The verdicts are in `summary["proofs"]`.
    """
    from ocosim.studies.prove import prove

    return _on_own_sequences("prove", optimizers, keywords, partial(prove, for_all=for_all))


def atlas(*, only: Any = (), **keywords: Any) -> Result:
    """`prove` for every optimiser of the atlas, and the map of Adam's periods.

    `only` keeps the entries whose --opt contains one of these words, and leaves out the map.
    """
    from ocosim.studies import atlas

    words = parse_names(only)
    listed = [e for e in atlas.entries() if not words or any(w.lower() in e.opt for w in words)]
    if not listed:
        raise unknown("entry of the atlas", words[0], [each.opt for each in atlas.entries()])
    load_plugin(atlas.RULES)
    choices = [as_choices(each.opt)[0] | {"label": each.opt} for each in listed]
    study = partial(atlas.atlas, listed=listed, mapped=not words)
    return _on_own_sequences("atlas", choices, keywords, study)
