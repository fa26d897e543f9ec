import subprocess
import sys
from pathlib import Path

import pandas
import pytest

import ocosim
from ocosim.optimizers import OPTIMIZERS
from ocosim.problems import PROBLEMS


def test_the_front_door_shows_its_settings_numbers_and_files(command):
    done = command("run reddi --opt cadam")
    (folder,) = Path("results/runs").iterdir()
    assert done.code == 0
    for text in ("198,019", "alpha=0.5", "[transcribed]", "read in two ways", str(folder)):
        assert text in done.out
    assert done.out.index("198,019") < done.out.index("alpha=0.5")
    figures = {"regret", "average-regret", "iterate", "learning-rate", "cases"}
    assert {path.stem for path in folder.glob("*.png")} == figures
    assert not list(folder.glob(".*"))


def test_json_has_a_row_for_each_optimiser_and_seed_in_order(command):
    done = command(
        "run reddi-stochastic --opt adam,cadam -T 1_000 --seeds 2 --seed 5 --no-plot --json"
    )
    table = pandas.DataFrame(done.summary["runs"])
    assert done.summary["format"] == 1
    assert list(zip(table.optimizer, table.seed)) == [
        ("adam", 5),
        ("adam", 6),
        ("cadam", 5),
        ("cadam", 6),
    ]
    python = ocosim.run("reddi-stochastic", ["adam", "cadam"], rounds=1e3, seeds=2, seed=5)
    assert done.summary == python.summary


def test_keys_win_over_flags_and_flags_over_the_scenario(command, here):
    (here / "s.toml").write_text(
        '[[experiments]]\nproblem = "reddi"\nrounds = 50\noptions = { beta2 = 0.5 }\n'
        'optimizers = ["adam:alpha=1,beta1=0.1,eps=0.5", "cadam"]\nset = { period = 7 }\n'
    )
    (row,) = command(
        "run s.toml --opt adam:alpha=3 --alpha 2 --beta1 0.2 -T 60 --json --no-plot"
    ).summary["runs"]
    assert [row["options"][name] for name in ("alpha", "beta1", "beta2", "eps")] == [
        3,
        0.2,
        0.5,
        0.5,
    ]
    assert (row["rounds"], row["problem_options"]["period"]) == (60, 7)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run redi --opt adam", "Did you mean 'reddi'"),
        ("run reddi --opt cadm", "Did you mean 'cadam'"),
        ("run reddi", "--opt"),
        ("run reddi --opt adam:beta1=1", "beta1 must lie in [0, 1)"),
        ("run reddi --opt adam:alpha=nan", "finite"),
        ("run reddi --opt ogd:beta2=0.9", "option of ogd 'beta2'"),
        ("run reddi --opt ogd --beta2 0.9", "option of ogd 'beta2'"),
        ("run reddi --opt adam:schedule=sqr", "Did you mean 'sqrt'"),
        ("run reddi --opt adam --set perod=5", "Did you mean 'period'"),
        ("run reddi --opt adam --set start=2", "outside the box"),
        ("run reddi --opt adam -T 1.5", "whole number"),
        ("run reddi --opt adam -T 10 --window 5:11", "within the 10 rounds"),
        ("run reddi --opt adam --data x", "reads no data"),
        ("run reddi --opt adam --format gif", "png, svg, pdf"),
        ("run reddi --opt pegasos", "has no lam"),
        ("run reddi --opt hedge", "domain=simplex"),
        ("run experts --opt hedge --set domain=ball", "domain=simplex"),
        ("run reddi --opt ogd --set domain=whole", "comparator"),
        ("run experts --opt adam:eps=0", "eps > 0"),
        ("run svm --opt ftl", "ftrl"),
        ("run replay --opt adam", "needs --data"),
        ("run nowhere.toml", "no scenario file"),
        ("audit reddi --opt adam --no-regret", "comparator"),
        ("sweep reddi --opt adam", "needs a grid"),
        ("sweep reddi --opt adam:alpha=1 --grid alpha=1,2", "both fixed and on the grid"),
        ("tune reddi --opt adam --alpha 1", "nothing to tune"),
        ("sweep reddi --opt adam --alpha 1 --grid alpha=1,2", "both fixed and on the grid"),
        ("sweep reddi --opt adam --grid period=2.5", "whole number"),
        ("search --opt adam --objective switches", "no envelope"),
        ("run reddi --opt adam --seeds 1e9", "Too many seeds"),
        ("run reddi --opt adam -T 1e14", "Too many rounds"),
        ("run reddi --opt adam --window 1:5e6", "Too many rounds in the window"),
        ("run reddi --opt adam --seeds 1e5", "numbers in the curves"),
        ("run random-sign --opt ogd --set dimension=2e9", "Too many coordinates"),
        ("run random-sign --opt ons --set dimension=1e5", "ons's state"),
        ("sweep reddi --opt adam --grid alpha=lin:1:2:1e12", "Too many values"),
        (
            "sweep reddi --opt adam --grid alpha=lin:1:2:1e4 --grid beta1=lin:0:0.5:1e4",
            "Too many cells",
        ),
    ],
)
def test_a_usage_error_names_its_cause_and_leaves_nothing(command, words, cause):
    done = command(words)
    assert (done.code, done.out) == (2, "")
    assert cause in done.err
    assert not list(Path().glob("results/runs/*"))


@pytest.mark.parametrize(
    ("name", "text", "words", "cause"),
    [
        ("g.csv", "1\n2\nx3\n", "run replay --opt adam --data g.csv", "line 3"),
        ("d.svm", "1 1:1\n-1 2000000000:1\n", "run svm --opt adam --data d.svm", "limit"),
        ("d.svm", "1 1:1\n2 1:2\n3 1:1\n" * 9, "run svm --opt adam --data d.svm", "3 classes"),
        ("s.toml", "[[experiments]]\nproblem = reddi\n", "run s.toml", "line 2"),
        ("s.toml", '[[experiments]]\nproblem = "reddi"\nround = 5\n', "run s.toml", "`round`"),
    ],
)
def test_a_malformed_file_is_refused(command, name, text, words, cause):
    Path(name).write_text(text)
    done = command(words)
    assert done.code in (1, 2)
    assert cause in done.err


def test_a_scenario_saved_by_windows_gives_the_same_result(command):
    text = '[[experiments]]\nproblem = "reddi"\nrounds = 100\noptimizers = ["adam"]\n'
    Path("clean.toml").write_text(text)
    Path("DIRTY.TOML").write_text(
        text.replace("reddi", "Reddi").replace("100", '"100"'), "utf-8-sig", newline="\r\n"
    )
    clean, dirty = (
        command(f"run {name} --json --no-plot") for name in ("clean.toml", "DIRTY.TOML")
    )
    assert clean.summary == dirty.summary


def test_divergence_names_its_round_and_keeps_the_other_runs(command):
    # At eps = 0 and beta2 = 0, a zero gradient leaves momentum over a zero moment.
    Path("g.csv").write_text("1\n1\n0\n1\n")
    done = command("run replay --data g.csv --opt adam:eps=0,beta2=0 --opt adam --out o --json")
    assert done.code == 1
    assert "round 3" in done.err
    assert [(row["status"], row["rounds"]) for row in done.summary["runs"]] == [
        ("diverged", 2),
        ("ok", 4),
    ]
    assert ocosim.load("o").curves[0]["t"].tolist() == [1, 2]


def test_list_shows_every_method_with_its_label_and_source(command):
    text = " ".join(command("list").out.split())
    for each in OPTIMIZERS.values():
        assert f"{each.name} [{each.label}] {each.source} {each.formula}" in text
    assert all(name in text for name in [*PROBLEMS, "long2022"])
    assert "inside, outside, decaying" in " ".join(command("list adam").out.split())


@pytest.mark.parametrize(("words", "heavy"), [("--help", "numpy"), ("list", "numba")])
def test_help_and_list_import_nothing_heavy(words, heavy):
    code = f"import sys; from ocosim.cli import invoke; invoke([{words!r}]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {heavy, "matplotlib", "scipy", "pandas"} & set(modules)


# One Ctrl-C once the run is under way, and an impatient second while it is being saved.
INTERRUPTED = """
import signal
from ocosim import cli
from ocosim.api import delivery
from ocosim.engine import threads

def share_done(jobs):
    if jobs[0].played > 10**6:
        signal.raise_signal(signal.SIGINT)
    return 0.0

def write_record(*arguments, write=delivery.write_record):
    signal.raise_signal(signal.SIGINT)
    write(*arguments)

# A background job starts with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
threads.share_done, delivery.write_record = share_done, write_record
cli.main()
"""


def test_ctrl_c_keeps_the_finished_checkpoints(spawn):
    Path("interrupted.py").write_text(INTERRUPTED)
    process = spawn("run reddi --opt cadam -T 1e12 --out o", "interrupted")
    out, _ = process.communicate(timeout=180)
    (row,) = ocosim.load("o").runs
    assert (process.returncode, row["status"]) == (130, "partial")
    assert "partial" in out
    assert 10**5 < row["rounds"] < 10**12
    assert row["regret"] == ocosim.run("reddi", "cadam", rounds=row["rounds"]).runs[0]["regret"]


def test_a_closed_pipe_loses_nothing(spawn):
    process = spawn("run reddi --opt cadam -T 1000 --no-plot --out o")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)
    assert ocosim.load("o").runs[0]["rounds"] == 1000
