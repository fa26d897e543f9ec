"""A result as users hold it: a record that can show, draw and save itself."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from msgspec import UNSET

from ocosim.core.errors import OcosimError, UsageError
from ocosim.results.folder import as_writer, contents, held, refusal, write_files
from ocosim.results.record import Record
from ocosim.results.storage import read_record, write_record

PathLike = str | os.PathLike[str]
FORMATS = ("png", "svg", "pdf")


@dataclass(eq=False, repr=False)
class Result(Record):
    folder: Path | None = None
    """Where it was saved, or loaded from."""

    @classmethod
    def of(cls, record: Record, folder: Path | None) -> "Result":
        return cls(**{f.name: getattr(record, f.name) for f in fields(Record)}, folder=folder)

    def plot(
        self,
        figure: str | None = None,
        *,
        ax: Any = None,
        experiment: str | None = None,
        label: str | None = None,
    ) -> Any:
        """All figures by name; or the one named; or one experiment's panel, drawn into `ax`."""
        from ocosim.report import figures

        if ax is not None:
            return figures.draw_into(ax, self, figure, experiment, label)
        if label is not None:
            raise UsageError("label= chooses what to draw into ax=, and needs it.")
        if figure is not None:
            return figures.make_figure(self, figure, experiment)
        names = figures.chosen(self)
        return figures.Gallery({k: figures.make_figure(self, k, experiment) for k in names})

    def html(self) -> str:
        """A self-contained page: verdict, figures, tables and settings."""
        from ocosim.report.page import page

        return page(self, {})

    def save(
        self,
        path: PathLike,
        *,
        plot: bool = True,
        formats: str | Iterable[str] = "png",
        report: bool | None = None,
    ) -> Path:
        """Write a result folder. One that is not empty is refused."""
        formats = check_formats(formats)
        with held(Path(path)) as folder:
            if contents(folder):
                raise refusal(folder)
            write_record(self, folder)
            self.folder = folder
            self.publish(folder, formats if plot else (), report)
        return folder

    def publish(
        self, folder: Path, formats: Iterable[str], report: bool | None, figures: Iterable[str] = ()
    ) -> list[Path]:
        """Write the tables, the figures in each format, and by default an audit's page."""
        from ocosim.report.figures import figure_files
        from ocosim.report.files import table_files

        files = table_files(self) | figure_files(self, formats, figures)
        if report or (report is None and formats and self.findings.verdicts is not UNSET):
            from ocosim.report.page import page

            files["report.html"] = page(self, files).encode()
        return write_files(folder, {name: as_writer(content) for name, content in files.items()})

    def __repr__(self) -> str:
        from ocosim.report.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from ocosim.report.page import fragment

        return fragment(self)

    def extend(self, rounds: Any = None, **keywords: Any) -> "Result":
        """A new result, of these runs at a longer horizon. See `ocosim.extend`."""
        from ocosim.api.calls import extend

        return extend(self, rounds, **keywords)


def check_formats(formats: str | Iterable[str]) -> tuple[str, ...]:
    listed = [formats] if isinstance(formats, str) else formats
    names = [name.strip().lower() for each in listed for name in each.split(",")]
    for name in set(names) - set(FORMATS):
        raise UsageError(f"Figures are drawn as {', '.join(FORMATS)}, not {name!r}.")
    return tuple(dict.fromkeys(names))


def load(path: PathLike) -> Result:
    """Open a result folder. This never runs code from it."""
    return Result.of(read_record(Path(path)), Path(path))


class Diverged(OcosimError):
    """A run's state stopped being finite. `result` has every run, and the checkpoints before."""

    def __init__(self, result: Result) -> None:
        failed = [row for row in result.rows if row.status == "diverged"]
        row, others = failed[0], f" {len(failed) - 1:,} more diverged." if failed[1:] else ""
        super().__init__(f"{row.label} on {row.experiment}, seed {row.seed}: {row.message}{others}")
        self.result = result


class Interrupted(KeyboardInterrupt):
    """Ctrl-C. `result` has the finished checkpoints, with their rows marked as partial."""

    def __init__(self, result: Result) -> None:
        super().__init__("the finished checkpoints are in this exception's `result`")
        self.result = result
