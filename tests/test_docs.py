"""The manual's examples and figures are the product's."""

import hashlib
import json
import re
import shlex

import numpy as np
from support import REPOSITORY, SHARED, needs_shared

import instbench

DATASETS = ("rock8", "studio32")


def read(page):
    return (REPOSITORY / page).read_text("utf-8")


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", read(page), re.DOTALL)


def test_the_readme_shows_real_output(bench):
    shown = blocks("README.md", "text")[0]
    assert bench("run recipe peaks10-svmpoly").out.startswith(shown.removesuffix("...\n"))
    rows = re.findall(r"\| `(\S+)` \| (\d.*?) \| (.*?) \| (.*?) \|", read("README.md"))
    tables = [" ".join(bench("leaderboard -d", d).out.replace("*", "").split()) for d in DATASETS]
    assert len(rows) == 5
    for name, grouped, cv, studio in rows:
        assert f" {name} {grouped} {cv} " in tables[0]
        assert f" {name} {studio} " in tables[1]


@needs_shared
def test_the_readme_shows_real_predictions(bench):
    notes = {"flute": "flute_acoustic_002-087-025", "low-brass": "brass_acoustic_006-034-100"}
    for name, note in notes.items():
        bench.write(f"samples/{name}.wav", next(SHARED.rglob(f"{note}.wav")).read_bytes())
    assert bench("predict samples/").out == blocks("README.md", "text")[1]


def test_the_tutorial_runs_and_prints_what_it_shows(fetched):
    """In this process, so the two lines that need a shell are done by hand."""
    printed = ""
    for line in "".join(blocks("docs/tutorial.md", "console")).splitlines():
        if line == 'cp -RL "$(instbench fetch)" recordings':
            (fetched.root / "recordings").symlink_to(fetched.cache / "audio/rock8")
        elif line == "mkdir colleague && cd colleague":
            (fetched.root / "colleague").mkdir()
            fetched.root /= "colleague"
        else:
            printed += fetched(*shlex.split(line.removeprefix("instbench "))).out
    for line in "".join(blocks("docs/tutorial.md", "text")).splitlines():
        assert line in printed
    assert (fetched.root.parent / "confusion.png").stat().st_size > 10_000


def test_every_link_in_the_manual_leads_somewhere():
    for page in [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", read(target).lower())
                slugs = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in slugs, f"{page.name}: {path}#{anchor}"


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
