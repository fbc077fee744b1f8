"""Folders, tables and Hugging Face datasets, as people really have them."""

import os
import shutil
import unicodedata

import datasets
import pytest
import soundfile
from support import SHARED, needs_shared, read_csv, write_note, write_notes

CASES = SHARED / "cases"


def test_an_untidy_folder(bench):
    root = write_notes(bench.root / "x" / "wrapper", {"Hi Hat": 3, "snare": 3})
    write_note(root / "hi  hat" / "deeper" / "still" / "A.WAV", seed=50)
    for junk in (".hidden", "snare/.ipynb_checkpoints", "__MACOSX/snare"):
        write_note(root / junk / "b.wav", seed=51)
    bench.write("x/wrapper/snare/._x.wav", b"junk")
    bench.write("x/wrapper/snare/notes.txt", b"junk")
    bench.write("x/features.parquet", b"junk")
    (root / "snare" / "loop").symlink_to(root)
    (root / "snare" / "above").symlink_to(bench.root)
    (root / "snare" / "self").symlink_to("self")
    assert bench.json("build-manifest x")["classes"] == {"Hi Hat": 4, "snare": 3}


def test_a_name_that_is_not_utf_8(bench):
    root = write_notes(bench.root / "x", {"a": 2, "b": 2})
    write_note(root / "a" / os.fsdecode(b"caf\xe9.wav"), seed=9)
    assert bench.json("build-manifest x")["clips"] == 5
    assert bench.json("verify -d x")["ok"]


def test_train_and_test_folders_are_a_split_and_its_leak_is_stated(bench):
    write_notes(bench.root / "x/train", {"a": 4, "b": 4})
    write_notes(bench.root / "x/Test", {"a": 2, "b": 2}, first=3)
    assert bench.json("build-manifest x")["classes"] == {"a": 6, "b": 6}
    assert all(path.lower().startswith(row["holdout"]) for path, row in bench.splits("x").items())
    for command in ("run recipe majority --split holdout", "show majority", "leaderboard"):
        assert "leaks: it has copies of 2 recordings" in bench(f"{command} -d x").out


def test_train_alone_is_a_class(bench):
    write_notes(bench.root / "x", {"train": 2, "dog": 2})
    assert bench.json("build-manifest x")["classes"] == {"dog": 2, "train": 2}


def test_a_flat_folder_needs_a_pattern(bench):
    for seed, name in enumerate(["oboe_ann_1", "oboe_bo_2", "tuba_cy_1"]):
        write_note(bench.root / "x" / f"{name}.wav", seed=seed)
    assert "--pattern" in bench("build-manifest x", status=1).err
    bench("build-manifest x --pattern (", status=2)
    bench("build-manifest x --pattern (?P<label>[a-z]+)_(?P<group>[a-z]+)")
    row = bench.splits("x")["oboe_bo_2.wav"]
    assert (row["label"], row["group"]) == ("oboe", "bo")


CLEAN = "path,label\nd/é1.wav,NA\nd/2.wav,None\nd/3.wav,007\nd/4.wav,flûte\n"
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title and empty rows": "My label file,\n,\n\n" + CLEAN.replace("NA\n", "NA\n,\n\n"),
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "headers": CLEAN.replace("path,label", " File Name , INSTRUMENT "),
    "backslashes": CLEAN.replace("d/", ".\\d\\"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "letter case of paths": CLEAN.replace(".wav", ".WAV"),
    "a repeated row": CLEAN + "d/2.wav,none\n",
    "padding": CLEAN.replace(",", " , "),
}


@pytest.fixture
def four_files(bench):
    for seed, name in enumerate(["é1", "2", "3", "4"]):
        write_note(bench.root / "d" / f"{name}.wav", seed=seed)
    return bench


@pytest.mark.parametrize("kind", SAVED)
def test_a_table_as_spreadsheets_save_it(four_files, kind):
    bench = four_files
    clean = bench.json("build-manifest --name a", bench.write("clean.csv", CLEAN))
    saved = bench.json("build-manifest --name b", bench.write("saved.csv", SAVED[kind].encode()))
    assert clean["classes"] == {"007": 1, "NA": 1, "None": 1, "flûte": 1}
    assert saved["digest"] == clean["digest"]
    assert bench.splits("a") == bench.splits("b")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (b"path,label,class\nd/2.wav,a,b", "'label', 'class'"),
        (b"path,colour\nd/2.wav,a", "no label column"),
        (b"d/2.wav,a\nd/3.wav,b", "no header"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (b"path,label\nd/2.wav,a\nd/2.wav,b\nd/3.wav,b", "listed more than once"),
        (b"path,label\nd/2.wav,guitar, electric", "line 2"),
        (b"path,label\nd/2.wav,a\nd/9.wav,b", "d/9.wav: file not found"),
        (b"path,label\nd/2.wav,a\nd/3.wav,", "d/3.wav: no label"),
        (b'path,label\nd/2.wav,"a\nd/3.wav,b\nd/4.wav,c', "quotation"),
    ],
)
def test_a_faulty_table_names_the_cause(four_files, table, message):
    assert message in four_files("build-manifest", four_files.write("t.csv", table), status=1).err
    assert not (four_files.root / "manifests").exists()


def test_absolute_paths_stay_out_of_the_manifest(four_files):
    root = four_files.root
    four_files.write(
        "t/t.csv", f"path,label\n{root}/d/2.wav,a\n{root}/d/3.wav,b\n{root}/gone.wav,b"
    )
    four_files("build-manifest t/t.csv --skip-bad")
    assert str(root.parent) not in (root / "manifests/t/1.0.0.jsonl").read_text()


@needs_shared
@pytest.mark.parametrize(
    ("name", "folder", "path", "label", "fold", "lowest"),
    [
        ("tinysol", "meta", "Local file path", "Instrument (in full)", "Fold", 0),
        ("esc50", "audio", "filename", "category", "fold", 1),
    ],
)
def test_real_tables_keep_their_official_folds(bench, name, folder, path, label, fold, lowest):
    table = bench.write(f"meta/{name}.csv", (CASES / "tables" / f"{name}.csv").read_bytes())
    rows = read_csv(table)[::40]
    for seed, row in enumerate(rows):
        write_note(bench.root / folder / row[path], seed=seed)
    if name == "tinysol":  # Its family or its instrument.
        assert "--label-column" in bench("build-manifest", table, status=1).err
    bench("build-manifest --skip-bad", table, "--label-column", label, "--fold-column", fold)
    found = {clip: (row["label"], int(row["cv"])) for clip, row in bench.splits(name).items()}
    assert found == {row[path]: (row[label], int(row[fold]) - lowest) for row in rows}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Aliases\nfrom;to\nAlto Sax;sax\nsax;saxophone"),
        ("a.tsv", "Label\tAlias\tRemarks\nsaxophone\talto sax\t"),
        ("a.txt", "alto sax = saxophone"),
        ("a.toml", '"alto sax" = "saxophone"'),
        ("a.json", '{"alto sax": "saxophone"}'),
    ],
)
def test_aliases_merge_what_the_audit_suggests(bench, name, content):
    write_notes(bench.root / "x", {"alto sax": 2, "saxophone": 2, "tuba": 2})
    bench("build-manifest x")
    (suggestion,) = [
        f for f in bench.json("audit -d x")["findings"] if f["kind"] == "similar_labels"
    ]
    assert "'alto sax' and 'saxophone'" in suggestion["message"]
    built = bench.json("build-manifest x --aliases", bench.write(name, content))
    assert (built["version"], built["classes"]) == ("2.0.0", {"saxophone": 4, "tuba": 2})
    assert '"alto sax":"saxophone"' in (bench.root / "manifests/x/2.0.0.jsonl").read_text()


def test_aliases_in_a_loop_are_refused(bench, notes):
    aliases = bench.write("a.csv", "low,high\nhigh,low")
    assert "loop" in bench("build-manifest notes --aliases", aliases, status=1).err


@needs_shared
def test_bad_files_stop_the_build_or_are_excluded(bench):
    shutil.copytree(CASES / "audio", bench.root / "x")
    broken = sorted(f"broken/{path.name}" for path in (CASES / "audio/broken").iterdir())
    refusal = bench("build-manifest x", status=1).err
    assert not (bench.root / "manifests").exists()
    built = bench.json("build-manifest x --skip-bad")
    excluded = [entry["path"] for entry in built["excluded"]]
    # Vorbis inside WAV may be read or refused.
    assert {*excluded, "broken/vorbis_inside_wav.ogg"} == set(broken)
    assert all(path in refusal for path in excluded)
    assert built["classes"]["readable"] == len(list((CASES / "audio/readable").iterdir()))


@needs_shared
def test_copies_share_every_fold_and_a_conflict_is_reported(bench):
    root = write_notes(bench.root / "x", {"drum": 4, "other": 12})
    shutil.copytree(CASES / "gain_copies", root / "drum", dirs_exist_ok=True)
    root.joinpath("drum").chmod(0o755)
    samples, rate = soundfile.read(root / "drum/g0-0_0.wav")
    soundfile.write(root / "other/quiet.flac", samples / 4, rate)
    shutil.copy(root / "drum/g0-0_0.wav", root / "drum/same.wav")
    bench("build-manifest x")
    report, rows = bench.json("audit -d x"), bench.splits("x")
    assert sorted(report["copies"]) == [
        ["drum/40-PorkpieSnareEdge-2.flac", "drum/40-PorkpieSnareEdge-3.flac"],
        ["drum/44-SabianRockHatPedal-4.flac", "drum/44-SabianRockHatPedal-5.flac"],
        ["drum/g0-0_0.wav", "drum/same.wav", "other/quiet.flac"],
    ]
    for paths in report["copies"]:
        assert len({(rows[path]["cv"], rows[path]["holdout"]) for path in paths}) == 1
    assert "label_conflict" in {finding["kind"] for finding in report["findings"]}


def test_the_audit_hears_clipping_and_near_silence(bench):
    root = write_notes(bench.root / "x", {"a": 3, "b": 3})
    for name, gain in (("a/g0-0_0.wav", 9), ("b/g0-1_0.wav", 0.001)):
        samples, rate = soundfile.read(root / name)
        soundfile.write(root / name, (gain * samples).clip(-1, 1), rate)
    bench("build-manifest x")
    found = {f["kind"]: f["message"] for f in bench.json("audit -d x")["findings"]}
    assert "1 clip: clipping at full scale (a/g0-0_0.wav)" in found["clipping"]
    assert "b/g0-1_0.wav" in found["near_silence"]


def test_lopsided_data_gets_only_the_figures_that_it_supports(bench):
    write_notes(bench.root / "x", {"a": 12, "b": 4, "lone": 1})
    built = bench("build-manifest x")
    assert "b (4)" in built.err
    assert "no grouped split" in built.err
    (result,) = bench.json("run recipe mfcc-svmrbf -d x")
    assert (result["clips"], result["error"]) == (16, 0)
    assert "doesn't test lone" in result["caveats"][0]
    bench("run recipe majority -d x --split grouped", status=1)
    bench("run recipe majority -d x --classes a,lone", status=1)


def test_a_class_with_one_group_is_always_trained_on(bench):
    write_notes(bench.root / "x", {"a": 6, "b": 6, "c": 6})
    bench("build-manifest x --pattern (?P<group>^c|g.-.)")
    assert {row["grouped"] for row in bench.splits("x").values() if row["label"] == "c"} == {""}
    (result,) = bench.json("run recipe mfcc-svmrbf -d x --split grouped")
    assert (result["clips"], result["caveats"]) == (12, ["grouped doesn't test c: too few groups."])


def test_a_saved_hugging_face_dataset_with_colliding_names(bench):
    def part(first):
        files = [write_note(bench.root / "n.wav", seed=first + n).read_bytes() for n in range(4)]
        columns = {"audio": [{"bytes": f, "path": "n.wav"} for f in files], "label": [0, 0, 1, 1]}
        table = datasets.Dataset.from_dict(columns).cast_column("audio", datasets.Audio())
        return table.cast_column("label", datasets.ClassLabel(names=["oboe", "tuba"]))

    datasets.DatasetDict(train=part(0), test=part(10)).save_to_disk(bench.root / "saved")
    assert bench.json("build-manifest saved")["classes"] == {"oboe": 4, "tuba": 4}
    assert sum(row["holdout"] == "test" for row in bench.splits("saved").values()) == 4
    assert bench.json("run recipe majority -d saved --split holdout")[0]["error"] == 0.5


def test_a_hub_name_goes_to_datasets(bench, notes, monkeypatch):
    bench("export -d notes --format hf --with-audio -o hf")
    load, asked = datasets.load_dataset, []
    monkeypatch.setattr(
        datasets, "load_dataset", lambda name, **k: asked.append(name) or load("hf", **k)
    )
    assert bench.json("build-manifest lab/tones")["clips"] == 36
    assert asked == ["lab/tones"]
