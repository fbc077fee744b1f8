from collections import defaultdict
from functools import cache

import numpy as np
import pytest
import soundfile
from msgspec.structs import replace

from instbench import open_dataset
from instbench.audio import decode
from instbench.data.ingest.build import build_manifest
from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.sources import File
from instbench.data.storage import spooling
from instbench.errors import InstbenchError
from instbench.files import sha256
from instbench.workspace import Workspace

RATE = 8000


def write_take(path, seconds, seed, silent=(0, 0), gain=1):
    samples = np.random.default_rng(seed).uniform(-0.5, 0.5, round(seconds * RATE))
    samples[round(silent[0] * RATE) : round(silent[1] * RATE)] = 0
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, gain * samples, RATE)


def build(bench, entries, **options):
    files = {entry.path: entry.path for entry in entries if not entry.file}
    listing = Listing(entries, bench.root, files)
    return build_manifest(Workspace(), "takes", lambda _: listing, BuildOptions(**options))


def stretches(path, number, length=0.5):
    return [
        Entry(path=path, labels=("ab"[n % 2],), start=n * length, end=(n + 1) * length)
        for n in range(number)
    ]


def folds_by_path(manifest):
    found = defaultdict(set)
    for clip in manifest.clips:
        found[clip.path].add((clip.cv, clip.holdout))
    return found


def test_segments_pieces_and_their_copies_share_a_fold(bench):
    for seed in range(8):
        write_take(bench.root / f"{seed}.wav", 2, seed)
    write_take(bench.root / "quiet.wav", 2, 0, gain=0.5)
    entries = [e for name in [*range(8), "quiet"] for e in stretches(f"{name}.wav", 4)]
    pieces = ("1.wav", "2.wav", "quiet.wav")
    manifest = build(bench, [replace(e, cut_from="live" * (e.path in pieces)) for e in entries])
    folds = folds_by_path(manifest)
    assert len(manifest.clips) == 36
    assert all(len(each) == 1 for each in folds.values())
    assert all(folds[path] == folds["0.wav"] for path in pieces)
    assert {clip.path for clip in manifest.clips if clip.copy_set} == {"0.wav", "quiet.wav"}
    assert len({clip.cv for clip in manifest.clips}) == 6


@pytest.mark.parametrize("format", ["wav", "flac", "mp3"])
@pytest.mark.parametrize("room", [2**20, 20_000])
def test_segments_are_slices_of_their_files_however_they_are_read(bench, monkeypatch, format, room):
    monkeypatch.setattr(spooling, "_spool", cache(spooling._spool.__wrapped__))
    monkeypatch.setattr(spooling, "_MOST_BYTES", room)
    monkeypatch.setattr("instbench.data.storage.reading._SAMPLES_AHEAD", 5000)
    names = [f"{seed}.{format}" for seed in range(2)]
    for seed, name in enumerate(names):
        write_take(bench.root / name, 2, seed)
    build(bench, [entry for name in names for entry in stretches(name, 5, 0.375)])
    dataset = open_dataset("takes")
    whole = {name: decode((bench.root / name).read_bytes()).samples for name in names}
    streamed = {row: samples for row, samples, _ in dataset.iter_audio()}
    for row, clip in [*enumerate(dataset.clips)] * 2:
        expected = whole[clip.path][round(clip.source.start * RATE) :][:3000]
        assert np.array_equal(dataset.audio(row)[0], expected)
        assert np.array_equal(streamed[row], expected)


def test_a_recording_that_changes_between_two_segments_is_refused(bench):
    write_take(bench.root / "a.wav", 2, 0)
    build(bench, stretches("a.wav", 4))
    dataset = open_dataset("takes")
    dataset.audio(0)
    write_take(bench.root / "a.wav", 3, 1)
    with pytest.raises(InstbenchError, match="doesn't match its checksum"):
        dataset.audio(1)


def test_official_folds_may_divide_a_file(bench):
    write_take(bench.root / "a.wav", 2, 0)
    manifest = build(bench, [replace(e, cv=int(e.start)) for e in stretches("a.wav", 4)])
    assert {c.source.start: c.cv for c in manifest.clips} == {0: 0, 0.5: 0, 1: 1, 1.5: 1}


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [
        (500, 1500, "lasts only 2 s"),
        (1.5, 2.3, "lasts only 2 s"),
        (2, None, "lasts only 2 s"),
        (-1, 1, "start at 0"),
        (1, 0.5, "end after"),
        (float("nan"), 1, "start at 0"),
        (1, 1.001, "under 32 samples"),
        (1.5, 1.75, "digital silence"),
    ],
)
def test_times_that_hold_no_clip_stop_the_build(bench, start, end, cause):
    write_take(bench.root / "a.wav", 2, 0, silent=(1.5, 1.75))
    entries = [*stretches("a.wav", 2), Entry(path="a.wav", labels=("a",), start=start, end=end)]
    with pytest.raises(InstbenchError, match=rf"a\.wav#{start}-.*{cause}"):
        build(bench, entries)
    assert len(build(bench, entries, skip_bad=True).clips) == 2


def test_an_end_may_be_missing_or_a_little_late(bench):
    write_take(bench.root / "a.wav", 2, 0)
    entries = [
        Entry(path="a.wav", labels=("a",), start=1),
        Entry(path="a.wav", labels=("b",), end=2.04),
    ]
    assert {c.name for c in build(bench, entries).clips} == {"a.wav#1.0-2.0", "a.wav#0.0-2.04"}


def test_stated_files_need_no_audio(bench):
    write_take(bench.root / "a.wav", 1, 0)
    stated = Entry(path="far.wav", labels=("b",), file=File("far.wav", sha256("far")))
    manifest = build(bench, [Entry(path="a.wav", labels=("a",)), stated])
    assert [file.frames for file in manifest.files] == [RATE, 0]


def test_windows_are_even_and_what_they_leave_out_is_said(bench):
    write_take(bench.root / "takes/a/long.wav", 2.2, 0, silent=(0.5, 1.2))
    write_take(bench.root / "takes/b/exact.wav", 1, 1)
    write_take(bench.root / "takes/b/short.wav", 0.3, 2)
    said = bench("build-manifest takes --window 0.5").err
    assert "5 windows of 0.5 s; kept 1 shorter clip whole" in said
    assert "0.20 s in all" in said
    assert "1 window of digital silence" in said
    assert {clip.name for clip in open_dataset("takes").clips} == {
        *(f"a/long.wav#{times}" for times in ("0.0-0.5", "1.0-1.5", "1.5-2.0")),
        *(f"b/exact.wav#{times}" for times in ("0.0-0.5", "0.5-1.0")),
        "b/short.wav",
    }
