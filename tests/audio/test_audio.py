import hashlib
import io
import re
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from audio.samples import FILES, RATE, SWEEP, by_ffmpeg, by_libsndfile, rows
from support import SHARED, needs_shared

from instbench.audio import (
    MAX_FILE_BYTES,
    AudioError,
    cut_to_wav,
    decode,
    encode_mp3,
    encode_wav,
    read_file,
    resample,
    through_mp3,
)
from instbench.audio.checks import CLIP

CASES = SHARED / "cases/audio"


def cases(folder):
    wanted = [row for row in rows(CASES / "expected.csv") if row["file"].startswith(folder)]
    return [pytest.param(row["file"], row["expected"], id=row["file"]) for row in wanted]


@needs_shared
@pytest.mark.parametrize(("name", "expected"), cases("readable"))
def test_readable_cases(name, expected, capfd):
    audio = decode(read_file(CASES / name))
    rate, channels = map(int, re.match(r"read: (\d+) Hz, (\d+) ch", expected).groups())
    assert (audio.rate, audio.channels, audio.samples.dtype) == (rate, channels, np.float32)
    assert f"{len(audio.samples) / rate:.3f} s" in expected
    assert bool(audio.warnings) == ("warn" in expected)
    assert capfd.readouterr().err == ""


@needs_shared
@pytest.mark.parametrize(("name", "expected"), cases("broken"))
def test_broken_cases(name, expected, capfd):
    data = read_file(CASES / name)
    if "vorbis_inside_wav" in name:
        unwrapped = soundfile.read(CASES / "readable/vorbis.ogg", dtype="float32")[0]
        assert np.array_equal(decode(data).samples, unwrapped)
    else:
        cause = re.split(r" \(|;| or ", expected.removeprefix("report by name and exclude: "))[0]
        with pytest.raises(AudioError, match=cause):
            decode(data)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", FILES)
def test_a_format_is_read_whole_and_refused_when_cut_short(kind, capfd):
    data = FILES[kind]()
    audio = decode(data)
    assert (audio.format, audio.rate) == (kind.split()[0], RATE)
    assert len(audio.samples) == pytest.approx(len(SWEEP), rel=0.03)
    assert audio.samples.std() == pytest.approx(SWEEP.std(), rel=0.1)
    with pytest.raises(AudioError, match="truncated"):
        decode(data[: len(data) * 2 // 3])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", FILES)
def test_damage_gives_audio_or_an_audio_error(kind, capfd):
    data = FILES[kind]()
    random = np.random.default_rng(0)
    variants = [data[:length] for length in (4, 12, 20, 45, 100)]
    for _ in range(8):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[random.integers(4, 120, 3)] = random.integers(0, 256, 3)
        variants.append(damaged.tobytes())
    for variant in variants:
        try:
            samples = decode(variant).samples
        except AudioError:
            continue
        assert np.isfinite(samples).all()
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("trailer", [b"TAG" + bytes(125), bytes(9000), b"LYRICSBEGIN" * 300])
def test_what_follows_an_mp3_is_ignored(trailer):
    data = encode_mp3(SWEEP, RATE, 128)
    whole = decode(data).samples
    assert np.array_equal(decode(data + trailer).samples[: len(whole) - 2000], whole[:-2000])


def test_an_odd_sized_chunk_hides_neither_the_audio_nor_its_truncation():
    wav = encode_wav(SWEEP, RATE)
    chunks = wav[8:36] + b"note" + struct.pack("<I", 3) + b"abc\0" + wav[36:]
    data = b"RIFF" + struct.pack("<I", len(chunks)) + chunks
    assert np.array_equal(decode(data).samples, decode(wav).samples)
    with pytest.raises(AudioError, match="truncated"):
        decode(data[:-1000])


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.wav").write_bytes(encode_wav(SWEEP, RATE))
    playlist = b"ffconcat version 1.0\nfile real.wav\n"
    for data in (playlist, b"ID3\4" + bytes(6) + playlist):
        with pytest.raises(AudioError):
            decode(data)


def test_samples_are_the_mean_of_the_channels():
    data = by_libsndfile(np.stack([SWEEP, SWEEP[::-1], SWEEP / 3], axis=1))
    expected = soundfile.read(io.BytesIO(data), dtype="float32")[0].mean(axis=1)
    np.testing.assert_allclose(decode(data).samples, expected, atol=1e-7)


@pytest.mark.parametrize("levels", [[0.25], [0.25, -0.1]])
def test_a_constant_is_silent(levels):
    with pytest.raises(AudioError, match="silent"):
        decode(by_libsndfile(np.tile(levels, (1000, 1))))


def test_clipping_is_a_flat_run_at_full_scale():
    samples = np.zeros(1000)
    samples[100:110], samples[200:205], samples[300] = 1, -1, 1
    audio = decode(encode_wav(samples, RATE))
    assert (audio.peak, audio.clipped) == (1, 0.015)
    loud = decode(by_libsndfile(4 * SWEEP, subtype="FLOAT"))
    assert (loud.peak, loud.clipped) == (pytest.approx(2), 0)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.wav").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(AudioError, match="too large"):
        read_file(tmp_path / "huge.wav")


def test_a_declared_length_past_the_limit_is_refused():
    flac = bytearray(by_libsndfile(SWEEP, "FLAC"))
    flac[22:26] = b"\xff" * 4  # The low bits of the number of frames.
    with pytest.raises(AudioError, match="too long"):
        decode(bytes(flac))


def test_an_undeclared_length_is_refused_once_it_passes_the_limit(monkeypatch):
    monkeypatch.setattr("instbench.audio.backends.CLIP", CLIP._replace(seconds=1))
    with pytest.raises(AudioError, match="too long"):
        decode(by_ffmpeg("adts", "aac"))


def test_a_rate_that_would_explode_on_resampling_is_refused():
    with pytest.raises(AudioError, match="sample rate"):
        decode(encode_wav(SWEEP, 1))


def test_threads_get_their_own_answers():
    files = [FILES[kind]() for kind in ("flac", "mp3", "m4a", "ogg")] * 4
    with ThreadPoolExecutor(4) as pool:
        for data, audio in zip(files, pool.map(decode, files), strict=True):
            assert np.array_equal(audio.samples, decode(data).samples)


@pytest.mark.parametrize(
    ("rate", "kbps", "mp3_rate"),
    [
        (44100, 128, 44100),
        (44100, 32, 44100),
        (96000, 64, 48000),
        (44100, 16, 24000),
        (8000, 320, 32000),
        (11025, 8, 11025),
    ],
)
def test_an_mp3_round_trip_is_aligned_and_as_long(rate, kbps, mp3_rate):
    samples = resample(SWEEP, RATE, rate)
    result, result_rate = through_mp3(samples, rate, kbps)
    assert (result_rate, len(result)) == (mp3_rate, 2 * mp3_rate)
    assert np.corrcoef(result, resample(SWEEP, RATE, mp3_rate))[0, 1] > 0.998
    assert len(encode_mp3(samples, rate, kbps)) * 8 / 2000 == pytest.approx(kbps, rel=0.15)


@pytest.mark.parametrize("rate", [16000, 48000])
@pytest.mark.parametrize("length", [32, 500, 1153])
def test_a_very_short_clip_survives_an_mp3_round_trip(length, rate):
    result, _ = through_mp3(SWEEP[:length], rate, 128)
    assert np.corrcoef(result, SWEEP[:length])[0, 1] > 0.9


def test_a_bit_rate_that_mp3_lacks_is_refused():
    with pytest.raises(ValueError, match="100 kbps"):
        encode_mp3(SWEEP, RATE, 100)


def test_garbage_cannot_be_cut():
    with pytest.raises(AudioError, match="not audio"):
        cut_to_wav(b"<html>Not found</html>", 3)


@needs_shared
def test_cutting_reproduces_rock8():
    originals = {path.stem: path for path in (SHARED / "rock8/originals").iterdir()}
    cut = [row for row in rows(SHARED / "rock8/sources.csv") if row["cut_seconds"]]
    sources = [(originals[row["url_sha256"]], row) for row in cut if row["url_sha256"] in originals]
    sources += [((SHARED / "rock8/clips" / r["path"]).with_suffix(".flac"), r) for r in cut[::50]]
    assert len(sources) >= 19 + 29
    for path, row in sources:
        clip = cut_to_wav(path.read_bytes(), float(row["cut_seconds"]))
        assert hashlib.sha256(clip).hexdigest() == row["sha256"]


@needs_shared
def test_real_mp3s_agree_with_libsndfile():
    paths = sorted((SHARED / "rock8/clips").glob("*/*.mp3"))
    assert len(paths) == 32
    for path in paths:
        expected = soundfile.read(path, dtype="float32")[0].mean(axis=1)
        np.testing.assert_allclose(decode(path.read_bytes()).samples, expected, atol=1e-5)
