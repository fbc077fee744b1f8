import errno
import os
import shutil
import sys
from subprocess import run

import pytest
from support import GROUPS, write_note, write_notes

FIRST = "low/g0-0_0.wav"


def rebuild(bench, *options):
    return bench.json("build-manifest notes --pattern", GROUPS, *options)


def folds(rows):
    return {row["sha256"]: (row["cv"], row["holdout"], row["grouped"]) for row in rows.values()}


def changes(bench):
    found = bench.json("diff notes@1.0.0 notes")
    return {
        kind: [entry["path"] for entry in entries] for kind, entries in found.items() if entries
    }


def test_moving_the_folder_makes_no_version(bench, notes):
    notes.rename(bench.root.parent / "moved")
    assert len(bench.json("verify -d notes", status=1)["missing"]) == 36
    built = bench.json("build-manifest ../moved --name notes --pattern", GROUPS)
    assert built["version"] == "1.0.0"
    assert bench.json("verify -d notes")["ok"]
    assert "moved" not in (bench.root / "manifests/notes/1.0.0.jsonl").read_text()


def test_renaming_is_a_patch_with_the_same_results(bench, notes):
    (before,) = bench.json("run recipe peaks10-kmeans -d notes --split cv")
    (notes / FIRST).rename(notes / "low/g0-0_renamed.wav")
    assert rebuild(bench)["version"] == "1.0.1"
    (after,) = bench.json("leaderboard -d notes")
    assert (after["digest"], after["confusion"]) == (before["digest"], before["confusion"])
    assert changes(bench) == {"renamed": ["low/g0-0_renamed.wav"]}
    assert bench.json("verify -d notes@1.0.0")["ok"]


def test_additions_are_minor_and_join_their_copy_or_group(bench, notes):
    before = bench.splits("notes")
    bench("run recipe majority -d notes")
    write_notes(notes, {"low": 2}, first=20)
    shutil.copy(notes / FIRST, notes / "low/g0-0_copy.wav")
    assert rebuild(bench)["version"] == "1.1.0"
    after = bench.splits("notes")
    assert folds(before).items() <= folds(after).items()
    assert after["low/g0-0_copy.wav"] | {"path": FIRST} == before[FIRST]
    assert after["low/g0-0_21.wav"]["grouped"] == before[FIRST]["grouped"]
    assert list(changes(bench)) == ["added"]
    assert bench.json("leaderboard -d notes") == []
    assert len(bench.json("leaderboard -d notes@1.0.0")) == 2


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("removed", lambda file: file.unlink()),
        ("changed", lambda file: write_note(file, seed=77)),
        ("relabelled", lambda file: file.rename(file.parents[1] / "high" / file.name)),
        ("regrouped", lambda file: file.rename(file.with_name("g1-0_moved.wav"))),
    ],
)
def test_other_changes_are_major_and_leave_the_rest_in_place(bench, notes, kind, change):
    before = bench.splits("notes")
    change(notes / FIRST)
    assert rebuild(bench)["version"] == "2.0.0"
    assert len(changes(bench)[kind]) == 1
    del before[FIRST]
    assert folds(before).items() <= folds(bench.splits("notes")).items()


def test_a_copy_that_bridges_groups_is_major(bench, notes):
    shutil.copy(notes / FIRST, notes / "low/g1-0_copy.wav")
    assert rebuild(bench)["version"] == "2.0.0"
    assert len(changes(bench)["moved"]) == 4


@pytest.mark.parametrize("options", ["--resplit", "--seed 5", "--folds 4"])
def test_starting_afresh_is_major_and_its_settings_stay(bench, notes, options):
    assert rebuild(bench, *options.split())["version"] == "2.0.0"
    assert rebuild(bench)["version"] == "2.0.0"


def test_an_edited_or_newer_manifest_is_refused(bench, notes):
    path = bench.root / "manifests/notes/1.0.0.jsonl"
    text = path.read_text()
    path.write_text(text.replace('"cv":1', '"cv":2', 1))
    assert "digest" in bench("verify -d notes", status=1).err
    path.write_text(text.replace('"format":1', '"format":3', 1))
    assert "Upgrade" in bench("verify -d notes", status=1).err
    path.write_bytes(text.replace("\n", "\r\n").encode())
    bench("verify -d notes")


def manifests(bench):
    return {path.name: path.read_bytes() for path in bench.root.glob("manifests/notes/*.jsonl")}


def test_a_full_disk_leaves_earlier_versions_whole(bench, notes, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = manifests(bench)
    write_notes(notes, {"low": 1}, first=20)
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in bench("build-manifest notes", status=1).err
    assert manifests(bench) == before
    assert len(list(bench.root.glob("manifests/notes/*"))) == 1


def test_a_build_killed_while_writing_leaves_earlier_versions_whole(bench, notes):
    before = manifests(bench)
    write_notes(notes, {"low": 1}, first=20)
    script = (
        "import os, instbench; os.fsync = lambda _: os.kill(os.getpid(), 9);"
        "instbench.build_manifest('notes')"
    )
    assert run([sys.executable, "-c", script]).returncode == -9
    assert manifests(bench) == before
    assert rebuild(bench)["version"] == "1.1.0"


def test_two_builds_at_once_each_get_a_version(bench, notes):
    before = manifests(bench)
    for name, first in (("one", 20), ("two", 30)):
        write_notes(shutil.copytree(notes, bench.root / name), {"low": 2}, first=first)
    builds = [bench.start(f"build-manifest {name} --name notes") for name in ("one", "two")]
    assert [build.communicate() and build.returncode for build in builds] == [0, 0]
    after = manifests(bench)
    assert len(after) == 3
    assert before.items() <= after.items()
    for name in after:
        assert bench.json("verify -d", f"notes@{name.removesuffix('.jsonl')}")["ok"]
