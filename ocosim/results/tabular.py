"""Tables as CSV."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from ocosim.core.interfaces import Columns

_ROWS_AT_ONCE = 20_000


def as_csv(header: list[str], rows: Iterable[Iterable[Any]]) -> str:
    def inert(value: Any) -> Any:
        # A spreadsheet would run such text as a formula.
        return (
            f"'{value}"
            if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
            else value
        )

    writer = csv.writer(buffer := io.StringIO(), lineterminator="\n")
    writer.writerow(map(inert, header))
    writer.writerows(map(inert, row) for row in rows)
    return buffer.getvalue()


def write_csv(columns: Columns, path: Path) -> None:
    # Rows of numbers in JSON are CSV but for the brackets, and msgspec is ten times the faster.
    with open(path, "wb") as file:
        file.write(as_csv(list(columns), ()).encode())
        for first in range(0, len(next(iter(columns.values()))), _ROWS_AT_ONCE):
            rows = zip(
                *(column[first : first + _ROWS_AT_ONCE].tolist() for column in columns.values())
            )
            text = msgspec.json.encode(list(rows))[2:-2]
            file.write(text.replace(b"],[", b"\n").replace(b"null", b"") + b"\n")
