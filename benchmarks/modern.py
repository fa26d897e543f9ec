"""Whole-vector learners against optax, or the same written as optax would, and against PyNOL."""

import sys
from functools import partial
from importlib.util import find_spec

import jax.numpy as jnp
import numpy as np
import optax
from optax import contrib

import ocosim
from benchmarks.costs import same_losses
from benchmarks.jax_peer import jax_peer
from benchmarks.lines import alone
from benchmarks.machine import ROOT
from benchmarks.timing import Row, best_times, race, size

ROWS, COLUMNS = 4, 10
D = ROWS * COLUMNS
CENTRES = np.random.default_rng(0).uniform(-0.05, 0.1, (1000, D))


def _plain(start, step):
    """`step(x, g, state) -> (move, state)`."""
    return optax.GradientTransformation(start, lambda g, state, x: step(x, g, state))


def _power(squares, change):
    values, vectors = jnp.linalg.eigh(squares)
    return vectors * change(jnp.where(values > 1e-14 * values[-1], values, 0)) @ vectors.T


def _adagrad_norm(o):
    def step(x, g, squares):
        squares += jnp.vdot(g, g)
        return -o["alpha"] * g / jnp.sqrt(o["b0"] ** 2 + squares), squares

    return _plain(lambda x: 0.0, step)


def _full_adagrad(o):
    def step(x, g, squares):
        squares += jnp.outer(g, g)
        inverse = _power(squares, lambda values: 1 / (o["delta"] + jnp.sqrt(values)))
        return -o["alpha"] * (inverse @ g.ravel()).reshape(g.shape), squares

    return _plain(lambda x: jnp.zeros((D, D)), step)


def _shampoo(o):
    def step(x, g, sides):
        sides = sides[0] + g @ g.T, sides[1] + g.T @ g
        left, right = (_power(each, lambda v: (v + o["epsilon"]) ** -0.25) for each in sides)
        return -o["alpha"] * left @ g @ right, sides

    return _plain(lambda x: (jnp.zeros((ROWS, ROWS)), jnp.zeros((COLUMNS, COLUMNS))), step)


def _frank_wolfe(o):
    root = (3 / o["horizon"]) ** 0.5

    def step(x, g, total):
        slope = x + o["diameter"] / (2 * o["gradient"]) * root**1.5 * (total + g)
        return root * (-slope / jnp.linalg.norm(slope) - x), total + g

    return _plain(jnp.zeros_like, step)


def _over_root_t(o):
    return lambda count: o["alpha"] / jnp.sqrt(count + 1.0)


_TWINS = {
    "dog": ("optax", lambda o: contrib.dog(), 4e6),
    "prodigy": ("optax", lambda o: contrib.prodigy(o["alpha"]), 4e6),
    "schedule-free": ("optax", lambda o: contrib.schedule_free_sgd(o["alpha"]), 4e6),
    "schedule-free-adamw": ("optax", lambda o: contrib.schedule_free_adamw(o["alpha"]), 4e6),
    "lion": ("optax", lambda o: optax.lion(_over_root_t(o), weight_decay=0), 4e6),
    f"muon:rows={ROWS}": ("optax", lambda o: contrib.muon(_over_root_t(o)), 1e5),
    "adagrad-norm": ("JAX", _adagrad_norm, 4e6),
    "frank-wolfe": ("JAX", _frank_wolfe, 4e6),
    f"shampoo:rows={ROWS}": ("JAX", _shampoo, 3e4),
    "full-adagrad": ("JAX", _full_adagrad, 1e4),
}


def _in_jax(make, row):
    transformation, x = make(row["options"]), jnp.zeros((ROWS, COLUMNS))

    def learn(g, s, o, t):
        move, s.own = transformation.update(g.reshape(x.shape), s.own, s.x.reshape(x.shape))
        s.x += move.ravel()
        if row["lr_increases"] is not None:
            s.lr = jnp.full(D, o.alpha / jnp.sqrt(t))

    return learn, {"x": np.zeros(D), "own": transformation.init(x)}


def _on_noise(optimizer, domain="whole"):
    return alone(optimizer, "quadratic", set={"dimension": D, "domain": domain})


def _on_centres(optimizer, domain="whole", **more):
    return alone(optimizer, "quadratic-replay", data=CENTRES, set={"domain": domain}, **more)


def _against_pynol(name, rounds):
    """Its SAOL takes a gradient for each copy, and so is timed, but not compared."""
    from pynol.environment import Ball, Environment
    from pynol.learner.models.adaptive import SAOL
    from pynol.learner.models.dynamic import SwordPP

    horizon = size(3e5)
    ours = _on_centres(name, "ball", horizon=horizon)
    row = ours(rounds).runs[0]

    def peer():
        bounds = (row["options"]["gradient"], 1.0) * (name == "swordpp")
        learner = (SwordPP if bounds else SAOL)(Ball(D), horizon, *bounds, prior=np.zeros(D))
        total, environment = 0.0, Environment()
        for z in np.resize(CENTRES, (rounds, D)):
            environment.func = lambda x, z=z: (offset := x - z) @ offset / 2
            environment.grad_func = lambda x, z=z: x - z
            total += learner.opt(environment)[1]
        return total

    if name == "swordpp":
        np.testing.assert_allclose(peer(), row["cumulative_loss"], 1e-9)
    mine, theirs = best_times(partial(ours, horizon), peer, repeats=2)
    return Row(f"{name}, on a ball", mine / horizon * 1e9, {"PyNOL": theirs / rounds * 1e9})


def _portfolio():
    sys.path.append(str(ROOT / "tests"))
    from reference_sources import portfolio_ons

    relatives = np.exp(CENTRES / 5)
    ours = alone("ons-portfolio", "portfolio", data=relatives, regret=False)
    peer = partial(portfolio_ons, relatives, 0.125, 1, 0)
    return race("ons-portfolio", ours, {"NumPy and SciPy's nnls": lambda result: peer}, 1000)


def with_loops(x, g, value, s, o, t):
    s.squares[0] += ocosim.dot(g, g)
    lr = o.alpha / np.sqrt(1e-16 + s.squares[0])
    for i in range(len(x)):
        x[i] -= lr * g[i]


def with_arrays(x, g, value, s, o, t):
    s.squares[0] += g @ g
    x -= o.alpha / np.sqrt(1e-16 + s.squares[0]) * g


def modern():
    """On |x - z|^2/2 in 40 dimensions, as a 4 x 10 matrix where one is needed. Whole calls."""
    for name, (who, make, rounds) in _TWINS.items():
        ours = _on_noise(name, "ball" if name == "frank-wolfe" else "whole")
        peer = jax_peer(
            {}, {"fast_math": True}, learner=partial(_in_jax, make), chaotic=name == "frank-wolfe"
        )
        yield race(name, ours, {who: peer}, size(rounds), repeats=2)
    yield _portfolio()
    built_in = {"built-in": same_losses(_on_noise("adagrad-norm:alpha=1"))}
    for step in (with_loops, with_arrays):
        mine = ocosim.learner(state={"squares": 1}, alpha=1.0)(step)
        yield race(f"a user's adagrad-norm, {mine.name}", _on_noise(mine), built_in, size(5e6))
    if find_spec("pynol"):
        yield from (_against_pynol(name, size(1e3)) for name in ("swordpp", "saol"))
