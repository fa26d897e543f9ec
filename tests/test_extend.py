import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from test_storage import FORMAT_1, assert_same
from waiting import wait_until

import ocosim
from ocosim.engine import saving
from ocosim.engine.player import Player
from ocosim.results.work_log import read_work
from ocosim.studies import identity, keeping
from ocosim.studies.runner import Runner
from ocosim.studies.search import staging

LEGS = 3001, 7013, 30_011
PROBLEMS = {
    "reddi-stochastic": ("cadam", {"seeds": 21}),
    "svm": (["cadam", "pegasos"], {"checkpoints": 4}),
}
RULE = (
    "import ocosim\n@ocosim.optimizer(alpha=1)\ndef mine(g, x, state, o, t):\n"
    "    return g, o.alpha / t, state\n"
)
EAGER = """
from ocosim import cli
from ocosim.engine import saving
from ocosim.studies import keeping

saving.seconds_between_saves = lambda *arguments: 0
keeping.SECONDS_BETWEEN_WRITES = 0
cli.main()
"""


@pytest.fixture
def starts(monkeypatch):
    """The round from which each run is played."""
    seen, play = [], Player.play

    def watched(player, *arguments):
        seen.extend([player.t] * len(player.runs))
        return play(player, *arguments)

    monkeypatch.setattr(Player, "play", watched)
    return seen


def assert_same_runs(first, second):
    assert first.runs == second.runs
    np.testing.assert_equal(first.curves + first.arrays, second.curves + second.arrays)


def assert_is_one_long_run(folder, plain):
    """Its rows are a plain run's, and its curves those of one run with its checkpoints."""
    extended = ocosim.load(folder)
    assert extended.runs == plain.runs
    assert_same_runs(extended, ocosim.run(f"{folder}/scenario.toml"))


@pytest.mark.parametrize("problem", PROBLEMS)
def test_three_legs_equal_one_run_under_any_packing(problem, here, starts):
    optimizers, keywords = PROBLEMS[problem]
    ocosim.run(problem, optimizers, rounds=LEGS[0], threads=1, out="1", plot=False, **keywords)
    for leg in (1, 2):
        starts.clear()
        how = {"replay": False, "threads": leg + 1, "out": str(leg + 1), "plot": False}
        ocosim.load(str(leg)).extend(LEGS[leg], **how)
        assert set(starts) == {LEGS[leg - 1]}
    plain = ocosim.run(problem, optimizers, rounds=LEGS[2], **keywords)
    assert_is_one_long_run("3", plain)
    # Where going on would save this little, the checkpoints are a plain run's too.
    assert_same(ocosim.load("2").extend(LEGS[2]), plain)


@pytest.mark.slow
def test_a_state_passes_from_one_driver_to_another(here):
    """Short runs in a few dimensions are played one by one, and long ones side by side."""
    how = {"seeds": 5, "set": {"dimension": 7}}
    first = ocosim.run("random-sign", "cadam", rounds=LEGS[0], **how)
    first.extend(100_003, replay=False).save("a", plot=False)
    assert ocosim.load("a").scenario.experiments[0].legs == [(LEGS[0], LEGS[0])]
    assert_is_one_long_run("a", ocosim.run("random-sign", "cadam", rounds=100_003, **how))


def test_a_long_run_goes_on_unasked_and_its_ranges_cover_every_round(command, starts, monkeypatch):
    monkeypatch.setattr("ocosim.studies.extend._FEW_STEPS", 10**5)
    assert command("run reddi --opt cadam -T 1.01e5 --no-plot --out a").code == 0
    before = {path.name: path.read_bytes() for path in Path("a").iterdir()}
    done = command("extend a -T 1.02e5 --no-plot --out b --json")
    assert starts == [0, 101_000]
    assert "from round 101,000" in done.err
    assert "keeps the checkpoints" in done.summary["notes"][0]
    assert before == {path.name: path.read_bytes() for path in Path("a").iterdir()}
    every = ocosim.run("reddi", "cadam", rounds=1.02e5, window=[101_001, 102_000])
    last, (curves,) = every.curves[0]["x"][-1000:], ocosim.load("b").curves
    assert (curves["x_low"][-1], curves["x_high"][-1]) == (last.min(), last.max())
    assert done.summary["runs"] == every.runs


def test_an_audit_moves_its_window_and_keeps_its_halfway_counts(starts):
    def audit(rounds):
        return ocosim.audit("reddi-stochastic", "cadam", rounds=rounds, seeds=2, rivals=False)

    first, plain = audit(2000), audit(5000)
    starts.clear()
    longer = first.extend(5000, replay=False)
    assert set(starts) == {1699}
    assert longer.scenario.experiments[0].window == [4701, 5000]
    np.testing.assert_equal(longer.arrays, plain.arrays)
    for ours, theirs in zip(longer.runs, plain.runs, strict=True):
        fitted = {"switch_exponent": theirs["cases"]["switch_exponent"]}
        assert ours | {"cases": ours["cases"] | fitted} == theirs

    sooner = first.extend(3000, replay=False)
    assert "last half" in sooner.summary["notes"][0]
    assert_same_runs(sooner, audit(3000))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "optimizer", "keywords"),
    [
        ("svm", "ons", {"set": {"order": "shuffle"}, "claims": "regret <= t/9", "checkpoints": 4}),
        ("reddi", "adam", {"claims": "m**2 <= 2*v", "record": "total(g)", "window": "2990:3000"}),
    ],
)
def test_a_learners_arrays_a_shuffled_deck_and_claims_go_on(problem, optimizer, keywords, here):
    ocosim.run(problem, optimizer, rounds=LEGS[1], out="a", plot=False, **keywords)
    longer = ocosim.extend("a", 9001, replay=False, out="b", plot=False)
    assert longer.scenario.experiments[0].legs == [(LEGS[1], LEGS[1])]
    assert_same_runs(
        ocosim.load("b"), ocosim.load(ocosim.run("b/scenario.toml").save("c", plot=False))
    )


def test_a_run_that_diverged_stays_so_beside_one_that_goes_on(here):
    def diverged(call):
        with pytest.raises(ocosim.Diverged) as caught:
            call()
        return caught.value.result

    steps = [f"ogd:schedule=constant,alpha={alpha}" for alpha in (3, 2.1, 0.5)]
    run = partial(ocosim.run, "quadratic", steps, set={"domain": "whole"})
    diverged(partial(run, rounds=1000, out="a", plot=False))
    longer = diverged(partial(ocosim.extend, "a", 9000, replay=False, out="b", plot=False))
    assert [row["status"] for row in longer.runs] == ["diverged", "diverged", "ok"]
    assert longer.scenario.experiments[0].legs == [(1000, 1000)]
    assert longer.runs == diverged(partial(run, rounds=9000)).runs
    assert_same_runs(longer, diverged(partial(ocosim.run, "b/scenario.toml")))


def test_a_default_that_follows_the_horizon_starts_again_and_a_given_value_does_not(starts):
    both = ["adam:schedule=cosine", "adam:schedule=cosine,horizon=1000"]
    first = ocosim.run("reddi", both, rounds=1000)
    starts.clear()
    longer = first.extend(3000, replay=False)
    assert sorted(starts) == [0, 1000]
    assert "horizon = 3000" in longer.summary["notes"][0]
    assert longer.runs == ocosim.run("reddi", both, rounds=3000).runs


def test_changed_code_or_data_starts_again_and_says_so(command, monkeypatch):
    def extended(out):
        summary = command(f"extend a -T 2000 --no-replay --out {out} {flags}").summary
        assert summary["runs"] == command(f"run {study} -T 2000 {flags}").summary["runs"]
        return summary["notes"][0]

    study, flags = (
        f"replay --data {Path.cwd()}/g.csv --opt mine",
        "--plugin mine.py --no-plot --json",
    )
    Path("mine.py").write_text(RULE)
    Path("g.csv").write_text("g\n0.5\n-0.75\n")
    command(f"run {study} -T 1000 --out a {flags}")
    assert "was extended" in extended("b")
    with monkeypatch.context() as patch:
        patch.setattr(identity, "our_code", lambda: "another")
        assert "ocosim, or a library under it, has changed" in extended("c")
    Path("mine.py").write_text(RULE.replace("/ t", "/ t / 2"))
    assert "code of mine has changed" in extended("d")
    Path("g.csv").write_text("g\n0.5\n-0.25\n")
    assert "data has changed" in extended("e")


def test_a_result_of_0_1_0_is_played_again():
    longer = ocosim.load(FORMAT_1 / "result").extend(20_000, replay=False)
    assert "kept no state" in longer.summary["notes"][0]
    how = {"checkpoints": 12, "window": [9990, 10_000], "rivals": False}
    assert_same_runs(longer, ocosim.audit("reddi", "cadam", rounds=20_000, **how))


@pytest.mark.parametrize("name", ["states.bin", "arrays.npz"])
def test_a_state_that_is_damaged_or_of_other_curves_is_not_used(name, here, starts):
    for out, alpha in (("a", 0.5), ("other", 0.1)):
        ocosim.run("reddi", "cadam", rounds=1000, alpha=alpha, out=out, plot=False)
    other = Path("other", name).read_bytes()
    Path("a", name).write_bytes(other if name == "arrays.npz" else other[:-9])
    starts.clear()
    longer = ocosim.extend("a", 2000, replay=False)
    assert starts == [0]
    assert_same_runs(longer, ocosim.run("reddi", "cadam", rounds=2000, alpha=0.5))


def test_data_from_memory_goes_with_the_longer_result(here):
    data = np.array([0.5, -0.75])
    ocosim.run("replay", "cadam", data=data, rounds=1000, out="a", plot=False)
    ocosim.extend("a", 2000, replay=False, out="b", plot=False)
    shutil.rmtree("a")
    longer = ocosim.extend("b", 3000, replay=False)
    assert longer.runs == ocosim.run("replay", "cadam", data=data, rounds=3000).runs


def test_what_cannot_be_extended_is_refused(command):
    command("run reddi --opt cadam -T 100 --no-plot --out a")
    command("sweep reddi --opt cadam --grid rounds=10,20 --no-plot --out grid")
    for words, code, cause in (
        ("a -T 100", 2, "100 rounds already"),
        ("a -T 99", 2, "100 rounds already"),
        ("a", 2, "100 rounds already"),
        ("a -T 1e14", 2, "limit"),
        ("a -T 200 --out a", 2, "not empty"),
        ("grid -T 200", 2, "axis"),
        ("nowhere -T 200", 1, "no result folder"),
    ):
        done = command(f"extend {words}")
        assert (done.code, cause in done.err) == (code, True), done.err
    assert not list(Path().glob("results/runs/*"))
    with pytest.raises(ocosim.UsageError, match="takes no alpha"):
        ocosim.load("a").extend(200, alpha=1)


def killed(spawn, words, out, past):
    """Gives the round that it had stored."""

    def reached():
        saved = read_work(Path(out)).saved if Path(out, "cells.log").exists() else []
        return max((each.t for each in saved), default=0)

    Path("eager.py").write_text(EAGER)
    process = spawn(f"{words} -T 1e12 --threads 1 --out {out}", "eager")
    wait_until(lambda: reached() > past)
    process.kill()
    process.wait()
    return reached()


@pytest.mark.parametrize(
    ("problem", "flags"),
    [
        ("reddi-stochastic", "--seeds 21"),
        pytest.param("svm", "--checkpoints 4", marks=pytest.mark.slow),
    ],
)
def test_legs_that_are_killed_equal_one_run(problem, flags, spawn, command, starts):
    study = f"run {problem} --opt cadam {flags}"
    first = killed(spawn, study, "1", 0)
    with pytest.raises(ocosim.DataError, match="ocosim extend"):
        ocosim.load("1")
    assert "different study" in command(f"{study} -T 1e12 --seed 1 --out 1").err
    second = killed(spawn, "extend 1", "2", first)
    assert command(f"extend 2 -T {second + 999} --no-replay --no-plot --out 3").code == 0
    assert set(starts) == {second}
    command(f"{study} -T {second + 999} --no-plot --out plain")
    assert_is_one_long_run("3", ocosim.load("plain"))


@pytest.fixture
def interrupt(monkeypatch):
    """A Ctrl-C after the first job, once."""

    def finishing(runner, jobs, report, original=Runner._finishing):
        monkeypatch.setattr(Runner, "_finishing", original)
        yield jobs[0], jobs[0].execute()
        raise KeyboardInterrupt

    monkeypatch.setattr(Runner, "_finishing", finishing)


def test_an_interrupted_run_resumes_by_the_same_command_or_by_extend(command, interrupt, starts):
    study = "run reddi-stochastic --opt cadam --seeds 288 -T 1e4 --threads 1 --no-plot"
    assert "To resume, repeat the command with --out a" in command(f"{study} --out a").out
    for words, out in (("extend a --no-plot", "b"), (study, "a")):
        starts.clear()
        assert command(f"{words} --out {out}").code == 0
        assert len(starts) == 144
        assert not {"cells.log", "unfinished"} & {path.name for path in Path(out).iterdir()}
    plain = ocosim.run("reddi-stochastic", "cadam", seeds=288, rounds=1e4)
    assert_same(ocosim.load("a"), plain)
    assert_same(ocosim.load("b"), plain)


def test_a_job_that_pauses_after_every_burst_ends_as_one_that_does_not(monkeypatch):
    def finishing(runner, jobs, report):
        for job in jobs:
            while not (outcomes := job.execute(None, seconds=0)):
                pauses.append(job.saved.t)
            yield job, outcomes

    how, pauses = {"rounds": 2000, "seeds": 2, "rivals": False}, []
    plain = ocosim.audit("reddi-stochastic", "cadam", **how)
    monkeypatch.setattr("ocosim.engine.player._WORK_PER_CALL", 333)
    monkeypatch.setattr(saving, "seconds_between_saves", lambda *arguments: -1)
    monkeypatch.setattr(Runner, "_finishing", finishing)
    assert_same(ocosim.audit("reddi-stochastic", "cadam", **how), plain)
    assert len(pauses) > 5


@pytest.mark.parametrize(
    "study",
    [
        "tune reddi-stochastic --opt cadam -T 1000",
        pytest.param("search --opt cadam -T 1000 --budget 256", marks=pytest.mark.slow),
    ],
)
def test_a_study_resumes_to_the_same_summary(study, command, interrupt, starts, monkeypatch):
    study += " --no-plot --json --threads 1"
    done = command(f"{study} --out a")
    assert (done.code, "--out a" in done.err) == (130, True)
    assert "different study" in command("tune reddi --opt cadam -T 10 --out a").err
    starts.clear()
    with monkeypatch.context() as patch:
        patch.setattr(staging, "decide", lambda *arguments, **keywords: pytest.fail("proved again"))
        resumed, count = command(f"{study} --out a").summary, len(starts)
    starts.clear()
    assert command(f"{study} --out a").summary == json.loads(Path("a/summary.json").read_text())
    assert not starts
    assert resumed == command(study).summary
    assert count < len(starts)


def test_a_full_disk_on_the_way_does_not_stop_the_run(command, monkeypatch):
    def full(*arguments):
        raise ocosim.OcosimError("Cannot write.")

    monkeypatch.setattr(keeping, "SECONDS_BETWEEN_WRITES", 0)
    monkeypatch.setattr(keeping.WorkLog, "replace_running", full)
    done = command("run reddi --opt cadam -T 1e8 --no-plot --out a")
    assert (done.code, done.err.count("a kill would lose it")) == (0, 1)


def test_a_replay_says_that_its_data_has_changed(here):
    Path("g.csv").write_text("g\n0.5\n-0.25\n")
    short = ocosim.run("replay", "adam", data="g.csv")
    assert not any("changed" in note for note in short.extend(9, replay=True).summary["notes"])
    Path("g.csv").write_text("g\n0.5\n-0.75\n")
    assert any("changed" in note for note in short.extend(9, replay=True).summary["notes"])
