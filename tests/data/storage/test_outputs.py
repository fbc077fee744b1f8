import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import read_csv, write_notes

import instbench
from instbench.data.storage.outputs import check_output, output_folder, protect
from instbench.errors import InstbenchError
from instbench.workspace import BUILT_IN, Workspace


@pytest.fixture
def mine(bench):
    """A dataset from a table and aliases."""
    audio = write_notes(bench.root / "audio", {"low": 3, "high": 3})
    rows = [f"{f.relative_to(bench.root)},{f.parent.name}" for f in sorted(audio.rglob("*.wav"))]
    bench.write("labels.csv", "\n".join(["path,label", *rows]))
    bench.write("aliases.toml", 'high = "treble"')
    bench("build-manifest labels.csv --name mine --folds 3 --aliases aliases.toml")
    return audio


@pytest.fixture
def ranked(bench, mine):
    bench("run recipe majority -d mine --split cv")


def refusal(path):
    with pytest.raises(InstbenchError) as caught:
        check_output(Workspace(), Path(path))
    return str(caught.value)


def test_no_command_replaces_an_original(bench, mine, ranked):
    clip, before = next(mine.rglob("*.wav")), bench.snapshot()
    commands = ["features mfcc", "export --force", "export --format csv", "leaderboard"]
    for command in [*commands, "show majority", "explore pca"]:
        for path in ("labels.csv", "aliases.toml", clip, "manifests/mine/1.0.0.jsonl"):
            assert "no output takes" in bench(f"{command} -d mine -o", path, status=1).err
    assert bench.snapshot() == before


def test_an_original_is_known_by_any_name(bench, mine, ranked, tmp_path):
    fetched = bench.cache / "audio/other/x.flac"
    fetched.parent.mkdir(parents=True)
    fetched.write_bytes(b"sound")
    originals = [
        *(bench.root / name for name in ("labels.csv", "aliases.toml")),
        *(bench.write(f"recipes/{name}", "") for name in ("mine.toml", "mine.py", "weights.npy")),
        *bench.root.glob("manifests/*/*"),
        *bench.root.glob("leaderboard/results/*/*/*"),
        next(mine.rglob("*.wav")),
    ]
    for number, file in enumerate(originals):
        (soft := tmp_path / f"soft{number}.csv").symlink_to(file)
        (hard := tmp_path / f"hard{number}.csv").hardlink_to(file)
        (folder := tmp_path / f"folder{number}").symlink_to(file.parent)
        for name in (soft, hard, folder / file.name, f"audio/../{file.relative_to(bench.root)}"):
            assert "even with --force" in refusal(name)
    assert "audio" in refusal(fetched)
    assert "recipes" in refusal(BUILT_IN / "recipes/best.toml")
    assert "stored versions" in refusal(BUILT_IN / "manifests/rock8/sources.csv")
    assert "stored versions" in refusal("manifests/mine/2.0.0.jsonl")


def test_an_original_that_was_edited_is_still_one(bench, mine):
    for file in (bench.root / "labels.csv", next(mine.rglob("*.wav"))):
        file.write_text("edited")
        assert "even with --force" in refusal(file)


def test_a_drive_that_numbers_no_file_and_ignores_case(bench, monkeypatch):
    protect(Workspace(), [bench.write("labels.csv", "mine")])
    other, real = bench.write("other.csv", "theirs"), os.stat
    bench.write("LABELS.csv", "mine")

    def unnumbered(*arguments, **options):
        mode, _, *rest = real(*arguments, **options)
        return os.stat_result((mode, 0, *rest))

    monkeypatch.setattr(os, "stat", unnumbered)
    assert "source" in refusal("LABELS.csv")
    assert check_output(Workspace(), other) == other


def test_any_other_file_is_replaced(bench, mine, ranked):
    bench.write("audio/out.csv", "path,label\nelsewhere.wav,low\n")
    commands = ["export", "features mfcc", "show majority", "leaderboard"]
    contents = set()
    for command in [*commands, "export --features mfcc", "export"]:
        bench(f"{command} -d mine -o audio/out.csv")
        contents.add((mine / "out.csv").read_text())
    assert len(contents) == 5


def test_links_folders_and_streams(bench, mine, ranked):
    real, link = bench.write("real.txt", "old"), bench.root / "link.csv"
    link.symlink_to(real)
    bench("export -d mine -o link.csv")
    assert link.is_symlink()
    assert len(read_csv(real)) == 6
    assert "is a folder" in bench("export -d mine -o audio", status=1).err
    assert "not a folder" in bench("export -d mine -o real.txt/x.zip", status=1).err
    assert "not a folder" in bench("export -d mine --format hf -o real.txt", status=1).err
    assert "several files" in bench("export -d mine --format hf -o /dev/stdout", status=1).err
    assert bench("export -d mine --format csv -o /dev/stdout").out == real.read_text()
    assert len(bench("features mfcc -d mine -o -").out.splitlines()) == 7
    assert "majority" in bench("leaderboard -d mine -o /dev/stdout").out
    os.mkfifo(pipe := bench.root / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        bench("export -d mine --format csv -o pipe")
        assert reader.read() == real.read_text()
    assert pipe.is_fifo()


def fill(folder, files, force=False, meanwhile=lambda: None):
    with output_folder(Workspace(), folder, force, list(files)) as draft:
        meanwhile()
        for name, text in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)
    return {p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob("[!.]*.*")}


def test_a_folder_keeps_what_the_user_put_or_edited_there(bench):
    folder = bench.write("out/notes.txt", "hers").parent
    fill(folder, {"card.md": "1", "data/a.bin": "1", "b.bin": "1"})
    fill(folder, {"another.md": "kind"})
    bench.write("out/b.bin", "edited")
    kept = {"notes.txt": "hers", "b.bin": "edited", "another.md": "kind"}
    assert fill(folder, {"card.md": "2"}) == kept | {"card.md": "2"}
    for name in ("card.md", "notes.txt"):
        bench.write(f"out/{name}", "hers")
        with pytest.raises(InstbenchError, match=f"{name}.*--force"):
            fill(folder, {"card.md": "3", name: "3"}, meanwhile=pytest.fail)
    assert fill(folder, {"card.md": "3"}, force=True) == kept | {"card.md": "3"}
    with pytest.raises(InstbenchError, match="--force"):
        fill(folder, {"card.md": "4"}, meanwhile=lambda: bench.write("out/card.md", "saved late"))
    assert (folder / "card.md").read_text() == "saved late"


def test_a_file_of_ours_that_became_a_source_stays(bench):
    fill(folder := bench.root / "out", {"card.md": "1", "a.bin": "1"})
    protect(Workspace(), [folder / "a.bin"])
    with pytest.raises(InstbenchError, match="even with --force"):
        fill(folder, {"card.md": "2", "a.bin": "2"}, force=True)
    assert fill(folder, {"card.md": "2"}) == {"card.md": "2", "a.bin": "1"}


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("export --format hf -o out", "README.md"),
        ("export --format croissant -o out", "croissant.json"),
        ("export --format croissant -o out/x.json", "x.clips.parquet"),
    ],
)
def test_an_edited_export_needs_force(bench, mine, command, file):
    for _ in range(2):
        bench(command, "-d", "mine")
    edited = bench.write(f"out/{file}", "hers")
    assert "--force" in bench(command, "-d", "mine", status=1).err
    assert edited.read_bytes() == b"hers"
    bench(command, "-d", "mine", "--force")
    assert edited.read_bytes() != b"hers"


def test_a_report_of_her_own_stops_reproduce_before_any_work(bench, mine):
    report = bench.write("paper/report.md", "hers")
    before = bench.snapshot()
    assert str(report.name) in bench("reproduce -d mine -o paper", status=1).err
    assert bench.snapshot() == before


WRITER = """
import pathlib, sys
from instbench.files import atomic
with atomic(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("whole")
    print(draft.name, flush=True)
    sys.stdin.read()
"""


def test_a_killed_export_is_cleared_up_and_a_running_one_is_not(bench):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", WRITER, "killed.zip"], **pipes) as killed,
        subprocess.Popen([sys.executable, "-c", WRITER, "running.zip"], **pipes) as running,
    ):
        _, live = (writer.stdout.readline().strip() for writer in (killed, running))
        killed.kill()
        killed.wait()
        hers = bench.write(".notes.part", "hers")
        check_output(Workspace(), Path("next.zip"))
        assert set(bench.root.glob("*.part")) == {bench.root / live, hers}
    assert sorted(os.listdir(bench.root)) == [".notes.part", "running.zip"]


def test_damaged_notes_of_where_audio_is_are_reported_and_rebuilt(bench, mine):
    shapes = [b"", b"{", b"[]", b"null", b'{"a": 1}', b'{"a": []}', b'{"a": {"b": 1}}', b"\xff"]
    for content in [*shapes, b'{"a\\u0000": {}}', b"[" * 100_000]:
        bench.write(".instbench/audio/mine.json", content)
        assert "mine.json, which is damaged" in bench("verify -d mine", status=1).err
        bench("verify -d mine --audio audio")
        assert instbench.verify("mine").ok
