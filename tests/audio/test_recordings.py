import hashlib
import tracemalloc

import numpy as np
import pytest
from audio.agreement import assert_agrees_with_decode
from audio.samples import FILES, RATE, SWEEP, by_libsndfile, rows, saved
from support import SHARED, needs_shared

from instbench.audio import AudioError, cut_to_wav, decode, read_spans, recordings, scan


def ignore(samples, rate):
    pass


@pytest.mark.parametrize("kind", FILES)
def test_spans_and_blocks_are_the_whole_files_samples(kind, tmp_path, small_blocks):
    path = saved(tmp_path, FILES[kind]())
    overlapping = [(0.30001, 0.9), (0.31, 0.32), (0.31, 0.31), (0.5, 1), (1.7, 1.75), (1.9, 9)]
    assert_agrees_with_decode(path, [*overlapping, (20, 21)])
    assert_agrees_with_decode(path, [(20, 21)])


@pytest.mark.parametrize("subtype", ["PCM_16", "FLOAT"])
@pytest.mark.parametrize("cancelling", [slice(0, RATE), slice(RATE, None), slice(None)])
def test_whether_channels_cancel_is_decided_for_the_whole_file(
    cancelling, subtype, tmp_path, small_blocks
):
    right = SWEEP.copy()
    right[cancelling] *= -1
    path = saved(tmp_path, by_libsndfile(np.stack([SWEEP, right], axis=1), subtype=subtype))
    assert_agrees_with_decode(path, [(0.1, 0.2), (1.5, 1.6)])


def test_a_quiet_start_does_not_hide_that_channels_cancel(tmp_path, small_blocks):
    stereo = np.stack([SWEEP, -SWEEP], axis=1)
    stereo[:RATE] = np.random.default_rng(0).uniform(-0.001, 0.001, (RATE, 2))
    path = saved(tmp_path, by_libsndfile(stereo))
    assert scan(path, ignore).warnings
    assert_agrees_with_decode(path, [(0.1, 0.2)])


def test_clipping_is_counted_across_blocks(tmp_path, small_blocks):
    levels = np.random.default_rng(0).choice([1, 1, 1, -1, 0.5], RATE)
    assert_agrees_with_decode(saved(tmp_path, by_libsndfile(levels)), [])


@pytest.mark.parametrize("seed", range(5))
def test_silences_are_found_to_the_sample(seed, tmp_path, small_blocks):
    random = np.random.default_rng(seed)
    lengths = random.choice([1, 2, 399, 400, 401, 1598, 1999, 5000], 60)
    path = saved(tmp_path, by_libsndfile(np.repeat(np.arange(60) % 2 / 2, lengths), rate=8000))
    runs = zip(np.cumsum(lengths), lengths, strict=True)
    expected = [((end - n) / 8000, end / 8000) for end, n in runs if n >= 400]
    assert list(scan(path, ignore).silences) == expected


def test_only_the_longest_silences_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(recordings, "MAX_SILENCES", 2)
    samples = np.repeat([0, 0.5, 0, 0.5], [2000, 1000, 500, 4500])
    path = saved(tmp_path, by_libsndfile(samples, rate=8000))
    assert scan(path, ignore).silences == ((0, 0.25), (0.4375, 1))
    assert not next(read_spans(path, [(0, 0.25)])).samples.any()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: b"", "empty"),
        (lambda: by_libsndfile(SWEEP[:5]), "too short"),
        (lambda: by_libsndfile(np.tile([0.25, -0.1], (9000, 1))), "silent"),
        (lambda: by_libsndfile(np.append(SWEEP, np.float32("nan")), subtype="FLOAT"), "non-finite"),
        *[(lambda k=k: FILES[k]()[:-5000], "truncated") for k in ("w64", "flac", "mp3", "m4a")],
    ],
)
def test_a_scan_refuses_what_decode_does(data, cause, tmp_path, small_blocks):
    with pytest.raises(AudioError, match=cause):
        scan(saved(tmp_path, data()), ignore)


@pytest.mark.parametrize("spans", [[(1, 2), (0, 1)], [(-1, 1)], [(1, 0.5)], [(0, float("nan"))]])
def test_spans_out_of_order_are_a_mistake(spans, tmp_path):
    with pytest.raises(ValueError, match="sorted by start"):
        list(read_spans(saved(tmp_path, by_libsndfile(SWEEP)), spans))


def test_a_recording_past_a_clips_limits_is_read_in_little_memory(tmp_path):
    path = saved(tmp_path, by_libsndfile(np.resize(SWEEP, 3700 * 2000), rate=2000))
    with pytest.raises(AudioError, match="too long"):
        decode(path.read_bytes())
    with pytest.raises(AudioError, match="too long"):
        next(read_spans(path, [(0, 3700)]))
    tracemalloc.start()
    frames = scan(path, ignore).frames
    lengths = {len(a.samples) for a in read_spans(path, [(t, t + 5) for t in range(0, 3690, 4)])}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (frames, lengths) == (3700 * 2000, {10_000})
    assert peak < 5e6


@needs_shared
def test_cutting_from_a_start_reproduces_studio32():
    originals = {path.stem: path for path in (SHARED / "studio32/originals").iterdir()}
    cut = [row for row in rows(SHARED / "studio32/sources.csv") if row["url_sha256"] in originals]
    assert len(cut) >= 2
    for row in cut:
        data = originals[row["url_sha256"]].read_bytes()
        clip = cut_to_wav(data, float(row["cut_seconds"]), float(row["start_seconds"]))
        assert hashlib.sha256(clip).hexdigest() == row["sha256"]
