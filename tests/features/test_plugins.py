"""Feature sets by name, and users' files."""

import os
import pickle
import subprocess
import sys
from hashlib import sha256

import numpy as np
import pytest
from support import read_csv, write_note, write_notes

import instbench
from instbench.features.loading import load_features
from instbench.features.registry import BUILT_IN_FEATURES
from instbench.plugins import file_checksum, load_plugin
from instbench.workspace import Workspace

CROSSINGS = """
    import numpy as np

    def features(samples, rate, scale=1):
        print("chatter")
        return {"crossings": scale * np.mean(np.diff(np.sign(samples)) != 0)}
"""


def origins(bench, name):
    return bench.json(f"features {name} -d notes -o out.csv")["origins"]


@pytest.mark.parametrize("name", BUILT_IN_FEATURES)
@pytest.mark.parametrize(("frames", "rate"), [(32, 8000), (5000, 96_000), (30_000, 44_100)])
def test_every_feature_set_gives_the_same_finite_columns(name, frames, rate):
    noise = np.random.default_rng(0).uniform(-1, 1, 30_000).astype(np.float32)
    batch = [(noise[:frames], rate), (noise, 22_050)]
    found, other = load_features(Workspace(), name, {}).transform(batch)
    if isinstance(found, dict):
        assert list(found) == list(other)
        found, other = list(found.values()), list(other.values())
    assert np.shape(found) == np.shape(other)
    assert np.isfinite(found).all()


def test_the_store_is_keyed_by_content_and_code(bench, notes):
    bench.write("recipes/mine.py", "from helper import features")
    helper = bench.write("recipes/helper.py", CROSSINGS)
    assert origins(bench, "mine") == {"computed from the audio": 36}
    notes.rename(bench.root / "gone")
    assert origins(bench, "mine") == {"from the cache": 36}
    (bench.root / "gone").rename(notes)
    helper.write_text(helper.read_text().replace("scale=1", "scale=2"))
    assert origins(bench, "mine") == {"computed from the audio": 36}
    once, thrice = (instbench.compute_features("mine", "notes", scale=n).values for n in (1, 3))
    np.testing.assert_allclose(thrice, 3 * once, rtol=1e-6)
    assert list(read_csv(bench.root / "out.csv")[0]) == ["path", "crossings"]


def test_a_changed_file_is_never_used_and_the_rest_is_kept(bench, notes):
    last = instbench.open_dataset("notes").paths[-1]
    kept = (notes / last).read_bytes()
    write_note(notes / last, seed=99)
    assert f"{last} doesn't match" in bench("run recipe mfcc-svmrbf -d notes", status=1).err
    (notes / last).write_bytes(kept)
    assert origins(bench, "mfcc") == {"from the cache": 35, "computed from the audio": 1}


def test_plugins_work_and_a_broken_one_stops_only_itself(bench, notes):
    bench.write("recipes/mine.py", CROSSINGS)
    bench.write("recipes/tree.py", "from sklearn.tree import DecisionTreeClassifier as model")
    bench.write("recipes/broken.py", "features = 1 / 0")
    bench.write("recipes/a.toml", 'features = "broken"\nmodel = "svm"')
    bench.write("recipes/b.toml", 'features = "mine"\nmodel = "tree"\n[params]\nmax_depth = 3')
    bench.write("recipes/c.toml", 'features = "mfcc"\nmodel = "sklearn.naive_bayes.GaussianNB"')
    results = bench.json("run recipe a b c -d notes --split cv", status=1)
    assert [result["recipe"] for result in results] == ["b", "c"]
    assert "ZeroDivisionError" in bench("run recipe a -d notes", status=1).err
    listed = bench.json("list")
    assert {"mine", "broken"} <= {entry["name"] for entry in listed["features"]}


def test_entry_points_are_plugins(bench, notes, monkeypatch):
    bench.write("site/lab_features.py", CROSSINGS)
    bench.write("site/lab-1.dist-info/METADATA", "Name: lab\nVersion: 1")
    points = "[instbench.features]\nzcr = lab_features:features\n"
    points += "[instbench.models]\nbayes = sklearn.naive_bayes:GaussianNB"
    bench.write("site/lab-1.dist-info/entry_points.txt", points)
    monkeypatch.syspath_prepend(bench.root / "site")
    bench.write("recipes/lab.toml", 'features = "zcr"\nmodel = "bayes"')
    assert bench.json("run recipe lab -d notes --split cv")[0]["error"] < 2 / 3


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("[float('nan')]", "NaN"),
        ("[]", "no values"),
        ("{'a': [1, 2]}", "one number for each name"),
        ("[1] * int(5 + 99 * abs(samples[9]))", "Every clip needs the same"),
        ("samples.missing", "odd.py, line 1"),
    ],
)
def test_a_faulty_feature_function_is_explained(bench, notes, body, message):
    bench.write("recipes/odd.py", f"def features(samples, rate): return {body}")
    assert message in bench("features odd -d notes -o x.csv", status=1).err


@pytest.mark.parametrize(
    "plugin",
    [
        "import helper\ndef features(samples, rate): return helper.VALUE",
        "def features(samples, rate):\n from helper import VALUE\n return VALUE",
        "def features(samples, rate):\n import lab.deep\n return lab.deep.VALUE",
        "from importlib import import_module as get\nfeatures = lambda *_: get('helper').VALUE",
    ],
)
def test_workspaces_never_share_a_helper(bench, colleague, plugin):
    extractors = []
    for value, place in enumerate((bench, colleague)):
        place.write("recipes/mine.py", plugin)
        place.write("recipes/helper.py", f"VALUE = {value}")
        place.write("recipes/lab/deep.py", "from .near import VALUE")
        place.write("recipes/lab/near.py", "from helper import VALUE")
        extractors.append(load_features(Workspace(place.root), "mine", {}))
    assert [each.transform([(np.ones(9), 8000)]) for each in extractors * 2] == [[0], [1]] * 2
    assert not list(bench.root.rglob("__pycache__"))


def test_a_plugin_may_have_the_name_of_the_library_that_it_wraps(bench):
    bench.write("recipes/soxr.py", "import soxr\nfeatures = soxr.resample")
    assert load_plugin(Workspace(), "soxr", "features").load().__module__ == "soxr"


def test_a_plugin_loads_on_a_machine_without_its_files(bench):
    code = b"import threading\nLOCK = threading.Lock()\ndef model():\n import aid\n return aid.N"
    files = bench.write("recipes/mine.py", code), bench.write("recipes/aid.py", b"N = 7\r\n")
    plugin = load_plugin(Workspace(), "mine", "model")
    expected = sha256(code + b"\0N = 7\n").hexdigest()
    assert plugin.code_checksum == file_checksum(Workspace(), "mine") == expected
    for file in files:
        file.unlink()
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer).load()())"
    assert (
        subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(plugin))
        == b"7\n"
    )


def test_each_worker_loads_a_plugin_once_and_afresh(bench, monkeypatch):
    monkeypatch.setattr("instbench.features.extraction._FEWEST_CLIPS_FOR_PROCESSES", 10)
    dataset = instbench.build_manifest(write_notes(bench.root / "x", {"a": 8, "b": 8}), folds=2)
    bench.write(
        "recipes/held.py",
        """
        import os, threading
        from pathlib import Path

        LOCK, HERE = threading.Lock(), Path(__file__).parent
        WEIGHT = float((HERE / "weight").read_text())
        with (HERE / "loads").open("a") as log:
            print(os.getpid(), file=log)

        def features(samples, rate):
            with LOCK:
                return [WEIGHT]
        """,
    )
    for weight in (1, 2):
        bench.write("recipes/weight", str(weight))
        log = bench.write("recipes/loads", "")
        with instbench.workers(2):
            assert (instbench.compute_features("held", dataset).values == weight).all()
        loads = log.read_text().split()
        assert len(loads) == len(set(loads)) > 1
        assert loads[0] == str(os.getpid())


def test_printing_does_not_corrupt_json(bench, notes):
    bench.write("recipes/mine.py", f"if True:{CROSSINGS}\nimport os\nos.write(1, b'loading')")
    bench.write("recipes/mine.toml", 'features = "mine"\nmodel = "knn"')
    assert len(bench.json("predict notes/low -d notes --recipe mine")) == 12


BATCHED = """
    import numpy as np

    class features:
        rate, batch_size, sizes = 8000, 4, []

        def __init__(self, device, gain=1):
            self.gain = gain

        def transform(self, clips, rate):
            self.sizes.append(len(clips))
            longest = max(map(len, clips))
            return [[self.gain * rate, {}] for clip in clips]
"""


@pytest.mark.parametrize(("length", "warned"), [("len(clip)", False), ("longest", True)])
def test_batches_never_change_a_clips_values(bench, caplog, monkeypatch, length, warned):
    monkeypatch.setattr("instbench.features.adapters.best_device", lambda: "cpu")
    monkeypatch.setattr("instbench.progress.log.handlers", [caplog.handler])
    bench.write("recipes/net.py", BATCHED.format(length))
    lengths = [900, 100, 500, 100, 300, 700, 200, 800, 400]
    batch = [(np.ones(2 * n, np.float32), 16_000) for n in lengths]
    rows = load_features(Workspace(), "net", {"gain": 2}).transform(batch)
    assert [row.values.tolist() for row in rows] == [[16_000, n] for n in lengths]
    assert ("one clip at a time" in caplog.text) == warned


def test_a_class_is_given_batches_by_the_store(bench, notes):
    class Levels:
        sizes = ()

        def transform(self, clips, rate):
            self.sizes += (len(clips),)
            return np.std(clips, axis=1) if rate == 16_000 else [1 / 0]

    dataset = instbench.open_dataset("notes")
    values = instbench.compute_features(levels := Levels(), dataset).values
    np.testing.assert_allclose(values[:, 0], [dataset.audio(n)[0].std() for n in range(36)], 1e-5)
    assert max(levels.sizes) == 16
