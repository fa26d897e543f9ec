"""Timing two sides in turn, and the row that reports it."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import ocosim

QUICK = False
REPEATS = 3
NOISE = 0.1
"""The share of a figure that may be noise."""

run, audit, sweep = (
    partial(call, threads=1, progress=False) for call in (ocosim.run, ocosim.audit, ocosim.sweep)
)


class Row(NamedTuple):
    work: str
    ours: float
    peers: dict[str, float] = {}
    unit: str = "ns"


def size(full: float, quick: int = 0) -> int:
    return (quick or int(full) // 10) if QUICK else int(full)


def seconds(call: Callable) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def timed(*calls: Callable, repeats: int = REPEATS) -> tuple[np.ndarray, np.ndarray]:
    """Each call's best time, and how far off its second best was. That is its noise.

    The calls alternate, so that a slow spell of the machine falls on all of them. They go on for
    up to three times `repeats` laps, until the noise is small.
    """
    laps = []
    while len(laps) < (2 if QUICK else 3 * repeats):
        laps.append([seconds(call) for call in calls])
        best, second = np.sort(laps * 2 if len(laps) == 1 else laps, axis=0)[:2]
        if len(laps) >= repeats and (second - best < NOISE / 3 * best + 1e-3).all():
            break
    return best, second - best


def trusted(figure: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """NaN stands for a figure that its noise swamps, as it does any that is not positive."""
    return np.where(noise < (1 if QUICK else NOISE) * figure, figure, np.nan)


def best_times(*calls: Callable, repeats: int = REPEATS) -> np.ndarray:
    return trusted(*timed(*calls, repeats=repeats))


def race(work: str, ours: Callable, peers: dict[str, Callable], *horizons: int, **how) -> Row:
    """Nanoseconds a step: of whole calls at one horizon, or of a long one less a short one.

    `ours(rounds)` gives a result. `peer(result)` asserts that the peer agrees with it, and gives a
    call that repeats the peer's work. Both are warm by then.
    """
    results = [ours(rounds) for rounds in horizons]
    calls = [partial(ours, rounds) for rounds in horizons]
    calls += [peer(result) for peer in peers.values() for result in results]
    signs = [1, -1][: len(horizons)]
    steps = np.dot([len(r.runs) * r.runs[0]["rounds"] for r in results], signs)
    times, noise = (each.reshape(-1, len(signs)) for each in timed(*calls, **how))
    mine, *theirs = trusted(times @ signs, noise.sum(axis=1)) / steps * 1e9
    return Row(work, mine, dict(zip(peers, theirs)))
