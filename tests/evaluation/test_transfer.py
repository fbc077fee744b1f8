"""A second test set."""

import re
import shutil

import numpy as np
import pytest
import soundfile
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import SHARED, needs_shared, write_note

import instbench

RUN = "run recipe mfcc-logistic -d notes --test-on other"


def other(bench, pitches, clips=4):
    for number, (label, hertz) in enumerate(pitches.items()):
        for n in range(clips):
            write_note(
                bench.root / "other" / label / f"{n}.wav", hertz, seed=90_000 + 50 * number + n
            )
    bench("build-manifest other")


def test_it_trains_on_all_of_one_dataset_and_scores_the_other(bench, notes):
    other(bench, {"LOW": 150, "top": 440, "whistle": 3000})
    bench.write("aliases.csv", "top,high")
    (result,) = bench.json(RUN, "--aliases", "aliases.csv")
    assert "no output takes its place" in bench("export -d notes -o aliases.csv", status=1).err
    training, test = instbench.open_dataset("notes"), instbench.open_dataset("other")
    X, tested = (
        instbench.compute_features("mfcc", d).values.astype(float) for d in (training, test)
    )
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, training.labels)
    expected = dict(zip(test.paths, model.predict(tested), strict=True))
    answers = bench.predictions("mfcc-logistic", "other", "transfer")
    assert answers == {path: name for path, name in expected.items() if "whistle" not in path}
    assert (result["dataset"], result["trained_on"], result["clips"]) == ("other", "notes", 8)
    assert result["left_out"] == ["whistle"]
    assert "lacks them: whistle" in " ".join(result["caveats"])
    assert instbench.rerun("mfcc-logistic", "other")[0].reproduces

    bench("run recipe mfcc-logistic -d other --split cv")
    header, _, row, *_ = bench("leaderboard -d other").out.split("\n\n")[1].splitlines()
    assert header.index("cv error") < header.index("from notes@1.0.0 error")
    assert row.count("%") == 3
    assert bench.json("leaderboard -d notes") == []


def test_one_test_class_is_enough_and_can_be_missed(bench, notes):
    other(bench, {"low": 440})
    (result,) = bench.json(RUN)
    assert (result["error"], result["labels"]) == (1, ["high", "low", "middle"])


def test_aliases_merge_training_classes_too(bench, notes):
    other(bench, {"deep": 220, "high": 440})
    result = instbench.run(
        "mfcc-logistic", "notes", test_on="other", aliases={"low": "deep", "Middle": "deep"}
    )
    assert (result.classes, result.error) == (("deep", "high"), 0)


def test_copies_of_training_clips_are_not_tested(bench, notes):
    (bench.root / "other/low").mkdir(parents=True)
    shutil.copy(notes / "low/g0-0_0.wav", bench.root / "other/low/same.wav")
    samples, rate = soundfile.read(notes / "low/g1-0_1.wav")
    soundfile.write(bench.root / "other/low/quiet.flac", samples / 3, rate)
    other(bench, {"low": 110, "high": 440})
    (result,) = bench.json(RUN)
    assert (result["clips"], result["copies_dropped"]) == (8, 2)
    bench("run recipe mfcc-logistic -d other --split cv")
    shutil.rmtree(notes)
    assert "by checksum alone" in bench(RUN).out
    assert "can test" in bench(RUN.replace("-d notes", "-d other"), status=1).err


@pytest.mark.parametrize(
    ("more", "message", "status"),
    [("", "no class in common", 1), ("--split cv", "no --split", 2)],
)
def test_what_cannot_be_done_is_explained(bench, notes, more, message, status):
    other(bench, {"x": 110, "y": 440})
    assert message in bench(f"{RUN} {more}", status=status).err


@needs_shared
def test_rock8_is_tested_on_real_notes_of_another_publisher(fetched):
    notes = sorted((SHARED / "public/nsynth").rglob("[bg]*.wav"))
    for path in (p for p in notes if p.name.startswith(("bass_electronic", "guitar_acoustic"))):
        folder = fetched.root / "nsynth" / "_".join(path.name.split("_")[:2])
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    test = instbench.build_manifest("nsynth", "outside")
    names = {"bass_electronic": "electric bass", "guitar_acoustic": "acoustic-guitar"}
    result = instbench.run("timbre-logistic", test_on=test, aliases=names)
    assert set(result.to_pandas()["label"]) == {"electric_bass", "acoustic_guitar"}
    assert (len(result.rows), result.protocol.trained_on.audio_compared) == (len(test), True)
    assert np.trace(result.confusion) > len(test) / 8


def test_columns_with_other_aliases_say_how_they_differ(bench, notes, colleague):
    other(bench, {"low": 110, "top": 440, "whistle": 3000})
    bench.write("aliases.csv", "top,high")
    bench(RUN, "--aliases", "aliases.csv")
    bench("run recipe majority -d notes --test-on other")
    bench("run recipe mfcc-logistic -d other --split cv")
    board = bench("leaderboard -d other").out
    (column,) = re.findall(r"(.*): trained .* 8 clips of this dataset, counting top as high", board)
    assert f"{column}: Left out of the test, as notes lacks them: whistle." in board
    notes_of = instbench.leaderboard("other").to_pandas().set_index("recipe")["notes"]
    assert "top, whistle" in notes_of["majority"]
    assert "top, whistle" not in notes_of["mfcc-logistic"]
    assert "top as high" in bench("compare majority mfcc-logistic -d other", status=1).err

    bench("export -d other --with-results --features mfcc -o other.zip")
    colleague("import", bench.root / "other.zip")
    rerun = colleague("rerun mfcc-logistic -d other")
    assert "cv (imported) reproduces" in rerun.out
    assert "notes@1.0.0, which is not here" in rerun.err
