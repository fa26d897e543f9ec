"""One-dimensional problems against JAX: one trajectory, and 1,024 side by side."""

import math
from functools import partial

import numpy as np

from benchmarks.jax_peer import jax_peer
from benchmarks.timing import Row, best_times, race, run, size, sweep
from benchmarks.twins.rules import RULES
from ocosim.jit import compiled

LANES = 1024
_ALONE = {}, {"unroll": 4}
_SIDE_BY_SIDE = {"tile": 128}, {"tile": 32}
_ENVELOPES = "amsgrad", "cadam", "cadam-ema", "cadam-v2", "envelope"


def alone(optimizer, problem="reddi", call=run, **keywords):
    return lambda rounds: call(problem, optimizer, rounds=rounds, **keywords)


def seeds(optimizer, problem="reddi-stochastic", **keywords):
    return alone(optimizer, problem, seeds=LANES, **keywords)


def grid(side):
    betas = {"beta1": f"lin:0:0.99:{side}", "beta2": f"lin:0.9:0.999:{side}"}
    return alone("cadam", call=partial(sweep, grid=betas))


def _peers(name, forms):
    """JAX as its manual would have it, and JAX with our own tricks as well."""
    skipping = [form | {"skip_holds": True} for form in forms if form and name in _ENVELOPES]
    usual = {} if forms is _ALONE else {"tile": LANES}
    return {"JAX": jax_peer(usual), "tuned JAX": jax_peer(*forms, *skipping)}


def headline():
    """C-Adam on reddi. Whole calls, with their set-up and read-out."""
    for work, ours, forms, rounds in (
        ("one trajectory", alone("cadam"), _ALONE, 3e7),
        ("1,024 stochastic seeds", seeds("cadam"), _SIDE_BY_SIDE, 2e5),
        ("1,024 stochastic seeds", seeds("cadam"), _SIDE_BY_SIDE, 1e6),
        ("1,024 cells of a grid", grid(32), _SIDE_BY_SIDE, 2e5),
        ("1,024 cells of a grid", grid(32), _SIDE_BY_SIDE, 1e6),
    ):
        yield race(f"{work}, T = {size(rounds):,}", ours, _peers("cadam", forms), size(rounds))


@compiled
def _rates(values, passes):
    for _ in range(passes):
        for i in range(len(values)):
            values[i] = 2.5 / math.sqrt(values[i])


def _limit():
    """No Adam-type step that takes a root in every round can be faster than this."""
    call = partial(_rates, np.linspace(1, 2, 1024), size(2e5))
    call()
    return Row(
        "a root and a division alone, in vectors", best_times(call)[0] / 1024 / size(2e5) * 1e9
    )


def optimizers():
    """On reddi, and on reddi-stochastic in lanes; pegasos on kink. Differences of two horizons."""
    yield _limit()
    for name in RULES:
        problem = ("kink",) if name == "pegasos" else ()
        # At its default power the envelope is C-Adam.
        asked = "envelope:power=1.5" if name == "envelope" else name
        ours, peers = alone(asked, *problem), _peers(name, _ALONE)
        yield race(f"{name}, one trajectory", ours, peers, size(2e7), 1000, repeats=2)
        ours, peers = seeds(asked, *problem), _peers(name, _SIDE_BY_SIDE[:1])
        yield race(f"{name}, 1,024 seeds", ours, peers, size(3e5), 200, repeats=2)
