"""Whole-vector learners and their wrappers, against optax and plain loops."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import reference_modern as plain
import reference_sources as sources
from optax import contrib
from pytest import approx

import ocosim
from ocosim.engine.drivers import vectors

T = 200
GRADIENTS = np.random.default_rng(1).normal(0.2, 0.5, (T, 6))


def played(optimizer, domain="ball", problem="replay", **more):
    how = {"set": {"domain": domain}, "regret": False, "window": (1, T), "coordinates": range(6)}
    result = ocosim.run(problem, optimizer, data=GRADIENTS, **how, **more)
    return np.array([result.curves[0][f"x[{i}]"] for i in range(6)]).T, result.runs[0]


def by_optax(transformation, shape=(6,)):
    """On |x - z|^2/2, so that where it is matters."""

    def step(carried, z):
        x, state = carried
        change, state = transformation.update(x - z.reshape(shape), state, x)
        return (x + change, state), (x + change).ravel()

    with jax.enable_x64(True):
        x = jnp.zeros(shape)
        (x, state), points = jax.lax.scan(step, (x, transformation.init(x)), GRADIENTS)
        return np.asarray(points), x, state


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-10)


def by_round(factor):
    return lambda count: 0.1 * factor(count + 1.0)


def warm_cosine(count):
    falling = optax.cosine_decay_schedule(0.1, T - 20)(jnp.maximum(count - 20.0, 0))
    return jnp.minimum((count + 1.0) / 20, 1) * falling


ADAM = "adam:alpha=0.1,beta2=0.999,eps_mode=outside,bias_correction=optax"
TWINS = {
    "dog": contrib.dog(),
    "prodigy": contrib.prodigy(),
    "lion:alpha=0.1,weight_decay=1e-3": optax.lion(by_round(lambda t: t**-0.5)),
    f"{ADAM},schedule=cosine,warmup=20,clip_value=0.5": optax.chain(
        optax.clip(0.5), optax.adam(warm_cosine)
    ),
    f"{ADAM},schedule=linear-decay,clip_norm=1": optax.chain(
        optax.clip_by_global_norm(1.0), optax.adam(by_round(lambda t: 1 - (t - 1) / T))
    ),
    "dog:alpha=0.1,schedule=wsd,clip_value=0.5": optax.chain(
        optax.clip(0.5), contrib.dog(by_round(lambda t: jnp.minimum(1, 5 - 5 * (t - 1) / T)))
    ),
    "ogd:alpha=0.1,schedule=max(0, 1 - 2*t/T)": optax.sgd(
        by_round(lambda t: jnp.maximum(0, 1 - 2 * t / T))
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_against_optax(name):
    assert_close(played(name, "whole", "quadratic-replay")[0], by_optax(TWINS[name])[0])


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("schedule-free", contrib.schedule_free_sgd),
        (
            "schedule-free-adamw:weight_decay=0.1",
            lambda a: contrib.schedule_free_adamw(a, weight_decay=0.1),
        ),
    ],
)
def test_schedule_free_plays_the_query_and_scores_the_average(name, twin):
    ours, row = played(name, "whole", "quadratic-replay", alpha=0.1)
    theirs, x, state = by_optax(twin(0.1))
    assert_close(ours, theirs)
    with jax.enable_x64(True):
        assert_close(row["output"], contrib.schedule_free_eval_params(state, x))


@pytest.mark.parametrize("rows", [2, 3])
def test_muon(rows):
    ours, _ = played(f"muon:alpha=0.1,schedule=constant,rows={rows}", "whole", "quadratic-replay")
    assert_close(ours, by_optax(contrib.muon(0.1), (rows, 6 // rows))[0])


@pytest.mark.parametrize(
    ("name", "domain", "loop"),
    [
        ("adagrad-norm", "ball", plain.adagrad_norm),
        ("full-adagrad", "whole", plain.full_adagrad),
        ("shampoo:rows=2", "ball", plain.shampoo),
        ("saol", "ball", plain.saol),
    ],
)
def test_against_a_plain_loop(name, domain, loop):
    ours, row = played(name, domain)
    wanted = loop.__code__.co_varnames[1 : loop.__code__.co_argcount]
    assert_close(ours, loop(GRADIENTS, *map(row["options"].get, wanted)))


@pytest.mark.parametrize(
    ("name", "loop", "oracle"),
    [
        ("swordpp:smoothness=0.1", sources.swordpp, plain.to_ball),
        ("frank-wolfe", sources.frank_wolfe, lambda slope: -slope / np.linalg.norm(slope)),
    ],
)
def test_against_the_source(name, loop, oracle):
    ours, row = played(name)
    options = {key: value for key, value in row["options"].items() if key != "output"}
    assert_close(ours, loop(lambda t, x: GRADIENTS[t - 1], np.zeros(6), T, oracle, **options)[1:])


def test_the_portfolio_literatures_ons():
    relatives = np.exp(GRADIENTS / 10)
    wealth = (sources.portfolio_ons(relatives, 0.125, 1, 0)[:-1] * relatives).sum(axis=1).prod()
    (row,) = ocosim.run("portfolio", "ons-portfolio", data=relatives, regret=False).runs
    assert row["wealth"] == approx(wealth, rel=1e-10)


@pytest.mark.parametrize(("data", "wealth"), [("nyse-o", 109.189), ("djia", 1.533)])
def test_its_published_wealth(data, wealth, data_dir):
    how = {"data": data_dir / f"{data}.csv.xz", "regret": False}
    assert round(ocosim.run("portfolio", "ons-portfolio", **how).runs[0]["wealth"], 3) == wealth


@pytest.mark.parametrize("name", ["cadam", "saol", "muon:rows=2"])
@pytest.mark.slow
def test_a_kernel_for_one_size_gives_the_same_bits(name, monkeypatch):
    usual, _ = played(name)
    monkeypatch.setattr(vectors, "WORTH_A_KERNEL", 1)
    assert (played(name)[0] == usual).all()


@pytest.mark.slow
def test_muon_stalls_on_its_trap():
    muon = "muon:beta=0.9,nesterov=false,exact=true,schedule=linear,alpha=1"
    (row,) = ocosim.run("muon-trap", muon, rounds=2000, checkpoints=2).runs
    assert row["x"][0] + row["x"][3] == approx(2)
    assert row["certified"] and row["regret"] > 2000 * 2 * 0.1 / 3.8


def test_a_step_that_ends_at_0_is_no_divergence_even_on_a_ball():
    points, row = played("adam:schedule=max(0, 1 - 2*t/T)")
    assert row["status"] == "ok"
    assert_close(points[-1], points[T // 2])


def test_a_wrapped_rule_has_no_bound_of_its_papers_and_its_own_verdict():
    (row,) = ocosim.audit("reddi", "amsgrad:clip_value=10", rounds=1000).runs
    assert [each["value"] for each in row["bounds"]] == [None] * 3
    assert "not stated for a method with clip_value" in row["bounds"][-1]["reason"]
    (proof,) = ocosim.prove("ogd:clip_value=0.5", rounds=1000).summary["proofs"]
    assert proof["verdict"] == "refuted"


def test_a_grid_of_horizons_gives_each_its_own_defaults(command):
    words = "reddi --opt ogd:schedule=cosine --no-plot --json"
    summary = command(f"sweep {words} --grid rounds=1e2,1e3,1e4 --out o").summary
    assert [row["options"]["horizon"] for row in summary["runs"]] == [100, 1000, 10000]
    assert (
        command(f"run {words} -T 1e3").summary["runs"][0]["regret"] == summary["runs"][1]["regret"]
    )
    assert command("run o/scenario.toml --no-plot --json").summary == summary
    regrets = np.log([row["regret"] for row in summary["runs"]])
    assert summary["grid_rates"][0]["exponent"] == approx((regrets[2] - regrets[0]) / np.log(100))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run reddi --opt adam:schedule=cosin", "Did you mean 'cosine'"),
        ("run reddi --opt adam:schedule=g*t", "in t and T alone"),
        ("run reddi --opt kt:warmup=5", "has no step"),
        ("run quadratic --opt muon:rows=2", "does not divide"),
        ("run reddi --opt saol:base=saol", "cannot copy"),
        ("sweep reddi --opt ogd --grid rounds=10,20 -T 5", "both fixed and on the grid"),
        ("run reddi --opt ogd --set tail=2", "needs gradient_noise"),
        ("run ambush --opt ogd --set feedback=two-point", "two points cannot share"),
        ("run reddi --opt ogd --set delay=1e12", "Too many numbers"),
    ],
)
def test_what_makes_no_sense_is_refused(words, message, command):
    done = command(words)
    assert done.code == 2 and message in done.err
