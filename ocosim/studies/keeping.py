"""What a study has worked out is kept, so that it is not worked out again after a kill."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ocosim.core.errors import OcosimError
from ocosim.core.rows import Outcome
from ocosim.engine.resuming import Place
from ocosim.engine.saving import Saved
from ocosim.monitors.runs import Run
from ocosim.results.folder import contents, refusal
from ocosim.results.record import Record
from ocosim.results.storage import PROVENANCE, SUMMARY, read_json, read_record
from ocosim.results.work_log import Work, WorkLog, is_resumable, read_work, remove_log
from ocosim.studies.identity import digest, our_code

SECONDS_BETWEEN_WRITES = 20.0
T = TypeVar("T")


class AlreadyDone(Exception):
    """The folder holds this very study, finished."""

    def __init__(self, record: Record) -> None:
        self.record = record


def furthest(saved: list[Saved], keys: list[str], runs: list[Run]) -> dict[int, Place]:
    """Each run's latest state that is not past its end, if it has any."""
    known = defaultdict(list)
    for each in sorted(saved, key=lambda each: -each.t):
        for position, key in enumerate(each.keys):
            known[key].append(Place(each, position))
    places: dict[int, Place] = {}
    for index, key in enumerate(keys if known else ()):
        for place in known.get(key, ()):
            if place.saved.t <= runs[index].recording.rounds:
                places.setdefault(index, place)
    return places


class Keeper:
    """Without a folder it stores nothing. If `reopens`, a finished study there is the answer."""

    def __init__(self, folder: Path | None = None, reopens: bool = False) -> None:
        self.folder, self._reopens = folder, reopens
        self.work, self._unwritten = Work(), Work()
        self.study: str | None = None
        self.log: WorkLog | None = None
        self._written, self._has_warned = time.monotonic(), False

    def begin(self, study: str) -> None:
        """Take up what the folder has of this study. `work` may hold a shorter one's by now."""
        self.study, folder = study, self.folder
        if not folder:
            return
        if self._reopens and SUMMARY in contents(folder) and not is_resumable(folder):
            if read_json(folder / PROVENANCE).get("study") != study:
                raise refusal(folder, "holds a different study")
            raise AlreadyDone(read_record(folder))
        self.log = WorkLog(folder, study)
        if self.log.is_new:
            if self.work.answers:
                self.log.add(self.work.answers)
            self.log.add_runs(self.work.outcomes, self.work.saved)
        else:
            found, own = read_work(folder), self.work
            self.work = Work(own.answers | found.answers, own.outcomes | found.outcomes)
            self.work.saved = found.saved + own.saved

    def outcome(self, key: str) -> Outcome | None:
        if key in self.work.answers:
            return msgspec.json.decode(self.work.answers[key], type=Outcome)
        return self.work.outcomes.get(key)

    def remembered(self, question: Any, kind: Any, compute: Callable[[], T]) -> T:
        """An answer of type `kind`, to a question that is plain data."""
        if (key := digest(our_code(), question)) in self.work.answers:
            return msgspec.json.decode(self.work.answers[key], type=kind)
        self.write_if_due(list)
        answer = compute()
        # JSON has no infinity, so not every answer comes back as it was.
        with suppress(msgspec.DecodeError):
            if self.log and msgspec.json.decode(msgspec.json.encode(answer), type=kind) == answer:
                self.log.add({key: answer})
        return answer

    def finished(self, outcomes: dict[str, Outcome], has_curves: bool, saved: list[Saved]) -> None:
        if not self.log:
            return
        if has_curves:
            self._unwritten.outcomes |= outcomes
        else:
            self.log.add(outcomes)
        self._unwritten.saved += saved

    def write_if_due(self, running: Callable[[], list[Saved]]) -> None:
        if time.monotonic() - self._written >= SECONDS_BETWEEN_WRITES:
            self.write(running())

    def write(self, running: list[Saved]) -> None:
        """A failure is no reason to stop: the numbers can still be shown."""
        try:
            if self.log:
                self.log.add_runs(self._unwritten.outcomes, self._unwritten.saved)
                self._unwritten = Work()
                self.log.replace_running(running)
        except OcosimError as error:
            if not self._has_warned:
                print(f"{error} The run goes on, but a kill would lose it.", file=sys.stderr)
            self._has_warned = True
        self._written = time.monotonic()

    def discard_if_slight(self) -> None:
        """After an error, so that the mended command finds its folder empty."""
        if not (self.folder and self.log and self.log.is_new):
            return
        if time.monotonic() - self.log.opened < SECONDS_BETWEEN_WRITES:
            remove_log(self.folder)
