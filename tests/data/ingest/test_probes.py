import hashlib

import numpy as np
import pytest
from msgspec.structs import replace

from instbench.audio import decode, encode_wav
from instbench.data.ingest import probes
from instbench.data.ingest.probes import load_for_comparison, probe_files
from instbench.workspace import Workspace

RATE = 8000


@pytest.fixture
def recording(tmp_path):
    samples = np.random.default_rng(0).normal(0, 0.1, 12 * RATE)
    samples[2 * RATE : 7 * RATE] = 0
    path = tmp_path / "take.wav"
    path.write_bytes(encode_wav(samples, RATE))
    return path


def test_a_recording_is_probed_as_a_clip_is_and_lists_its_silences(recording, tmp_path):
    workspace = Workspace(tmp_path, tmp_path / "cache")
    [clip] = probe_files(workspace, [str(recording)])
    [scanned] = probe_files(workspace, [str(recording)], in_spans=True)
    assert scanned.sha256 == hashlib.sha256(recording.read_bytes()).hexdigest()
    assert scanned == replace(clip, silences=((2.0, 7.0),))


@pytest.mark.parametrize("limit", [1000, 5 * RATE, 7 * RATE, 20 * RATE])
def test_only_the_beginning_is_loaded_for_comparison(recording, monkeypatch, limit):
    monkeypatch.setattr(probes, "_COMPARED_SAMPLES", limit)
    expected = decode(recording.read_bytes()).samples[:limit]
    assert np.array_equal(load_for_comparison(recording).samples, expected)
