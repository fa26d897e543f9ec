"""Holding a measurement to its cores, and saying where it was made."""

import os
import platform
import re
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).parent.parent
_CAN_PIN = hasattr(os, "sched_setaffinity")
CORES = sorted(os.sched_getaffinity(0) if _CAN_PIN else range(os.cpu_count() or 1))
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
_PACKAGES = "ocosim numba numpy scipy jax scikit-learn cvxpy clarabel pynol pynol-xzp"


@contextmanager
def pinned(cores):
    """Threads and processes that start inside inherit it."""
    if not _CAN_PIN:
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[-cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def describe():
    processor = platform.processor() or platform.machine()
    with suppress(OSError, TypeError):
        info = Path("/proc/cpuinfo").read_text()
        processor = re.search(r"model name\s*: (.*)", info)[1]
        processor += ", AVX-512" if "avx512f" in info else ", AVX2" if "avx2" in info else ""
    processor += " (held to AVX2)" * ("AVX2" in os.environ.get("XLA_FLAGS", ""))
    versions = [f"Python {platform.python_version()}"]
    for name in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{name} {metadata.version(name)}")
    threads = "one thread, pinned to one core" if _CAN_PIN else "one thread, not pinned"
    hardware = f"{processor}, {len(CORES)} cores, {platform.system()}"
    return f"{hardware}; {threads}. {', '.join(versions)}."
