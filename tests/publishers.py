"""Small archives in the layouts of the catalogue's datasets, and a server that offers them."""

import csv
import hashlib
import io
import json
import re
import shutil
import tomllib
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

import tomli_w
from support import REPOSITORY, SHARED, serve, write_note

ENTRIES = REPOSITORY / "instbench/data/catalogue/entries"
PUBLIC = SHARED / "public"


def few(items, key, each, kinds=None):
    """The first `each` items with each key, of the keys that `kinds` admits."""
    taken = defaultdict(list)
    for item in items:
        if not kinds or kinds(item):
            taken[key(item)].append(item)
    return [item for alike in taken.values() for item in alike[:each]]


def write_audio(root, paths, label_of):
    labels = sorted({label_of(path) for path in paths})
    for seed, path in enumerate(paths):
        write_note(root / path, 200 * 2 ** labels.index(label_of(path)), seed)


def write_table(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def real_rows(path):
    return list(csv.reader(io.StringIO(path.read_text())))


# Each of these writes a folder for every archive, or a file for a table, under its published name,
# and returns what the manifest's rows must say, by path.


def tinysol(root):
    header = (
        "Path,Fold,Family,Instrument (abbr.),Instrument (in full),Technique (abbr.),"
        "Technique (in full),Pitch,Pitch ID,Dynamics,Dynamics ID,Instance ID,"
        "String ID (if applicable),Needed digital retuning"
    )
    if SHARED.is_dir():
        rows = real_rows(SHARED / "cases/tables/tinysol.csv")[1:]
        rows = few(sorted(rows), lambda row: row[4], 12, lambda row: row[3] in ("Ob", "Fl"))
    else:
        rows = [
            f"Winds/{name}/ordinario/{name[:2]}-ord-C{n // 3}-{level}-N-N.wav,{n % 5},Winds,"
            f"{name[:2]},{name},ord,ordinario,C{n // 3},60,{level},0,0,,FALSE".split(",")
            for name in ("Oboe", "Flute")
            for n, level in enumerate(["pp", "mf", "ff"] * 4)
        ]
    write_table(root / "TinySOL_metadata.csv", [header.split(","), *rows])
    write_audio(root / "TinySOL.tar.gz", [row[0] for row in rows], lambda p: p.split("/")[1])
    return {
        row[0]: {"label": row[4], "cv": int(row[1]), "group": f"{row[4]} {row[7]}"} for row in rows
    }


def medley_solos_db(root):
    if SHARED.is_dir():
        rows = real_rows(PUBLIC / "medley-solos-db/Medley-solos-DB_metadata.csv")[1:]
        rows = few(rows, lambda row: row[3], 2, lambda row: row[2] in "03")
        rows = few(rows, lambda row: (row[0], row[1]), 4)
    else:
        rows = [
            [subset, name, number, f"{number}{part}{n // 2}", f"abc-{n}"]
            for part, subset in enumerate(["training", "validation", "test"])
            for number, name in (("0", "clarinet"), ("3", "flute"))
            for n in range(4)
        ]
    header = ["subset", "instrument", "instrument_id", "song_id", "uuid4"]
    write_table(root / "Medley-solos-DB_metadata.csv", [header, *rows])
    sides = {"training": "train", "validation": "unused", "test": "test"}
    expected = {
        f"Medley-solos-DB_{subset}-{number}_{uuid}.wav": {
            "label": name,
            "holdout": sides[subset],
            "group": f"track {song}",
        }
        for subset, name, number, song, uuid in rows
    }
    write_audio(root / "Medley-solos-DB.tar.gz", expected, lambda path: expected[path]["label"])
    return expected


def nsynth(root, sides=(("train", "train"), ("valid", "unused"), ("test", "test"))):
    if SHARED.is_dir():
        notes = json.loads((PUBLIC / "nsynth/nsynth-test/examples.json").read_bytes())
    else:
        notes = {
            f"{family}_acoustic_00{n}-06{pitch}-100": {
                "instrument_family_str": family,
                "instrument_str": f"{family}_acoustic_00{n}",
                "instrument_source_str": "acoustic",
                "pitch": 60 + pitch,
                "velocity": 100,
            }
            for family in ("brass", "string")
            for n in range(4)
            for pitch in range(6)
        }
    names = few(sorted(notes), lambda name: name[:-8], 6, re.compile("brass|string").match)
    names = few(names, lambda name: name[:5], 24)
    heard = {name[:-8] for name in few(names, lambda name: name[:5], 12)}
    others = [name for name in names if name[:-8] not in heard]
    parts = {"train": [n for n in names if n[:-8] in heard][::2], "valid": others[::3]}
    parts["test"] = [name for name in others if name not in parts["valid"]]
    expected, everything = {}, root / "all"
    write_audio(everything, [f"{name}.wav" for name in names], lambda name: name[:5])
    for part, side in sides:
        folder = root / f"nsynth-{part}.jsonwav.tar.gz/nsynth-{part}"
        (folder / "audio").mkdir(parents=True)
        (folder / "examples.json").write_text(json.dumps({n: notes[n] for n in parts[part]}))
        for name in parts[part]:
            shutil.copy(everything / f"{name}.wav", folder / "audio")
            facts = {"label": name.split("_")[0], "group": name[:-8]}
            expected[f"nsynth-{part}/audio/{name}.wav"] = facts | (
                {"holdout": side} if side else {}
            )
    shutil.rmtree(everything)
    return expected


def irmas(root):
    tests = {1: "Part1", 2: "IRTestingData-Part2", 3: "Part3"}
    if SHARED.is_dir():
        paths = sorted((PUBLIC / "irmas/paths.txt").read_text("utf-8").splitlines())
        training = few(paths, lambda p: p[19:22], 6, lambda p: p[19:22] in ("cel", "voi"))
        testing = few(paths, lambda p: p[:23], 3, lambda p: "Testing" in p)
    else:
        training = [
            f"IRMAS-TrainingData/{code}/[{code}][cla]0{k}0{n // 3}__{n % 3 + 1}.wav"
            for k, code in enumerate(["cel", "voi"])
            for n in range(6)
        ]
        testing = [
            f"IRMAS-TestingData-Part{part}/{folder}/song {part}-{n}.wav"
            for part, folder in tests.items()
            for n in range(3)
        ]
    names = {"cel": "cello", "voi": "voice"}
    expected = {
        path: {
            "label": names[path[19:22]],
            "holdout": "train",
            "group": f"recording {path.rpartition('__')[0][-4:]}",
        }
        for path in training
    }
    for seed, path in enumerate([*training, *testing]):
        file = write_note(root / f"{path.split('/')[0]}.zip" / path, 220, seed)
        if path in testing:
            codes = [["cel"], ["voi"], ["voi", "cel"]][seed % 3]
            file.with_suffix(".txt").write_text("".join(f"{code}\t\r\n" for code in codes))
            expected[path] = {"holdout": "test", "group": file.name.rpartition("-")[0]}
            expected[path] |= dict(
                zip(["label", "label2"], sorted(map(names.get, codes)), strict=False)
            )
    return expected


def openmic(root):
    top = root / "openmic-2018-v1.0.0.tgz/openmic-2018"
    header = ["artist_id", "artist_name", "album_title", "license_title", "tags", "sample_key"]
    keys = {
        side: [f"000{k}{n}0_3840" for n in range(10)] for k, side in enumerate(["train", "test"])
    }
    if SHARED.is_dir():
        (header,) = real_rows(PUBLIC / "openmic/metadata_header.csv")
        partitions = PUBLIC / "openmic/partitions"
        keys = {side: (partitions / f"split01_{side}.csv").read_text().split() for side in keys}
    expected, facts, labels = {}, [], []
    for side, listed in keys.items():
        write_table(top / f"partitions/split01_{side}.csv", [[key] for key in listed])
        for n, key in enumerate(listed):
            artist = str(len(facts) // 2)
            known = {"sample_key": key, "artist_id": artist, "tags": "a\n" + "b," * 50}
            facts.append([known.get(column, "") for column in header])
            labels += [[key, "flute", [0.5, 0.49][n % 2], 3]] + [[key, "voice", n % 3 / 2, 3]] * (
                n < 8
            )
            present = ["flute"] * (n % 2 == 0) + ["voice"] * (n < 8 and n % 3 > 0)
            absent = ["flute"] * (n % 2) + ["voice"] * (n < 8 and n % 3 == 0)
            expected[f"openmic-2018/audio/000/{key}.ogg"] = {
                "holdout": side,
                "group": f"artist {artist}",
                "absent": absent,
                **dict(zip(["label", "label2"], [*present, None, None], strict=False)),
            }
    write_table(top / "openmic-2018-metadata.csv", [header, *facts])
    columns = ["sample_key", "instrument", "relevance", "num_responses"]
    write_table(top / "openmic-2018-aggregated-labels.csv", [columns, *labels])
    write_audio(top.parent, expected, lambda path: "")
    return expected


LAYOUTS = {
    "tinysol": tinysol,
    "medley-solos-db": medley_solos_db,
    "nsynth": nsynth,
    "nsynth-test": lambda root: nsynth(root, [("test", None)]),
    "irmas": irmas,
    "openmic": openmic,
}


class Published:
    """A dataset's files as its publisher offers them, in `files`, and `unpacked`."""

    def __init__(self, name, root):
        self.name, self.files, self.unpacked = name, root / "files", root / "unpacked"
        self.expected = LAYOUTS[name](root / "parts")
        self.files.mkdir()
        self.unpacked.mkdir()
        for part in (root / "parts").iterdir():
            if part.is_file():
                shutil.copy(part, self.files)
                shutil.copy(part, self.unpacked)
                continue
            packed = shutil.make_archive(
                root / "x", "zip" if part.suffix == ".zip" else "gztar", part
            )
            Path(packed).rename(self.files / part.name)
            shutil.copytree(part, self.unpacked, dirs_exist_ok=True)

    def add_entry(self, bench, url="http://127.0.0.1/unused", **keys):
        """The built-in entry, with our addresses, checksums and sizes."""
        entry = tomllib.loads((ENTRIES / f"{self.name}.toml").read_text())
        for archive in entry["archives"]:
            name = urlsplit(archive["url"]).path.rpartition("/")[2]
            content = (self.files / name).read_bytes()
            archive |= {"url": f"{url}/{name}?download=1", "bytes": len(content)}
            archive |= {"checksum": hashlib.md5(content).hexdigest(), "unpacked_bytes": 10**7}
        entry |= {"clips": len(self.expected), "reader": str(ENTRIES / entry["reader"]), **keys}
        bench.write(f"catalogue/{self.name}.toml", tomli_w.dumps(entry).encode())


@contextmanager
def offer(folder, trouble=lambda handler, content: False):
    """Serve a folder, with ranges. Yields its address, and the name and start of each request."""
    asked = []

    def respond(handler):
        name = unquote(urlsplit(handler.path).path[1:])
        start = int(handler.headers.get("Range", "bytes=0-")[6:-1])
        asked.append((name, start))
        if not (folder / name).is_file():
            handler.reply(404)
        elif not trouble(handler, content := (folder / name).read_bytes()[start:]):
            handler.reply(416 if not content else 206 if start else 200, content)

    with serve(respond) as url:
        yield url, asked
