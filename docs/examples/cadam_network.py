"""How C-Adam's cases mix while a network with one hidden layer trains. See docs/optax.md.

python docs/examples/cadam_network.py FOLDER [--steps N] [--seeds N]
"""

import argparse
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np
import optax
import pandas
from scipy import sparse, stats

import ocosim
from ocosim import data
from ocosim.report.palette import OWN

RULES = ("adam", "amsgrad", "cadam", "cadam-ema")
USUAL, TRIED = 1e-3, (3e-4, 1e-3, 3e-3, 1e-2, 3e-2)
HIDDEN, BATCH, CHECKS = 100, 128, 20


def load():
    """A fifth of the images is held out."""
    name = "mnist" if data.is_available("mnist") else "digits"
    whole = data.read_datasets(name, None)[0]
    images = jnp.asarray(sparse.csr_array(whole.features).toarray(), jnp.float32)
    images /= images.max()
    labels, order = jnp.asarray(whole.labels, jnp.int32), np.random.default_rng(0).permutation
    test, train = np.split(order(len(labels)), [len(labels) // 5])
    return name, (images[train], labels[train]), (images[test], labels[test])


def scores(params, images):
    return jax.nn.relu(images @ params[0] + params[1]) @ params[2] + params[3]


def loss(params, images, labels):
    return optax.softmax_cross_entropy_with_integer_labels(scores(params, images), labels).mean()


@partial(jax.jit, static_argnums=(0, 1))
def train(rule, steps, alpha, seed, training, test):
    """At each check: the loss, the accuracy, and each weight's switches and rises so far."""
    optimizer = ocosim.to_optax(rule, alpha=1.0, beta2=0.999, schedule="constant")
    (images, labels), (first, second, batches) = training, jax.random.split(jax.random.key(seed), 3)
    he = jax.nn.initializers.he_normal()
    params = (
        he(first, (images.shape[1], HIDDEN)),
        jnp.zeros(HIDDEN),
        he(second, (HIDDEN, 10)),
        jnp.zeros(10),
    )

    def step(carried, batch):
        params, state = carried
        change, state = optimizer.update(
            jax.grad(loss)(params, images[batch], labels[batch]), state
        )
        return (jax.tree.map(lambda p, u: p + alpha * u, params, change), state), None

    def stretch(carried, batches):
        carried = params, state = jax.lax.scan(step, carried, batches)[0]
        counts = [
            jnp.concatenate([leaf.ravel() for leaf in each or [jnp.zeros(1)]])
            for each in (state.switches, state.rises)
        ]
        return carried, (
            loss(params, *training),
            (scores(params, test[0]).argmax(1) == test[1]).mean(),
            *counts,
        )

    drawn = jax.random.randint(batches, (CHECKS, steps // CHECKS, BATCH), 0, len(labels))
    return jax.lax.scan(stretch, (params, optimizer.init(params)), drawn)[1]


def summarise(rule, steps, run):
    losses, accuracy, switches, rises = map(np.asarray, run)
    row = {"training loss": losses[-1], "test accuracy": accuracy[-1]}
    if rule == "adam":
        return row, losses, None
    # A weight that never had a gradient never rose, and says nothing about the cases.
    switches, rises = switches[:, rises[-1] > 0], rises[:, rises[-1] > 0]
    row["rounds that rise"] = rises[-1].mean() / steps
    row["switches a weight"] = switches[-1].mean()
    row["weights in one case"] = (switches[-1] == 0).mean()
    row["the same, last half"] = (switches[-1] == switches[CHECKS // 2 - 1]).mean()
    return row, losses, switches.mean(axis=1)


def tune(rule, steps, seeds, sets):
    """For the least last training loss, on seeds that are not reported."""
    return min(TRIED, key=lambda a: sum(train(rule, steps, a, s, *sets)[0][-1] for s in seeds))


def with_interval(values):
    error = stats.t.ppf(0.975, len(values) - 1) * values.sem()
    return f"{values.mean():.3g} ± {error:.2g}" if values.notna().all() else ""


def main(folder, steps, seeds):
    name, *sets = load()
    figure, axes = plt.subplots(
        2, 2, figsize=(7, 5), sharex=True, sharey="row", layout="constrained"
    )
    rows, t = [], np.arange(1, CHECKS + 1) * (steps // CHECKS)
    for k, rule in enumerate(RULES):
        tuned = tune(rule, steps, range(seeds, seeds + 3), sets)
        for (how, alpha), column in zip((("same alpha", USUAL), ("tuned", tuned)), axes.T):
            runs = [
                summarise(rule, steps, train(rule, steps, alpha, s, *sets)) for s in range(seeds)
            ]
            rows += [{"step": how, "rule": rule, "alpha": alpha} | row for row, *_ in runs]
            for ax, curves in zip(column, list(zip(*runs))[1:]):
                if curves[0] is not None:
                    style = {"color": OWN[rule], "linestyle": ("-", "--", "-.", ":")[k]}
                    ax.plot(t, np.mean(curves, axis=0), label=rule, **style)
                    ax.fill_between(
                        t, np.min(curves, 0), np.max(curves, 0), color=OWN[rule], alpha=0.15, lw=0
                    )
            column[0].set(title=f"{name}, {how}", yscale="log")
            column[1].set(xlabel="round t")
    axes[0, 0].set(ylabel="training loss")
    axes[1, 0].set(ylabel="switches so far, for a weight")
    place = {"loc": "outside upper center", "ncols": 4, "frameon": False}
    figure.legend(handles=axes[0, 0].lines, title=f"mean and range of {seeds} seeds", **place)
    table = pandas.DataFrame(rows).groupby(["step", "rule", "alpha"]).agg(with_interval)
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "training.png", dpi=150)
    table.to_csv(folder / "table.csv")
    print(table.to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=5)
    main(**vars(parser.parse_args()))
