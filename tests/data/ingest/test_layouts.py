"""Folders in the field's layouts: their own tables, tracks, sides, folds and pieces."""

import json
import os
import runpy
from pathlib import Path

import pytest
from support import SHARED, needs_shared, read_csv, write_note, write_notes

from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.readers.pieces import mark_pieces
from instbench.data.storage.walking import visible_files
from instbench.errors import InstbenchError


def stated(listing, *names):
    assert not listing.problems
    return [tuple(getattr(entry, name) for name in names) for entry in listing.entries]


@needs_shared
def test_the_ordinary_layouts(bench):
    layouts = runpy.run_path(str(SHARED / "cases/layouts.py"))
    layouts["make"](bench.root)
    for case, (source, classes, tested) in layouts["CASES"].items():
        built = bench.json("build-manifest --name", case, Path(case, source))
        assert (built["classes"], "holdout" in built["official"]) == (classes, bool(tested)), case
        if tested:
            assert sum(row["holdout"] == "test" for row in bench.splits(case).values()) == tested
    for case, (source, word) in layouts["REFUSED"].items():
        assert word in bench("build-manifest --name", case, Path(case, source), status=1).err


SIDES = [(("x",), "test"), (("y",), "test"), (("x",), "train"), (("y",), "train")]
HALF = "file_name,label\n1.wav,x\n2.wav,y"


@pytest.mark.parametrize(
    ("texts", "audio"),
    [
        ({}, "set-test/x/1 set-test/y/2 set-train/x/3 set-train/y/4"),
        (
            {},
            "TestData/wav/x/1 TestData/wav/y/2 TrainingData/wav/x/3 TrainingData/wav/y/4",
        ),
        ({}, "x/test/1 y/test/2 x/train/3 y/train/4"),
        ({"test/metadata.csv": HALF, "train/metadata.csv": HALF}, "test/1 test/2 train/1 train/2"),
        ({"test.csv": HALF, "train.csv": HALF}, "test/1 test/2 train/1 train/2"),
        (
            {"truth/dev.csv": "fname,labels\n3,x\n4,y", "truth/eval.csv": "fname,labels\n1,x\n2,y"},
            "set.eval_audio/1 set.eval_audio/2 set.dev_audio/3 set.dev_audio/4",
        ),
        ({"testing_list.txt": "x/1.wav\ny/2.wav\n"}, "x/1 y/2 x/3 y/4"),
        ({"parts/a_test.csv": "1\n2\n", "parts/a_train.csv": "3\n4\n"}, "x/1 y/2 x/3 y/4"),
        ({"info.csv": "file,split\n1,test\n2,test\n3,train\n4,train"}, "x/1 y/2 x/3 y/4"),
    ],
)
def test_sides_wherever_they_are_stated(read, texts, audio):
    listing = read(".", texts, [f"{name}.wav" for name in audio.split()])
    assert sorted(stated(listing, "labels", "holdout")) == sorted(SIDES)
    assert len(listing.documents) == len(texts)
    assert "passed over" not in listing.account


def test_classes_that_sound_like_sides(read):
    plain = read("a", audio=["a/steam train/1.wav", "a/test tone/1.wav", "a/dog/1.wav"])
    assert {side for (side,) in stated(plain, "holdout")} == {None}
    nested = read("b", audio="b/test/dog/1.wav b/test/train/2.wav b/train/train/3.wav")
    assert stated(nested, "labels", "holdout") == [
        (("dog",), "test"),
        (("train",), "test"),
        (("train",), "train"),
    ]


@pytest.mark.parametrize(
    ("texts", "audio", "message"),
    [
        ({}, "train/x/1.wav tets/x/2.wav", "'tets'"),
        ({}, "n-train/audio/1.wav n-test/audio/2.wav", "gives no labels"),
        ({}, "audio/fold1/1.wav audio/fold2/2.wav", "gives no labels"),
        ({}, "fold1/train/x/1.wav fold1/test/x/2.wav fold2/test/x/1.wav", "sides of its own"),
        ({"old.csv": HALF, "new.csv": HALF + "x"}, "1.wav 2.wav", "new.csv, old.csv"),
        ({"few.csv": HALF}, "a/1.wav a/2.wav a/3.wav b/4.wav b/5.wav", "Only 2 of the 5"),
        ({"labels.csv": HALF.encode("utf-16")}, "a/1.wav b/2.wav", "UTF-8"),
        ({"metadata.csv": "file,genre\n1,pop\n2,rock"}, "a/1.wav b/2.wav", "'genre'"),
        ({"metadata.csv": HALF, "1.txt": "0\t1\tx"}, "1.wav 2.wav", "Both metadata.csv and"),
        ({"1.txt": "0\t1\tx\n2\tsoon\ty"}, "1.wav", "1.txt, line 2"),
    ],
)
def test_a_folder_that_can_t_be_read_safely(read, texts, audio, message):
    with pytest.raises(InstbenchError, match=message):
        read(".", texts, audio)


def test_fold_folders_and_a_folder_on_no_side(read):
    listing = read("a", audio="a/fold10/x/1.wav a/fold2/y/2.wav")
    assert stated(listing, "labels", "cv") == [(("x",), 1), (("y",), 0)]
    assert listing.fold_names == {"cv": ("fold2", "fold10")}
    (problem,) = read("b", audio="b/train/x/1.wav b/test/x/2.wav b/more/x/3.wav").problems
    assert problem.path == "more/x/3.wav"


def test_times_in_the_recording_that_a_file_was_cut_from_are_no_segments(bench, read):
    rows = "slice_file_name,fsID,start,end,fold,classID,class\n"
    for n in range(6):
        write_note(bench.root / f"audio/fold{n // 2}/{n}.wav", seed=n)
        rows += f"{n}.wav,{n // 2},{3 * n},{3 * n + 0.25},{n // 2},{n % 2},{'xy'[n % 2]}\n"
    listing = read(".", {"metadata/Urban.csv": rows})
    expected = [(("xy"[n % 2],), str(n // 2), n // 2, None) for n in range(6)]
    assert stated(listing, "labels", "group", "cv", "end") == expected
    assert listing.entries[1].attributes["source_start"] == "3"


def test_notes_described_by_name_in_a_json_file_for_each_side(read):
    def notes(*names):
        keys = ("instrument_family_str", "instrument_str")
        return json.dumps(
            {n: dict(zip(keys, (n[0], n[:2]), strict=True)) | {"instrument": 1} for n in names}
        )

    parts = {"test": ("x1-a", "y1-a"), "train": ("x2-a", "y2-a"), "valid": ("x1-b",)}
    texts = {f"n-{part}/examples.json": notes(*names) for part, names in parts.items()}
    audio = [f"n-{part}/audio/{name}.wav" for part, names in parts.items() for name in names]
    with pytest.raises(InstbenchError, match="--label-column"):
        read(".", texts, audio)
    listing = read(".", label_column="instrument_family_str")
    assert [side for (side,) in stated(listing, "holdout")] == [
        *["test"] * 2,
        *["train"] * 2,
        "unused",
    ]


def test_label_tracks(read):
    texts = {
        "1.txt": "0,500000\t1,000000\tbass drum\r\n\\\t100\t900\r\n2\t3\tsnare\r\n",
        "2.lab": "0 1 bass drum\n4 4 click\n",
        "3.csv": "start,end,label\n1,2,snare\n",
        "notes.txt": "recorded in May",
    }
    listing = read(".", texts, "1.wav 2.wav 3.wav 4.wav")
    assert [(e.path, e.start, e.end, *e.labels) for e in listing.entries] == [
        ("1.wav", 0.5, 1, "bass drum"),
        ("1.wav", 2, 3, "snare"),
        ("2.wav", 0, 1, "bass drum"),
        ("3.wav", 1, 2, "snare"),
    ]
    assert [problem.path for problem in listing.problems] == ["2.wav#4.0", "4.wav"]
    assert listing.account["passed over"] == "1 other file (.txt)"


def test_a_table_gives_groups_to_tracks_and_no_local_path_to_the_manifest(read):
    texts = {"takes.csv": "file,player,copy_of\n1,ann,/home/ann/1.wav", "1.txt": "0\t1\tx"}
    listing = read(".", texts, "1.wav")
    assert stated(listing, "labels", "end", "group", "attributes") == [(("x",), 1, "ann", None)]


def test_a_pattern_gives_attributes_and_splits(read):
    pattern = r"(?P<split>\w+)-(?P<label>\w+)-(?P<dynamic>\w+)"
    listing = read(".", audio="test-oboe-pp.wav train-tuba-ff.wav", pattern=pattern)
    assert stated(listing, "labels", "holdout", "attributes") == [
        (("oboe",), "test", {"dynamic": "pp"}),
        (("tuba",), "train", {"dynamic": "ff"}),
    ]


def pieces(paths):
    listing = Listing([Entry(path=path, labels=(path.split("/")[0],)) for path in paths])
    mark_pieces(listing)
    return [entry.cut_from for entry in listing.entries]


@pytest.mark.parametrize(
    "names",
    [
        "x/take3_seg01 x/take3_seg02 x/take4_seg01",
        "x/take3_seg01 y/take3_seg02 y/take4_seg01",
        "x/take3_seg01 x/take3_seg02 y/take3_seg01",
        "x/[cla]0001__1 x/[cla]0001__2 x/[cla]0002__1",
        "x/soloChunk9 x/soloChunk10 x/duoChunk9",
        "x/take3/part-1 x/take3/part-2 x/take4/part-1",
    ],
)
def test_pieces_of_one_recording(names):
    first, second, other = pieces(f"{name}.wav" for name in names.split())
    assert first == second != other


@pytest.mark.parametrize(
    "name",
    ["oboe_#", "take#", "snare_rr#", "oboe__A4__#", "oboe__#", "seg#", "mouthpiece#", "clip_#"],
)
def test_takes_and_notes_are_not_pieces(name):
    assert pieces(f"x/{name.replace('#', n)}.wav" for n in "12") == ["", ""]


@needs_shared
def test_real_names_are_pieces_only_where_they_should_be():
    paths = [
        row["path"]
        for name in ("rock8", "studio32")
        for row in read_csv(SHARED / name / "sources.csv")
    ]
    paths += [row["Local file path"] for row in read_csv(SHARED / "cases/tables/tinysol.csv")]
    notes = json.loads((SHARED / "public/nsynth/nsynth-test/examples.json").read_bytes())
    assert not any(pieces(paths + [f"{name}.wav" for name in notes]))
    irmas = [p for p in (SHARED / "public/irmas/paths.txt").read_text().split("\n") if "Train" in p]
    pairs = {
        (key, path.rpartition("__")[0])
        for key, path in zip(pieces(irmas), irmas, strict=True)
        if key
    }
    assert len(pairs) == len(dict(pairs)) > 2000


def test_a_class_folder_on_a_missing_drive_stops_the_build(bench):
    write_note(bench.root / "x/oboe/1.wav")
    (bench.root / "x/tuba").symlink_to(bench.root / "gone")
    assert "tuba: a link" in bench("build-manifest x", status=1).err


def test_a_table_of_sides_that_names_no_file_is_reported(bench):
    write_notes(bench.root / "x", {"oboe": 2, "tuba": 2})
    bench.write("x/songs.csv", "subset,instrument,uuid\ntest,oboe,0e43")
    assert "songs.csv has splits, but is passed over" in bench("build-manifest x").err


def test_a_drive_whose_folders_all_have_inode_0(bench, monkeypatch):
    bench.write("x/a/1.wav", b"")
    bench.write("x/b/2.wav", b"")
    stat = os.stat
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", lambda *a, **k: os.stat_result((stat(*a, **k)[0], *[0] * 9)))
        assert visible_files(bench.root / "x") == ["a/1.wav", "b/2.wav"]
