"""A result as users hold it: a record that can show, draw and save itself."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from msgspec import UNSET

from ocosim.core.errors import OcosimError, UsageError
from ocosim.report.figures import check_request, chosen
from ocosim.report.style import Style
from ocosim.results.folder import as_writer, contents, held, refusal, write_files
from ocosim.results.naming import relabelled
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
        **look: Any,
    ) -> Any:
        """All figures by name; or the one named; or one experiment's panel, drawn into `ax`.

        `look` may have `colors` and `labels` (dicts by label), `style` ("column", "two-column" or
        Matplotlib's), `size` in inches, and False for `guides`, `bands`, `legend` or `titles`.
        """
        from ocosim.report import drawing

        style = Style.of(look)
        if ax is not None:
            return drawing.draw_into(ax, self, figure, style, experiment, label)
        if label is not None:
            raise UsageError("label= chooses what to draw into ax=, and needs it.")
        check_request(self, (), style)
        if figure is not None:
            return drawing.make_figure(self, figure, style, experiment)
        drawn = {name: drawing.make_figure(self, name, style, experiment) for name in chosen(self)}
        return drawing.Gallery(drawn)

    def html(self) -> str:
        """A self-contained page: the answer, verdicts, figures, tables and settings."""
        from ocosim.report.page import page

        return page(self, {}, Style())

    def save(
        self,
        path: PathLike,
        *,
        plot: bool = True,
        formats: str | Iterable[str] = "png",
        report: bool | None = None,
        figures: Iterable[str] = (),
        **look: Any,
    ) -> Path:
        """Write a result folder. One that is not empty is refused. `look` is as for `plot`."""
        formats = check_formats(formats)
        with held(Path(path)) as folder:
            if contents(folder):
                raise refusal(folder)
            # A slip in the look must leave the folder free for the next try.
            check_request(self, figures, Style.of(look))
            write_record(self, folder)
            self.folder = folder
            self.publish(folder, formats if plot else (), report, figures, **look)
        return folder

    def publish(
        self,
        folder: Path,
        formats: Iterable[str],
        report: bool | None,
        figures: Iterable[str] = (),
        **look: Any,
    ) -> list[Path]:
        """Write the tables, the figures in each format, and by default the page of any verdicts.

        `look` is as for `plot`.
        """
        from ocosim.report.drawing import figure_files
        from ocosim.report.files import table_files

        style, findings = Style.of(look), self.findings
        check_request(self, figures, style)
        files = table_files(relabelled(self, style.labels))
        files |= figure_files(self, formats, figures, style)
        has_verdicts = findings.verdicts is not UNSET or findings.proofs
        if report or (report is None and formats and has_verdicts):
            from ocosim.report.page import page

            files["report.html"] = page(self, files, style).encode()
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
