"""The textbook's vector methods, against JAX and PyNOL."""

import sys
from functools import partial
from importlib.util import find_spec

import numpy as np

from benchmarks.jax_peer import jax_peer
from benchmarks.lines import alone
from benchmarks.timing import Row, best_times, race, size
from ocosim.core import draws

D = 10
_BALL = {"dimension": D, "domain": "ball"}
_FORMS = {}, {"fast_math": True}, {"unroll": 2}


def _pynol_loss(row, centres):
    """The loss alone is kept. The draws are made beforehand, and the gradients are analytic."""
    from pynol.environment import Ball, Environment
    from pynol.learner.base import OGD
    from pynol.learner.models.dynamic import Ader

    o, rounds = row["options"], len(centres)
    if row["optimizer"] == "ogd":
        learner = OGD(Ball(D), o["alpha"] / np.sqrt(np.arange(1, rounds + 1)), np.zeros(D))
    else:
        learner = Ader(Ball(D), o["horizon"], o["gradient"], prior=np.zeros(D))
        # The paper's fixed rate, as in ocosim, in place of PyNOL's decaying one.
        learner.meta.lr = np.sqrt(2 / o["horizon"]) / (o["gradient"] * o["diameter"])
    total, environment = 0.0, Environment()
    for t, z in enumerate(centres):
        environment.func = lambda x, z=z: (offset := x - z) @ offset / 2
        environment.grad_func = lambda x, z=z: x - z
        learner.t = t  # its OGD does not count rounds
        total += learner.opt(environment)[1]
    return total


def _against_pynol(name, rounds):
    """PyNOL runs fewer rounds of the same job: its cost a round is flat, and a call's is not."""
    horizon = size(2e6)
    ours = alone(name, "quadratic", set=_BALL, **({"horizon": horizon} if name == "ader" else {}))
    row = ours(rounds).runs[0]
    noise = draws.uniform(draws.keys([0])[0], np.arange(1, rounds * D + 1)).reshape(rounds, D)
    peer = partial(_pynol_loss, row, noise - 0.25)
    np.testing.assert_allclose(peer(), row["cumulative_loss"], 1e-9, err_msg=name)
    mine, theirs = best_times(partial(ours, horizon), peer)
    work = f"{name}, quadratic on a ball, d = {D}"
    return Row(work, mine / horizon * 1e9, {"PyNOL": theirs / rounds * 1e9})


def textbook():
    """Whole calls."""
    for d, rounds in ((10, 4e6), (100, 2e6)):
        ours = alone("hedge", "experts", set={"dimension": d})
        yield race(f"hedge, {d} experts", ours, {"JAX": jax_peer(*_FORMS)}, size(rounds))
    ours, work = alone("ons", "quadratic", set=_BALL), f"ons, quadratic on a ball, d = {D}"
    yield race(work, ours, {"JAX": jax_peer(*_FORMS)}, size(4e6))
    if find_spec("pynol"):
        yield _against_pynol("ogd", size(2e4))
        yield _against_pynol("ader", size(1e3))
    else:
        print("Skipping PyNOL, which is not installed: github.com/li-lf/PyNOL", file=sys.stderr)
