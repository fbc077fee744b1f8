import getpass
import io
import json
import shutil
import sys
import zipfile

import datasets
import mlcroissant
import numpy as np
import pytest
from support import GROUPS, read_csv, serve, write_notes

import instbench
from instbench.files import file_sha256, sha256

RECIPE = "peaks10-svmrbf"


def export(bench, options=""):
    bench(f"export -d notes --format bundle -o notes.zip {options}")
    return bench.root / "notes.zip"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, files, compression=zipfile.ZIP_DEFLATED):
    """As a forger would, with the index made to match."""
    index = json.loads(files["bundle.json"])
    listed = [name for name in files if name != "bundle.json" and not name.startswith("audio/")]
    index["files"] = {name: sha256(files[name]) for name in listed}
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in (files | {"bundle.json": json.dumps(index)}).items():
            archive.writestr(name, content)


def same_results(bench, colleague, recipe=RECIPE, splits=("cv", "grouped")):
    command = f"run recipe {recipe} -d notes --split {' --split '.join(splits)}"
    ours, theirs = (each.json(command) for each in (bench, colleague))
    assert [row["digest"] for row in ours] == [row["digest"] for row in theirs]
    for split in splits:
        assert bench.predictions(recipe, "notes", split) == colleague.predictions(
            recipe, "notes", split
        )


def test_a_colleague_with_renamed_audio_gets_the_same_predictions(bench, notes, colleague):
    (colleague.root / "pile").mkdir()
    *files, last = sorted(notes.rglob("*.wav"))
    for number, file in enumerate(files):
        shutil.copy(file, colleague.root / "pile" / f"take {number}")
    imported = colleague.json("import", export(bench), "--audio", "pile")
    assert imported["missing"] == [last.relative_to(notes).as_posix()]
    shutil.copy(last, colleague.root / "pile" / "late.wav")
    assert colleague.json("verify -d notes --audio pile")["ok"]
    same_results(bench, colleague)


def test_features_serve_any_classifier_without_audio(bench, notes, colleague):
    bench.write("recipes/secret.py", "def features(samples, rate): return samples[:4]")
    for each in (bench, colleague):
        each.write("recipes/mine.toml", 'features = "secret"\nmodel = "forest"')
    bench("run recipe mine best -d notes --split holdout")
    colleague("import", export(bench, "--with-features"))
    for recipe in (RECIPE, "mine", "best"):
        same_results(bench, colleague, recipe, ["grouped"])
    assert colleague.json("leaderboard -d notes")[0]["marks"][-1] == "imported features"
    colleague(f"run recipe {RECIPE} -d notes --recompute", status=1)


def test_audio_and_results_travel_by_url(bench, notes, colleague):
    bench(f"run recipe {RECIPE} -d notes")
    bundle = export(bench, "--with-audio --with-results")
    with serve(lambda handler: handler.reply(200, bundle.read_bytes())) as url:
        assert "checksum" in colleague("import", url, "--checksum", "0" * 64, status=1).err
        colleague("import", url, "--checksum", file_sha256(bundle))
    assert colleague.json("verify -d notes")["ok"]
    assert [row["marks"] for row in colleague.json("leaderboard -d notes")] == [["imported"]] * 2
    assert all(rerun["reproduces"] for rerun in colleague.json(f"rerun {RECIPE} -d notes"))
    same_results(bench, colleague)
    assert len(colleague.json("leaderboard -d notes")) == 2
    assert members(bundle)["credits.csv"].startswith(b"path,license,credit\n")


def test_a_bundle_is_the_same_bytes_anywhere_and_names_nobody(bench, notes, colleague):
    ours = export(bench, "--with-audio --with-features")
    shutil.copytree(notes, colleague.root / "elsewhere")
    colleague("build-manifest elsewhere --name notes --folds 3 --pattern", GROUPS)
    assert export(colleague, "--with-audio --with-features").read_bytes() == ours.read_bytes()
    bench(f"run recipe {RECIPE} -d notes")
    text = b"".join(members(export(bench, "--with-results")).values()).decode()
    assert str(bench.root.parent) not in text
    assert getpass.getuser() not in text


def edit(name, old, new):
    def change(files):
        (key,) = [key for key in files if key.startswith(name[0]) and key.endswith(name[1])]
        files[key] = files[key].replace(old, new, 1)

    return change


def pickled(files):
    matrix = io.BytesIO()
    np.save(matrix, np.array([{}], dtype=object))
    files[next(name for name in files if name.endswith(".npy"))] = matrix.getvalue()


MANIFEST, RESULT = ("manifest", "jsonl"), ("results/", "json")
FORGERIES = {
    "a member that escapes": (lambda files: files.update({"../../x.py": b""}), "not something"),
    "an absolute member": (lambda files: files.update({"/tmp/x.py": b""}), "not something"),
    "unlisted audio": (lambda files: files.update({"audio/../x.wav": b""}), "doesn't list"),
    "a clip that escapes": (edit(MANIFEST, b'"path":"', b'"path":"../'), "leaves the"),
    "a name that escapes": (edit(MANIFEST, b'"notes"', b'"../notes"'), "name"),
    "a version that escapes": (edit(MANIFEST, b'"1.0.0"', b'"../1.0.0"'), "version"),
    "an edited fold": (edit(MANIFEST, b'"cv":0', b'"cv":1'), "digest"),
    "deep nesting": (edit(MANIFEST, b"{", b'{"x":' + b"[" * 100_000), "damaged"),
    "other audio": (edit(("audio/low/g0-0_0", "wav"), b"WAVE", b"WAVY"), "checksum"),
    "a short result": (edit(RESULT, b'"predictions":[', b'"predictions":["low",'), "doesn't fit"),
    "a result that escapes": (edit(RESULT, b'"majority"', b'"../majority"'), "recipe"),
    "a pickle": (pickled, "float32"),
    "a huge shape": (
        edit(("features/", "npy"), b"(36, 40), }    ", b"(36000, 4000), }"),
        "float32",
    ),
    "a bomb": (lambda files: files.update({"credits.csv": bytes(40 * 2**20)}), "too large"),
    "a newer format": (edit(("bundle", "json"), b'"format":1', b'"format":2'), "Upgrade"),
    "no manifest": (lambda files: files.pop("manifest.jsonl"), "missing"),
}


def test_bad_bundles_are_refused_with_nothing_changed(bench, notes, colleague):
    bench("run recipe majority -d notes --split cv")
    bundle = export(bench, "--with-audio --features mfcc --with-results")
    whole, files, before = bundle.read_bytes(), members(bundle), colleague.snapshot()
    for kind, (forge, message) in FORGERIES.items():
        forge(forged := dict(files))
        repack(bundle, forged)
        assert message in colleague("import", bundle, status=1).err, kind
    flipped = [whole[:at] + bytes([whole[at] ^ 255]) + whole[at + 1 :] for at in (200, 30_000)]
    for damaged in (b"", whole[:-30], whole[: len(whole) // 2], *flipped):
        bundle.write_bytes(damaged)
        assert "nothing changed" in colleague("import", bundle, status=1).err
    assert colleague.snapshot() == before


def test_a_version_is_never_replaced(bench, notes, colleague):
    write_notes(colleague.root / "notes", {"a": 3, "b": 3})
    colleague("build-manifest notes")
    before = colleague.snapshot()
    assert "different contents" in colleague("import", export(bench), status=1).err
    assert colleague.snapshot() == before
    for _ in range(2):
        assert colleague.json("import --name theirs", export(bench))["name"] == "theirs"


def test_imported_features_serve_only_their_dataset_and_yield_to_ours(bench, notes, colleague):
    bundle = export(bench, "--features mfcc")
    files = members(bundle)
    matrix = next(name for name in files if name.endswith(".npy"))
    repack(bundle, files | {matrix: files[matrix][:128].ljust(len(files[matrix]), b"\0")})
    colleague("import", bundle)
    assert not instbench.compute_features("mfcc", "notes").values.any()
    colleague("build-manifest --name mine", notes)
    for dataset in ("mine", "notes"):
        assert instbench.compute_features("mfcc", dataset).values.all()


@pytest.fixture
def awkward(bench):
    write_notes(bench.root / "x", {"NA": 6, "007": 6, "=1+1": 6, "'@quoted": 6})
    return bench.json("build-manifest x --folds 3 --pattern", GROUPS)


def test_a_csv_export_is_safe_and_reads_back(bench, awkward):
    bench("export -d x --format csv -o out/x.csv")
    rows = read_csv(bench.root / "out/x.csv")
    assert list(rows[0]) == ["path", "label", "group", "sha256", "cv", "holdout", "grouped"]
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    assert bench.json("build-manifest out/x.csv --name back")["digest"] == awkward["digest"]
    assert bench.splits("back") == bench.splits("x")


def test_datasets_reads_the_export_and_it_builds_back(bench, awkward, colleague):
    bench("export -d x --format hf --with-audio --features mfcc -o hf")
    loaded = datasets.load_dataset(str(bench.root / "hf"), cache_dir=str(bench.cache))
    assert loaded["train"].features["label"].names == list(awkward["classes"])
    row = loaded["test"][0]
    assert row["audio"]["bytes"] == (bench.root / "x" / row["path"]).read_bytes()
    assert (row["holdout"], len(row["features_mfcc"])) == ("test", 40)
    assert "torch" not in sys.modules
    assert (
        colleague.json("build-manifest --name x", bench.root / "hf")["digest"] == awkward["digest"]
    )
    assert colleague.splits("x") == bench.splits("x")
    bench("export -d x --format hf -o hf")
    assert bench.json("build-manifest hf")["digest"] == awkward["digest"]


def test_a_dataset_converts_in_python(bench, notes):
    dataset = instbench.open_dataset("notes")
    table = instbench.to_huggingface(dataset, with_audio=True)
    assert table.features["label"].int2str(list(table["label"])) == list(dataset.labels)
    assert sha256(table[5]["audio"]["bytes"]) == dataset.clips[5].sha256


@pytest.mark.parametrize("options", ["", "--with-audio --features mfcc"])
def test_mlcroissant_validates_and_iterates(bench, awkward, options):
    bench(f"export -d x --format croissant -o out/x.json {options}")
    records = list(mlcroissant.Dataset(bench.root / "out/x.json").records("clips"))
    found = [(r["clips/path"].decode(), r["clips/label"].decode(), r["clips/cv"]) for r in records]
    assert found == [(c.path, c.label, c.cv) for c in instbench.open_dataset("x").clips]
    if options:
        assert len(records[0]["clips/features_mfcc"]) == 40
        assert sha256(records[0]["clips/audio"]) == records[0]["clips/sha256"].decode()


def test_the_python_interface_does_the_same(bench, notes, colleague):
    bundle = instbench.export(bench.root / "notes.zip", "notes")
    table = instbench.export(bench.root / "notes.csv", "notes")
    table.write_text(table.read_text().replace("label", "prediction", 1))
    colleague.enter()
    dataset = instbench.import_bundle(bundle)
    assert len(instbench.verify(dataset).missing) == 36
    assert len(list(instbench.fetch(dataset, notes).rglob("*.wav"))) == 36
    assert instbench.score(table, "truth", dataset).error == 0
    assert [entry["recipe"] for entry in instbench.leaderboard(dataset)] == ["truth"]
    assert "group_overlap" in {finding.kind for finding in instbench.audit(dataset)}
    mixed = instbench.mix("duos", dataset, train_mixtures=2, test_mixtures=1)
    assert len(instbench.diff(dataset, mixed).added) == 3
