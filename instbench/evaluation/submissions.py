"""Predictions or scores made by another system, as a result."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from instbench.arrays import Ints
from instbench.data.dataset import Dataset
from instbench.data.ingest.tables import (
    PATH,
    Columns,
    Role,
    UserTable,
    find_table,
    named,
    parse_rows,
    rows_of_any_separator,
)
from instbench.data.labels import label_key, tidy
from instbench.data.rows import SPLITS
from instbench.errors import InstbenchError, UsageError, count, some
from instbench.evaluation.leaderboard import stored_results
from instbench.evaluation.protocol import Protocol, usable_protocols
from instbench.evaluation.recipes import recipe_files
from instbench.evaluation.results import TRANSFER, save_result
from instbench.evaluation.scored import Scored, result_of
from instbench.evaluation.submitted_rows import cells_of_tested_clips, refuse
from instbench.evaluation.submitted_scores import ClassNames, SubmittedScores
from instbench.progress import log
from instbench.tasks import Answers
from instbench.workspace import check_name

_PREDICTION = Role(
    "prediction",
    "prediction predictions prediction1 predicted pred predictedlabel ypred",
    "prediction predicted",
)
_FURTHER_PREDICTION = re.compile(r"prediction_?([2-9]|[1-9][0-9])")


def submit(dataset: Dataset, source: Any, name: str, split: str | None) -> Scored:
    """Score and record predictions, from a file's path or a DataFrame."""
    taken = check_name(name, "result").casefold() in map(
        str.casefold, recipe_files(dataset.workspace)
    )
    if taken or any(each.result.definition for each in stored_results(dataset, name)):
        raise UsageError(f"{name} is a recipe's name. Give the predictions a --name of their own.")
    if table := _table(dataset, source):
        protocol = usable_protocols(dataset, _splits_meant(dataset, table, split))[0]
        answers = _answers(protocol, table)
    elif dataset.task.takes_bare_lines:
        # The contest's format: one answer a line.
        protocol = usable_protocols(dataset, [split] if split else [])[0]
        answers = Answers(_guesses(protocol, source, _bare_lines(Path(source), len(protocol.rows))))
    else:
        raise InstbenchError(f"{source} needs a header row with the columns path and prediction.")
    result = result_of(name, protocol, answers)
    save_result(dataset.workspace, result)
    return Scored.of(protocol, result)


def _table(dataset: Dataset, source: Any) -> UserTable | None:
    if not isinstance(source, str | os.PathLike):
        return _table_of_frame(source)
    names = ClassNames(dataset)

    def header_fit(cells: Sequence[str]) -> int:
        roles = {column for role in (PATH, _PREDICTION) for column in role.candidates(cells)[:1]}
        return len(roles) + bool(roles and names.score_columns(cells))

    return find_table(Path(source), header_fit)


def _table_of_frame(frame: Any) -> UserTable:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise UsageError("Predictions are a file's path, or a DataFrame with a row for each clip.")
    title = "The DataFrame"
    (_, header), *rows = parse_rows(frame.to_csv(index=any(frame.index.names)), ",", Path(title))
    return UserTable(Columns(title, header), rows)


def _splits_meant(dataset: Dataset, table: UserTable, split: str | None) -> list[str]:
    """The one asked for, or else the one that the table names. Empty for the default."""
    header, source = table.columns.names, table.columns.source
    own = [] if named(dataset.manifest.attributes, "split") else named(header, "split")
    # A result's DataFrame has its column's title, which for a second test set is `from A`.
    values = {re.sub(r"\Afrom .*", TRANSFER, row[n]) for n in own for _, row in table.rows}
    if values == {TRANSFER}:
        raise InstbenchError(
            f"{source} is from a model trained on another dataset, and `score` takes predictions "
            f"for a split of {dataset}."
        )
    if len(values) == 1 and (stated := values.pop()) in SPLITS:
        if split not in (None, stated):
            raise InstbenchError(
                f"{source} has {stated} predictions, as its split column says, and they are no "
                f"{split} result. Leave out --split."
            )
        return [stated]
    with_folds: list[str] = [name for name in SPLITS if named(header, name)]
    return [split] if split else with_folds * (len(with_folds) == 1)


def _answers(protocol: Protocol, table: UserTable) -> Answers:
    rows, source = cells_of_tested_clips(protocol, table), table.columns.source
    scores = SubmittedScores(protocol, source, table.columns.names, rows)
    keeps_scores = bool(protocol.dataset.task.ranked_by and scores.columns)
    if not (columns := _prediction_columns(table, list(scores.columns.values()))):
        return Answers(scores.guesses(), scores.values() if keeps_scores else None)
    written = [[row[column] for column in columns if row[column]] for row in rows]
    guesses = _guesses(protocol, source, written)
    if keeps_scores and not scores.may_be_truth:
        return Answers(guesses, scores.values())
    if protocol.dataset.task.ranked_by:
        log.warning(
            "%s has no scores, such as 'score_%s', so its mAP is that of its decisions alone.",
            source,
            protocol.classes[0],
        )
    return Answers(guesses)


def _prediction_columns(table: UserTable, scores: Sequence[int]) -> list[int]:
    names = ["" if n in scores else name for n, name in enumerate(table.columns.names)]
    columns = Columns(table.columns.source, names)
    first = columns.find(_PREDICTION) if scores else columns.require(_PREDICTION)
    further = [n for n, name in enumerate(names) if _FURTHER_PREDICTION.fullmatch(label_key(name))]
    return [] if first is None else [first, *further]


def _bare_lines(path: Path, tested: int) -> list[list[str]]:
    lines = [cells for _, cells in rows_of_any_separator(path)]
    if len(lines) != tested:
        raise InstbenchError(
            f"{path} has {count(len(lines), 'line')} for {count(tested, 'test mixture')}. "
            "Give one pair a line, in the order of the test rows of `export --format csv`."
        )
    return lines


def _guesses(protocol: Protocol, source: object, answers: list[list[str]]) -> Ints:
    """From the cells written for each tested clip."""
    dataset, task = protocol.dataset, protocol.dataset.task
    names = ClassNames(dataset)
    predictions, faults = [], dict[str, list[str]]()
    for row, written in zip(protocol.rows, answers, strict=True):
        if 2 in task.label_counts and len(written) == 1 and not names.of(written[0]):
            written = names.split(written[0])
        labels = list(map(names.of, written))
        if not all(labels):
            fault = f"the unknown label {tidy(written[labels.index('')])!r}"
        elif len(labels) not in task.label_counts:
            fault = f"{count(len(labels), 'label')}, where there must be {task.description}"
        else:
            predictions.append(task.prediction(labels))
            continue
        faults.setdefault(fault, []).append(dataset.clips[row].name)
    refuse(source, faults, f"\nThe classes are {some(dataset.classes, 40)}.")
    return task.guesses(predictions, protocol.classes)
