"""What release 0.1.0 stored opens whole, with the figures that it gave.

That release wrote the fixtures in released/, by running released/make.py: it builds `notes` from
synthetic audio, a label table and aliases, mixes `duos` from it, runs a recipe on each, exports a
bundle with features and results but no audio, and records the leaderboards in expected.json.
"""

import json
import shutil
from pathlib import Path

import pytest
from released.make import write_audio
from support import SHARED, needs_shared

import instbench

OWN, KIT = Path(__file__).parent / "released", SHARED / "cases" / "released"


def unpack(case, bench):
    for file in (case / "workspace").rglob("*.*"):
        if file.is_file():
            bench.write(file.relative_to(case / "workspace"), file.read_bytes())
    return json.loads((case / "expected.json").read_text())


def assert_ranks(bench, dataset, expected):
    outcome = bench("leaderboard --json -d", dataset)
    rows = json.loads(outcome.out)
    assert "Leaving out" not in outcome.err
    assert {row["digest"] for row in rows} == {expected["digest"]}
    errors = {f"{row['recipe']} {row['split']}": row["error"] for row in rows}
    assert errors == pytest.approx(expected["errors"], abs=1e-12)
    assert not any("outdated" in row["marks"] for row in rows)


@pytest.mark.parametrize("case", [OWN, pytest.param(KIT, marks=needs_shared)], ids=["own", "kit"])
def test_a_workspace_opens_with_its_figures(bench, case):
    expected, before = unpack(case, bench), bench.snapshot()
    for dataset, figures in expected.items():
        assert_ranks(bench, dataset, figures)
    assert bench.snapshot() == before


@pytest.mark.parametrize(
    ("bundle", "dataset", "recipe"),
    [
        (OWN / "notes.zip", "notes@1.0.0", "peaks10-svmrbf"),
        pytest.param(KIT / "kit.zip", "kit@1.1.0", "mfcc-svmrbf", marks=needs_shared),
    ],
    ids=["own", "kit"],
)
def test_a_bundle_imports_and_reruns_without_audio(bench, bundle, dataset, recipe):
    bench("import", bundle)
    assert_ranks(bench, dataset, json.loads((bundle.parent / "expected.json").read_text())[dataset])
    assert [each["reproduces"] for each in bench.json("rerun", recipe, "-d", dataset)] == [True] * 2


def test_importing_a_version_that_is_here_changes_no_manifest(bench):
    unpack(OWN, bench)
    stored = bench.root / "manifests/notes/1.0.0.jsonl"
    before = stored.read_bytes()
    bench("import", OWN / "notes.zip")
    bench("export -d notes --features peaks10 -o again.zip")
    assert bench.json("import again.zip")["features"] == ["peaks10"]
    assert stored.read_bytes() == before


def test_results_reproduce_from_the_audio_and_a_rebuild_keeps_the_digest(bench):
    expected = unpack(OWN, bench)
    write_audio(bench.root / "audio")
    assert bench.json("verify -d notes --audio audio")["ok"]
    for command in ("peaks10-svmrbf -d notes", "pairs-knn -d duos"):
        assert {each["reproduces"] for each in bench.json(f"rerun {command} --recompute")} == {True}
    rebuilt = instbench.build_manifest(
        "labels.csv", "notes", audio="audio", aliases="aliases.csv", pattern="/(?P<group>g[^_]+)_"
    )
    assert rebuilt.digest == expected["notes@1.0.0"]["digest"]


def test_its_tables_are_known_though_it_kept_no_note_of_them(bench):
    unpack(OWN, bench)
    shutil.copy(bench.root / "labels.csv", bench.root / "moved.txt")
    before = bench.snapshot()
    for table, what in {
        "labels.csv": "labels",
        "moved.txt": "labels",
        "aliases.csv": "alia",
    }.items():
        assert what in bench("export -d duos --format csv --force -o", table, status=1).err
    assert bench.snapshot() == before


@pytest.mark.parametrize("edit", ["gain", "parent"])
def test_an_edited_mixture_is_refused(bench, edit):
    unpack(OWN, bench)
    manifest = bench.root / "manifests/duos/1.0.0.jsonl"
    header, *rows = map(json.loads, manifest.read_text().splitlines())
    first, second = next(row["parents"] for row in rows if "parents" in row)
    if edit == "gain":
        first["gain_db"] += 1
    else:
        first["sha256"] = second["sha256"]
    manifest.write_text("".join(json.dumps(line) + "\n" for line in (header, *rows)))
    assert "parents and gains" in bench("export -d duos -o duos.zip", status=1).err
