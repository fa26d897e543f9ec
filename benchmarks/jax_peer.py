"""From one of our results to the JAX twin that does the same work, checked against it."""

from functools import partial

import jax
import numpy as np

from benchmarks.timing import timed
from benchmarks.twins import learners
from benchmarks.twins.driver import COUNTS, simulator
from benchmarks.twins.losses import LOSSES
from benchmarks.twins.rules import RULES
from ocosim.core.draws import keys
from ocosim.core.folders import cache_folder

jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "benchmarks"))


def _learner(row):
    """The learner, and the state that it starts from."""
    name, d = row["optimizer"], row["dimension"]
    if name == "hedge":
        return learners.hedge, {"x": np.full(d, 1 / d)}
    if name == "ons":
        scale = row["options"]["epsilon"]
        return learners.ons, {
            "x": np.zeros(d),
            "matrix": np.eye(d) * scale,
            "inverse": np.eye(d) / scale,
        }
    x = np.zeros(d) if d > 1 else row["problem_options"].get("start", 0.0)
    return learners.projected(RULES[name]), {"x": np.squeeze(np.float64(x))}


def _accounts(result):
    """The fields and the ranges that our run kept."""
    row, curves = result.runs[0], result.curves[0]
    kept = ["cumulative_loss", "x", "fault", *(k for k in COUNTS if row.get(k) is not None)]
    if row["problem"] not in ("kink", "svm"):
        kept += ["slope", "offset"]
    if row["options"]["output"] not in ("last", "own"):
        kept.append("output")
    return kept, [k for k in ("x", "lr", "regret") if {f"{k}_low", f"{k}_low[0]"} & set(curves)]


def _check(result, theirs, chaotic):
    def ours(name):
        return np.array([row.get(name) or 0 for row in result.runs])

    who = f"{result.runs[0]['optimizer']} on {result.runs[0]['problem']}"
    loss = theirs["cumulative_loss"][:, -1]
    if chaotic:  # Rounding sends the two apart, and only their averages agree.
        return np.testing.assert_allclose(loss, ours("cumulative_loss"), 1e-4, err_msg=who)
    np.testing.assert_allclose(loss, ours("cumulative_loss"), 1e-7, 1e-3, err_msg=who)
    for name in theirs.keys() & COUNTS:
        # XLA fuses multiplies with adds, and in a tie that rounding decides the case.
        slack = {"rises": ours("ties"), "switches": 2 * ours("ties")}.get(name, 0)
        assert (abs(theirs[name][:, -1] - ours(name)) <= slack).all(), f"{name} of {who}"
    for name in theirs:
        if name.endswith(("_low", "_high")):
            first = result.curves[0].get(name, result.curves[0].get(f"{name}[0]"))
            twin = theirs[name][0].reshape(len(first), -1)[:, 0]
            np.testing.assert_allclose(twin, first, 1e-6, 1e-9, err_msg=f"{name} of {who}")


def jax_peer(*forms, data=None, learner=_learner, chaotic=False):
    """A peer for `race`. The fastest of the forms runs: each has keywords of `build`."""
    compiled = []

    def build(result, options, skip_holds=False, **loop):
        row = result.runs[0]
        learn, start = learner(row)
        kept, ranges = _accounts(result)
        options = options | {"skip_holds": skip_holds}
        return simulator(LOSSES[row["problem"]], learn, options, start, kept, ranges, **loop)

    def peer(result):
        rows = result.runs
        lane_keys = keys([row["seed"] for row in rows]).view(np.uint64)
        options = rows[0]["problem_options"] | rows[0]["options"] | {"key": lane_keys[0]}
        varied = {k: np.array([row["setting"][k] for row in rows]) for k in rows[0]["setting"]}
        if len(rows) > 1 and not varied:
            varied = {"key": lane_keys}
        t = np.array(result.curves[0].get("t", [rows[0]["rounds"]]), int)
        arguments = jax.device_put((varied, data or {}))

        def call(simulate, t):
            return jax.block_until_ready(simulate(t, *arguments))

        if not compiled:
            compiled.extend(build(result, options, **form) for form in forms or [{}])
        if len(compiled) > 1:
            trials = [partial(call, simulate, t // 20) for simulate in compiled]
            # The first lap compiles them.
            compiled[:] = [compiled[np.argmin(timed(*trials, repeats=2)[0])]]
        _check(result, jax.device_get(call(compiled[0], t)), chaotic)
        return partial(call, compiled[0], t)

    return peer
