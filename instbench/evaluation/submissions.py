"""Predictions made by another system, as a result."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from instbench.data.dataset import Dataset, split_named
from instbench.data.ingest.tables import PATH, Role, UserTable, find_table, rows_of_any_separator
from instbench.data.labels import label_key, tidy
from instbench.data.manifest import Split
from instbench.errors import InstbenchError, count, some
from instbench.evaluation.metrics import Scored
from instbench.evaluation.results import Prediction, Result, save_result
from instbench.workspace import check_name

_PREDICTION = Role(
    "prediction",
    "prediction predictions prediction1 predicted pred predictedlabel ypred",
    "prediction predicted",
)
_SECOND_PREDICTION = Role("prediction2", "prediction2")

# A clip's row in the dataset, and the labels written for it.
Answers = list[tuple[int, list[str]]]


def submit(dataset: Dataset, path: Path, name: str, split: str | None) -> Scored:
    """Score and record a file of predictions."""
    chosen = split_named(split) if split else dataset.default_splits[0]
    result = _read_submission(dataset, path, name, chosen)
    save_result(dataset.workspace, result)
    return Scored.of(dataset, result)


def _read_submission(dataset: Dataset, path: Path, name: str, split: Split) -> Result:
    """A table of `path` and `prediction`; for pairs, also the contest's one pair a line."""
    check_name(name, "result")
    tested = dataset.tested_rows(split).tolist()
    if table := find_table(path, _header_fit):
        answers = _by_path(dataset, table, tested)
    elif dataset.has_pairs:
        answers = _by_line(path, tested)
    else:
        raise InstbenchError(f"{path} needs a header row with the columns path and prediction.")
    predictions: list[Prediction] = [None] * len(dataset)
    for row, prediction in _resolve_labels(dataset, path, answers).items():
        predictions[row] = prediction
    return Result(
        recipe=name,
        dataset=dataset.name,
        version=dataset.version,
        digest=dataset.digest,
        split=split,
        classes=dataset.subset,
        predictions=tuple(predictions),
    )


def _header_fit(cells: Sequence[str]) -> int:
    return len({column for role in (PATH, _PREDICTION) for column in role.candidates(cells)[:1]})


def _by_path(dataset: Dataset, table: UserTable, tested: Sequence[int]) -> Answers:
    """Rows for the dataset's untested clips are allowed, and ignored."""
    path_column = table.columns.require(PATH)
    columns = [table.columns.require(_PREDICTION), table.columns.find(_SECOND_PREDICTION)]
    rows = {dataset.clips[row].path: row for row in tested}
    exact = {clip.path for clip in dataset.manifest.rows}
    loose = Counter(map(label_key, exact))
    unambiguous = {label_key(path): path for path in exact if loose[label_key(path)] == 1}

    def resolve(written: str) -> str:
        path = written.replace("\\", "/").removeprefix("./")
        return path if path in exact else unambiguous.get(label_key(path), written)

    paths = [resolve(cells[path_column]) for _, cells in table.rows]
    _refuse(
        table.columns.source,
        {
            "no prediction": sorted(rows.keys() - set(paths)),
            "repeated": [path for path, times in Counter(paths).items() if times > 1],
            f"unknown to {dataset.manifest}": [repr(path) for path in paths if path not in exact],
        },
    )
    return [
        (rows[path], [cells[column] for column in columns if column is not None and cells[column]])
        for path, (_, cells) in zip(paths, table.rows, strict=True)
        if path in rows
    ]


def _by_line(path: Path, tested: Sequence[int]) -> Answers:
    lines = [cells for _, cells in rows_of_any_separator(path)]
    if len(lines) != len(tested):
        raise InstbenchError(
            f"{path} has {count(len(lines), 'line')} for {count(len(tested), 'test mixture')}. "
            "Give one pair a line, in the order of the test rows of `export --format csv`."
        )
    return list(zip(tested, lines, strict=True))


def _resolve_labels(dataset: Dataset, path: Path, answers: Answers) -> dict[int, Prediction]:
    known = {label_key(alias): name for alias, name in dataset.manifest.header.aliases.items()}
    known = {key: name for key, name in known.items() if name in dataset.classes}
    known |= {label_key(name): name for name in dataset.classes}
    predictions: dict[int, Prediction] = {}
    faults: dict[str, list[str]] = {}
    for row, written in answers:
        if dataset.has_pairs and len(written) == 1 and label_key(written[0]) not in known:
            written = re.split(r"[,;+|]", written[0])
        labels = [known.get(label_key(text), "") for text in written]
        if not all(labels):
            fault = f"the unknown label {tidy(written[labels.index('')])!r}"
        elif not 1 <= len(labels) <= dataset.targets.shape[1]:
            fault = count(len(labels), "label")
        else:
            predictions[row] = (labels[0], labels[-1]) if dataset.has_pairs else labels[0]
            continue
        faults.setdefault(fault, []).append(dataset.clips[row].path)
    _refuse(path, faults, f"\nThe classes are {some(dataset.classes, 40)}.")
    return predictions


def _refuse(source: object, faults: dict[str, list[str]], ending: str = "") -> None:
    lines = [
        f"\n  {fault}: {count(len(c), 'clip')} ({some(c)})" for fault, c in faults.items() if c
    ]
    if lines:
        raise InstbenchError(f"{source} can't be scored:{''.join(lines[:20])}{ending}")
