"""Segments, attributes, many labels and a second test set, through every export."""

import datetime
import io
import json
import zipfile

import datasets
import mlcroissant
import numpy as np
import pytest
import soundfile
from support import GROUPS, read_csv, write_notes

import instbench
from instbench.data import manifest_store
from instbench.data.clip import Clip
from instbench.data.manifest import Manifest
from instbench.data.rows import Header
from instbench.data.sources import File, span
from instbench.data.storage.locations import remember
from instbench.exchange import bundle
from instbench.files import file_sha256
from instbench.workspace import Workspace

RATE = 8000
CLASSES = ("B♭ horn", "path")
# Most are names that an export has its own use for.
ATTRIBUTES = {
    "dynamic marking/level": "007",
    "Label": "=1+1",
    "audio": "NA",
    "label type": "live",
    "start": "soon",
    "verified": "1",
    "features_mfcc": "none",
}
COLUMNS = [
    *("path", "group", "sha256", "cv", "holdout", "grouped", "start", "end", "cv_name"),
    *("B♭ horn", "label_path", "attribute_Label", "attribute_audio", "dynamic marking/level"),
    *("features_mfcc", "label type", "attribute_start", "attribute_verified"),
]


@pytest.fixture
def takes(bench):
    """Two files of twelve segments each, whose official sides cut through both."""
    clips = []
    for number in range(2):
        path = bench.root / f"take{number}.wav"
        soundfile.write(path, np.random.default_rng(number).uniform(-0.5, 0.5, 3 * RATE), RATE)
        file = File(path.name, file_sha256(path), path.stat().st_size, "wav", RATE, 1, 3 * RATE)
        remember(Workspace(), "takes", bench.root, {file.sha256: file.path})
        clips += [
            Clip(
                file.path,
                span.Span.of(file, n / 4, (n + 1) / 4),
                labels=[CLASSES, CLASSES[:1], CLASSES[1:], ()][n % 4],
                absent=() if n == 1 else None,
                cv=number,
                holdout=("train", "test", "unused")[n // 4],
                license=("CC BY 4.0", "Ask me")[number],
                credit="Ann",
                attributes=ATTRIBUTES if n else {},
            )
            for n in range(12)
        ]
    names = {"cv": ("01", "=b")}
    header = Header(name="takes", task="multilabel", official=("cv", "holdout"), fold_names=names)
    manifest_store.store(Workspace(), Manifest.of(header, clips))
    return instbench.open_dataset("takes")


def flags(clip):
    absent = CLASSES if clip.absent is None else clip.absent
    return [1 if name in clip.labels else 0 if name in absent else None for name in CLASSES]


def assert_is_the_stretch(bench, path, start, end, content):
    whole, _ = soundfile.read(bench.root / path)
    part, rate = soundfile.read(io.BytesIO(content))
    np.testing.assert_allclose(part, whole[round(start * rate) : round(end * rate)], atol=1e-4)


def test_a_bundle_carries_all_of_it_and_each_file_once(bench, takes, colleague, monkeypatch):
    monkeypatch.setattr(bundle, "_LARGEST_READ_AT_ONCE", 0)
    ours = bench.json("run recipe mfcc-logistic -d takes --split holdout")
    path = instbench.export(bench.root / "x.zip", takes, with_audio=True, with_results=True)
    with zipfile.ZipFile(path) as archive:
        audio = [name for name in archive.namelist() if name.startswith("audio/")]
    assert audio == ["audio/take0.wav", "audio/take1.wav"]
    colleague("import", path)
    theirs = instbench.open_dataset("takes")
    assert theirs.manifest == takes.manifest
    np.testing.assert_array_equal(theirs.audio(3)[0], takes.audio(3)[0])
    assert colleague.json("leaderboard -d takes")[0]["map"] == ours[0]["map"]


def test_a_bundle_that_compresses_very_well_still_imports(bench, takes, colleague, monkeypatch):
    monkeypatch.setattr("instbench.exchange.importing.HARMLESS_BYTES", 0)
    clips = [Clip(c.path, c.source, CLASSES, attributes={"a": "b" * 9999}) for c in takes.clips]
    manifest_store.store(Workspace(), Manifest.of(Header(name="wordy"), clips))
    assert colleague.json("import", instbench.export(bench.root / "x.zip", "wordy"))["clips"] == 24


def test_csv_has_times_flags_fold_names_and_text(bench, takes):
    rows = read_csv(instbench.export("x.csv", takes))
    assert list(rows[0]) == COLUMNS
    for row, clip in zip(rows, takes.clips, strict=True):
        assert f"{row['path']}#{row['start']}-{row['end']}" == clip.name
        assert [int(row[n]) if row[n] else None for n in ("B♭ horn", "label_path")] == flags(clip)
        assert (row["holdout"], row["cv_name"]) == (clip.holdout, ("01", "'=b")[clip.cv])
        texts = row["dynamic marking/level"], row["attribute_Label"], row["attribute_audio"]
        assert texts == (("007", "'=1+1", "NA") if clip.attributes else ("", "", ""))


@pytest.mark.parametrize("format", ["csv", "hf"])
def test_an_export_builds_back(bench, takes, format):
    path = instbench.export(f"out.{format}", takes, format)
    back = instbench.build_manifest(path, "back")
    assert back.digest == takes.digest
    assert back.manifest.header.fold_names == takes.manifest.header.fold_names
    assert set(back.manifest.attributes) >= ATTRIBUTES.keys() - {"features_mfcc"}


def test_hugging_face_holds_each_stretch_and_decodes_a_file_once(bench, takes, monkeypatch):
    instbench.compute_features("mfcc", takes)
    passes, read = [], span.read_spans
    monkeypatch.setattr(span, "read_spans", lambda *given: passes.append(1) or read(*given))
    instbench.export("hf", takes, "hf", with_audio=True, features="mfcc")
    assert len(passes) == 2
    loaded = datasets.load_dataset(str(bench.root / "hf"), cache_dir=str(bench.cache))
    assert loaded.num_rows == {"train": 8, "test": 8, "unused": 8}
    clips = {clip.id: clip for clip in takes.clips}
    values = dict(zip(clips, instbench.compute_features("mfcc", takes).values, strict=True))
    for side, rows in loaded.items():
        for row in rows:
            clip = clips[row["sha256"]]
            assert [side, row["B♭ horn"], row["label_path"]] == [clip.holdout, *flags(clip)]
            assert row["label type"] == clip.attributes.get("label type")
            assert row["features_mfcc"] == values[clip.id].tolist()
            place = row["path"], row["start"], row["end"]
            assert_is_the_stretch(bench, *place, row["audio"]["bytes"])
    table = instbench.to_huggingface(takes, with_audio=True)
    assert list(table["sha256"]) == list(clips)
    assert table[5]["audio"]["path"] == f"{takes.clips[5].name}.wav"


def test_croissant_describes_every_column(bench, takes):
    path = instbench.export("out", takes, "croissant", with_audio=True)
    clips = {clip.id: clip for clip in takes.clips}
    for record in mlcroissant.Dataset(path).records("clips"):
        clip = clips.pop(record["clips/sha256"].decode())
        place = record["clips/path"].decode(), record["clips/start"], record["clips/end"]
        assert_is_the_stretch(bench, *place, record["clips/audio"])
        assert [record["clips/B_horn_8"], record["clips/label_path"]] == flags(clip)
    assert not clips


def test_croissant_says_who_where_and_when_and_invents_nothing(bench, takes):
    before = datetime.date.today().isoformat()
    notes = bench("export -d takes --format croissant -o x.json").err
    metadata = json.loads((bench.root / "x.json").read_bytes())
    assert metadata["license"] == [
        {"@type": "sc:CreativeWork", "name": "Ask me"},
        "https://spdx.org/licenses/CC-BY-4.0.html",
    ]
    assert [each["name"] for each in metadata["creator"]] == ["Ann"]
    assert metadata["datePublished"] >= before
    assert takes.digest in metadata["url"]
    assert "--url" in notes
    command = "export -d takes --format croissant -o x.json --creator Lab --date-published"
    assert "2024-03-31" in bench(command, "3/4/24", status=2).err
    bench(command, "2020-05-06", "--url", "https://example.org/takes")
    stated = mlcroissant.Dataset(bench.root / "x.json").metadata
    assert (stated.url, stated.creators[0].name) == ("https://example.org/takes", "Lab")
    assert stated.date_published.date() == datetime.date(2020, 5, 6)


def test_a_second_test_set_ranks_without_its_training_set(bench, notes, colleague):
    write_notes(bench.root / "other", {"low": 3, "middle": 3}, first=50)
    bench("build-manifest other --folds 3")
    (ours,) = bench.json("run recipe mfcc-logistic -d notes --test-on other")
    bench("export -d other --with-results --with-features -o other.zip")
    colleague("import", bench.root / "other.zip")
    (theirs,) = colleague.json("leaderboard -d other")
    assert (theirs["error"], theirs["trained_on"]) == (ours["error"], ours["trained_on"])


def test_a_derived_dataset_travels_without_its_parent(bench, notes, colleague):
    bench("build-manifest notes --pattern", r"/(?P<group>g[^_]+)_(?P<take>\d+)")
    derived = instbench.derive("first", "notes", where={"take": ["0", "1", "2"]})
    instbench.export(bench.root / "x.zip", derived, with_audio=True)
    colleague("import", bench.root / "x.zip")
    assert instbench.open_dataset("first").manifest == derived.manifest
    assert colleague.json("verify -d first")["ok"]


def test_an_import_is_no_version_of_an_unrelated_dataset(bench, notes, colleague):
    bench("export -d notes -o 1.zip")
    write_notes(notes, {"low": 3}, first=12)
    bench("build-manifest notes --pattern", GROUPS)
    bench("export -d notes -o 2.zip")
    write_notes(colleague.root / "notes", {"a": 3, "b": 3}, first=90)
    colleague("build-manifest notes")
    before = colleague.snapshot()
    assert "another dataset" in colleague("import", bench.root / "2.zip", status=1).err
    assert "many disks" in colleague("import --name Notes", bench.root / "2.zip", status=2).err
    assert colleague.snapshot() == before
    for version in (2, 1):
        colleague("import --name theirs", bench.root / f"{version}.zip")
    assert instbench.open_dataset("theirs").version == "1.1.0"
