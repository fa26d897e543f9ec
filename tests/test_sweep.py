import json
import socket
from pathlib import Path

import pandas
import pytest
from waiting import lines_in, wait_until

import ocosim

SWEEP = (
    "sweep reddi --opt cadam --grid alpha=log:0.1:1:32 --grid beta1=lin:0:0.9:32 -T 1e6 --no-plot"
)
RULE = (
    "import ocosim\nfrom steps import step\n@ocosim.optimizer(alpha=1)\ndef mine(g, x, state, "
    "o, t):\n    return g, step(o.alpha, t), state\n"
)


@pytest.fixture(scope="module")
def expected():
    grid = {"alpha": "log:0.1:1:32", "beta1": "lin:0:0.9:32"}
    return ocosim.sweep("reddi", "cadam", grid=grid, rounds=1e6, threads=2).runs


def stored(folder):
    return json.loads(Path(folder, "summary.json").read_text())["runs"]


@pytest.mark.parametrize(
    ("problem", "optimizer", "grid"),
    [
        ("reddi", "cadam", {"beta1": [0, 0.9], "period": [7, 101], "start": [0, 1]}),
        ("reddi", "ogd", {"spike": [100, 1010], "radius": [1, 2]}),
        ("svm", "cadam", {"alpha": [0.1, 1], "lam": [0.1, 0.01]}),
    ],
)
def test_each_cell_equals_the_run_with_its_settings(problem, optimizer, grid):
    for cell in ocosim.sweep(problem, optimizer, grid=grid, rounds=1500).runs:
        (row,) = ocosim.run(problem, optimizer, rounds=1500, checkpoints=4, **cell["setting"]).runs
        assert row | {"run": cell["run"], "setting": cell["setting"]} == cell


def test_a_cell_that_diverges_sinks_no_other(command):
    done = command(
        "sweep quadratic --opt ogd:schedule=constant --set domain=whole -T 5000 --out o "
        "--grid alpha=0.1,3,0.5,1 --grid noise=0.1,0.2"
    )
    table = pandas.read_csv("o/cells.csv")
    assert done.code == 0
    assert (table.status == "diverged").tolist() == (table.alpha == 3).tolist()
    assert table.regret.notna().tolist() == (table.alpha != 3).tolist()
    assert Path("o/heat-map.png").exists()


def test_a_killed_sweep_resumes_to_the_same_numbers(expected, spawn, command, monkeypatch):
    from ocosim.engine.job import Job

    log, process = Path("o/cells.log"), spawn(f"{SWEEP} --out o --threads 1")
    wait_until(lambda: lines_in(log) > 3)
    process.kill()
    process.wait()
    assert command(f"{SWEEP} --out o --beta2 0.9").code == 2
    # One stored line is damaged, and the last is torn.
    header, first, *rest = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(b"".join([header, first.replace(b"0", b"1", 20), *rest, b"0badf00d [[1,"]))
    executed, execute = [], Job.execute
    monkeypatch.setattr(
        Job, "execute", lambda job, stop: executed.extend(job.indices) or execute(job, stop)
    )
    assert command(f"{SWEEP} --out o --threads 1").code == 0
    assert stored("o") == expected
    assert 0 < len(executed) <= len(expected) - 2 * 64

    executed.clear()
    assert command(f"{SWEEP} --out o --json").summary["runs"] == expected
    assert not executed
    assert "different study" in command(f"{SWEEP} --out o --seed 1").err


@pytest.fixture
def cluster(spawn, tmp_path_factory):
    """A scheduler and two worker processes on loopback, in a folder without the user's files."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, folder = f"tcp://127.0.0.1:{port}", tmp_path_factory.mktemp("workers")
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    with open(folder / "log", "w") as log:
        how = {"cwd": folder, "stdout": log, "stderr": log}
        spawn(f"scheduler --port {port} {local}", "dask", **how)
        workers = [
            spawn(f"worker {address} --nthreads 1 --no-nanny {local}", "dask", **how)
            for _ in range(2)
        ]
    wait_until(lambda: (folder / "log").read_text().count("Registered to:") == 2)
    return address, workers


def test_dask_gives_the_same_numbers_with_plugins_data_and_a_lost_worker(
    expected, cluster, spawn, command, monkeypatch
):
    address, workers = cluster
    Path("mine.py").write_text(RULE)
    Path("steps.py").write_text("def step(alpha, t):\n    return alpha / t\n")
    Path("d.csv").write_text("label,a,b\n1,1,0.5\n-1,-1,2\n1,0.3,-1\n")
    own = (
        "sweep svm --data d.csv --plugin mine.py --opt mine --grid alpha=1,2,3 -T 500 "
        "--no-plot --json"
    )
    assert command(f"{own} --scheduler {address}").summary == command(own).summary

    # Jobs come back with their states, and go out again.
    monkeypatch.setattr("ocosim.engine.cluster._TASK_SECONDS", 0)
    long = "run reddi --opt cadam -T 2e8 --no-plot --json"
    assert command(f"{long} --scheduler {address} --out a").summary == command(long).summary
    assert ocosim.extend("a", 2.001e8).scenario.experiments[0].legs == [(2 * 10**8,) * 2]

    process = spawn(f"{SWEEP} --out o --scheduler {address}")
    wait_until(lambda: lines_in(Path("o/cells.log")) > 2)
    workers[0].kill()
    assert process.wait() == 0, process.stderr.read()
    assert stored("o") == expected
