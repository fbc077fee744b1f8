"""Each entry, from its archives or its folder to a manifest and a leaderboard."""

import json
import shutil
import subprocess
import sys
import unicodedata

import pytest
from publishers import ENTRIES, LAYOUTS, PUBLIC, offer
from support import REPOSITORY, SHARED, needs_shared, write_notes

import instbench
from instbench.data.card import description
from instbench.data.catalogue.entry import read_entry
from instbench.data.catalogue.folder import Folder
from instbench.data.catalogue.reading import read_contents
from instbench.data.ingest.options import BuildOptions
from instbench.workspace import Workspace


def stored(bench, name):
    lines = (bench.root / f"manifests/{name}/1.0.0.jsonl").read_bytes().splitlines()
    header, *rows = map(json.loads, lines)
    return header, {row["path"]: row for row in rows}


def listed(bench):
    return {entry["name"]: entry for entry in bench.json("list")["catalogue"]}


@pytest.mark.parametrize("name", LAYOUTS)
def test_an_entry_goes_from_fetch_to_a_leaderboard(bench, colleague, published, name):
    dataset = published(name)
    assert f"instbench fetch -d {name}" in bench("run all -d", name, status=2).err
    with offer(dataset.files) as (url, asked):
        dataset.add_entry(bench, url)
        notes = bench("fetch -d", name).err
        assert ("non-commercial" in notes.partition("Downloading")[0]) == (name == "irmas")
        assert bench.json("fetch -d", name)["downloaded"] == 0
    assert sorted(asked) == [(file.name, 0) for file in sorted(dataset.files.iterdir())]
    header, rows = stored(bench, name)
    assert rows.keys() == dataset.expected.keys()
    for path, facts in dataset.expected.items():
        assert {key: rows[path].get(key) for key in facts} == facts
        assert rows[path]["attributes"]
    official = {"tinysol": ["cv"], "nsynth-test": []}.get(name, ["holdout"])
    assert header["official"] == official
    assert (header["task"] == "multilabel") == (name in ("irmas", "openmic"))

    bench.write("recipes/quick.toml", 'features = "peaks10"\nmodel = "knn"')
    ran = bench.json("run recipe quick -d", name)
    assert [result["split"] for result in ran][:: len(ran) - 1] == [[*official, "cv"][0], "grouped"]
    assert {row["recipe"] for row in bench.json("leaderboard -d", name)} == {"quick"}
    assert [n for n, entry in listed(bench).items() if entry["here"]] == [name]

    # Elsewhere, with the true entry, from a folder at another depth.
    shutil.copytree(dataset.unpacked, colleague.root / "data/old/copy")
    built = colleague.json("build-manifest data")
    assert (built["name"], built["digest"]) == (f"{name}-part", header["digest"])


def test_nsynth_is_not_trained_on_its_valid_part(bench, published):
    dataset = instbench.build_manifest(published("nsynth").unpacked)
    ((train, test),) = dataset.split("holdout")
    parts = [clip.attributes["part"] for clip in dataset.clips]
    assert ({parts[row] for row in train}, {parts[row] for row in test}) == ({"train"}, {"test"})
    assert dataset.leak("holdout") is None


def test_tinysol_keeps_its_folds_and_says_that_they_leak(bench, published):
    """In mirdata's layout, with the table as a European spreadsheet saves it."""
    shutil.copytree(published("tinysol").unpacked, bench.root / "audio")
    table = bench.root / "audio/TinySOL_metadata.csv"
    bench.write(f"annotation/{table.name}", table.read_bytes().replace(b",", b";"))
    table.unlink()
    dataset = instbench.build_manifest("audio")
    assert dataset.manifest.header.fold_names == {"cv": ("0", "1", "2", "3", "4")}
    assert "groups on both sides" in dataset.leak("cv")
    assert len({(clip.group, clip.grouped) for clip in dataset.clips}) == len(set(dataset.groups))


def test_a_part_does_not_take_the_name_of_the_whole(bench, published):
    dataset = published("nsynth-test")
    dataset.add_entry(bench)
    shutil.copytree(dataset.unpacked, bench.root / "mine")
    lost = min(dataset.expected)
    (bench.root / "mine" / lost).unlink()
    for command in ("fetch -d nsynth-test --mirror mine", "build-manifest mine --name nsynth-test"):
        error = bench(command, status=1).err
        assert lost in error
        assert "instbench build-manifest" in error
    assert bench.json("build-manifest mine")["name"] == "nsynth-test-part"
    card = description(instbench.open_dataset("nsynth-test-part"))
    whole = len(dataset.expected)
    assert f"It uses {whole - 1} of the {whole} files of nsynth-test." in card
    assert any(paragraph.startswith("Please cite: Engel") for paragraph in card)
    excluded = bench.json("build-manifest mine --name nsynth-test --skip-bad")["excluded"]
    assert [gap["path"] for gap in excluded] == [lost]
    bench("fetch -d nsynth-test --mirror", dataset.files)
    whole = instbench.build_manifest(dataset.unpacked, "whole")
    assert instbench.open_dataset("nsynth-test").digest == whole.digest


def test_a_folder_with_other_audio_or_its_own_options_is_read_as_any_other(bench, published):
    shutil.copytree(published("tinysol").unpacked, bench.root / "mine")
    (bench.root / "mine/TinySOL_metadata.csv").unlink()
    assert "put TinySOL_metadata.csv in the folder" in bench("build-manifest mine").err
    shutil.copytree(
        published("irmas").unpacked / "IRMAS-TrainingData", bench.root / "IRMAS-TrainingData"
    )
    own = bench.json("build-manifest IRMAS-TrainingData --name own --pattern", "(?P<label>^...)/")
    assert set(own["classes"]) == {"cel", "voi"}
    assert bench.json("build-manifest IRMAS-TrainingData --name own") == own
    known = bench.json("build-manifest IRMAS-TrainingData")
    assert (set(known["classes"]), known["official"]) == ({"cello", "voice"}, [])
    write_notes(bench.root / "IRMAS-TrainingData", {"low": 4})
    assert "low" in bench.json("build-manifest IRMAS-TrainingData")["classes"]


def read(name, root):
    entry = read_entry(ENTRIES / f"{name}.toml")
    return entry, read_contents(Workspace(), entry, Folder(root), BuildOptions())


def test_irmas_has_the_same_groups_however_it_was_unzipped(bench):
    song = "Canto das três raças"
    groups = set()
    spellings = [song, unicodedata.normalize("NFD", song), song.encode().decode("cp437")]
    for number, spelt in enumerate(spellings):
        for suffix in ("wav", "txt"):
            bench.write(f"{number}/IRMAS-TestingData-Part1/Part1/{spelt}-1.{suffix}", "voi\t\n")
        groups.add(read("irmas", bench.root / str(number))[1].listing.entries[0].group)
    assert len(groups) == 1


@needs_shared
def test_the_whole_real_tables_are_read_and_recognised(bench, monkeypatch):
    shutil.copy(SHARED / "cases/tables/tinysol.csv", "TinySOL_metadata.csv")
    shutil.copy(PUBLIC / "medley-solos-db/Medley-solos-DB_metadata.csv", ".")
    for name, root in {
        "tinysol": ".",
        "medley-solos-db": ".",
        "nsynth-test": PUBLIC / "nsynth",
    }.items():
        entry, contents = read(name, bench.root / root)
        paths = [*contents.absent, *contents.listing.files]
        assert len(paths) == entry.clips
        assert entry.has_audio_like(paths)
    paths = (PUBLIC / "irmas/paths.txt").read_text("utf-8").splitlines()
    monkeypatch.setattr(Folder, "names", paths)
    entry, contents = read("irmas", bench.root)
    assert entry.has_audio_like(paths)
    assert len({clip.group for clip in contents.listing.entries}) == 2257
    assert len(contents.listing.problems) == 2874


@pytest.mark.parametrize("name", ["rock8", "studio32"])
def test_a_shipped_manifest_is_what_its_entry_gives(bench, name):
    entry = read_entry(ENTRIES / f"{name}.toml")
    built = bench.json("build-manifest", name, "--name", "again")
    assert (built["digest"], built["clips"]) == (entry.digest, entry.clips)
    shipped = (REPOSITORY / f"manifests/{name}/1.0.0.jsonl").read_bytes().splitlines()
    assert json.loads(shipped[0])["digest"] == entry.digest
    assert (bench.root / "manifests/again/1.0.0.jsonl").read_bytes().splitlines()[1:] == shipped[1:]


def test_the_list_needs_no_numpy_and_shows_a_package_and_a_broken_entry(bench):
    bench.write("catalogue/broken.toml", "licence = 1")
    bench.write("site/lab/__init__.py", "import numpy")
    bench.write("site/lab/sets/horns.toml", 'source = "horns.csv"\nlicense = "MIT"\nbytes = 5e6')
    bench.write("site/lab-1.dist-info/METADATA", "Name: lab\nVersion: 1")
    bench.write("site/lab-1.dist-info/entry_points.txt", "[instbench.catalogue]\nlab = lab.sets")
    script = (
        f"import sys; sys.path[:0] = ['site', {str(REPOSITORY)!r}]; "
        "from instbench.cli import invoke; invoke(['list', '--json']); "
        "assert 'numpy' not in sys.modules"
    )
    shown = json.loads(subprocess.check_output([sys.executable, "-c", script]))["catalogue"]
    entries = {entry["name"]: entry for entry in shown}
    assert entries.keys() == {*LAYOUTS, "rock8", "studio32", "horns", "broken"}
    assert [entries["horns"][key] for key in ("size", "license", "here")] == ["5 MB", "MIT", False]
    assert (entries["nsynth"]["size"], entries["irmas"]["size"]) == ("25.2 GB", "about 11.0 GB")
    assert "licence" in entries["broken"]["description"]
