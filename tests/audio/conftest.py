import pytest

from instbench.audio import recordings


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(
        recordings, "_IN_BLOCKS", recordings._IN_BLOCKS._replace(block_samples=1999)
    )
