"""Two instruments a clip, as in the ISMIS 2011 contest. A clip with one has it twice."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from instbench.arrays import Array, Ints
from instbench.tasks.base import Answers, Figures, Labelled, Prediction
from instbench.tasks.single import Single, found


class Pairs(Single):
    name = "pairs"
    description = "two labels a clip"
    error_meaning = "the share of the tested clips' labels that were not named"
    label_counts = range(1, 3)
    recipe_tasks = ("pairs",)
    default_splits = ("holdout",)
    default_recipe = "pairs-remix"
    usual_features = ("bands",)
    takes_bare_lines = True
    takes_prior = True
    answer_shape = (2,)

    def strata(self, clip: Labelled) -> Sequence[str]:
        # Only mixtures are tested, so they are balanced apart from singles.
        return [f"\n{name}" for name in clip.labels] if len(clip.labels) > 1 else clip.labels

    def targets(self, clips: Sequence[Labelled], positions: Mapping[str, int], size: int) -> Ints:
        ends = [[positions.get(clip.labels[end], -1) for clip in clips] for end in (0, -1)]
        return np.array(ends, int).T

    def columns(self, targets: Ints, classes: Sequence[str]) -> dict[str, list[Any]]:
        first, second = self.labels(targets, classes).T
        second[first == second] = None
        return {"label": first.tolist(), "label2": second.tolist()}

    def testable(self, targets: Ints, taught: Array) -> Array:
        return super().testable(targets, taught) & (targets[:, 0] != targets[:, 1])

    def adapt(self, estimator: Any) -> Any:
        from instbench.tasks.estimators.pairs import as_pair_model

        return as_pair_model(estimator)

    def predictions(self, guesses: Ints, classes: Sequence[str]) -> list[Prediction]:
        return list(map(tuple, self.labels(guesses, classes).tolist()))

    def prediction(self, labels: Sequence[str]) -> Prediction:
        return labels[0], labels[-1]

    def figures(self, truth: Ints, answers: Answers, classes: Sequence[str]) -> Figures:
        figures, hits = super().figures(truth, answers, classes), found(truth, answers.guesses)
        own = {
            "score": float(hits.mean()),
            "exact_pairs": float(hits.all(axis=1).mean()),
            "first_guess_hits": float(found(answers.guesses[:, :1], truth).mean()),
        }
        return replace(figures, overall=own | figures.overall)

    def _taken_for(self, truth: Ints, guesses: Ints) -> Ints:
        """A missed instrument goes to the guess that its partner leaves."""
        left = np.where(truth[:, ::-1] == guesses, guesses[:, ::-1], guesses)
        return np.where(found(truth, guesses), truth, left)


TASK = Pairs()
