import gzip
import io
import tarfile

import pytest

from instbench.data.storage.unpacking import unpack
from instbench.errors import InstbenchError

# A header and a block of content.
MEMBER_BYTES = 1024


def tar(*names):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = 5
            archive.addfile(member, io.BytesIO(b"sound"))
    return buffer.getvalue()


def unpacked(folder, content):
    (file := folder / "a.tar.gz").write_bytes(gzip.compress(content))
    return unpack(file, file.name, folder / "out", 10**6, ())


def test_a_damaged_header_is_not_taken_for_the_end(tmp_path):
    whole = tar("a", "b", "c")
    flipped = whole[:MEMBER_BYTES] + b"x" + whole[MEMBER_BYTES + 1 :]
    for content in (flipped, whole[: MEMBER_BYTES + 100]):
        with pytest.raises(InstbenchError, match="damaged"):
            unpacked(tmp_path, content)


def test_archives_that_were_joined_are_all_unpacked(tmp_path):
    assert unpacked(tmp_path, tar("a") + tar("b", "c")) == ["a", "b", "c"]
