import pytest

from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.source import read_source
from instbench.workspace import Workspace


@pytest.fixture
def read(bench):
    """List a source, after writing some texts and some stand-ins for audio."""

    def read(source, texts=(), audio="", **options):
        for name, text in dict(texts).items():
            bench.write(name, text)
        for name in audio.split() if isinstance(audio, str) else audio:
            bench.write(name, b"")
        return read_source(Workspace(), source, BuildOptions(**options))

    return read


@pytest.fixture
def table(read):
    """List a table's text, beside the files a.wav to f.wav."""

    def table(text, name="t.csv", **options):
        return read(name, {name: text}, [f"{stem}.wav" for stem in "abcdef"], **options)

    return table
