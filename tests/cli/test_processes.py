"""Start-up, interruption, shared caches and clusters."""

import json
import os
import signal
import subprocess
import sys

import pytest
from support import wait_for

SLOW_PLUGIN = """
    import os, time
    from pathlib import Path

    import numpy as np

    def features(samples, rate):
        with open({log!r}, "a") as log:
            print(os.getpid(), file=log)
        time.sleep(0.1)
        return np.abs(np.fft.rfft(samples))[:120:4]
"""


@pytest.fixture
def calls(bench, notes):
    """A slow plugin. Returns a function that lists the process behind each call so far."""
    log = bench.write("calls.txt", "")
    bench.write("recipes/slow.py", SLOW_PLUGIN.format(log=str(log)))
    return lambda: log.read_text().split()


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [("--help", "numpy"), ("list", "numpy"), ("leaderboard", "scipy")],
)
def test_quick_commands_leave_heavy_libraries_alone(bench, command, unwanted):
    out, err = bench.start(command, env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()
    imported = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    assert "rock8" in out or "leaderboard" in out
    assert not imported & {unwanted, "sklearn", "matplotlib", "datasets", "rich"}


def test_an_interrupted_extraction_resumes(bench, calls):
    process = bench.start("features slow -d notes -o x.csv")
    wait_for(lambda: len(calls()) >= 12)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert not (bench.root / "x.csv").exists()
    origins = bench.json("features slow -d notes -o x.csv")["origins"]
    assert origins["from the cache"] >= 9
    assert sum(origins.values()) == 36


def test_ctrl_c_stops_a_fit_that_would_run_for_minutes(bench):
    bench.write(
        "recipes/stuck.py",
        """
        from pathlib import Path
        from sklearn.svm import SVC

        class model(SVC):
            def fit(self, X, y):
                Path("started").touch()
                return super().fit(1000 * X + 5000, y)
        """,
    )
    recipe = 'features = "peaks10"\nmodel = "stuck"\n[params]\nkernel = "linear"\nC = 1e6'
    bench.write("recipes/stuck.toml", recipe)
    process = bench.start("run recipe stuck --split holdout")
    try:
        wait_for((bench.root / "started").exists)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=30)
    finally:
        process.kill()
    assert process.returncode == 130


def test_two_processes_share_a_cache(bench, calls):
    processes = [bench.start(f"features slow -d notes -o {name}.csv") for name in "ab"]
    assert [process.communicate() and process.returncode for process in processes] == [0, 0]
    assert (bench.root / "a.csv").read_bytes() == (bench.root / "b.csv").read_bytes()
    assert bench.json("features slow -d notes -o c.csv")["origins"] == {"from the cache": 36}


def test_a_cluster_gives_the_same_results_though_a_worker_dies(bench, calls, tmp_path):
    bench.write("recipes/shrubs.py", "from sklearn.ensemble import RandomForestClassifier as Trees")
    bench.write("recipes/own.py", "import shrubs\nclass model(shrubs.Trees): pass")
    recipe = (
        'features = "slow"\nmodel = "own"\n[params]\nn_estimators = 3\n[grid]\nmax_depth = [1, 2]'
    )
    bench.write("recipes/own.toml", recipe)
    contact = tmp_path / "scheduler.json"

    def dask(*arguments):
        common = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", str(contact)]
        common += ["--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *common]
        return subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)

    cluster = [dask("scheduler", "--port", "0")]
    try:
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        cluster += [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        address = json.loads(contact.read_text())["address"]
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        run = bench.start("run recipe own -d notes --json --scheduler", address)
        cluster.append(run)
        wait_for(lambda: len(set(calls())) == 2)
        os.kill(cluster[1].pid, signal.SIGKILL)
        out, err = run.communicate(timeout=180)
    finally:
        for process in cluster:
            process.kill()
            process.wait()
    assert run.returncode == 0, err
    assert set(calls()) == {str(worker.pid) for worker in cluster[1:3]}
    remote = bench.predictions("own", "notes")
    local = bench.json("run recipe own -d notes --recompute")
    assert [row["confusion"] for row in json.loads(out)] == [row["confusion"] for row in local]
    assert bench.predictions("own", "notes") == remote
