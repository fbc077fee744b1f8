"""Two-instrument data, its splits and its score."""

from collections import Counter

import numpy as np
import pytest
from support import GROUPS, REPOSITORY, write_note, write_notes

import instbench
from instbench.audio import Audio
from instbench.audio.mixing import render
from instbench.evaluation.plan import Plan


@pytest.fixture
def pairs(bench):
    write_notes(bench.root / "x", dict.fromkeys("abcd", 20), groups=2)
    bench("build-manifest x --pattern", GROUPS)
    bench("mix -d x --name pairs --train-mixtures 30 --test-mixtures 12")
    return instbench.open_dataset("pairs")


@pytest.mark.parametrize("split", ["holdout", "grouped"])
def test_no_parent_or_pair_of_classes_is_on_both_sides(bench, split):
    assert bench.json("mix --name duos") == bench.json("mix --name duos")
    duos = instbench.open_dataset("duos")
    sources = {clip.sha256: clip for clip in instbench.open_dataset().clips}

    def parents(rows):
        clips = [duos.clips[row] for row in rows]
        return {sources[part.id] for clip in clips for part in clip.source.parts or [clip]}

    for train, test in duos.split(split):
        assert all(duos.clips[row].source.parts for row in test)
        assert not parents(train) & parents(test)
        assert not {duos.clips[r].labels for r in train} & {duos.clips[r].labels for r in test}
        assert len({label for row in train for label in duos.clips[row].labels}) == 8
        if split == "grouped":
            assert not {c.group for c in parents(train)} & {c.group for c in parents(test)}
    for clip in (clip for clip in duos.clips if clip.source.parts):
        assert tuple(sources[part.id].label for part in clip.source.parts) == clip.labels
        assert np.ptp([parent.gain_db for parent in clip.to_row().parents]) <= 6


@pytest.mark.parametrize(("source", "tested"), [("rock8", 600), ("studio32", 1920)])
def test_the_manual_has_the_digests_of_the_default_mixtures(bench, source, tested):
    duos = instbench.mix(f"{source}-pairs", source)
    assert f"`{duos.digest[:12]}`" in (REPOSITORY / "docs/pairs.md").read_text("utf-8")
    [(_, test)] = duos.split("holdout")
    heard = Counter(label for row in test for label in duos.clips[row].labels)
    assert len(test) == tested
    assert min(heard[name] for name in instbench.open_dataset(source).classes) >= 25


def test_a_mixture_has_its_parents_at_their_gains():
    def tone(hertz, level, rate):
        return Audio(np.float32(level * np.cos(2 * np.pi * hertz * np.arange(rate) / rate)), rate)

    mixture = render([tone(300, 0.01, 48_000), tone(1000, 0.9, 22_050)], [3, -3])
    spectrum = np.abs(np.fft.rfft(mixture.samples, mixture.rate))
    assert 20 * np.log10(spectrum[300] / spectrum[1000]) == pytest.approx(6, abs=0.05)


@pytest.mark.parametrize(
    ("answer", "score", "exact", "first"),
    [
        ("{1},{0}", 1, 1, 1),
        ("{0},{0}", 0.5, 0, 1),
        ("{2},{1}", 0.5, 0, 0),
        ("{2},{3}", 0, 0, 0),
    ],
)
def test_the_score_of_the_contests_form(bench, pairs, answer, score, exact, first):
    tested = [row for row in bench.splits("pairs").values() if row["holdout"] == "test"]
    truths = [(row["label"], row["label2"]) for row in tested]
    lines = [answer.format(*truth, *sorted(set("abcd") - set(truth))) for truth in truths]
    bench.write("entry.txt", "\n".join(lines).upper())
    table = [f'{row["path"]},"{line}"' for row, line in zip(tested, lines, strict=True)]
    bench.write("entry.csv", "\n".join(["path,prediction", *reversed(table)]))
    for file in ("entry.txt", "entry.csv"):
        (result,) = bench.json(f"score {file} -d pairs --name entry")
        assert (1 - result["error"], result["exact_pairs"]) == (score, exact)
        assert result["first_guess_hits"] == first
        confusion = np.array(result["confusion"])
        assert (confusion.sum(), confusion.trace()) == (24, 24 * score)
    if answer == "{0},{0}":
        assert {each["precision"] for each in result["per_class"] if each["recall"]} == {1}
    bench.write("short.txt", "\n".join(lines[1:]))
    assert "11 lines for 12" in bench("score short.txt -d pairs --name x", status=1).err


def test_remixes_come_from_the_training_fold_alone(bench, pairs):
    bench.write("recipes/r.toml", 'task="pairs"\nfeatures="mfcc"\nmodel="logistic"\nremix=60')
    plan = Plan.named(pairs, "r")
    trainer, _ = plan.prepare()
    for train, _ in pairs.split("grouped"):
        own = {pairs.clips[row].sha256 for row in train}
        allowed = [m for m in plan.remix_clips() if {p.id for p in m.source.parts} <= own]
        assert 0 < len(allowed) < 60
        assert len(trainer.training_rows(train)[0]) == len(train) + len(allowed)
    (result,) = bench.json("run recipe r -d pairs")
    assert (result["split"], result["marks"]) == ("holdout", ["synthesised mixtures"])


def test_pairs_travel_with_their_parents(bench, pairs, colleague):
    bench("export -d pairs --with-audio -o pairs.zip")
    colleague("import", bench.root / "pairs.zip")
    ours, theirs = (each.json("run recipe pairs-knn -d pairs")[0] for each in (bench, colleague))
    assert ours["confusion"] == theirs["confusion"]
    bench("run recipe majority -d pairs", status=1)
    (answer,) = bench.json("predict x/a/g0-0_0.wav -d pairs --recipe pairs-knn")
    assert answer["label"].startswith("a,")


@pytest.mark.parametrize(("header", "joiner"), [("label1,label2", ","), ("label", " + ")])
def test_recordings_with_two_labels(bench, header, joiner):
    labels = ["oboe", "tuba", "harp", f"oboe{joiner}tuba", f"tuba{joiner}Harp"] * 5
    for seed in range(25):
        write_note(bench.root / f"{seed}.wav", seed=seed)
    rows = [f"{seed}.wav,{label}" for seed, label in enumerate(labels)]
    built = bench.json(
        "build-manifest --letter-case merge",
        bench.write("own.csv", "\n".join([f"path,{header}", *rows])),
    )
    assert {k.lower(): n for k, n in built["classes"].items()} == {
        "harp": 10,
        "oboe": 10,
        "tuba": 15,
    }
    (result,) = bench.json("run recipe pairs-knn -d own --split cv")
    assert result["clips"] == 10
