"""A key-value file in the cache: many entries a file, safe to share between processes."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from instbench.errors import InstbenchError
from instbench.progress import log

_KEYS_PER_QUERY = 500
_UNWRITABLE = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_PERM", "SQLITE_IOERR")

# The folders that have refused an entry.
_refused: set[Path] = set()


@dataclass(frozen=True)
class CacheFile:
    path: Path

    def get(self, keys: Sequence[str], first_bytes: int = 0) -> Iterator[tuple[str, bytes]]:
        """The entries that exist, or just their beginnings, in no set order."""
        if not os.access(self.path, os.R_OK) or not self.path.stat().st_size:
            return
        value = f"substr(value, 1, {first_bytes})" if first_bytes else "value"
        with self._naming_faults(), self._connect() as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                wanted = keys[start : start + _KEYS_PER_QUERY]
                marks = ",".join("?" * len(wanted))
                query = f"SELECT key, {value} FROM entries WHERE key IN ({marks})"
                yield from database.execute(query, wanted).fetchall()

    def put(self, entries: Iterable[tuple[str, bytes]]) -> None:
        """Store all of the entries, or none. Work goes on without a cache that takes nothing."""
        with self._naming_faults():
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with self._connect() as database, database:
                    database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", entries)
            except OSError as error:
                self._note_refusal(error.strerror)
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith(_UNWRITABLE):
                    raise
                self._note_refusal(error)

    def _note_refusal(self, cause: object) -> None:
        if self.path.parent not in _refused:
            log.warning(
                "The cache %s is read-only or full (%s), so this work is not kept for next time. "
                "To use another folder, set INSTBENCH_CACHE.",
                *(self.path.parent, cause),
            )
        _refused.add(self.path.parent)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path, timeout=120)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value)")
            yield database

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InstbenchError(
                f"Can't use the cache file {self.path}: {error}. If it is damaged, delete it; "
                "to use another disk, set INSTBENCH_CACHE."
            ) from error
