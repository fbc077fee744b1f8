import json
import shutil

import pytest
import soundfile
from support import GROUPS, write_note, write_notes

from instbench import open_dataset

COUNTS = {"low": 12, "middle": 12, "high": 12}


def grouped_folds(name):
    return {clip.group: clip.grouped for clip in open_dataset(name).clips}


def hide(bench, paths):
    """Move files away; return a function that brings them back."""
    moves = [(path, bench.root.parent / f"hidden{n}") for n, path in enumerate(paths)]
    for path, hidden in moves:
        path.rename(hidden)
    return lambda: [hidden.rename(path) for path, hidden in moves]


def as_first_released(bench, name):
    path = bench.root / f"manifests/{name}/1.0.0.jsonl"
    first, rows = path.read_text().split("\n", 1)
    new_keys = ("task", "fold_names", "options", "copy_search", "splits_since")
    header = {key: value for key, value in json.loads(first).items() if key not in new_keys}
    path.write_text(f"{json.dumps(header)}\n{rows}")


def test_options_are_inherited_until_cleared(bench, notes):
    aliases = bench.write("aliases.csv", "high,middle\nlater,low")
    merged = bench.json("build-manifest notes --aliases", aliases)
    aliases.unlink()
    again = bench("build-manifest notes").err
    assert "Nothing has changed since notes@2.0.0" in again
    assert "--pattern" in again
    assert "grouped" in merged["splits"]
    assert str(bench.root) not in (bench.root / "manifests/notes/2.0.0.jsonl").read_text()
    write_note(notes / "later/g0-0_99.wav", seed=99)
    assert bench.json("build-manifest notes")["classes"] == {"low": 13, "middle": 24}
    assert "grouped" not in bench.json("build-manifest notes --clear pattern")["splits"]
    assert len(bench.json("build-manifest notes --clear all")["classes"]) == 4
    assert "pattern" in bench("build-manifest notes --clear patern", status=2).err


def test_the_audio_folder_is_inherited_outside_the_manifest(bench):
    folder = write_notes(bench.root.parent / "far/away", {"low": 2, "high": 2})
    rows = [f"{path.relative_to(folder)},{path.parent.name}" for path in folder.glob("*/*")]
    bench.write("labels.csv", "\n".join(["path,label", *rows]))
    bench("build-manifest labels.csv --audio", folder)
    assert "Nothing has changed" in bench("build-manifest labels.csv").err
    assert "away" not in (bench.root / "manifests/labels/1.0.0.jsonl").read_text()
    assert "--audio" in bench("build-manifest labels.csv --clear audio", status=1).err


def test_only_what_was_skipped_before_is_skipped_unasked(bench, notes):
    bench.write("notes/low/g0-0_bad.wav", b"")
    bench("build-manifest notes --skip-bad")
    assert len(bench.json("build-manifest notes")["excluded"]) == 1
    bench.write("notes/low/g0-0_worse.wav", b"")
    assert "worse" in bench("build-manifest notes", status=1).err


def test_a_dataset_that_recorded_no_options_keeps_its_groups_or_stops(bench, notes):
    as_first_released(bench, "notes")
    digest = open_dataset("notes").digest
    assert "groups of 36 clips" in bench("build-manifest notes", status=1).err
    assert bench.json("build-manifest notes --pattern", GROUPS)["digest"] == digest
    assert bench.json("build-manifest notes")["digest"] == digest


def test_a_dataset_that_recorded_no_options_is_not_regrouped_by_a_default(bench):
    folder = write_notes(bench.root, {"low": 6, "high": 6})
    paths = sorted(path.relative_to(folder) for path in folder.glob("*/*.wav"))
    rows = [f"{path},{path.parent},p{n % 2},r{n % 3}" for n, path in enumerate(paths)]
    bench.write("x.csv", "\n".join(["path,label,player,room", *rows]))
    bench("build-manifest x.csv --group-column room")
    as_first_released(bench, "x")
    assert "--group-column" in bench("build-manifest x.csv --label-column label", status=1).err


@pytest.mark.parametrize("hidden", ["*/*[02468].wav", "*/g[01]-*.wav", "high/*.wav"])
def test_a_loss_needs_confirming_and_returning_clips_bring_the_digest_back(bench, notes, hidden):
    write_notes(notes, dict.fromkeys(COUNTS, 3), first=20)
    digest = bench.json("build-manifest notes")["digest"]
    restore = hide(bench, sorted(notes.glob(hidden)))
    assert "--allow-loss" in bench("build-manifest notes", status=1).err
    assert bench.json("build-manifest notes --allow-loss")["version"] == "2.0.0"
    restore()
    assert bench.json("build-manifest notes")["digest"] == digest


def test_no_clip_takes_a_fold_from_before_a_resplit(bench, notes):
    restore = hide(bench, sorted(notes.glob("*/*[02468].wav")))
    bench("build-manifest notes --allow-loss --resplit")
    before = {clip.id: clip.cv for clip in open_dataset("notes").clips}
    restore()
    assert bench.json("build-manifest notes")["version"] == "2.1.0"
    assert before.items() <= {clip.id: clip.cv for clip in open_dataset("notes").clips}.items()


def test_a_small_class_is_not_lost_unasked_but_may_be_renamed(bench, notes):
    write_note(notes / "rare/g9-9_0.wav", seed=99)
    bench("build-manifest notes")
    (notes / "rare").rename(notes / "scarce")
    bench("build-manifest notes")
    shutil.rmtree(notes / "scarce")
    assert "1 class: scarce" in bench("build-manifest notes", status=1).err


def test_a_dangling_class_link_stops_even_a_first_build(bench):
    folder = write_notes(bench.root / "x", {"low": 3, "high": 3})
    (folder / "tuba").symlink_to(bench.root / "unplugged")
    assert "tuba" in bench("build-manifest x", status=1).err
    assert bench.json("build-manifest x --skip-bad")["excluded"][0]["path"] == "tuba"


def test_windows_of_another_length_stay_in_their_files_folds(bench, notes):
    before = {clip.path: (clip.cv, clip.holdout) for clip in open_dataset("notes").clips}
    for window, clips in (("0.05", 180), ("0.1", 72)):
        assert bench.json("build-manifest notes --window", window)["clips"] == clips
        assert all(before[c.path] == (c.cv, c.holdout) for c in open_dataset("notes").clips)


def test_unrelated_audio_is_never_the_next_version(bench):
    for project, first in (("p1", 0), ("p2", 100)):
        folder = bench.root / project / "audio"
        for number in range(12):
            write_note(folder / "abc"[number % 3] / f"{number}.wav", seed=first + number)
        write_note(folder / "a/slate.wav", seed=999)
    bench("build-manifest p1/audio")
    bench("build-manifest p2/audio --name other")
    for command in ("build-manifest p2/audio --allow-loss", "mix -d other", "derive -d other"):
        assert "another dataset" in bench(command, "--name", "audio", status=1).err
    assert "called audio" in bench("build-manifest p2/audio --name Audio", status=2).err
    assert "called other" in bench("derive -d audio --name OTHER", status=2).err
    assert len(list(bench.root.glob("manifests/*/*"))) == 2


def test_files_edited_in_place_continue_once_confirmed(bench, notes):
    before = {clip.path: clip.cv for clip in open_dataset("notes").clips}
    for path in notes.glob("*/*.wav"):
        samples, rate = soundfile.read(path)
        soundfile.write(path, samples / 2, rate)
    assert "--allow-loss" in bench("build-manifest notes", status=1).err
    bench("build-manifest notes --allow-loss")
    assert {clip.path: clip.cv for clip in open_dataset("notes").clips} == before


def write_players(bench, players):
    for player in players:
        for octave, label in enumerate(("low", "high")):
            for take in range(2):
                path = bench.root / f"band/{label}/p{player}/take{take}.wav"
                write_note(path, seed=100 * player + 10 * octave + take)


PLAYERS = r"/(?P<group>p\d)/"


def test_grouped_folds_follow_growth_and_move_nobody(bench):
    write_players(bench, range(2))
    bench("build-manifest band --pattern", PLAYERS)
    before = grouped_folds("band")
    write_players(bench, range(2, 6))
    assert bench.json("build-manifest band")["version"] == "1.1.0"
    assert sorted(grouped_folds("band").values()) == list(range(6))
    assert before.items() <= grouped_folds("band").items()


def test_a_corrected_pattern_gives_the_groups_of_a_fresh_build(bench):
    write_players(bench, range(4))
    bench("build-manifest band --pattern", r"(?P<group>take\d)")
    bench("build-manifest band --pattern", PLAYERS)
    bench("build-manifest band --name fresh --pattern", PLAYERS)
    assert grouped_folds("band") == grouped_folds("fresh")
    assert sorted(grouped_folds("band").values()) == list(range(4))


def test_a_recording_that_chains_the_groups_is_named(bench):
    write_players(bench, range(4))
    for player in range(4):
        write_note(bench.root / f"band/low/p{player}/slate.wav", seed=999)
    assert "p0/slate.wav" in bench("build-manifest band --pattern", PLAYERS, status=1).err
    bench("build-manifest band --allow-loss --pattern", PLAYERS)
    assert "p0/slate.wav" in bench("build-manifest band").err


def test_a_better_search_for_copies_looks_at_old_clips_again(bench, monkeypatch):
    folder = write_notes(bench.root / "x", {"low": 3, "high": 3})
    samples, rate = soundfile.read(folder / "low/g0-0_0.wav")
    soundfile.write(folder / "low/quiet.wav", samples / 2, rate)
    with monkeypatch.context() as weaker:
        weaker.setattr("instbench.data.ingest.recordings.find_copies", lambda *_, **__: [])
        bench("build-manifest x")
    as_first_released(bench, "x")
    assert bench.json("audit -d x")["copies"] == []
    bench("build-manifest x")
    assert bench.json("audit -d x")["copies"] == [["low/g0-0_0.wav", "low/quiet.wav"]]
