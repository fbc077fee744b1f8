import os

# Before numpy and `datasets` load: tests share the cores, and never ask the Hub.
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
os.environ.pop("INSTBENCH_MIRROR", None)

import pytest
from hypothesis import settings
from support import GROUPS, SHARED, Bench, write_notes

from instbench.data.manifest_store import load_manifest
from instbench.data.storage.fetch import fetch
from instbench.workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def bench(tmp_path, monkeypatch, capfd):
    return Bench(tmp_path / "ours", monkeypatch, capfd).enter()


@pytest.fixture
def colleague(tmp_path, monkeypatch, capfd):
    return Bench(tmp_path / "theirs", monkeypatch, capfd)


@pytest.fixture
def notes(bench):
    """The dataset `notes`: three classes of twelve clips, each in three groups."""
    folder = write_notes(bench.root / "notes", {"low": 12, "middle": 12, "high": 12})
    bench("build-manifest notes --folds 3 --pattern", GROUPS)
    return folder


@pytest.fixture(scope="session")
def rock8_audio(tmp_path_factory):
    if not SHARED.is_dir():
        pytest.skip("needs the audio in ../shared")
    folder = tmp_path_factory.mktemp("rock8")
    workspace = Workspace(folder, folder)
    fetched = fetch(workspace, load_manifest(workspace, "rock8"), str(SHARED / "rock8" / "clips"))
    assert (fetched.downloaded, fetched.failed) == (1455, {})
    return fetched.folder


@pytest.fixture
def fetched(bench, rock8_audio):
    """A workspace whose cache holds rock8's audio."""
    (bench.cache / "audio").mkdir(parents=True)
    (bench.cache / "audio" / "rock8").symlink_to(rock8_audio)
    return bench
