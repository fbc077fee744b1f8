"""Audio files of every kind, made without instbench."""

import csv
import io

import av
import numpy as np
import soundfile

RATE = 48000
TIMES = np.arange(2 * RATE) / RATE
SWEEP = (0.5 * np.sin(2 * np.pi * (200 + 300 * TIMES) * TIMES)).astype(np.float32)


def rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8")))) if path.exists() else []


def by_libsndfile(samples, format="WAV", subtype="PCM_16", rate=RATE):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, subtype, format=format)
    return buffer.getvalue()


class Pipe(io.BytesIO):
    """A writer can't go back to fill in the sizes."""

    def seekable(self):
        return False


def by_ffmpeg(muxer, codec, layout="mono", picture=None, title=None, piped=False, **options):
    """The sweep in every channel, if there is a `codec`; and a longer `picture`, if it has one."""
    planes = np.tile(SWEEP, (av.AudioLayout(layout).nb_channels, 1))
    frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
    frame.sample_rate, frame.pts = RATE, 0
    buffer = Pipe() if piped else io.BytesIO()
    with av.open(buffer, "w", format=muxer, options=options) as container:
        tracks = []
        if title:
            container.metadata["title"] = title
        if picture:
            stream = container.add_stream(picture, 25, width=32, height=32)
            grey = np.full((48, 32), 128, np.uint8)
            tracks.append(
                (stream, [av.VideoFrame.from_ndarray(grey, "yuv420p") for _ in range(75)])
            )
        if codec:
            stream = container.add_stream(codec, RATE, layout=layout, bit_rate=128_000)
            tracks.append((stream, [frame]))
        for stream, frames in tracks:
            container.mux([packet for one in [*frames, None] for packet in stream.encode(one)])
    return buffer.getvalue()


def saved(tmp_path, data):
    (tmp_path / "take").write_bytes(data)
    return tmp_path / "take"


FILES = {
    "wav rf64": lambda: by_libsndfile(SWEEP, "RF64"),
    "wav adpcm": lambda: by_libsndfile(SWEEP, subtype="IMA_ADPCM"),
    "wav mu-law": lambda: by_libsndfile(SWEEP, subtype="ULAW"),
    "wav holding mp3": lambda: by_ffmpeg("wav", "libmp3lame"),
    "w64": lambda: by_libsndfile(SWEEP, "W64"),
    "w64 float": lambda: by_ffmpeg("w64", "pcm_f32le"),
    "aiff float": lambda: by_libsndfile(SWEEP, "AIFF", "FLOAT"),
    "au": lambda: by_libsndfile(SWEEP, "AU"),
    "caf": lambda: by_libsndfile(SWEEP, "CAF"),
    "flac": lambda: by_libsndfile(SWEEP, "FLAC", "PCM_24"),
    "ogg": lambda: by_libsndfile(SWEEP, "OGG", "VORBIS"),
    "ogg holding flac": lambda: by_ffmpeg("ogg", "flac"),
    "opus": lambda: by_ffmpeg("ogg", "libopus"),
    "mp3": lambda: by_ffmpeg("mp3", "libmp3lame"),
    "m4a": lambda: by_ffmpeg("ipod", "aac"),
    "m4a alac": lambda: by_ffmpeg("ipod", "alac"),
    "webm": lambda: by_ffmpeg("webm", "libopus"),
    "wma": lambda: by_ffmpeg("asf", "wmav2"),
    "wv": lambda: by_ffmpeg("wv", "wavpack"),
}
