"""Write this folder's fixtures. Run it with the Python that has instbench 0.1.0 installed."""

import json
import os
import random
import shutil
import struct
import tempfile
import wave
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import instbench
from instbench.cli import invoke

HERE = Path(__file__).resolve().parent


def write_audio(root):
    """Sawtooths in noise, made of whole numbers so that every machine writes the same bytes."""
    chance = random.Random(0)
    # Two of the classes overlap in pitch, so that the errors aren't zero.
    for label, shortest in {"bass": 110, "low": 100, "high": 40}.items():
        (root / label).mkdir(parents=True)
        for number in range(6):
            period = shortest + int(30 * chance.random())
            samples = [
                (n % period * 16_000 // period - 8000) * (4000 - n) // 4000
                + int(4000 * chance.random())
                - 2000
                for n in range(4000)
            ]
            with wave.open(str(root / label / f"g{number % 3}{label}_{number}.wav"), "wb") as file:
                file.setparams((1, 2, 16_000, 0, "NONE", ""))
                file.writeframes(struct.pack("<4000h", *samples))


def call(command):
    with redirect_stdout(StringIO()) as printed:
        assert invoke(command.split()) == 0
    return printed.getvalue()


def main(root):
    os.chdir(root)
    os.environ["INSTBENCH_CACHE"] = str(root / "cache")
    write_audio(root / "audio")
    rows = [f"{p.parent.name}/{p.name},{p.parent.name}" for p in sorted(root.glob("audio/*/*"))]
    (root / "labels.csv").write_text("\n".join(["file,instrument", *rows, ""]))
    (root / "aliases.csv").write_text("high,treble\n")
    build = "build-manifest labels.csv --audio audio --aliases aliases.csv --name notes --folds 3"
    call(f"{build} --pattern /(?P<group>g[^_]+)_")
    call("run recipe peaks10-svmrbf -d notes")
    call("export -d notes --features peaks10 --with-results -o notes.zip")
    call("mix -d notes --name duos --train-mixtures 6 --test-mixtures 3")
    call("run recipe pairs-knn -d duos")
    expected = {}
    for name in ("notes", "duos"):
        rows = json.loads(call(f"leaderboard -d {name} --json"))
        errors = {f"{row['recipe']} {row['split']}": row["error"] for row in rows}
        expected[f"{name}@1.0.0"] = {"digest": rows[0]["digest"], "errors": errors}
    (HERE / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    shutil.copy("notes.zip", HERE)
    shutil.rmtree(workspace := HERE / "workspace", ignore_errors=True)
    for folder in ("manifests", "leaderboard"):
        shutil.copytree(folder, workspace / folder)
    for table in ("labels.csv", "aliases.csv"):
        shutil.copy(table, workspace)


if __name__ == "__main__":
    assert instbench.__version__ == "0.1.0"
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
