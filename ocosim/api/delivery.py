"""What every study shares: from keywords to a scenario, and from its record to a folder."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from ocosim.api.plugins import load_plugin
from ocosim.api.result import Diverged, Interrupted, PathLike, Result, check_formats
from ocosim.core import limits
from ocosim.core.errors import UsageError
from ocosim.core.interrupts import Interrupts, one_interrupt
from ocosim.core.options import parse_count
from ocosim.jit import is_off
from ocosim.report.figures import find_panel
from ocosim.report.terminal import progress_bar
from ocosim.results.folder import contents, held, new_folder, refusal
from ocosim.results.record import Record
from ocosim.results.storage import write_record
from ocosim.results.work_log import is_resumable, remove_log
from ocosim.spec.request import Request, build_scenario
from ocosim.spec.scenario import Scenario
from ocosim.studies.keeping import AlreadyDone, Keeper
from ocosim.studies.runner import Runner, Stopped, default_threads, is_sweep

Study = Callable[[Scenario, Runner], Record]
_SPELLINGS = {"claim": "claims", "records": "record"}


class Unfinished(KeyboardInterrupt):
    """Ctrl-C before a study had runs to show. The same call resumes from `folder`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(f"the work so far is in {folder}, and with that `out` the call resumes")
        self.folder = folder


@dataclass
class Delivery:
    """How a study is run, and where it goes. None of this changes a number."""

    out: PathLike | bool | None = None
    """A folder; True for a new one under results/runs; None to save nothing."""
    plot: bool = True
    formats: str | Iterable[str] = "png"
    report: bool | None = None
    threads: Any = field(default_factory=default_threads)
    scheduler: str | None = None
    plugins: Iterable[PathLike] | PathLike = ()
    progress: bool = True
    command: str | None = None
    """The command line that asked for it, to be kept with the result."""
    show: Callable[[Result], None] = lambda result: None
    """Called as soon as the numbers are known, before anything is saved."""

    def __post_init__(self) -> None:
        self.formats = check_formats(self.formats)
        self.threads = parse_count("threads", self.threads)
        limits.require(self.threads, limits.THREADS, "threads")

    def load_plugins(self) -> None:
        for each in [self.plugins] if isinstance(self.plugins, str | os.PathLike) else self.plugins:
            load_plugin(each)


def _take(kind: Any, keywords: dict[str, Any]) -> Any:
    names = {each.name for each in fields(kind)} & keywords.keys()
    return kind(**{name: keywords.pop(name) for name in names})


def split(keywords: dict[str, Any], optimizers: Any) -> tuple[Delivery, Request]:
    keywords = {_SPELLINGS.get(k, k): value for k, value in keywords.items() if value is not None}
    if "T" in keywords:
        raise UsageError("In Python the horizon is rounds=, and not T=.")
    for name in ("set", "grid", "options"):
        if not isinstance(keywords.get(name, {}), Mapping):
            raise UsageError(f"{name} takes a dict from names to values, not {keywords[name]!r}.")
    delivery, request = _take(Delivery, keywords), _take(Request, keywords)
    request.optimizers, request.options = optimizers, request.options | keywords
    return delivery, request


def perform(
    target: Any,
    optimizers: Any,
    keywords: dict[str, Any],
    study: Study,
    reopens: bool = False,
    name: str = "",
) -> Result:
    delivery, request = split(keywords, optimizers)
    delivery.load_plugins()
    scenario = build_scenario(target, request)
    name = name or Path(str(getattr(target, "name", target))).stem
    return deliver(scenario, delivery, study, name, reopens or is_sweep(scenario))


def deliver(
    scenario: Scenario, delivery: Delivery, study: Study, name: str, reopens: bool
) -> Result:
    """If it `reopens`, a folder that holds this very study, finished, is opened and not refused."""
    for figure in scenario.figures:
        find_panel(scenario, figure)
    fresh = delivery.out is True
    path = new_folder(name) if fresh else delivery.out
    holding = held(Path(path), fresh) if path else nullcontext()  # type: ignore[arg-type]
    with one_interrupt() as interrupts, holding as folder:
        if folder and contents(folder) and not (reopens or is_resumable(folder)):
            raise refusal(folder)
        keeper = Keeper(folder, reopens)
        try:
            result, stopped = _run_and_store(study, scenario, delivery, keeper, interrupts)
        except Exception:
            if not is_sweep(scenario):
                keeper.discard_if_slight()
            raise
        try:
            interrupts.unshield()
            if folder and not stopped:
                result.publish(folder, delivery.formats if delivery.plot else (), delivery.report)
            interrupts.shield()
        except KeyboardInterrupt:
            stopped = True
    if stopped:
        raise Interrupted(result)
    # Beside a verdict, a run is only an illustration.
    diverged = any(row.status == "diverged" and not row.setting for row in result.rows)
    if diverged and not result.findings.proofs:
        raise Diverged(result)
    return result


def _run_and_store(
    study: Study, scenario: Scenario, delivery: Delivery, keeper: Keeper, interrupts: Interrupts
) -> tuple[Result, bool]:
    """The result, and whether a signal cut it short."""
    folder = keeper.folder
    try:
        with progress_bar(delivery.progress and not is_off()) as progress:
            runner = Runner(delivery.threads, delivery.scheduler, progress, keeper)
            record, stopped = study(scenario, runner), False
            interrupts.shield()
    except Stopped as stop:
        record, stopped = stop.record, True
    except AlreadyDone as done:
        record, stopped = done.record, False
    except KeyboardInterrupt:
        if folder and keeper.log:
            raise Unfinished(folder) from None
        raise
    result = Result.of(record, folder)
    result.provenance.setdefault("command", delivery.command)
    try:
        delivery.show(result)
    finally:
        if folder and (keeper.log or not contents(folder)):
            write_record(result, folder)
        if folder and not stopped:
            remove_log(folder)
    return result, stopped
