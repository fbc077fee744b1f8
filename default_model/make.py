"""Make the default model from studio32, and print its figures on instruments that it hadn't heard.

instbench fetch -d studio32
python default_model/make.py
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from examples import KIND_NAMES, Examples, gather
from fitting import fit_doubting, fit_gate_limit, fit_parts, fit_pooling
from other_sounds import RATE
from sequences import STYLES, assemble, matches

import instbench
from instbench import Dataset
from instbench.arrays import Array, Floats, Ints
from instbench.parallel import parallel_map
from instbench.recognition.default import ARRAYS, DefaultModel, Weights
from instbench.text_tables import Table, percent

SEQUENCES_IN_A_FOLD = 12


class Fold(NamedTuple):
    """Two models that have not heard the `test` clips. The second lacks classes and kinds too."""

    test: Ints
    full: Weights
    lacking: Weights
    # Clips of the classes that it lacks, and other sounds of the kinds that it lacks.
    strange_clips: Ints
    strange_sounds: Ints


def fit_fold(examples: Examples, tests: list[Ints], number: int) -> Fold:
    clips = np.arange(sum(map(len, tests)))
    train, strange = ~np.isin(clips, tests[number]), examples.targets[clips] % len(tests) == number
    kinds = np.arange(len(KIND_NAMES)) % len(tests) != number
    return Fold(
        tests[number],
        fit_parts(examples, train, np.ones_like(kinds)),
        fit_parts(examples, train & ~strange, kinds),
        np.flatnonzero(strange),
        np.flatnonzero(~kinds[examples.kinds]),
    )


def calibration(examples: Examples, folds: list[Fold]) -> dict[str, Floats]:
    known, other = examples.known.values, examples.other.values
    unheard = [(fold.full, fold.full.opinions(known[fold.test])) for fold in folds]
    pooling = fit_pooling(unheard, np.concatenate([examples.targets[fold.test] for fold in folds]))
    classes = [(fold.lacking, fold.lacking.opinions(known[fold.strange_clips])) for fold in folds]
    sounds = [(fold.lacking, fold.lacking.opinions(other[fold.strange_sounds])) for fold in folds]
    return {
        "pooling": pooling,
        "doubting": fit_doubting(pooling, unheard, classes, sounds),
        "gate_limit": fit_gate_limit(unheard),
    }


def calibration_error(scores: Floats, right: Array) -> float:
    """The mean gap between score and accuracy, over ten bins of equal width."""
    gaps = np.bincount(np.minimum(scores * 10, 9).astype(int), scores - right)
    return float(np.abs(gaps).sum() / len(scores))


def measure_fold(dataset: Dataset, examples: Examples, folds: list[Fold], number: int) -> dict:
    """Even the calibration comes from the other folds."""
    fold, tuned = folds[number], calibration(examples, folds[:number] + folds[number + 1 :])
    model, lacking = (DefaultModel.of(each._replace(**tuned)) for each in (fold.full, fold.lacking))
    answers = {row: model.predict(*dataset.audio(row)) for row in fold.test}
    found = {"clips": answers}
    found["classes"] = lacking.judge([examples.known.values[fold.strange_clips]]).doubt > 0.5
    rejected = lacking.judge([examples.other.values[fold.strange_sounds]]).doubt > 0.5
    for kind in np.unique(kinds := examples.kinds[fold.strange_sounds]):
        found[KIND_NAMES[kind]] = rejected[kinds == kind]
    for name, style in STYLES.items():
        found[name] = []
        for samples, starts, rows in assemble(dataset, fold.test, style, SEQUENCES_IN_A_FOLD):
            segments = model.predict(samples, RATE).timeline
            places = matches(starts, [each.start for each in segments])
            truth = {note: dataset.labels[rows[note]] for note in places}
            wrong = sum(segments[places[note]].label != truth[note] for note in places)
            alone = sum(answers[rows[note]].label != truth[note] for note in places)
            found[name].append([len(rows), len(places), len(segments) - len(places), wrong, alone])
    return found


def clip_figures(dataset: Dataset, examples: Examples, answers: list) -> list[Table]:
    truth, true_families = dataset.labels, examples.families[dataset.targets[:, 0]]
    labels, families, tops = np.array(
        [(each.label, each.family, max(each.scores, key=each.scores.get)) for each in answers]
    ).T
    scores = np.array([max(each.scores.values()) for each in answers])
    family_scores, named = np.array([each.family_score for each in answers]), labels != "unknown"
    parts = {"all": np.ones(len(truth), bool)}
    parts |= {name: true_families == name for name in np.unique(true_families)}
    faults = (tops != truth, labels != truth, families != true_families, ~named)
    errors = [[name, *(percent(f[rows].mean()) for f in faults)] for name, rows in parts.items()]
    gaps = {
        "top score": calibration_error(scores, tops == truth),
        "family's score": calibration_error(
            family_scores[named], (families == true_families)[named]
        ),
    }
    return [
        Table(["clips", "top score wrong", "label wrong", "family wrong", "unknown"], errors),
        Table(["calibration of", "error"], [[name, f"{gap:.3f}"] for name, gap in gaps.items()]),
    ]


def figures(dataset: Dataset, examples: Examples, found: list[dict]) -> list[Table]:
    def joined(name: str) -> Array:
        return np.concatenate([fold[name] for fold in found if name in fold])

    answers = {row: answer for fold in found for row, answer in fold["clips"].items()}
    rejected = [[name, percent(joined(name).mean())] for name in ("classes", *KIND_NAMES)]
    sequences = []
    for name in STYLES:
        notes, hits, extra, wrong, alone = joined(name).sum(axis=0)
        shares = (hits / notes, extra / notes, wrong / hits, alone / hits)
        sequences.append([name, *map(percent, shares)])
    return [
        *clip_figures(dataset, examples, [answers[row] for row in range(len(dataset))]),
        Table(["held out", "unknown"], rejected),
        Table(["sequences", "notes found", "extra", "named wrongly", "as single clips"], sequences),
    ]


def main() -> None:
    dataset = instbench.open_dataset("studio32")
    examples, tests = gather(dataset), [test for _, test in dataset.split("grouped")]
    numbers = range(len(tests))
    folds = list(parallel_map(partial(fit_fold, examples, tests), numbers, "processes"))
    weights = fit_parts(examples, np.ones(len(dataset), bool), np.ones(len(KIND_NAMES), bool))
    weights = weights._replace(**calibration(examples, folds))
    np.savez(ARRAYS, **weights._replace(points=weights.points.astype(np.float16))._asdict())
    print(f"Wrote {ARRAYS}.", flush=True)
    found = parallel_map(partial(measure_fold, dataset, examples, folds), numbers, "processes")
    for table in figures(dataset, examples, list(found)):
        print(f"\n{table.markdown()}")


if __name__ == "__main__":
    main()
