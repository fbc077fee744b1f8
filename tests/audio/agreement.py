import numpy as np

from instbench.audio import decode, read_spans, scan


def assert_agrees_with_decode(path, spans):
    whole = decode(path.read_bytes())
    for (start, end), audio in zip(spans, read_spans(path, spans), strict=True):
        expected = whole.samples[round(start * whole.rate) : round(end * whole.rate)]
        assert np.array_equal(audio.samples, expected)
        assert (audio.samples.dtype, audio.warnings) == (np.float32, whole.warnings)
    blocks = []
    found = scan(path, lambda samples, rate: blocks.append(samples))
    assert np.array_equal(np.concatenate(blocks), whole.samples)
    assert found.frames == len(whole.samples)
    for name in ("rate", "channels", "format", "peak", "clipped", "warnings"):
        assert getattr(found, name) == getattr(whole, name)
