"""Tables as Markdown, CSV and LaTeX. A user's text stays text, but for TeX in LaTeX."""

import re
from typing import Any

from ocosim.core.rows import Row
from ocosim.report.tables import Table, tables
from ocosim.report.text import latex_text
from ocosim.results.record import Record
from ocosim.results.tabular import as_csv


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", " ".join(text.split()))


def as_markdown(table: Table) -> str:
    rule = ["---" if table.is_text(name) else "---:" for name in table.header]
    lines = [list(map(markdown_text, table.header)), rule, *table.cells(markdown_text)]
    return f"{table.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_latex(table: Table) -> str:
    columns = "".join("l" if table.is_text(name) else "r" for name in table.header)
    lines = [list(map(latex_text, table.header)), *table.cells(latex_text)]
    header, *body = (" & ".join(line) + r" \\" for line in lines)
    top = [f"% {table.title}. Needs booktabs.", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    return "\n".join([*top, header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def _cells_csv(record: Record) -> str:
    """A sweep's tidy table: a row for each run, a column for each axis and each number."""
    axes = list(dict.fromkeys(key for row in record.rows for key in row.setting))
    samples = {tuple(row): row for row in record.runs}.values()
    items = (item for row in samples for item in row.items() if item[0] != "x")
    scalars = list(dict.fromkeys(k for k, v in items if not isinstance(v, dict | list)))

    def cells(row: Row, flat: dict[str, Any]) -> list[Any]:
        x = row.x[0] if row.x and row.dimension == 1 else None
        return [*map(row.setting.get, axes), *map(flat.get, scalars), x]

    return as_csv([*axes, *scalars, "x"], map(cells, record.rows, record.runs))


def _coordinates_csv(record: Record) -> str:
    """An audit's cases for each run and coordinate."""
    audited = [(run, arrays) for run, arrays in enumerate(record.arrays) if "last_switch" in arrays]
    names = [name for name in audited[0][1] if name not in ("x", "output")]
    rows = (
        [run, coordinate, *(None if value != value else int(value) for value in values)]
        for run, arrays in audited
        for coordinate, values in enumerate(zip(*(arrays[name].tolist() for name in names)))
    )
    return as_csv(["run", "coordinate", *names], rows)


def table_files(record: Record) -> dict[str, bytes]:
    files: dict[str, str] = {}
    for name, table in tables(record).items():
        header = table.header
        rows = ([None if (v := row.get(k)) != v else v for k in header] for row in table.rows)
        files |= {
            f"table-{name}.md": as_markdown(table),
            f"table-{name}.csv": as_csv(header, rows),
            f"table-{name}.tex": as_latex(table),
        }
    if any(each.grid for each in record.scenario.experiments):
        files["cells.csv"] = _cells_csv(record)
    if any("last_switch" in arrays for arrays in record.arrays):
        files["coordinates.csv"] = _coordinates_csv(record)
    return {name: text.encode() for name, text in files.items()}
