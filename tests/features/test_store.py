"""Stored values are never stale, and never mixed."""

import gc
import importlib
import shutil
import sys
import threading
from functools import partial

import numpy as np
import pytest
import soundfile
from support import write_notes

import instbench
from instbench.evaluation.plan import Plan
from instbench.features.layers import CACHED, COMPUTED, IMPORTED
from instbench.features.published import decode_table
from instbench.features.store import feature_table, resolve_features

WEIGHTED = """
    import os
    import numpy as np

    def features(samples, rate):
        weight = float(os.environ["WEIGHT"])
        return [weight, weight * np.mean(np.diff(np.sign(samples)) != 0)]
"""


@pytest.fixture
def weigh(bench, monkeypatch):
    """The plugin `mine` rests on something that its fingerprint doesn't cover. This changes it."""
    bench.write("recipes/mine.py", WEIGHTED)
    bench.write("recipes/mine.toml", 'features = "mine"\nmodel = "knn"\naugment = 1')
    monkeypatch.setenv("WEIGHT", "1")
    return lambda weight: monkeypatch.setenv("WEIGHT", str(weight))


def table_of(name, rows=slice(None)):
    dataset = instbench.open_dataset(name)
    return feature_table(dataset, resolve_features(dataset, "mine", {}), clips=dataset.clips[rows])


def weights(table):
    return set(table.values[:, 0].tolist())


@pytest.mark.parametrize("stored", [slice(1), slice(20), slice(None)])
def test_a_change_recomputes_the_whole_table(notes, weigh, stored):
    table_of("notes", stored)
    assert table_of("notes", stored).origins.keys() == {CACHED}
    weigh(1.001)
    assert table_of("notes").origins == {COMPUTED: 36}
    assert table_of("notes").origins == {CACHED: 36}
    assert weights(table_of("notes")) == {np.float32(1.001)}


@pytest.mark.parametrize("first", [slice(1), slice(17, 18), slice(35)])
def test_rows_stored_apart_are_checked_apart(notes, weigh, first):
    table_of("notes", first)
    weigh(2)
    for row in set(range(36)) - set(range(36)[first]):
        table_of("notes", slice(row, row + 1))
    assert weights(table_of("notes")) == {2}


def test_variants_are_checked_too(notes, weigh):
    for weight in (1, 2):
        weigh(weight)
        trainer, _ = Plan.named(instbench.open_dataset("notes"), "mine").prepare()
        assert set(trainer.training_rows(np.arange(36))[0][:, 0]) == {weight}


def test_without_audio_stored_values_serve_alone_but_never_beside_new_ones(bench, notes, weigh):
    predict = "predict new -d notes --recipe mine"
    write_notes(bench.root / "new", {"low": 1}, first=50)
    before = bench.json(predict)
    notes.rename(bench.root / "gone")
    assert bench.json(predict) == before
    weigh(4)
    assert weights(table_of("notes")) == {1}
    assert "no longer gives" in bench(predict, status=1).err
    (bench.root / "gone").rename(notes)
    assert bench.json(predict)[0]["label"] == before[0]["label"]


def test_an_imported_table_is_checked_where_there_is_audio(bench, colleague, notes, weigh):
    bench("export -d notes --with-features --features mine -o", bundle := bench.root / "b.zip")
    colleague("import", bundle)
    shutil.copytree(bench.root / "recipes", colleague.root / "recipes")
    weigh(2)
    assert table_of("notes").origins == {IMPORTED: 36}
    colleague("fetch -d notes --mirror", notes)
    weigh(1)
    assert table_of("notes").origins == {IMPORTED: 36}
    weigh(2)
    assert weights(table_of("notes")) == {2}


def test_a_built_in_set_is_checked_after_an_upgrade(notes, monkeypatch):
    before = instbench.compute_features("mfcc", "notes").values
    monkeypatch.setattr("instbench.features.freshness._installation", lambda _: "upgraded")
    assert instbench.compute_features("mfcc", "notes").origins == {CACHED: 36}
    monkeypatch.setattr("instbench.features.freshness._installation", lambda _: "upgraded again")
    monkeypatch.setattr("instbench.features.sets.mfcc.HOP", 256)
    monkeypatch.setattr("instbench.features.sets.mfcc.RATE", 16_000)
    assert (instbench.compute_features("mfcc", "notes").values[:, 0] != before[:, 0]).all()


def test_random_values_are_called_that(bench, notes):
    bench.write("recipes/dice.py", "import random\nfeatures = lambda *_: [random.random()]")
    bench("features dice -d notes -o x.csv")
    notes = bench("features dice -d notes -o x.csv").err
    assert notes.count("other values each time") == 1
    assert "no longer" not in notes


def values_of(function, **params):
    return instbench.compute_features(function, "notes", **params).values[:, 0]


def test_a_function_never_gets_anothers_values(bench, notes, monkeypatch):
    # Only the fingerprint can tell these apart.
    monkeypatch.setattr("instbench.features.freshness._spread", lambda sounds: [])
    lock, notebook = threading.Lock(), {"__name__": "__main__"}

    def closure(value):
        return lambda samples, rate: value

    def locked(value):
        return lambda samples, rate: value if lock else 0

    def redefined(value):
        exec(f"def inner(): return {value}\ndef f(samples, rate): return inner()", notebook)
        return notebook["f"]

    def with_global(value):
        exec(f"N = {value}\nclass A:\n def __call__(self, samples, rate): return N", notebook)
        return notebook["A"]()

    def bound(value):
        return partial(
            lambda samples, rate, values: values[5000], values=np.eye(1, 9999, 5000)[0] * value
        )

    for make in (closure, locked, redefined, with_global, bound):
        assert [set(values_of(make(value))) for value in (1, 2)] == [{1}, {2}]
    assert instbench.compute_features(closure(2), "notes").origins == {CACHED: 36}


@pytest.mark.parametrize("decorator", ["", "@functools.cache"])
def test_workers_see_a_modules_changed_globals(bench, notes, monkeypatch, decorator):
    monkeypatch.setattr("instbench.features.extraction._FEWEST_CLIPS_FOR_PROCESSES", 10)
    code = (
        f"import functools\nN = 1\n{decorator}\ndef n(): return N\ndef f(samples, rate): return n()"
    )
    monkeypatch.syspath_prepend(bench.write("lab/own_code.py", code).parent)
    monkeypatch.delitem(sys.modules, "own_code", raising=False)
    module = importlib.import_module("own_code")
    for module.N in (2, 3):
        getattr(module.n, "cache_clear", int)()
        with instbench.workers(2):
            assert set(values_of(module.f)) == {module.N}


def test_arrays_keep_their_shape_and_a_large_table_is_on_disk(bench, notes, monkeypatch):
    monkeypatch.setattr("instbench.features.table.MOST_BYTES_IN_MEMORY", 100)
    bench.write("recipes/grid.py", "def features(samples, rate): return samples[:6].reshape(2, 3)")
    dataset = instbench.open_dataset("notes")
    expected = [dataset.audio(row)[0][:6].reshape(2, 3) for row in range(36)]
    for origin in (COMPUTED, CACHED):
        table = instbench.compute_features("grid", dataset)
        assert (table.origins, type(table.values)) == ({origin: 36}, np.memmap)
        np.testing.assert_array_equal(table.values, expected, strict=True)
    matrix, description = table.to_publish().encode().values()
    assert decode_table(description, matrix, table.features.fingerprint).info.shape == (2, 3)
    assert len(instbench.run({"features": "grid", "model": "knn"}, dataset, "cv")) == 1
    del table
    gc.collect()
    assert not list(bench.cache.glob(".*.part"))


@pytest.mark.parametrize("files", [4, 8])
def test_a_recording_is_read_once_for_its_segments_and_their_variants(bench, monkeypatch, files):
    sounds = np.random.default_rng(0).uniform(-1, 1, (files, 72 // files, 2000)).astype(np.float32)
    for file, segments in enumerate(sounds):
        path = bench.write(f"long/{'ab'[file % 2]}/{file}.wav", b"")
        soundfile.write(path, segments.ravel(), 8000, "FLOAT")
    dataset = instbench.build_manifest("long", folds=2, window=0.25)
    hashed, reading = [], sys.modules["instbench.data.storage.reading"]
    checksum = reading.file_sha256
    monkeypatch.setattr(reading, "file_sha256", lambda path: hashed.append(path) or checksum(path))
    bench.write("recipes/head.py", "def features(samples, rate): return samples[:3]")
    bench.write("recipes/head.toml", 'features = "head"\nmodel = "knn"\naugment = 1')
    with instbench.workers(1):
        _, table = Plan.named(dataset, "head").prepare()
    assert len(hashed) == files
    places = [(int(c.path[2]), round(4 * c.source.start)) for c in dataset.clips]
    np.testing.assert_array_equal(table.values, [sounds[place][:3] for place in places])
