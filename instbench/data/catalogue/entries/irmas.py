"""IRMAS: a training clip's label is its folder, and a test clip's are in a text file beside it."""

import os
import re
import unicodedata

from instbench.data.catalogue.folder import Folder, one_of
from instbench.data.ingest.listing import Entry, Listing
from instbench.data.rows import Exclusion
from instbench.files import read_text

_INSTRUMENTS = {
    "cel": "cello",
    "cla": "clarinet",
    "flu": "flute",
    "gac": "acoustic_guitar",
    "gel": "electric_guitar",
    "org": "organ",
    "pia": "piano",
    "sax": "saxophone",
    "tru": "trumpet",
    "vio": "violin",
    "voi": "voice",
}
_DRUMS = {"dru": "yes", "nod": "no"}
_TEST_FOLDERS = {"1": "Part1", "2": "IRTestingData-Part2", "3": "Part3"}
_TRAINING = re.compile(rf"/({'|'.join(_INSTRUMENTS)})/([^/]*\](\d+)__\d+\.wav)$")
_TEST = re.compile(r"Part([123])/(([^/]+)-\d+\.wav)$")


def read(folder: Folder) -> Listing:
    listing = Listing()
    for name in folder.names:
        # Unzipping programs disagree on letters outside ASCII.
        spelt = os.fsencode(f"/{folder.root.name}/{name}").decode(errors="replace")
        spelt = unicodedata.normalize("NFC", spelt)
        if match := _TRAINING.search(spelt):
            entry = _training_clip(*match.groups())
        elif match := _TEST.search(spelt):
            entry = _test_clip(folder, name, *match.groups())
        else:
            continue
        if not entry.labels:
            listing.problems.append(Exclusion(entry.path, "no label in a .txt file beside it"))
        elif listing.files.setdefault(entry.path, name) == name:
            listing.entries.append(entry)
    listing.task = "multilabel" if any(e.holdout == "test" for e in listing.entries) else "single"
    listing.account = {
        "labels": "a training clip's folder, and the text file beside a test clip",
        "groups": "the recording that each clip was cut from",
        "splits": "holdout is the official training and test sets",
        "attributes": "part; for training clips, genre and drums",
    }
    return listing


def _training_clip(code: str, name: str, number: str) -> Entry:
    _, *tags = re.findall(r"\[(\w+)\]", name)
    attributes = {"drums" if tag in _DRUMS else "genre": _DRUMS.get(tag, tag) for tag in tags}
    return Entry(
        path=f"IRMAS-TrainingData/{code}/{name}",
        labels=(_INSTRUMENTS[code],),
        group=f"recording {number}",
        cut_from=f"recording {number}",
        holdout="train",
        attributes={"part": "training", **attributes},
    )


def _test_clip(folder: Folder, file: str, part: str, name: str, song: str) -> Entry:
    table = (folder.root / file).with_suffix(".txt")
    codes = read_text(table).split() if table.is_file() else []
    folder.documents += [table] * bool(codes)
    # The group is in the digest, so it leaves out the words whose spelling may differ.
    group = " ".join(word if word.isascii() else "_" for word in song.split(" "))
    return Entry(
        path=f"IRMAS-TestingData-Part{part}/{_TEST_FOLDERS[part]}/{name}",
        labels=tuple(sorted({one_of(_INSTRUMENTS, code, table) for code in codes})),
        group=group,
        cut_from=group,
        holdout="test",
        attributes={"part": f"test {part}"},
    )
