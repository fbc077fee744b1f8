"""Finding the files that a table's cells name."""

import os
import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from instbench.data.ingest.table_formats import is_audio, plain
from instbench.data.labels import label_key
from instbench.data.storage.walking import visible_files
from instbench.errors import some

# A shorter text may lie within a name by chance.
_SHORTEST_KEY = 8
_ABSOLUTE = re.compile(r"[/~]|\w+:/")


def clip_path(relative: str) -> str:
    """A file's name as a manifest holds it: the same text on every system and in every locale."""
    if relative.isascii() and "\\" not in relative and ":" not in relative[:2]:
        return relative
    text = os.fsencode(relative).decode("utf-8", "backslashreplace").replace("\\", "%")
    return re.sub(r"\A(\w):", r"\1%", unicodedata.normalize("NFC", text))


def written_path(cell: str) -> str:
    return cell and posixpath.normpath(cell.replace("\\", "/"))


def public_name(path: str) -> str:
    """An excluded path goes into the manifest, which must not hold a local folder."""
    return posixpath.basename(path) if _ABSOLUTE.match(path) else path


def stem_key(path: str) -> str:
    """Equal for a file and a cell that names it. Spreadsheets drop a number's leading zeros."""
    name = path.rpartition("/")[2]
    key = label_key(name.rpartition(".")[0] if is_audio(name) else plain(name))
    return key.lstrip("0") if key.isdecimal() else key


def holding(cells: Iterable[str], stems: Iterable[str]) -> dict[str, set[str]]:
    """The stems that hold each cell, as `Y<id>` does an identifier. Numbers match whole."""
    keys = {cell: label_key(cell) for cell in cells if len(cell) >= _SHORTEST_KEY}
    wanted, holders = set(keys.values()), defaultdict(set)
    lengths = set(map(len, wanted))
    for stem in stems:
        for length in lengths:
            for at in range(len(stem) - length + 1):
                end = at + length
                if stem[at:end] in wanted and not any(
                    0 < cut < len(stem) and stem[cut - 1 : cut + 1].isdigit() for cut in (at, end)
                ):
                    holders[stem[at:end]].add(stem)
    return {cell: holders[key] for cell, key in keys.items() if key in holders}


@dataclass
class Found:
    # The folder that the cells start from.
    base: str
    # Absolute, by cell.
    files: dict[str, str]
    # Why a cell that fits something has no file.
    doubts: dict[str, str]


class Finder:
    """Looks where a cell points, in any letter case, and else for the one file that fits it."""

    def __init__(self) -> None:
        self._names = cache(_spellings)
        self._index = cache(_Index)

    def find(self, cells: Sequence[str], starts: Sequence[Path], within: Sequence[Path]) -> Found:
        """Paths start from whichever of `starts` holds the most. Only `within` is searched."""
        wanted = list(dict.fromkeys(filter(None, cells)))
        sample = wanted[:: len(wanted) // 200 + 1]
        roots = [os.path.abspath(root) for root in starts]  # Links keep their names.
        base = max(roots, key=lambda root: sum(bool(self._at(root, cell)) for cell in sample))
        files = {cell: file for cell in wanted if (file := self._at(base, cell))}
        best = Found(base, files, {})
        missing = [cell for cell in wanted if cell not in files]
        folders = [os.path.abspath(root) for root in within if missing and os.path.isdir(root)]
        for root in folders:
            found = self._index(root).search(missing, files)
            if found.files or found.doubts:
                return Found(base if files else root, files | found.files, found.doubts)
        # Where other cells are whole names, a missing `violin_a4` is not `violin_a4_reverb`.
        for root in () if files else folders:
            found = self._index(root).search_within_names(missing)
            if found.files or found.doubts:
                return found
        return best

    def _at(self, root: str, cell: str) -> str | None:
        # File names are UTF-8 on disk, whatever the locale says.
        path = os.path.normpath(os.path.join(root, os.fsdecode(cell.encode(errors="replace"))))
        file = self._existing(path)
        return None if file and not is_audio(file) and os.path.isdir(file) else file

    def _existing(self, path: str) -> str | None:
        if os.path.lexists(path):
            return path
        above, name = os.path.split(path)
        folder = self._existing(above) if name and above else None
        spellings = self._names(folder).get(label_key(name), []) if folder else []
        return spellings[0] if len(spellings) == 1 else None


def _spellings(folder: str) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name in os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else ():
        names[label_key(name)].append(os.path.join(folder, name))
    return names


def _any_of(files: Sequence[str]) -> str:
    return f"it could be any of {some(files[:4], 3)}"


class _Index:
    """The audio below a folder, by every ending of its path: `a`, `violin/a`, `set/violin/a`."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._folder_keys = cache(lambda folder: tuple(map(label_key, folder.split("/")[::-1])))
        self._endings: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._folders: set[str] = set()
        for file in filter(is_audio, visible_files(Path(root))):
            keys = self._keys(clip_path(file))
            self._folders.update(keys[1:])
            for length in range(len(keys)):
                self._endings[keys[: length + 1]].append(file)

    def _keys(self, path: str) -> tuple[str, ...]:
        """A path's names, last first."""
        folder = path.rpartition("/")[0]
        return (stem_key(path), *(self._folder_keys(folder) if folder else ()))

    def search_within_names(self, cells: Sequence[str]) -> Found:
        found = Found(self._root, {}, {})
        holders = holding(cells, (keys[0] for keys in self._endings if len(keys) == 1))
        claims = Counter(stem for stems in holders.values() for stem in stems)
        for cell, stems in holders.items():
            files = sorted(file for stem in stems for file in self._endings[stem,])
            if len(files) > 1:
                found.doubts[cell] = f"{_any_of(files)}: give its whole name"
            elif claims[min(stems)] > 1:
                found.doubts[cell] = f"another row fits {files[0]} too: give its whole name"
            else:
                found.files[cell] = os.path.join(self._root, files[0])
        return found

    def search(self, cells: Sequence[str], exact: dict[str, str]) -> Found:
        found = Found(self._root, {}, {})
        claims = defaultdict(list)
        for cell in cells:
            keys = self._keys(cell)
            shared = 0
            while shared < len(keys) and keys[: shared + 1] in self._endings:
                shared += 1
            files = self._endings[keys[:shared]] if shared else []
            if is_audio(cell) and len(files) < 100:
                suffix = cell[cell.rindex(".") :].lower()
                files = [file for file in files if file.lower().endswith(suffix)]
            if shared < len(keys):
                # The rest is another machine's prefix, unless this table's paths are right here:
                # a missing violin/01.wav is not cello/01.wav.
                whole = [file for file in files[:100] if file.count("/") + 1 == shared]
                own = keys[shared] in self._folders or (exact and not _ABSOLUTE.match(cell))
                files = [] if own and not (whole and _ABSOLUTE.match(cell)) else whole or files
            if len(files) == 1:
                claims[os.path.join(self._root, files[0])].append((shared, keys, cell))
            elif files:
                found.doubts[cell] = f"{_any_of(files)}: give its folder"
        pointed_at = {file: self._keys(cell) for cell, file in exact.items()}
        for file, rivals in claims.items():
            most = max(rivals)[0]
            closest = {keys for shared, keys, _ in rivals if shared == most}
            for shared, keys, cell in rivals:
                # Two paths that differ are two files, though only one of them is here.
                alone = closest == {keys} and file not in pointed_at
                if alone or shared == len(keys):
                    found.files[cell] = file
        return found
