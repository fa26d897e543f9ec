"""The outcome of a study, as data. Nothing changes a record once it is made."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from ocosim.core.interfaces import Columns
from ocosim.core.rows import Row
from ocosim.engine.saving import Saved
from ocosim.results.findings import Findings
from ocosim.results.series import Series
from ocosim.results.tabular import write_csv
from ocosim.spec.resolve import quantities_of
from ocosim.spec.scenario import Scenario

if TYPE_CHECKING:
    import pandas

FORMAT = 1
"""Of a summary."""


@dataclass(eq=False, repr=False)
class Record:
    rows: list[Row]
    findings: Findings
    scenario: Scenario
    """Fully resolved: running it gives the same numbers."""
    provenance: dict[str, Any]
    inputs: dict[str, Any] = field(default_factory=dict)
    """Data that came from memory, certificates and pages, by the names of their files."""
    states: list[Saved] | bytes = field(default_factory=list)
    """From which its runs can go on. Those of a folder stay packed until they are needed."""

    def adding(self, notes: Any = (), **sections: Any) -> "Record":
        notes = list(dict.fromkeys([*self.findings.notes, *notes]))
        return replace(
            self, findings=msgspec.structs.replace(self.findings, notes=notes, **sections)
        )

    @cached_property
    def summary(self) -> dict[str, Any]:
        """As summary.json holds it."""
        runs = [row.as_json() for row in self.rows]
        return {"format": FORMAT, "runs": runs} | msgspec.to_builtins(self.findings)

    @property
    def runs(self) -> list[dict[str, Any]]:
        return self.summary["runs"]

    @cached_property
    def curves(self) -> list[Columns]:
        return [row.curves for row in self.rows]

    @cached_property
    def arrays(self) -> list[Columns]:
        return [row.arrays for row in self.rows]

    def series(self) -> Iterator[Series]:
        asked = {each.name: (each, quantities_of(each)) for each in self.scenario.experiments}
        tuned = {(e.experiment, e.label): e for e in self.findings.best or () if e.trials}
        for key, rows in groupby(self.rows, lambda row: (row.experiment, row.label, row.setting)):
            yield Series(list(rows), *asked[key[0]], tuned.get(key[:2]))

    def tidy_curves(self) -> Columns:
        """All curves end to end, with NaN where a run lacks a column."""
        lengths = [len(curve.get("t", ())) for curve in self.curves]
        runs = np.repeat(np.arange(len(lengths)), lengths)
        columns = {"run": runs, "t": np.zeros_like(runs)}
        for curve, end in zip(self.curves, np.cumsum(lengths).tolist()):
            for name, values in curve.items():
                if name not in columns:
                    columns[name] = np.full(len(runs), np.nan)
                columns[name][end - len(values) : end] = values
        return columns

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the curves as a CSV file, with a row for each run and checkpoint."""
        write_csv(self.tidy_curves(), Path(path))

    def dataframe(self) -> "pandas.DataFrame":
        """One row for each run, with nested values as columns such as `options.alpha`."""
        import pandas

        return pandas.json_normalize(self.runs)

    def curves_dataframe(self) -> "pandas.DataFrame":
        """One row for each run and checkpoint."""
        import pandas

        names = pandas.DataFrame(self.runs, columns=["run", "experiment", "label", "seed"])
        return names.merge(pandas.DataFrame(self.tidy_curves()), on="run")
