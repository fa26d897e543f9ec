"""A plan: the monitors, the driver and the kernel for the runs of one setup."""

from typing import Any

import numpy as np

from ocosim.core import draws, limits
from ocosim.core.interfaces import Columns
from ocosim.engine.drivers.lanes import Lanes
from ocosim.engine.drivers.lazy import Lazy
from ocosim.engine.drivers.vectors import Vectors
from ocosim.engine.timetable import Timetable
from ocosim.monitors import monitors_for
from ocosim.monitors.guards import guard
from ocosim.monitors.outputs import output_of
from ocosim.monitors.runs import Run, Setup

_DRIVERS = (Lanes, Lazy, Vectors)
"""The fastest first."""


class Plan:
    def __init__(self, setup: Setup, runs: list[Run]) -> None:
        self.setup, self.problem, self.recording = setup, setup.problem, setup.recording
        monitors = monitors_for(setup)
        needed = {each.record for each in monitors if each.update}
        kind = next(each for each in _DRIVERS if needed <= set(each.records(setup)))
        self.monitors = [guard(setup, kind.records(setup)), *monitors]
        constants = self.constants(runs[:1]) | self._options(runs)
        self.driver = kind(setup, self.monitors, constants, len(runs))
        self.output = output_of(setup)
        self.halved = [each.halved for each in monitors if each.halved]
        self.timetable = Timetable.of(self.recording, bool(self.halved))
        self._kernel: Any = None
        size = self.driver.layout.tile_size // self.driver.layout.width * self.driver.cells(1)
        limits.require(size, limits.STATE_VALUES, "numbers in a run's state", "Use fewer features.")

    def constants(self, runs: list[Run]) -> Columns:
        """Every number that the kernel reads, for each run."""
        owners: dict[str, list[Any]] = {"problem": [run.problem.constants for run in runs]}
        for k, monitor in enumerate(self.monitors):
            owners[f"monitor{k}"] = list(map(monitor.numbers, runs)) if monitor.numbers else [{}]
        columns = {f"{k}.{name}": [o[name] for o in v] for k, v in owners.items() for name in v[0]}
        arrays = {name: np.array(values, dtype=float) for name, values in columns.items()}
        return {"key": draws.keys([run.seed for run in runs])} | arrays | self._options(runs)

    def _options(self, runs: list[Run]) -> Columns:
        numeric = [name for name, each in self.setup.optimizer.options.items() if each.is_numeric]
        columns = {name: [run.options[name] for run in runs] for name in numeric}
        told = [run.told for run in runs]
        columns |= {name: [each[name] for each in told] for name in told[0]}
        return {f"optimizer.{name}": np.array(values, float) for name, values in columns.items()}

    def kernel(self, *arguments: Any) -> Any:
        """The compiled driver. Its arguments have the same types in every job."""
        if self._kernel is None:
            from ocosim.jit.cache import Kernel

            self._kernel = Kernel(self.driver.kernel()).specialise(*arguments)
        return self._kernel
