"""Jobs on threads. The kernels release the GIL, and the main thread stays free for Ctrl-C."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any

from threadpoolctl import threadpool_limits

from ocosim.core.rows import Outcome
from ocosim.engine.job import Job
from ocosim.problems.on_data import OnData

Finished = tuple[Job, list[Outcome]]
Report = Callable[[float], None]
"""Takes the share of the work that is done."""

_POLL_SECONDS = 0.1


def _solve_backwards(job: Job, stop: threading.Event) -> None:
    """Meets a job's solves from the far end: of the last job, or of all if they share one seed."""
    plan, problem = job.plan, job.plan.problem
    assert isinstance(problem, OnData)
    for t in plan.timetable.rounds[plan.timetable.main][::-1].tolist():
        if t > job.played and not stop.is_set():
            problem.best(job.runs[0].seed, t, plan.recording.audit)


def share_done(jobs: list[Job]) -> float:
    shares = [len(job.runs) * job.played / job.plan.recording.rounds for job in jobs]
    return sum(shares) / sum(len(job.runs) for job in jobs)


def on_threads(jobs: list[Job], threads: int, report: Report) -> Iterator[Finished]:
    """Each job as it finishes. Closing the iterator stops the rest within a burst."""
    stop, finished = threading.Event(), queue.SimpleQueue[Any]()

    def work(job: Job) -> None:
        if not stop.is_set():
            finished.put((job, job.execute(stop)))

    tasks = [partial(work, job) for job in jobs]
    one_seed = len({job.runs[0].seed for job in jobs}) == 1
    helped, place = (jobs[0], 1) if one_seed else (jobs[-1], len(jobs))
    if threads > 1 and helped.plan.setup.has_regret and helped.plan.problem.solved:
        tasks.insert(place, partial(_solve_backwards, helped, stop))
    # Daemon threads, unlike concurrent.futures', do not hold up an exit in the middle of a solve.
    pool = ThreadPool(min(threads, len(tasks)))
    try:
        with one_blas_thread(jobs):
            for task in tasks:
                pool.apply_async(task, error_callback=finished.put)
            remaining, reported = len(jobs), time.monotonic()
            while remaining:
                with suppress(queue.Empty):
                    item = finished.get(timeout=_POLL_SECONDS)
                    if isinstance(item, BaseException):
                        raise item
                    remaining -= 1
                    yield item
                if time.monotonic() - reported > _POLL_SECONDS:
                    report(share_done(jobs))
                    reported = time.monotonic()
    finally:
        stop.set()
        pool.close()


def one_blas_thread(jobs: list[Job]) -> Any:
    """BLAS on several threads would fight ours, and its last digits depend on their number."""
    if not any(job.plan.problem.solved for job in jobs):
        return nullcontext()
    # SciPy has a BLAS of its own, and only one that is loaded can be limited.
    import scipy.linalg  # noqa: F401

    return threadpool_limits(1, "blas")
