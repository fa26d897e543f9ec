"""A scenario from end to end: tune what is to be tuned, run, and add what the studies find."""

from typing import Any

from msgspec.structs import replace

from ocosim.results.findings import Tuned
from ocosim.results.record import Record
from ocosim.spec.scenario import Scenario
from ocosim.studies import notes
from ocosim.studies.runner import Runner, Stopped
from ocosim.studies.statistics import grid_rates, paired_differences, rates
from ocosim.studies.tune import Tuner
from ocosim.studies.verdict import verdict


def run_scenario(scenario: Scenario, runner: Runner, said: list[str]) -> Record:
    """Each experiment has a name by now. `said` are the notes so far."""
    tuners = [Tuner(runner, each) if each.tune else None for each in scenario.experiments]
    if any(tuners):
        pairs = zip(scenario.experiments, tuners)
        resolved = [t.untuned if t else runner.resolver.resolve(each) for each, t in pairs]
        runner.begin(resolved, [t and t.terms for t in tuners])
    tuned = [t.tuned() if t else (each, []) for each, t in zip(scenario.experiments, tuners)]
    scenario = replace(scenario, experiments=[each for each, _ in tuned])
    best = [each for _, chosen in tuned for each in chosen]
    try:
        return _with_findings(runner.record(scenario, said), best, tuners)
    except Stopped as stopped:
        raise Stopped(_with_findings(stopped.record, best, tuners)) from None


def _with_findings(record: Record, best: list[Tuned], tuners: list[Tuner | None]) -> Record:
    series = [each for each in record.series() if not each.asked.grid] if any(record.curves) else []
    sections: dict[str, Any] = {"rates": [rate for each in series for rate in rates(each)]}
    if any({"rounds", "problem.delay"} & set(each.grid) for each in record.scenario.experiments):
        sections["grid_rates"] = list(grid_rates(list(record.series())))
    if any(row.bounds for row in record.rows):
        sections["verdicts"] = [verdict(e) for e in series if any(row.bounds for row in e.rows)]
    if best:
        sections |= {"best": best, "comparisons": []}
    for tuner in filter(None, tuners):
        rivals = [each for each in series if each.experiment == tuner.experiment.name]
        names = tuner.tuning.metric, tuner.metric.name
        sections["comparisons"] += paired_differences(rivals, *names)
    return record.adding([*notes.on_tuning(best), *notes.on_accuracy(record.rows)], **sections)
