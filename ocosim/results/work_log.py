"""The work of a study, stored as it goes, so that one that is killed can resume.

`cells.log` names the study in its first line. Each other line is a checksum and some small answers,
as JSON. `unfinished/` has what holds arrays: runs with curves, and the states of runs.
"""

import shutil
import time
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from ocosim.core.errors import OcosimError
from ocosim.core.rows import Outcome
from ocosim.engine.saving import Saved
from ocosim.results import states
from ocosim.results.folder import Writer, as_writer, contents, refusal, write_files

_NAME, UNFINISHED = "cells.log", "unfinished"
_Runs = tuple[dict[str, Outcome], list[Saved]]


@dataclass
class Work:
    answers: dict[str, msgspec.Raw] = field(default_factory=dict)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    saved: list[Saved] = field(default_factory=list)


def read_work(folder: Path) -> Work:
    """A line or a file that is torn or damaged is passed over, and its work is done again."""
    work = Work()
    with open(folder / _NAME, "rb") as file:
        for line in (line[9:-1] for line in file if line[:9] == _checksum(line[9:-1])):
            work.answers |= msgspec.json.decode(line, type=dict[str, msgspec.Raw])
    for path in sorted((folder / UNFINISHED).glob("*.runs")):
        outcomes, saved = states.unpacked(path.read_bytes(), _Runs) or ({}, [])
        work.outcomes |= outcomes
        work.saved += saved
    return work


class WorkLog:
    def __init__(self, folder: Path, study: str) -> None:
        self._path, self._unfinished = folder / _NAME, folder / UNFINISHED
        self.is_new, self.opened = not contents(folder), time.monotonic()
        header = f"ocosim sweep {study}\n".encode()
        if self.is_new:
            write_files(folder, {_NAME: as_writer(header)})
        elif is_resumable(folder) and _first_line(self._path) == header:
            self._append(b"\n")
        else:
            raise refusal(folder, "holds a different study")
        self._unfinished.mkdir(exist_ok=True)
        self._number = len(list(self._unfinished.glob("*.runs")))
        self._running = self._new_name()

    def _new_name(self) -> str:
        self._number += 1
        taken = (self._unfinished / (name := f"{self._number}.runs")).exists()
        return self._new_name() if taken else name

    def add(self, answers: dict[str, Any]) -> None:
        line = msgspec.json.encode(answers)
        self._append(_checksum(line) + line + b"\n")

    def add_files(self, writers: dict[str, Writer]) -> None:
        write_files(self._unfinished, writers)

    def add_runs(self, outcomes: dict[str, Outcome], saved: list[Saved]) -> None:
        if outcomes or saved:
            self.add_files({self._new_name(): as_writer(states.packed((outcomes, saved), 0))})

    def replace_running(self, saved: list[Saved]) -> None:
        if saved:
            self.add_files({self._running: as_writer(states.packed(({}, saved), 0))})

    def _append(self, content: bytes) -> None:
        try:
            with open(self._path, "ab") as file:
                file.write(content)
        except OSError as error:
            raise OcosimError(
                f"Cannot write to {self._path}: {error.strerror}. The cells stored so far are "
                "safe, and the same command resumes from them."
            ) from None


def is_resumable(folder: Path) -> bool:
    return (folder / _NAME).exists()


def remove_log(folder: Path) -> None:
    if is_resumable(folder):
        shutil.rmtree(folder / UNFINISHED, ignore_errors=True)
        (folder / _NAME).unlink()


def _first_line(path: Path) -> bytes:
    with open(path, "rb") as file:
        return file.readline()


def _checksum(content: bytes) -> bytes:
    return b"%08x " % zlib.crc32(content)
