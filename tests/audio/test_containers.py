"""Files as recorders, taggers and cameras really leave them."""

import io
import re
import struct

import numpy as np
import pytest
import soundfile
from audio.agreement import assert_agrees_with_decode
from audio.samples import FILES, RATE, SWEEP, by_ffmpeg, by_libsndfile, saved

from instbench.audio import AUDIO_SUFFIXES, AudioError, decode, read_spans, scan

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning")

JUNK = np.random.default_rng(0).bytes(5000)
MP3 = by_libsndfile(SWEEP, "MP3", "MPEG_LAYER_III")  # With a Xing header, and no tag.
OGGS = ("ogg", "opus", "ogg holding flac")


@pytest.fixture
def read(tmp_path, small_blocks):
    """Decode a file whole, having checked that its spans and blocks say the same."""

    def read(data):
        spans = [(0.01, 0.5), (1.5, 1.6), (2.5, 2.6), (3.9, 4.2), (5.5, 9)]
        assert_agrees_with_decode(saved(tmp_path, data), spans)
        return decode(data)

    return read


@pytest.fixture
def refuses(tmp_path):
    def refuses(data, cause):
        path = saved(tmp_path, data)
        readers = (
            lambda: decode(data),
            lambda: scan(path, lambda samples, rate: None),
            lambda: list(read_spans(path, [(0, 9)])),
        )
        for reader in readers:
            with pytest.raises(AudioError, match=cause):
                reader()

    return refuses


def by_soundfile(data):
    return soundfile.read(io.BytesIO(data), dtype="float32")[0]


def id3(size, footer=False):
    fields = bytes([4, 0, 0x10 * footer, *(size >> shift & 127 for shift in (21, 14, 7, 0))])
    return b"ID3" + fields + np.random.default_rng(1).bytes(size) + (b"3DI" + fields) * footer


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("codec", "layout", "tolerance"),
    [
        ("pcm_f32le", "mono", 0),
        ("pcm_f64le", "stereo", 0),
        ("pcm_s24le", "mono", 1e-6),
        ("pcm_alaw", "quad", 0.02),
    ],
)
def test_extensible_wave64(codec, layout, tolerance, piped, read):
    samples = read(by_ffmpeg("w64", codec, layout, piped=piped)).samples
    np.testing.assert_allclose(samples, SWEEP, rtol=0, atol=tolerance)


@pytest.mark.parametrize("kind", OGGS)
def test_an_ogg_cut_between_pages_is_refused(kind, refuses):
    whole = FILES[kind]()
    pages = [page.start() for page in re.finditer(b"OggS\0", whole)]
    for cut in pages[1:]:
        refuses(whole[:cut], "truncated")
    refuses(whole + whole[: pages[-1]], "truncated")
    refuses(whole[: pages[-2]] + whole[pages[-1] :], "truncated")


@pytest.mark.parametrize("kind", OGGS)
@pytest.mark.parametrize("between", [b"", b"TAG" + bytes(125)], ids=["joined", "tagged"])
def test_every_part_of_a_chained_ogg_is_read(kind, between, read):
    parts = [FILES[kind](), by_libsndfile(SWEEP[::-1], "OGG", "VORBIS"), FILES[kind]()]
    expected = np.concatenate([decode(part).samples for part in parts])
    assert len(expected) == 3 * len(SWEEP)
    assert np.array_equal(read(between.join(parts)).samples, expected)


def test_a_chain_whose_rate_changes_is_refused(refuses):
    refuses(FILES["ogg"]() + by_libsndfile(SWEEP, "OGG", "VORBIS", 22050), "change midway")


# A writer, and its size field: what precedes it, its form, and the bytes of header that it counts.
SIZE_FIELDS = {
    "wav": (lambda: by_libsndfile(SWEEP), b"data", "<I", 0),
    "wav float": (lambda: by_ffmpeg("wav", "pcm_f32le"), b"data", "<I", 0),
    "wav 24-bit": (lambda: by_ffmpeg("wav", "pcm_s24le", "stereo"), b"data", "<I", 0),
    "rf64": (FILES["wav rf64"], b"ds64.{12}", "<Q", 0),
    "w64": (FILES["w64"], b"data.{12}", "<Q", 24),
    "w64 float": (FILES["w64 float"], b"data.{12}", "<Q", 24),
    "aiff": (lambda: by_libsndfile(SWEEP, "AIFF"), b"SSND", ">I", 8),
    "caf": (FILES["caf"], b"data", ">Q", 4),
    "au": (FILES["au"], b".snd....", ">I", 0),
}


def with_size(data, before, form, size):
    changed = bytearray(data)
    struct.pack_into(form, changed, re.search(before, data, re.DOTALL).end(), size)
    return bytes(changed)


@pytest.mark.parametrize("declared", [0, 1920, 96_000])
@pytest.mark.parametrize("kind", SIZE_FIELDS)
def test_a_stale_size_hides_no_samples(kind, declared, read):
    write, before, form, counted = SIZE_FIELDS[kind]
    audio = read(with_size(write(), before, form, counted + declared))
    np.testing.assert_allclose(audio.samples, SWEEP, atol=1e-4)
    assert "declares only part" in audio.warnings[0]


def test_a_stale_size_may_end_in_silence_and_precede_a_tag(read):
    wav = by_libsndfile(np.pad(SWEEP, (RATE, 0)))
    stale = with_size(with_size(wav, b"data", "<I", 1920), b"RIFF", "<I", 1956)
    tag = b"LIST" + struct.pack("<I", 600) + b"INFO".ljust(600, b"x")
    assert np.array_equal(read(stale + tag).samples, by_soundfile(wav))


@pytest.mark.parametrize(
    "trailer",
    [b"iXML" + struct.pack("<I", 5000) + JUNK, id3(5000), bytes(9000), JUNK[:100]],
    ids=["chunk", "tag", "zeros", "litter"],
)
def test_what_follows_a_whole_wav_is_not_sound(trailer, read):
    wav = by_libsndfile(SWEEP)
    audio = read(wav + trailer)
    assert np.array_equal(audio.samples, by_soundfile(wav))
    assert not audio.warnings


@pytest.mark.parametrize(
    "before",
    [
        JUNK,
        bytes(3000),
        b"ICY 200 OK\r\nicy-name: radio\r\n\r\n",
        b"\xff\xfb\x90\x00" + JUNK,
        JUNK + id3(3000),
        id3(3000) + JUNK,
        id3(100) + id3(3000),
        id3(3000, footer=True),
    ],
    ids=["junk", "zeros", "text", "false start", "junk, tag", "tag, junk", "two tags", "footer"],
)
def test_what_precedes_an_mp3_is_ignored(before, read):
    np.testing.assert_allclose(read(before + MP3).samples, by_soundfile(MP3), atol=1e-5)


@pytest.mark.parametrize("kind", ["flac", "wav mu-law", "m4a"])
def test_other_formats_may_follow_an_id3_tag_with_a_footer(kind, read):
    data = FILES[kind]()
    assert np.array_equal(read(id3(300, footer=True) + data).samples, decode(data).samples)


@pytest.mark.parametrize("lost", [1, 200, 1001])
def test_an_mp3_may_start_inside_a_frame(lost, read):
    samples = read(MP3[lost:]).samples
    middle = by_soundfile(MP3)[RATE : RATE + 2000]
    # Without its header, the end keeps the encoder's padding.
    ending = np.lib.stride_tricks.sliding_window_view(samples[-RATE - 2500 : -RATE + 2000], 2000)
    assert np.abs(ending - middle).max(axis=1).min() < 1e-5
    assert len(samples) > 0.9 * len(SWEEP)


def test_a_xing_size_may_count_the_tag_and_still_shows_a_cut(read, refuses):
    tag = id3(50_000)
    data = tag + with_size(MP3, b"Xing.{8}", ">I", len(tag + MP3))
    np.testing.assert_allclose(read(data).samples, by_soundfile(MP3), atol=1e-5)
    refuses(data[:-1000], "truncated")


@pytest.mark.parametrize(
    ("muxer", "codec"), [("mp3", "libmp3lame"), ("ipod", "aac"), ("matroska", "flac")]
)
def test_a_tag_need_not_be_utf8(muxer, codec, read):
    data = by_ffmpeg(muxer, codec, title="cafe noir")
    assert b"cafe noir" in data
    assert np.array_equal(read(data.replace(b"cafe", b"caf\xe9")).samples, decode(data).samples)


def test_eight_channels_of_alac(read):
    audio = read(by_ffmpeg("ipod", "alac", "7.1(wide)"))
    assert audio.channels == 8
    np.testing.assert_allclose(audio.samples, SWEEP, atol=1e-6)


@pytest.mark.parametrize(
    ("suffix", "muxer", "picture", "codec"),
    [
        (".mp4", "mp4", "mpeg4", "aac"),
        (".m4v", "ipod", "mpeg4", "alac"),
        (".mov", "mov", "mpeg4", "pcm_s24le"),
        (".mkv", "matroska", "mpeg4", "flac"),
        (".webm", "webm", "libvpx", "libopus"),
        (".avi", "avi", "mpeg4", "pcm_s16le"),
        (".mts", "mpegts", "mpeg2video", "ac3"),
    ],
)
def test_a_video_gives_its_sound(suffix, muxer, picture, codec, read, refuses):
    assert suffix in AUDIO_SUFFIXES
    samples = read(by_ffmpeg(muxer, codec, picture=picture)).samples
    assert len(samples) == pytest.approx(len(SWEEP), rel=0.02)
    spectra = [np.abs(np.fft.rfft(sound, 2 * len(SWEEP))) for sound in (samples, SWEEP)]
    assert np.corrcoef(spectra)[0, 1] > 0.99
    refuses(by_ffmpeg(muxer, None, picture=picture), "a video with no sound")
