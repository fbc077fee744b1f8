"""Predictions or scores made by another system, as a result."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from instbench.arrays import Floats, Ints
from instbench.data.dataset import Dataset
from instbench.data.ingest.tables import (
    PATH,
    Columns,
    Role,
    UserTable,
    find_table,
    rows_of_any_separator,
)
from instbench.data.labels import label_key, tidy
from instbench.errors import InstbenchError, UsageError, count, some
from instbench.evaluation.leaderboard import stored_results
from instbench.evaluation.protocol import Protocol
from instbench.evaluation.recipes import recipe_files
from instbench.evaluation.results import save_result
from instbench.evaluation.runner import usable_protocols
from instbench.evaluation.scored import Scored, result_of
from instbench.evaluation.submitted_rows import cells_of_tested_clips, number, refuse
from instbench.tasks import Answers
from instbench.workspace import check_name

_PREDICTION = Role(
    "prediction",
    "prediction predictions prediction1 predicted pred predictedlabel ypred",
    "prediction predicted",
)
_FURTHER_PREDICTION = re.compile(r"prediction_?([2-9]|[1-9][0-9])")
_SCORE_PREFIX = re.compile(r"\A(?:scores?|prob(?:a|ability)?|pred(?:icted|iction)?|p)[_.:-]")


def submit(dataset: Dataset, path: Path, name: str, split: str | None) -> Scored:
    """Score and record a file of predictions."""
    taken = check_name(name, "result").casefold() in map(
        str.casefold, recipe_files(dataset.workspace)
    )
    if taken or any(each.result.definition for each in stored_results(dataset, name)):
        raise UsageError(f"{name} is a recipe's name. Give the predictions a --name of their own.")
    protocol = usable_protocols(dataset, [split] if split else [])[0]
    result = result_of(name, protocol, _read_answers(protocol, path))
    save_result(dataset.workspace, result)
    return Scored.of(protocol, result)


def _read_answers(protocol: Protocol, path: Path) -> Answers:
    """A table by path; for a task that allows it, also the contest's one answer a line."""
    dataset, task = protocol.dataset, protocol.dataset.task
    names = _class_names(dataset)

    def header_fit(cells: Sequence[str]) -> int:
        roles = {column for role in (PATH, _PREDICTION) for column in role.candidates(cells)[:1]}
        return len(roles) + bool(roles and _score_columns(cells, names))

    if not (table := find_table(path, header_fit)):
        if not task.takes_bare_lines:
            raise InstbenchError(f"{path} needs a header row with the columns path and prediction.")
        return Answers(_guesses(protocol, path, _bare_lines(path, len(protocol.rows))))
    rows, header = cells_of_tested_clips(protocol, table), table.columns.names
    score_columns = _score_columns(header, names)
    columns = _prediction_columns(table, list(score_columns.values()))
    scores = _scores(protocol, path, rows, score_columns) if task.ranked_by or not columns else None
    # An exported table has the true labels under the classes' names, beside the user's own column.
    if columns and scores is not None and (np.nan_to_num(scores, nan=-1) == protocol.truth).all():
        scores = None
    if scores is not None:
        odd = protocol.rows[~np.isfinite(scores).all(axis=1)]
        refuse(path, {"a score that is not a number": [dataset.clips[row].name for row in odd]})
    if columns:
        written = [[row[column] for column in columns if row[column]] for row in rows]
        guesses = _guesses(protocol, path, written)
    else:
        assert scores is not None
        try:
            guesses = task.decide(scores)
        except ValueError as error:
            raise InstbenchError(f"{path} can't be scored: {error}.") from None
    return Answers(guesses, scores if task.ranked_by else None)


def _class_names(dataset: Dataset) -> dict[str, str]:
    """Each class by its exact name, and by the keys of that name and of its aliases."""
    aliases = dataset.manifest.header.aliases.items()
    known = {label_key(alias): name for alias, name in aliases if name in dataset.classes}
    keys = Counter(map(label_key, dataset.classes))
    known |= {label_key(name): name for name in dataset.classes if keys[label_key(name)] == 1}
    return known | {name: name for name in dataset.classes}


def _class_of(text: str, names: dict[str, str]) -> str:
    return names.get(tidy(text)) or names.get(label_key(text), "")


def _score_columns(header: Sequence[str], names: dict[str, str]) -> dict[str, int]:
    """By class: those such as `score_flute` or, if there are none, those that are just `flute`."""
    bare = {_class_of(cell, names): column for column, cell in enumerate(header)}
    prefixed = {
        _class_of(tidy(cell)[found.end() :], names): column
        for column, cell in enumerate(header)
        if (found := _SCORE_PREFIX.match(tidy(cell).lower())) and not _class_of(cell, names)
    }
    for columns in (bare, prefixed):
        columns.pop("", None)
    return prefixed or bare


def _prediction_columns(table: UserTable, scores: Sequence[int]) -> list[int]:
    names = ["" if n in scores else name for n, name in enumerate(table.columns.names)]
    columns = Columns(table.columns.source, names)
    first = columns.find(_PREDICTION) if scores else columns.require(_PREDICTION)
    further = [n for n, name in enumerate(names) if _FURTHER_PREDICTION.fullmatch(label_key(name))]
    return [] if first is None else [first, *further]


def _scores(
    protocol: Protocol, path: Path, rows: list[list[str]], columns: dict[str, int]
) -> Floats | None:
    if not columns:
        return None
    if absent := [name for name in protocol.classes if name not in columns]:
        raise InstbenchError(f"{path} has scores for some classes, but not for {some(absent)}.")
    wanted = [columns[name] for name in protocol.classes]
    return np.array([[number(row[column]) for column in wanted] for row in rows])


def _bare_lines(path: Path, tested: int) -> list[list[str]]:
    lines = [cells for _, cells in rows_of_any_separator(path)]
    if len(lines) != tested:
        raise InstbenchError(
            f"{path} has {count(len(lines), 'line')} for {count(tested, 'test mixture')}. "
            "Give one pair a line, in the order of the test rows of `export --format csv`."
        )
    return lines


def _guesses(protocol: Protocol, path: Path, answers: list[list[str]]) -> Ints:
    """From the cells written for each tested clip."""
    dataset, task = protocol.dataset, protocol.dataset.task
    names = _class_names(dataset)
    predictions, faults = [], dict[str, list[str]]()
    for row, written in zip(protocol.rows, answers, strict=True):
        if 2 in task.label_counts and len(written) == 1 and not _class_of(written[0], names):
            parts = (part.strip(" '\"") for part in re.split(r"[,;+|]", written[0].strip("[]()")))
            written = [part for part in parts if part]
        labels = [_class_of(text, names) for text in written]
        if not all(labels):
            fault = f"the unknown label {tidy(written[labels.index('')])!r}"
        elif len(labels) not in task.label_counts:
            fault = count(len(labels), "label")
        else:
            predictions.append(task.prediction(labels))
            continue
        faults.setdefault(fault, []).append(dataset.clips[row].name)
    refuse(path, faults, f"\nThe classes are {some(dataset.classes, 40)}.")
    return task.guesses(predictions, protocol.classes)
