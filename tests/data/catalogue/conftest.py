from functools import cache

import pytest
from publishers import Published


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    return cache(lambda name: Published(name, tmp_path_factory.mktemp("publisher")))
