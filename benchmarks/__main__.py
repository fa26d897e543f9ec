"""Measure ocosim beside its peers, and print a Markdown table for each group."""

import argparse
import math
import os
import time
from importlib import import_module

from benchmarks import machine

# Each group is a function of its own name, in this module.
GROUPS = {
    "headline": "lines",
    "optimizers": "lines",
    "data": "steps_on_data",
    "comparator": "comparator",
    "textbook": "textbook",
    "modern": "modern",
    "costs": "costs",
    "commands": "commands",
}


def _amount(value, unit):
    if math.isnan(value):
        return "swamped by noise"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def _ratio(theirs, ours):
    return "" if math.isnan(theirs / ours) else f", **{theirs / ours:.2f}**"


def _report(name):
    group, start = getattr(import_module(f"benchmarks.{GROUPS[name]}"), name), time.perf_counter()
    print(f"\n### {name}\n\n{group.__doc__}\n")
    print("| work | ours | each peer's time, and its ratio to ours |\n|---|--:|---|")
    for work, ours, peers, unit in group():
        versus = (
            f"{peer} {_amount(time, unit)}{_ratio(time, ours)}" for peer, time in peers.items()
        )
        print(f"| {work} | {_amount(ours, unit)} | {'; '.join(versus)} |", flush=True)
    print(f"\nMeasured in {time.perf_counter() - start:.0f} s.")


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--quick", action="store_true", help="small, noisy runs, as a check")
    parser.add_argument("--avx2", action="store_true", help="hold Numba and XLA to AVX2")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no group {', '.join(unknown)}. Choose from {', '.join(GROUPS)}.")

    # The libraries size their thread pools when they load, so they are imported after this.
    for library in ("OMP", "OPENBLAS", "MKL", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    if arguments.avx2:
        os.environ.update(machine.AVX2)
    with machine.pinned(1):
        import_module("benchmarks.timing").QUICK = arguments.quick
        print(machine.describe())
        print("\nTimes in ns are for one step of one run. The ratio is the peer's time over ours.")
        for name in arguments.groups or GROUPS:
            _report(name)


main()
