"""The clips on which a leaderboard's rows disagree with the label."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from instbench.data.clip import Clip
from instbench.evaluation.leaderboard import Board
from instbench.evaluation.scored import Scored

# A good row errs at most twice as often as the best, or within this of it; and never this often.
_GOOD_MARGIN, _NEVER_GOOD = 0.05, 0.35


@dataclass(frozen=True)
class Missed:
    clip: Clip
    label: str
    times: int
    out_of: int
    usual_answer: str


def most_missed(board: Board, column: str, limit: int) -> tuple[list[Missed], int]:
    """The first few clips, and how many more are missed just as often as the last of them."""
    if not (entries := _listening(board, column)):
        return [], 0
    times = np.sum([each.losses > 0 for each in entries], axis=0)
    order = sorted(entries[0].path_order, key=lambda number: -times[number])
    shown = [number for number in order[:limit] if times[number]]
    ties = int(np.sum(times[order[limit:]] == times[shown[-1]])) if shown else 0
    return [_missed(entries, number) for number in shown], ties


def likely_mislabelled(board: Board) -> list[Missed]:
    """The clips that every good row, of two or more, names alike and against their label.

    On cv where possible: on unseen groups, good models share honest mistakes too.
    """
    entries = _listening(board, "cv" if "cv" in board.columns else board.main)
    lowest = min((each.error for each in entries), default=0)
    limit = min(_NEVER_GOOD, max(2 * lowest, lowest + _GOOD_MARGIN))
    good = list({each.result.recipe: each for each in entries if each.error <= limit}.values())
    if len(good) < 2:
        return []
    alike = np.all([(each.guesses == good[0].guesses).all(axis=1) for each in good], axis=0)
    return [_missed(good, n) for n in good[0].path_order if alike[n] and good[0].losses[n]]


def _listening(board: Board, column: str) -> list[Scored]:
    """Without baselines such as `majority`, which give one answer to a whole fold."""
    folds = np.unique(board.columns[column].fold_names, return_inverse=True)[1]
    firsts = np.unique(folds, return_index=True)[1][folds]
    entries = board.ranked(column)
    if len(set(firsts)) == len(folds):
        return entries
    return [each for each in entries if (each.guesses != each.guesses[firsts]).any()]


def _missed(entries: list[Scored], number: int) -> Missed:
    row = entries[0].rows[number]
    wrong = [each.answer(row) for each in entries if each.losses[number]]
    [(usual, _)] = Counter(answer["prediction"] for answer in wrong).most_common(1)
    clip = entries[0].dataset.clips[row]
    return Missed(clip, wrong[0]["label"], len(wrong), len(entries), usual or "nothing")
