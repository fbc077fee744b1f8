"""The manual's examples and figures are the product's."""

import hashlib
import json
import re

import numpy as np
from support import REPOSITORY

import instbench


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (REPOSITORY / page).read_text("utf-8"), re.DOTALL)


def test_the_readme_shows_real_output(bench):
    (shown,) = blocks("README.md", "text")
    assert bench("run recipe peaks10-svmpoly").out.startswith(shown.removesuffix("...\n"))
    rows = re.findall(
        r"\| `(\S+)` \| (\d.*?) \| (\d.*?) \|", (REPOSITORY / "README.md").read_text()
    )
    table = " ".join(bench("leaderboard").out.replace("*", "").split())
    assert len(rows) == 5
    assert all(f"{rank} {' '.join(row)}" in table for rank, row in enumerate(rows, start=1))


def test_the_python_example_runs(bench, capfd):
    exec(blocks("docs/python.md", "python")[0], {})
    assert "mfcc-svmrbf on rock8@1.0.0, cv" in capfd.readouterr().out


def test_the_plugin_example_runs(bench, notes):
    bench.write("recipes/mine.py", blocks("docs/features.md", "python")[0])
    bench.write("recipes/crossings.toml", blocks("docs/features.md", "toml")[-1])
    assert bench.json("run recipe crossings -d notes --split holdout")[0]["clips"] == 6


def test_the_formats_can_be_read_as_specified(bench):
    manifest = REPOSITORY / "manifests/rock8/1.0.0.jsonl"
    header, *clips = map(json.loads, manifest.read_bytes().splitlines())
    keys = dict.fromkeys(["sha256", "label", "label2", "group"], "")
    keys |= dict.fromkeys(["cv", "holdout", "grouped"])
    rows = [[clip.get(key, absent) for key, absent in keys.items()] for clip in clips]
    lines = sorted(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
    assert hashlib.sha256("".join(lines).encode()).hexdigest() == header["digest"]
    assert blocks("docs/formats.md", "json")[0] in lines

    table = instbench.compute_features("mfcc")
    stem = manifest.parent / "features" / table.features.fingerprint
    assert np.array_equal(np.load(stem.with_suffix(".npy")), table.values)
    checksums = json.loads(stem.with_suffix(".json").read_bytes())["checksums"]
    assert checksums == [json.loads(line)[0] for line in lines]
