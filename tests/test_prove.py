"""`ocosim prove` as users meet it. test_proofs_*.py test the verdicts themselves."""

import shutil
from pathlib import Path

import numpy as np
import proof_rules as rules
import pytest
from proof_plays import spelled

import ocosim
from ocosim.proofs.deciding import decide
from ocosim.proofs.symbols import Whole

RESULTS = Path(__file__).parents[1] / "results"


def test_each_verdict_has_its_files_and_a_real_run(command):
    done = command("prove --opt adam,amsgrad,adam:beta1=0,ftl -T 1e5 --out o --json")
    refuted, proved, _, undecided = proofs = done.summary["proofs"]
    assert done.code == 0
    assert [each["verdict"] for each in proofs] == ["refuted", "proved", "refuted", "open"]
    names = [f"{stem}.certificate.json" for stem in ("adam", "amsgrad", "adam-2")]
    assert [each["certificate"] for each in proofs] == [*names, None]
    assert all(command(f"verify {path}").code == 0 for path in Path("o").glob("*certificate.json"))
    assert np.loadtxt("o/adam.period.csv", skiprows=1).tolist() == spelled(refuted["sequence"])
    runs = done.summary["runs"]
    for found in refuted["simplest"], refuted["strongest"]:
        row = runs[found["run"]]
        assert row["regret"] / row["rounds"] == pytest.approx(found["limit"], rel=0.1)
    assert 10 * 1e5**0.5 < runs[proved["run"]]["regret"] < proved["bound"]
    assert runs[undecided["run"]]["regret"] > 0.9e5 and undecided["worst"]["family"]
    assert "amsgrad: proved" in Path("o/report.html").read_text()
    again = ocosim.load("o").save("again")
    assert {path.name for path in Path("o").iterdir()} == {path.name for path in again.iterdir()}
    rerun = command("run o/scenario.toml --no-plot --json").summary["runs"]
    assert [row["regret"] for row in rerun] == [row["regret"] for row in runs]


def test_the_engine_agrees_on_where_a_claim_fails():
    result = ocosim.prove("adam", claims=["m**2 <= 5.6*v", "m**2 <= 5.4*v"])
    (holds, fails), checks = result.summary["proofs"], [row["claims"][0] for row in result.runs]
    assert (holds["verdict"], holds["bound"], checks[0]["violations"]) == ("proved", None, 0)
    assert fails["verdict"] == "refuted"
    assert checks[1]["first_violation"] == len(spelled(fails["sequence"]))


def test_symbols_go_to_the_rules_that_have_them():
    result = ocosim.prove(["ogd", "amsgrad"], for_all="alpha,beta2", rounds=100)
    assert [list(each["for_all"]) for each in result.summary["proofs"]] == [
        ["alpha"],
        ["alpha", "beta2"],
    ]
    assert "all alpha in (0, inf)" in repr(result)


def test_a_rule_whose_runs_all_fail_is_open_and_no_error():
    result = ocosim.prove(rules.ascent, rounds=100)
    assert result.summary["proofs"][0]["verdict"] == "open"
    assert "a run stops" in repr(result)


def test_compiled_code_that_differs_late_from_its_graph_gets_no_verdict(monkeypatch):
    monkeypatch.setattr(Whole, "__pow__", lambda a, b: int(a) ** int(b))
    assert decide(rules.halving).verdict == "proved"
    (proof,) = ocosim.prove(rules.halving, rounds=100).summary["proofs"]
    assert proof["verdict"] == "open" and "its graph and its code disagree" in proof["reason"]


def test_a_proof_that_a_real_run_contradicts_is_withdrawn():
    (proof,) = ocosim.prove(rules.absorbed, rounds=10**4).summary["proofs"]
    assert (proof["verdict"], proof["certificate"], proof["bound"]) == ("open", None, None)
    assert "passes that bound" in proof["reason"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--for-all beta3", "Did you mean 'beta"),
        ("--set start=1", "Unknown setting 'start'"),
        ("--claim w<=1", "'w'"),
        ("--set gradient=0", "gradient must lie in"),
    ],
)
def test_bad_requests(words, message, command):
    done = command(f"prove --opt adam {words}")
    assert done.code == 2 and message in done.err


def test_a_folder_checks_only_if_every_certificate_does(spawn, here):
    shutil.copytree(RESULTS / "remark-3.6", "c")
    assert "All 3 check" in spawn("verify c").communicate()[0]
    path = Path("c/cadam.lemmas.certificate.json")
    path.write_text(path.read_text().replace('["number",4.0]', '["number",3.9]'))
    process = spawn("verify c")
    assert "cadam.lemmas.certificate.json does not check" in process.communicate()[1]
    assert process.returncode == 1
