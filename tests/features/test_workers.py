"""When workers or the cache fail, the message names that cause."""

import os
import sqlite3
import threading

import pytest

import instbench
from instbench.errors import InstbenchError
from instbench.parallel import parallel_map


def test_a_killed_worker():
    with instbench.workers(2), pytest.raises(InstbenchError, match="worker process was killed"):
        list(parallel_map(os._exit, [9, 9], "processes"))


def test_a_job_that_can_not_be_sent():
    lock = threading.Lock()
    with instbench.workers(2), pytest.raises(InstbenchError, match=r"be sent .*_thread\.lock"):
        list(parallel_map(lambda _: lock.locked(), [1, 2], "processes"))


def test_reused_workers_follow_the_workspace(bench, colleague, monkeypatch):
    for place in (bench, colleague):
        monkeypatch.setenv("WEIGHTS", root := str(place.enter().root))
        with instbench.workers(2):
            found = parallel_map(lambda _: (os.getcwd(), os.getenv("WEIGHTS")), "ab", "processes")
            assert set(found) == {(root, root)}


def test_a_jobs_own_error_is_left_as_it_is():
    with instbench.workers(2), pytest.raises(ValueError, match="invalid literal"):
        list(parallel_map(int, ["1", "x"]))


def test_a_scheduler_whose_workers_are_queued(bench, notes, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("instbench.parallel._SECONDS_TO_WAIT_FOR_WORKERS", 0.2)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with distributed.LocalCluster(n_workers=0, processes=False, **options) as cluster:
        said = bench("run recipe majority --scheduler", cluster.scheduler_address, status=1).err
    assert "has no workers. If they are queued" in said
    assert "model" not in said


def test_a_cache_that_can_not_be_made_stops_nothing(bench):
    bench.cache.write_text("")
    assert "read-only" in bench("run recipe majority --split cv").err


def test_a_read_only_cache_is_still_read(bench, notes, monkeypatch):
    bench("features mfcc -d notes -o x.csv")
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, **_: connect(f"{path.as_uri()}?mode=ro", uri=True)
    )
    said = bench("run recipe mfcc-logistic peaks10-kmeans -d notes --split cv").err
    assert "36 from the cache" in said
    assert "is read-only" in said
