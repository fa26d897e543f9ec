"""Whole processes, from start to exit, in a temporary folder."""

import json
import math
import os
import subprocess
import sys
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.machine import ROOT
from benchmarks.timing import Row, best_times, seconds, size
from ocosim.data import is_available

_RUN = "-m ocosim run reddi --opt cadam"
_ON_DATA = {
    "mnist": "run logistic --data mnist --opt cadam",
    "madelon": "run svm --data madelon --opt cadam --seeds 3",
}
# A child's peak memory starts at its parent's, so a small process stands between.
_PEAK = (
    "import resource, subprocess, sys;"
    "subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def _python(folder, line, *before):
    cache = os.path.join(folder, "cache")
    env = os.environ | {"OCOSIM_CACHE_DIR": cache, "PYTHONPATH": str(ROOT), "MPLBACKEND": "agg"}
    command = [sys.executable, *before, *line.split()]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def _on_data(python, line):
    """Most of such a run is its comparator, which must be certified."""
    command = f"-m ocosim {line} -T {size(1e5, quick=300)}"
    runs = json.loads(python(f"{command} --json --no-plot"))["runs"]
    assert all(run["certified"] for run in runs), line
    return Row(f"`ocosim {line}`, warm", *best_times(partial(python, command)), unit="s")


def commands():
    """Whole processes."""
    with TemporaryDirectory() as folder:
        python = partial(_python, folder)
        yield Row("`ocosim --help`", *best_times(partial(python, "-m ocosim --help")), unit="s")

        ours, script = partial(python, _RUN), partial(python, "-m benchmarks.jax_script")
        work, peer = "`ocosim run reddi --opt cadam`", "JAX script, one figure"
        yield Row(f"{work}, the first ever", seconds(ours), {peer: seconds(script)}, "s")
        loss = json.loads(python(f"{_RUN} --json --no-plot"))["runs"][0]["cumulative_loss"]
        assert math.isclose(loss, float(script()), rel_tol=1e-7)
        mine, theirs = best_times(ours, script)
        yield Row(f"{work}, warm", mine, {peer: theirs}, "s")

        for name, line in _ON_DATA.items():
            if is_available(name):
                yield _on_data(python, line)

        cells = f"--grid beta1=lin:0:0.99:{size(1000)} --grid beta2=lin:0.9:0.999:100"
        sweep = "-m ocosim sweep reddi --opt cadam -T 1000"
        python(f"{sweep} --grid beta1=lin:0:0.99:128 --no-plot")  # compiling takes memory too
        for work, line in (
            (f"T = {size(1e9):,}", f"{_RUN} -T {size(1e9)}"),
            (f"a sweep of {size(1e5):,} cells, T = 1,000", f"{sweep} {cells}"),
        ):
            peak = int(python(line, "-c", _PEAK)) * (1 if sys.platform == "darwin" else 1024)
            yield Row(f"peak memory, {work}", peak / 1e6, unit="MB")
