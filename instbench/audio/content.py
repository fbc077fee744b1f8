"""A stretch of a file, in memory or on disk, that can be sliced like bytes or read like a file."""

import os
from typing import IO, Any

_SEARCH_BYTES = 2**16


class Content:
    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self._file: Any = file
        self._start = start
        self._size = size
        self._position = 0

    def __len__(self) -> int:
        return self._size

    def at(self, position: int, count: int) -> bytes:
        """Up to `count` bytes; fewer, or none, at the end."""
        if not 0 <= position < self._size:
            return b""
        self._file.seek(self._start + position)
        return self._file.read(min(count, self._size - position))

    def part(self, start: int, end: int | None = None) -> "Content":
        end = self._size if end is None else min(end, self._size)
        return Content(self._file, self._start + start, max(end - start, 0))

    def after_zeros(self, position: int) -> int:
        """The position of the next byte that isn't zero, or else the end."""
        while self.at(position, 1) == b"\0":
            block = self.at(position, _SEARCH_BYTES)
            position += len(block) - len(block.lstrip(b"\0"))
        return position

    # The decoders call the rest.

    def read(self, count: int) -> bytes:
        data = self.at(self._position, count)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        left = self._size - self._position
        if left <= 0:
            return 0
        self._file.seek(self._start + self._position)
        count = self._file.readinto(buffer if len(buffer) <= left else memoryview(buffer)[:left])
        self._position += count
        return count

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Ignore the seeks that a damaged header asks for, as raising would print a traceback."""
        position = offset + (0, self._position, self._size)[whence]
        if 0 <= position < 2**63:
            self._position = position
        return self._position

    def tell(self) -> int:
        return self._position
