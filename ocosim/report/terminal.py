"""What a terminal shows: a progress bar, and a result as text."""

import io
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from ocosim.data import describe_reading
from ocosim.report.answers import verdict_parts
from ocosim.report.tables import MAIN, Table, settings, tables
from ocosim.results.findings import Proof, Verdict
from ocosim.results.record import Record
from ocosim.spec.scenario import Experiment

_PATIENCE_SECONDS = 1.0
_PUBLISHED = ("train-accuracy", "test-accuracy")


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Callable[[str, float], None]]:
    """Gives `update(stage, share)`. The bar appears only if the work turns out to be long."""
    started, bars = time.monotonic(), list[Any]()
    wanted = wanted and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    with ExitStack() as stack:

        def update(stage: str, share: float) -> None:
            if not bars and wanted and time.monotonic() - started > _PATIENCE_SECONDS:
                from rich.console import Console
                from rich.markup import escape
                from rich.progress import Progress

                bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                bars.extend([stack.enter_context(bar), bar.add_task(stage, total=1), escape])
            if bars:
                bar, task, escape = bars
                bar.update(task, description=escape(stage), completed=share)

        yield update


def wrapped(text: str, indent: str = "", hanging: str = "  ") -> str:
    width = min(shutil.get_terminal_size((100, 24)).columns, 120)
    whole: Any = {"break_long_words": False, "break_on_hyphens": False}
    return textwrap.TextWrapper(width, indent, indent + hanging, **whole).fill(text)


def table_text(table: Table, most: int = 40) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in table.header:
        grid.add_column(name, justify="left" if table.is_text(name) else "right")
    for cells in table.cells()[:most]:
        grid.add_row(*map(Text, cells))
    # Wider than any table, so that no number is ever cut short.
    buffer = io.StringIO()
    Console(file=buffer, width=10_000, color_system=None, force_jupyter=False).print(grid)
    more = [f"... and {len(table.rows) - most} more rows"] if table.rows[most:] else []
    return "\n".join([table.title, *map(str.rstrip, buffer.getvalue().splitlines()), *more])


def settings_lines(record: Record, experiment: Experiment) -> list[tuple[str, str]]:
    first, count = int(experiment.seed or 0), int(experiment.seeds or 1)
    seeds = f"seed {first}" if count == 1 else f"seeds {first} to {first + count - 1}"
    grid = "".join(f", {len(axis)} values of {key}" for key, axis in experiment.grid.items())
    data = {"data": experiment.data, "test_data": experiment.test_data}
    problem = settings({k: v for k, v in data.items() if v} | experiment.set)
    lines = [(experiment.name, f"T = {experiment.rounds:,}, {seeds}{grid}; {problem}")]
    for choice in experiment.choices:
        method = record.findings.methods[choice.pop("name")]
        lines.append((f"{choice.pop('label')} [{method.label}]", settings(choice)))
    return lines


def _verdict(verdict: Verdict) -> str:
    lines = [f"Verdict on {verdict.label}, {verdict.experiment}"]
    for heading, sentences in verdict_parts(verdict).items():
        lines += [f"  {heading}:", *(wrapped(f"- {sentence}", "    ") for sentence in sentences)]
    return "\n".join(lines)


def _proof(proof: Proof, options: tuple[str, str]) -> str:
    claim = f", on {proof.claim}" if proof.claim else ""
    lines = [*proof.sentences, f"Options: {options[1]}", f"Files: {', '.join(proof.files)}"]
    return "\n".join([f"{options[0]}{claim}: {proof.verdict}", *(wrapped(s, "  ") for s in lines)])


def _against_adversaries(record: Record) -> list[str]:
    lines = [settings_lines(record, each)[1] for each in record.scenario.experiments]
    if record.findings.atlas:
        listed = tables(record)["atlas"]
        blocked = [
            f"{p.label} is open: {p.reason}." for p in record.findings.proofs or () if p.reason
        ]
        return [
            table_text(listed, len(listed.rows)),
            *filter(None, ["\n".join(map(wrapped, blocked))]),
        ]
    if proofs := record.findings.proofs:
        table = [table_text(tables(record)["proofs"])] * (len(proofs) > 1)
        return [*table, *(_proof(each, lines[each.run]) for each in proofs)]
    found = tables(record)
    return [table_text(found[name]) for name in ("search", "claims") if name in found]


def _is_brief(record: Record) -> bool:
    """With many experiments, options and verdicts would bury the table. The files have them all."""
    return len(record.scenario.experiments) > 2


def _of_experiments(record: Record) -> list[str]:
    found, experiments = tables(record), record.scenario.experiments
    published = [name for name in _PUBLISHED if name in found]
    names = [*published, "claims"] if published else list(MAIN)
    if "results" in names and "F - F*" in found["results"].header:
        names.append("rates")
    if "results" in names and len(experiments) == 1:
        (only,), results = experiments, found["results"]
        where = f"Results on {only.name} at T = {only.rounds:,}"
        found["results"] = replace(results, title=results.title.replace("Results", where))
    blocks = [table_text(found[name]) for name in names if name in found]
    return (
        blocks if _is_brief(record) else [*blocks, *map(_verdict, record.findings.verdicts or ())]
    )


def _options(record: Record) -> list[str]:
    findings, experiments, lines = record.findings, record.scenario.experiments, []
    if findings.searches:
        own = dict.fromkeys(settings_lines(record, each)[1] for each in experiments)
        return [wrapped(" ".join(line)) for line in own]
    for experiment in () if findings.proofs else experiments:
        (name, problem), *optimizers = settings_lines(record, experiment)
        lines.append(wrapped(f"{name}: {problem}", hanging="    "))
        lines += [wrapped(" ".join(line), "  ") for line in optimizers if not _is_brief(record)]
    if lines and _is_brief(record):
        methods = (f"{name} [{each.label}]" for name, each in findings.methods.items())
        lines.append(wrapped(f"Methods: {', '.join(methods)}"))
    return lines


def as_text(record: Record) -> str:
    scenario, blocks = record.scenario, []
    if scenario.title:
        title = scenario.title + (f" [{scenario.label}]" if scenario.label else "")
        blocks.append(wrapped(f"{title}. {scenario.description}".rstrip(), hanging=""))
    blocks += (_against_adversaries if record.findings.is_adversarial else _of_experiments)(record)
    readings = () if record.findings.is_adversarial else record.findings.files or ()
    for paragraphs in record.findings.notes, list(map(describe_reading, readings)):
        blocks += ["\n".join(map(wrapped, paragraphs))] * bool(paragraphs)
    if options := _options(record):
        blocks.append("\n".join(["Settings", *options]))
    return "\n\n".join(blocks)
