"""The same jobs on dask.distributed."""

import copy
import logging
import pickle
import sys
import sysconfig
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import lru_cache
from types import ModuleType
from typing import Any

from ocosim import __version__
from ocosim.core.errors import OcosimError, UsageError
from ocosim.core.rows import Outcome
from ocosim.engine.job import Job
from ocosim.engine.saving import Saved
from ocosim.engine.threads import Finished, Report, one_blas_thread, share_done
from ocosim.jit.reach import references, source_function

_CONNECT_SECONDS = 10
_CLOSE_SECONDS = 2
"""A stopped job is killed soon after, and has yet to save."""
_TASK_SECONDS = 15.0
"""A longer job comes back with its state, and is sent out again."""
_REPEAT = "and repeat the command. With the same --out, it resumes."


def _users_modules(value: Any, found: set[ModuleType]) -> None:
    """The modules that code reaches which are not installed, and so may be missing on a worker."""
    function = source_function(value)
    module = sys.modules.get(function.__module__) if function else value
    if isinstance(module, ModuleType) and module.__name__.partition(".")[0] not in (
        "ocosim",
        "__main__",
    ):
        installed = tuple(sysconfig.get_paths()[key] for key in ("stdlib", "purelib", "platlib"))
        if not (getattr(module, "__file__", None) or installed[0]).startswith(installed):
            found.add(module)
    for path, reached in references(function) if function else ():
        _users_modules(reached, found)
        _users_modules(function.__globals__.get(path[0]) if len(path) > 1 else None, found)  # type: ignore[union-attr]


def _pack(jobs: list[Job]) -> bytes:
    import cloudpickle

    modules: set[ModuleType] = set()
    for plan in {job.plan for job in jobs}:
        for function in (
            getattr(plan.setup.method, "update", None),
            getattr(plan.setup.method, "step", None),
            getattr(plan.setup.method, "prepare", None),
            getattr(plan.problem, "loss", None),
        ):
            _users_modules(function, modules)
    modules = {module for module in modules if module.__name__ in sys.modules}
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(jobs)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


@lru_cache(maxsize=1)
def open_parcel(parcel: bytes, key: str) -> list[Job]:
    """The jobs, data and user's code. A worker opens them once for each stage, or `key`."""
    import cloudpickle

    jobs = cloudpickle.loads(parcel)
    # For the worker's lifetime: its tasks overlap, so none could restore the limit safely.
    one_blas_thread(jobs)
    return jobs


def _task() -> Callable[[bytes, int, bytes], tuple[list[Outcome], Saved | None]]:
    """A closure travels as code, so Dask can read it where ocosim is missing, or another one."""
    version, key, seconds = __version__, uuid.uuid4().hex, _TASK_SECONDS

    def execute(parcel: bytes, index: int, saved: bytes) -> Any:
        import ocosim

        if (found := getattr(ocosim, "__version__", None)) != version:
            raise ImportError(f"it has version {found}")
        from ocosim.engine.cluster import open_parcel

        job = copy.copy(open_parcel(parcel, key)[index])
        job.go_on_from(pickle.loads(saved))
        return job.execute(None, seconds), job.saved

    return execute


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask logs pages about the failures that we report in a line."""
    loggers = map(logging.getLogger, ("distributed", "distributed.client"))
    levels = {logger: logger.level for logger in loggers}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _gather(client: Any, jobs: list[Job], report: Report) -> Iterator[Finished]:
    from distributed import as_completed

    # Scattered data is lost with its worker. As a task, the scheduler can send it again.
    parcel, task = client.submit(bytes, _pack(jobs), pure=False), _task()
    futures: dict[Any, int] = {}

    def submit(k: int) -> Any:
        # As bytes, which a scheduler without ocosim can read. A job that has begun goes first.
        saved, priority = pickle.dumps(jobs[k].saved), int(jobs[k].played > 0)
        futures[future := client.submit(task, parcel, k, saved, pure=False, priority=priority)] = k
        return future

    finishing = as_completed(list(map(submit, range(len(jobs)))), loop=client.loop)
    if not client.nthreads():
        print(f"Waiting for a worker to join {client.scheduler.address}.", file=sys.stderr)
    report(0.0)
    reported = time.monotonic()
    for future in finishing:
        job, (outcomes, saved) = jobs[k := futures.pop(future)], future.result()
        job.go_on_from(saved)
        if outcomes:
            job.played = job.plan.recording.rounds
            yield job, outcomes
        else:
            finishing.add(submit(k))
        if time.monotonic() - reported > 0.1:
            report(share_done(jobs))
            reported = time.monotonic()


def on_cluster(jobs: list[Job], address: str, report: Report) -> Iterator[Finished]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UsageError(
            "--scheduler needs the extra `cluster`: pip install '.[cluster]'"
        ) from None
    with _quiet_dask():
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise OcosimError(
                f"Cannot reach a Dask scheduler at {address} ({error}). Check the address, "
                "and that `dask scheduler` runs there."
            ) from None
        try:
            yield from _gather(client, jobs, report)
        except ImportError as error:
            raise OcosimError(
                f"A Dask worker cannot run this ({error}). Install ocosim {__version__} on every "
                "worker, with any package that your plugins import."
            ) from None
        except KilledWorker:
            raise OcosimError(
                "One job killed several Dask workers. See their logs, give them more memory, "
                f"{_REPEAT}"
            ) from None
        except Exception as error:
            # Dask has no one exception for a scheduler that is gone.
            if client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise OcosimError(
                f"Lost the Dask scheduler at {address}. Start it again, {_REPEAT}"
            ) from None
        finally:
            with suppress(OSError):
                client.close(timeout=_CLOSE_SECONDS)
