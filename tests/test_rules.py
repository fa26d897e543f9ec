"""Each rule uncompiled at every choice, and each driver compiled, against the literal loop."""

from itertools import product

import numpy as np
import pytest
import reference
import reference_games as games
from numpy.testing import assert_allclose
from reference_games import close

import ocosim
from ocosim.optimizers import OPTIMIZERS
from ocosim.optimizers.base import Rule

RULES = [name for name, each in OPTIMIZERS.items() if isinstance(each.method, Rule)]
RULES = [name for name in RULES if name != "constant" and OPTIMIZERS[name].label != "user"]
NUMBERS = {
    "alpha": 0.3,
    "beta1": 0.8,
    "beta2": 0.9,
    "nu": 0.95,
    "eps": 0.02,
    "eps0": 0.4,
    "gamma": 0.7,
    "delta": 0.2,
    "xi1": 0.05,
    "xi2": 1.5,
    "power": 2.5,
    "weight_decay": 0.1,
    "final_alpha": 0.2,
    "threshold": 6.0,
    "v0": 0.3,
}
GRADIENTS = np.random.default_rng(0).standard_t(3, 60) * np.repeat([0.1, 1, 0, 3, 0.3, 1], 10)


def settings(name):
    """Every combination of choices, less the one that is refused."""
    values = {
        key: option.choices or ((False, True) if option.kind is bool else (NUMBERS[key],))
        for key, option in OPTIMIZERS[name].own_options.items()
    }
    for chosen in product(*values.values()):
        options = dict(zip(values, chosen))
        fed_back = options.get("feedback", name in ("cadam", "cadam-v2"))
        if not (fed_back and options["bias_correction"] == "optax"):
            yield options


def uncompiled(name, options, gradients=GRADIENTS):
    """A row for each round: direction and lr, and with an envelope the excess and e."""
    optimizer, log = OPTIMIZERS[name], []
    rule = optimizer.rule(options)
    state = tuple(map(float, rule.state.values()))
    for t, g in enumerate(gradients, 1):
        o = optimizer.numbers(options, lam=0.5, inv_t=1 / t, inv_sqrt_t=t**-0.5)
        direction, lr, state, *case = rule.update(g, np.sin(t), rule.named(state), o, float(t))
        log.append((direction, lr, *case))
    return np.array(log)


@pytest.mark.parametrize("name", RULES)
def test_rule_at_every_choice(name):
    for options in settings(name):
        rule, expected = reference.Rule(name, options, lam=0.5), []
        for t, g in enumerate(GRADIENTS, 1):
            before, step = rule.e, rule(g, np.sin(t), t)
            case = (rule.offered - before, rule.e) if name in reference.ENVELOPES else ()
            expected.append(step + case)
        assert_allclose(uncompiled(name, options), expected, 1e-10, 1e-14, err_msg=str(options))


@pytest.mark.parametrize(
    ("general", "fixed", "special"),
    [
        ("sc-rmsprop", {"gamma": 1.0}, "sc-adagrad"),
        ("sadam", {"beta1": 0.0, "beta1_schedule": "constant"}, "sc-rmsprop"),
        ("envelope", {"power": 0.0, "feedback": False}, "amsgrad"),
        ("envelope", {"power": 1.0, "feedback": True}, "cadam"),
        ("envelope", {"power": 1.0, "feedback": False}, "cadam-ema"),
        ("cadam-v2", {"eps0": 0.0}, "cadam"),
    ],
)
def test_one_rule_is_a_case_of_another(general, fixed, special):
    for options in settings(special):
        found = uncompiled(general, NUMBERS | options | fixed)
        assert_allclose(found, uncompiled(special, options), rtol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_the_envelope_lemma(seed):
    g = np.random.default_rng(seed).standard_cauchy(500)
    options, top = next(settings("amsgrad")), np.maximum.accumulate(g * g)
    e = {name: uncompiled(name, options, g)[:, 3] for name in ("amsgrad", "cadam", "cadam-ema")}
    for values in e.values():
        assert (np.diff(values) >= 0).all()
        assert (0.75 * (1 - options["beta2"]) * top <= values).all() and (values <= top).all()
    assert (0.75 * e["amsgrad"] <= e["cadam-ema"]).all() and (e["cadam-ema"] <= e["amsgrad"]).all()


@pytest.mark.parametrize("power", [0, 0.3, 1, 4])
def test_the_floor_of_the_envelope_family_is_tight(power):
    share = np.linspace(0, 1, 100_001)
    least = (share + (1 - share) ** (power + 1)).min()
    assert OPTIMIZERS["envelope"].envelope.floor({"power": power}) == pytest.approx(least, abs=1e-8)


def check_regret_range(curves, trace):
    regret = trace.loss.cumsum() + np.abs(trace.g[:, 0].cumsum())
    spans = np.split(regret, curves["t"][:-1])
    close(curves["regret_low"], [span.min() for span in spans])
    close(curves["regret_high"], [span.max() for span in spans])


@pytest.mark.parametrize("name", ["ogd", "adam", "amsgrad", "cadam", "cadam-ema", "wsadam"])
def test_one_trajectory(name):
    options = {"spike": 9.5, "drift": -1.25, "period": 47, "width": 7, "start": 0.3}
    result = ocosim.run("reddi", name, set=options, rounds=5003, checkpoints=15, window=(70, 75))
    table = np.where(np.arange(47) < 7, 9.5, -1.25)[:, None]
    check_regret_range(result.curves[0], games.check_table(result, 0, table))


def test_ties_are_counted():
    result = ocosim.run("reddi", "amsgrad:beta2=0.9", rounds=2000, checkpoints=9)
    table = np.where(np.arange(101) == 0, 1010.0, -10.0)[:, None]
    trace = games.replay(result.runs[0], reference.linear(table))
    assert result.runs[0]["ties"] == reference.counts(trace)["ties"][-1] == 17


@pytest.mark.parametrize(
    "optimizer",
    [
        "cadam",
        "amsgrad",
        "adam:schedule=linear,beta1_schedule=geometric,eps_mode=decaying,bias_correction=torch",
        "sadam:damping=root,delta_schedule=decaying,beta1_schedule=linear,xi1=1e-7",
    ],
)
def test_lanes(optimizer):
    result = ocosim.run(
        "reddi-stochastic", optimizer, seeds=131, seed=5, rounds=2501, checkpoints=12
    )
    for index in (0, 63, 64, 130):
        table = np.where(games.noise(5 + index, 2501) < 0.01, 1010.0, -10.0)
        check_regret_range(result.curves[index], games.check_table(result, index, table))


def test_each_lane_has_its_own_options():
    grid = {"alpha": [0.1, 2], "beta2": [0.5, 0.999], "p": [0.02, 0.3]}
    result = ocosim.sweep("reddi-stochastic", "cadam", grid=grid, rounds=700)
    assert len({row["regret"] for row in result.runs}) == 8
    for row in result.runs:
        table = np.where(games.noise(0, 700) < row["problem_options"]["p"], 1010.0, -10.0)
        trace = games.replay(row, reference.linear(table))
        close(row["regret"], trace.loss.sum() + abs(table.sum()))
        assert row["switches"] == reference.counts(trace)["switches"][-1]


@pytest.mark.parametrize(("d", "rounds"), [(3, 1100), (133, 90)])
@pytest.mark.parametrize(
    ("domain", "optimizer"),
    [("box", "cadam-v2:eps0=0.05"), ("ball", "cadam"), ("simplex", "adam"), ("l1", "amsgrad")],
)
def test_many_coordinates(domain, optimizer, d, rounds):
    rng = np.random.default_rng(d)
    table = rng.normal(0.1, 1, (rounds, d)) * 10 ** rng.uniform(-1, 1, d)
    options = {"domain": domain} | ({} if domain == "simplex" else {"radius": 0.7})
    result = ocosim.run("replay", optimizer, data=table, set=options, checkpoints=9)
    games.check_table(result, 0, table)


@pytest.mark.parametrize(("width", "density"), [(5, 1), (37, 0.15)], ids=["dense", "sparse"])
def test_data(width, density):
    data = games.labelled(1, 50, width, density)
    result = ocosim.run("svm", "cadam", data=data, lam=0.3, rounds=300, seeds=2, checkpoints=5)
    for seed, row in enumerate(result.runs):
        loss = games.on_rows(games.hinge, data, games.rows_seen("iid", seed, 300, 50), 0.3)
        games.check_path(result, seed, games.replay(row, loss))


@pytest.mark.parametrize(("size", "lam"), [(1, 0.1), (1e3, 1e-4)], ids=["scaled", "unscaled"])
@pytest.mark.parametrize(("width", "density"), [(5, 1), (21, 0.15)], ids=["dense", "sparse"])
def test_lazy_pegasos_is_the_plain_rule(width, density, size, lam):
    features, labels = games.labelled(2, 50, width, density)
    data = features * size, labels
    result = ocosim.run(
        "svm", "pegasos", data=data, lam=lam, order="cyclic", rounds=2500, checkpoints=6
    )
    loss = games.on_rows(games.hinge, data, games.rows_seen("cyclic", 0, 2500, 50), lam)
    trace = games.replay(result.runs[0], loss)
    games.check_path(result, 0, trace)
    shrinkage = np.log10(np.linalg.norm(trace.x[1:], axis=1) / np.linalg.norm(trace.y, axis=1))
    assert size == 1 or shrinkage.sum() < -308


def test_lazy_pegasos_on_one_hot_rows():
    features, labels = games.labelled(2, 50, 40, 0.15)
    data = 1.0 * (features != 0), labels
    result = ocosim.run(
        "svm", "pegasos", data=data, lam=0.0137, rounds=900, coordinates=[3, 1, 0, 2]
    )
    loss = games.on_rows(games.hinge, data, games.rows_seen("iid", 0, 900, 50), 0.0137)
    games.check_path(result, 0, games.replay(result.runs[0], loss))
