import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest
from scipy.sparse import csr_array

import ocosim
from ocosim.results.folder import held

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"


@pytest.fixture(scope="module")
def result():
    return ocosim.audit("reddi-stochastic", "cadam", rounds=2000, seeds=2, rivals=False)


def assert_same(first, second):
    assert first.summary == second.summary
    for ours, theirs in zip(
        first.curves + first.arrays, second.curves + second.arrays, strict=True
    ):
        np.testing.assert_equal(ours, theirs)


def test_a_result_opens_whole_and_its_scenario_repeats_it(result, here):
    result.save("a", plot=False)
    assert_same(ocosim.load("a"), result)
    assert_same(ocosim.run("a/scenario.toml"), result)
    table = pandas.read_csv("a/curves.csv")
    assert table[table.run == 1].regret.tolist() == pytest.approx(
        result.curves[1]["regret"], rel=1e-15
    )


def test_many_runs_are_stored_small_and_exactly_and_their_csv_is_written_on_request(command):
    done = command("run reddi-stochastic --opt cadam --seeds 300 -T 1e4 --no-plot --out a")
    assert "ocosim export a" in done.out
    assert "ocosim export" in Path("a/curves-left-out.txt").read_text()
    assert sum(path.stat().st_size for path in Path("a").iterdir()) < 300 * 14_000
    expected = ocosim.run("reddi-stochastic", "cadam", seeds=300, rounds=1e4)
    assert_same(ocosim.load("a"), expected)
    assert command("export a").code == 0
    table = np.loadtxt("a/curves.csv", delimiter=",", skiprows=1)
    with np.load("a/arrays.npz") as arrays:
        for written, (name, column) in zip(table.T, expected.tidy_curves().items(), strict=True):
            np.testing.assert_equal(written, column)
            np.testing.assert_equal(arrays[f"curves/{name}"], column)


def test_data_from_memory_travels_with_the_result(here):
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(30, 4)), rng.integers(2, size=30)
    result = ocosim.run(
        "svm", "pegasos", data=(csr_array(features), labels), rounds=200, checkpoints=3
    )
    result.save("a", plot=False)
    ocosim.load("a").save("b", plot=False)
    shutil.rmtree("a")
    again = ocosim.run("b/scenario.toml")
    assert again.runs[0]["regret"] == result.runs[0]["regret"]
    assert again.provenance["data"][0]["sha256"] == result.provenance["data"][0]["sha256"]


def test_format_1_still_opens_draws_and_repeats(here):
    stored = ocosim.load(FORMAT_1 / "result")
    assert [row["switches"] for row in stored.runs] == [198]
    assert stored.runs[0]["ledger"]["lag"] == pytest.approx(2683.1422375807497)
    assert stored.curves[0]["regret"][-1] == stored.runs[0]["regret"]
    assert stored.arrays[0]["last_switch"].tolist() == [10_000]
    assert "Verdict" in stored.html()
    assert ocosim.run(FORMAT_1 / "result" / "scenario.toml").runs[0]["regret"] == pytest.approx(
        stored.runs[0]["regret"], rel=1e-12
    )


def test_format_1_keeps_its_numbers_where_a_default_has_changed():
    stored = json.loads((FORMAT_1 / "changed-defaults.json").read_text())
    rows = ocosim.run(FORMAT_1 / "changed-defaults.toml").runs
    assert {row["label"]: row["cumulative_loss"] for row in rows} == pytest.approx(stored, 1e-11)


def test_nothing_is_written_over(result, command):
    result.save("a", plot=False)
    before = Path("a/summary.json").read_bytes()
    with pytest.raises(ocosim.UsageError, match="not empty"):
        result.save("a")
    assert command("run reddi --opt cadam -T 10 --out a").code == 2
    assert command("sweep reddi --opt cadam -T 10 --grid alpha=1,2 --out a").code == 2
    assert Path("a/summary.json").read_bytes() == before


def test_a_folder_in_use_is_refused(spawn):
    with held(Path("a")):
        process = spawn("run reddi --opt cadam -T 10 --out a")
        assert "in use" in process.communicate()[1]
    assert process.returncode == 2


def test_a_full_disk_leaves_no_half_result_and_still_shows_the_numbers(command, monkeypatch):
    def full(*arguments, **keywords):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", full)
    done = command("run reddi --opt cadam -T 1e4 --out a --json")
    assert (done.code, done.summary["runs"][0]["switches"]) == (1, 198)
    assert "No space left" in done.err
    assert not Path("a").exists()


@pytest.mark.parametrize("name", ["summary.json", "arrays.npz", "scenario.toml", "provenance.json"])
@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2 + 3], lambda b: b"", lambda b: b"[]", None]
)
def test_a_damaged_result_is_named(result, here, name, damage):
    path = result.save("a", plot=False) / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(ocosim.DataError, match=name):
        ocosim.load("a")


def test_a_pickle_in_a_result_is_not_run(result, here):
    np.savez(result.save("a", plot=False) / "arrays.npz", **{"curves/run": np.array([{}])})
    with pytest.raises(ocosim.DataError, match="allow_pickle"):
        ocosim.load("a")
