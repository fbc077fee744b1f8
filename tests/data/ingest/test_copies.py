import io
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from support import SHARED, needs_shared

from instbench.audio import decode, encode_mp3, encode_wav, resample
from instbench.data.ingest.copies import find_copies, sketch

RATE = 22050


def tone(hertz=440.0, seconds=0.5, noise=0.0, seed=0, decay=0.0):
    times = np.arange(int(seconds * RATE)) / RATE
    hiss = np.random.default_rng(seed).normal(0, noise, len(times))
    return (0.5 * np.sin(2 * np.pi * hertz * times) + hiss) * np.exp(-decay * times)


def burst(seed, seconds=0.5, decay=6.0):
    return tone(0, seconds, noise=0.2, seed=seed, decay=decay)


def stored(samples, rate=RATE, format="WAV", subtype="PCM_16"):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, subtype, format=format)
    return decode(buffer.getvalue())


def pairs_in(clips, fresh=None, loaded=None):
    def load(item):
        if loaded is not None:
            loaded.append(item)
        return clips[item]

    sketches = [sketch(clip) for clip in clips]
    return find_copies(sketches, range(len(clips)), load, fresh or [True] * len(clips))


def mp3_with_codec_delay(samples):
    data = encode_mp3(samples, RATE, 128)
    return decode(data.replace(b"Info", b"\0\0\0\0", 1))


SOUNDS = {
    "pure tone": tone(),
    "noisy note": tone(196, noise=0.01, decay=4),
    "noise burst": burst(1),
    "short hit": burst(2, seconds=0.03, decay=60),
}
ALTERATIONS = {
    "flac": lambda x: stored(x, format="FLAC", subtype="PCM_24"),
    "8 bits": lambda x: stored(x, subtype="PCM_U8"),
    "-20 dB": lambda x: stored(x / 10),
    "-40 dB": lambda x: stored(x / 100),
    "loud float": lambda x: stored(x * 32768, subtype="FLOAT"),
    "polarity": lambda x: stored(-x),
    "dual stereo": lambda x: stored(np.stack([x, x], axis=1)),
    "upsampled": lambda x: stored(resample(x, RATE, 48000), 48000),
    "downsampled": lambda x: stored(resample(x, RATE, 16000), 16000),
    "added silence": lambda x: stored(np.pad(x, (3001, 20000))),
    "mp3": lambda x: decode(encode_mp3(x, RATE, 128)),
    "mp3 with codec delay": mp3_with_codec_delay,
}


@pytest.mark.parametrize("alteration", ALTERATIONS)
@pytest.mark.parametrize("sound", SOUNDS)
def test_an_altered_copy_is_found(sound, alteration):
    original = stored(SOUNDS[sound])
    copy = ALTERATIONS[alteration](original.samples)
    assert pairs_in([original, stored(burst(9)), copy]) == [(0, 2)]


def trimmed(samples):
    loud = np.flatnonzero(np.abs(samples) >= np.abs(samples).max() / 100)
    return samples[loud[0] : loud[-1] + 1]


def drum(seed):
    """Every take has the same partials, and its own noise."""
    return np.pad(tone(170, 0.6, noise=0.03, seed=seed, decay=11), (300, 0))


def faded_out(samples):
    return samples[:6000] * np.minimum(np.linspace(8, 0, 6000), 1)


CUTS = {
    "trimmed at -40 dB": trimmed,
    "last tenth cut": lambda x: x[: len(x) * 9 // 10],
    "first 10 ms of sound cut": lambda x: trimmed(x)[RATE // 100 :],
    "cut, then silence added": lambda x: np.pad(x[1001:], (5000, 0)),
    "faded out": faded_out,
    "the middle": lambda x: x[2003:7000],
}


@pytest.mark.parametrize("alteration", ["flac", "-20 dB", "upsampled", "mp3 with codec delay"])
@pytest.mark.parametrize("cut", CUTS)
def test_a_cut_copy_joins_its_own_take_alone(cut, alteration):
    takes = [stored(drum(seed)) for seed in range(3)]
    copy = ALTERATIONS[alteration](CUTS[cut](takes[1].samples))
    assert pairs_in([*takes, copy]) == [(1, 3)]


def test_a_short_hit_without_its_attack_is_found():
    hit = burst(2, seconds=0.07, decay=50)
    assert pairs_in([stored(hit), stored(hit[RATE // 100 :])]) == [(0, 1)]


def melody(seed, notes):
    pitches = np.random.default_rng(0).choice([196, 220, 262], notes)
    played = [tone(hertz, 0.3, 0.01, seed * notes + n, 5) for n, hertz in enumerate(pitches)]
    return np.concatenate(played)


@pytest.mark.parametrize("alteration", ["flac", "-20 dB", "downsampled", "mp3"])
def test_overlapping_excerpts_are_chained_and_two_performances_stay_apart(alteration):
    clips = [
        (ALTERATIONS[alteration] if n % 2 else stored)(melody(seed, 12)[n * 11_003 :][:RATE])
        for seed in (1, 2)
        for n in range(6)
    ]
    assert pairs_in(clips) == [(n, n + 1) for n in range(11) if n != 5]


def test_excerpts_that_only_touch_do_not_pair():
    assert pairs_in([stored(part) for part in np.split(melody(1, 12), 5)]) == []


def test_a_short_excerpt_of_a_long_recording_is_found():
    long = melody(1, 100)
    assert pairs_in([stored(long), stored(long[20 * RATE + 7 :][:RATE])], [False, True]) == [(0, 1)]


def test_a_gain_copy_of_a_very_high_tone_is_found():
    assert pairs_in([stored(tone(5000.5) * gain) for gain in (1, 0.1)]) == [(0, 1)]


DISTINCT = {
    "tones a hertz apart": [tone(440 + step) for step in range(12)],
    "high tones": [tone(9000 + 2 * step) for step in range(6)],
    "tones of different lengths": [tone(seconds=0.3 + step / 10) for step in range(6)],
    "tones with different decays": [tone(decay=decay) for decay in (0, 2, 4, 8)],
    "one tone with loud noises": [tone(noise=0.05, seed=seed) for seed in range(12)],
    "one tone with faint noises": [tone(noise=0.0005, seed=seed) for seed in range(12)] + [tone()],
    "chords of different lengths": [
        (tone(110, 0.3 + step / 10) + tone(330, 0.3 + step / 10)) / 2 for step in range(4)
    ],
    "trimmed takes": [trimmed(drum(seed)) for seed in range(8)],
    "noise bursts": [burst(seed) for seed in range(12)],
    "the same first second": [
        np.concatenate([burst(0, 1, decay=2), burst(seed, 0.3) / 20]) for seed in range(1, 6)
    ],
}


@pytest.mark.parametrize("kind", DISTINCT)
def test_distinct_clips_do_not_pair(kind):
    assert pairs_in([stored(samples) for samples in DISTINCT[kind]]) == []


@pytest.mark.parametrize("kind", ["tones a hertz apart", "one tone with loud noises"])
def test_distinct_clips_do_not_pair_as_mp3(kind):
    assert pairs_in([decode(encode_mp3(x, RATE, 128)) for x in DISTINCT[kind]]) == []


def test_two_hundred_gain_copies_are_one_set_found_with_few_comparisons():
    note = tone(noise=0.01, seconds=0.2, decay=5)
    clips = [decode(encode_wav(note * gain, RATE)) for gain in np.geomspace(0.02, 1.5, 200)]
    loaded = []
    pairs = pairs_in(clips, loaded=loaded)
    graph = coo_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(200, 200))
    assert connected_components(graph, directed=False)[0] == 1
    assert len(loaded) <= 3 * 200


def test_few_of_many_clips_of_one_tone_are_decoded():
    sounds = [tone(seconds=0.2, noise=0.005, seed=seed) for seed in range(500)]
    clips = [decode(encode_wav(samples, RATE)) for samples in [*sounds, sounds[123] / 10]]
    loaded = []
    assert pairs_in(clips, loaded=loaded) == [(123, 500)]
    assert len(loaded) <= 10


def test_retuned_notes_are_told_apart_without_being_decoded():
    note, loaded = burst(1, decay=3), []
    clips = [stored(resample(note, RATE, RATE + shift)) for shift in (0, 50, 100)]
    assert pairs_in(clips, loaded=loaded) == loaded == []


def test_pairs_without_a_fresh_clip_are_left_alone():
    clips = [stored(burst(seed) * gain) for seed in (1, 2) for gain in (1, 0.5)]
    assert pairs_in(clips, [False, False, False, True]) == [(2, 3)]
    assert pairs_in(clips, [False] * 4) == []


def test_none_or_one_clip_has_no_pairs():
    assert pairs_in([]) == pairs_in([stored(tone())]) == []


def test_long_recordings_are_compared_to_their_ends():
    long = burst(1, seconds=60, decay=0)
    other_ending = np.concatenate([long[: 55 * RATE], burst(2, seconds=5, decay=0)])
    clips = [stored(long), stored(other_ending), stored(np.pad(long / 3, (500, 0)))]
    assert pairs_in(clips) == [(0, 2)]


def test_a_sketch_is_small_whatever_the_clip():
    clip = stored(tone())
    odd = [replace(clip, samples=clip.samples[:32], rate=rate) for rate in (1000, 44101, 768_000)]
    assert max(len(sketch(audio)) for audio in [clip, *odd]) < 1500


@needs_shared
def test_real_gain_copies():
    paths = sorted((SHARED / "cases/gain_copies").glob("*.flac"))
    pairs = pairs_in([decode(path.read_bytes()) for path in paths])
    assert [(paths[first].stem, paths[second].stem) for first, second in pairs] == [
        ("40-PorkpieSnareEdge-2", "40-PorkpieSnareEdge-3"),
        ("44-SabianRockHatPedal-4", "44-SabianRockHatPedal-5"),
    ]


@needs_shared
@pytest.mark.slow
def test_repeated_takes_in_rock8_do_not_pair():
    paths = sorted((SHARED / "rock8/clips").glob("*/*"))
    assert len(paths) == 1455

    def load(item):
        return decode(paths[item].read_bytes())

    sketches = [sketch(load(item)) for item in range(len(paths))]
    assert find_copies(sketches, range(len(paths)), load, [True] * len(paths)) == []
