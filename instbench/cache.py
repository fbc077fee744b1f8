"""A key-value file in the cache: many entries a file, safe to share between processes."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from instbench.errors import InstbenchError

_KEYS_PER_QUERY = 500


@dataclass(frozen=True)
class CacheFile:
    path: Path

    def get(self, keys: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """The entries that exist, in no set order."""
        if not self.path.exists():
            return
        with self._connect() as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                wanted = keys[start : start + _KEYS_PER_QUERY]
                query = (
                    f"SELECT key, value FROM entries WHERE key IN ({','.join('?' * len(wanted))})"
                )
                yield from database.execute(query, wanted).fetchall()

    def put(self, entries: Iterable[tuple[str, bytes]]) -> None:
        """Store all of the entries, or none."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._connect() as database, database:
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", entries)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=120)) as database:
                database.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value)")
                yield database
        except sqlite3.Error as error:
            raise InstbenchError(
                f"Can't use the cache file {self.path}: {error}. If it is damaged, delete it; "
                "to use another disk, set INSTBENCH_CACHE."
            ) from error
