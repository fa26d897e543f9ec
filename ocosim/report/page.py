"""A result as one self-contained HTML page."""

from collections.abc import Mapping
from typing import Any

import jinja2

from ocosim.data import describe_reading
from ocosim.report.answers import answers, side_by_side
from ocosim.report.drawing import data_url, make_figure, render
from ocosim.report.figures import chosen, find_panel
from ocosim.report.style import Style
from ocosim.report.tables import MAIN, tables
from ocosim.report.terminal import settings_lines
from ocosim.results.naming import panel_titles, relabelled
from ocosim.results.record import Record
from ocosim.spec.scenario import to_toml

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("ocosim.report", "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {
    "describe_reading": describe_reading,
    "side_by_side": side_by_side,
}


def _context(record: Record) -> dict[str, Any]:
    findings = record.findings
    # Beside verdicts the runs only illustrate, and the atlas's own table has its verdicts.
    later = ["results"] * findings.is_adversarial + ["proofs"] * bool(findings.atlas)
    main = [name for name in MAIN if name not in later]
    return {
        "findings": findings,
        "scenario": record.scenario,
        "tables": tables(record),
        "main": main,
    }


def fragment(record: Record) -> str:
    """The main tables and the verdicts, for a notebook."""
    return _TEMPLATES.get_template("fragment.html").render(_context(record))


def _title(record: Record) -> str:
    titles = ", ".join(dict.fromkeys(panel_titles(record).values()))
    return record.scenario.title or f"{'Audit' if record.findings.verdicts else 'Runs'} on {titles}"


def page(record: Record, drawn: Mapping[str, bytes], style: Style) -> str:
    """`drawn` has the figure files that need not be drawn again."""
    images = {
        name: drawn.get(f"{name}.png") or render(make_figure(record, name, style), "png")
        for name in chosen(record)
    }
    toml, record = to_toml(record.scenario).decode(), relabelled(record, style.labels)
    return _TEMPLATES.get_template("page.html").render(
        _context(record),
        title=_title(record),
        answers=answers(record),
        # A PNG's width is in its bytes 16 to 20; at 200 dots an inch, half of it reads well.
        figures=[
            (
                name,
                data_url(png),
                int.from_bytes(png[16:20]) // 2,
                find_panel(record.scenario, name).caption,
            )
            for name, png in images.items()
        ],
        settings=[
            line for each in record.scenario.experiments for line in settings_lines(record, each)
        ],
        toml=toml,
        provenance=record.provenance,
    )
