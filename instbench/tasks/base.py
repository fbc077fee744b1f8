"""What a task decides: targets, the estimator's form, answers, losses and figures."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from instbench.arrays import Array, Floats, Ints

# One clip's answer as a result stores it.
Prediction = str | tuple[str, ...]


class Labelled(Protocol):
    @property
    def labels(self) -> tuple[str, ...]: ...

    @property
    def absent(self) -> tuple[str, ...] | None:
        """The classes known to be absent, or None if all the others are."""


class Answers(NamedTuple):
    # In the form of the task's targets.
    guesses: Ints
    # By clip and class, for tasks whose figures need them.
    scores: Floats | None = None


@dataclass(frozen=True)
class ClassFigures:
    label: str
    clips: int
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, label: str, hits: int, named: int, present: int, *more: Any) -> "ClassFigures":
        f1 = 2 * hits / (named + present or 1)
        return cls(label, present, hits / (named or 1), hits / (present or 1), f1, *more)


@dataclass(frozen=True)
class Figures:
    # By their names in JSON, in the order in which they are shown.
    overall: dict[str, float]
    per_class: list[ClassFigures]
    # True classes in rows, where the task has such a matrix.
    confusion: Ints | None = None


class Task(ABC):
    """Targets are an integer matrix with a row for each clip. Only the task knows their meaning."""

    name: str
    description: str
    error_meaning: str
    # How many labels a clip may have.
    label_counts: range
    # The values of `task` in the recipes that can run.
    recipe_tasks: tuple[str, ...]
    default_splits: tuple[str, ...] = ("cv", "grouped")
    default_recipe = "best"
    # The built-in feature sets that an export carries.
    usual_features: tuple[str, ...] = ("peaks10", "mfcc", "timbre")
    # A figure that ranks, highest first, in the place of the error.
    ranked_by: str | None = None
    # Whether a file of predictions may be bare lines, in the order of the test clips.
    takes_bare_lines = False
    takes_prior = False
    # Whether its figures need scores, and so its results hold them.
    keeps_scores = False
    # How many classes a fold must train on, and a split must test, to give a figure.
    fewest_classes = 2

    def strata(self, clip: Labelled) -> Sequence[str]:
        """What splits should spread evenly over their folds."""
        return clip.labels

    @abstractmethod
    def targets(self, clips: Sequence[Labelled], positions: Mapping[str, int], size: int) -> Ints:
        """`positions` gives some of the clips' classes a place among `size`."""

    @abstractmethod
    def labels(self, targets: Ints, classes: Sequence[str]) -> Array:
        """scikit-learn's `y`."""

    @abstractmethod
    def columns(self, targets: Ints, classes: Sequence[str]) -> dict[str, list[Any]]:
        """The labels as columns of a table: class names or None, or else 0, 1 or None."""

    @abstractmethod
    def classes_in(self, targets: Ints, size: int) -> Array:
        """For each class, whether any of the clips has it."""

    @abstractmethod
    def usable(self, targets: Ints) -> Array:
        """For each clip, whether it can be trained on with the classes that were given a place."""

    def testable(self, targets: Ints, taught: Array) -> Array:
        """For each clip, whether it is a fair test of a model that knows the `taught` classes."""
        return self.usable(targets)

    def adapt(self, estimator: Any) -> Any:
        """An estimator that takes `labels`, from a recipe's own."""
        return estimator

    @abstractmethod
    def answers(self, estimator: Any, X: Floats, classes: Sequence[str]) -> Answers:
        """Raise ValueError if the fitted estimator's output has the wrong form."""

    @abstractmethod
    def scores(self, estimator: Any, X: Floats, classes: Sequence[str]) -> Floats:
        """By clip and class; higher is likelier."""

    @abstractmethod
    def decide(self, scores: Floats) -> Ints:
        """The guesses that another system's scores stand for."""

    @abstractmethod
    def predictions(self, guesses: Ints, classes: Sequence[str]) -> list[Prediction]:
        """Guesses as a result stores them."""

    @abstractmethod
    def guesses(self, predictions: Sequence[Prediction], classes: Sequence[str]) -> Ints:
        """The reverse. Raise ValueError if they have the wrong form, as they come from anyone."""

    def prediction(self, labels: Sequence[str]) -> Prediction:
        """The labels that someone wrote for a clip, as a result stores them."""
        return tuple(labels)

    @abstractmethod
    def losses(self, truth: Ints, guesses: Ints) -> Floats:
        """From 0 for a right answer to 1 for a wrong one. Their mean is the error."""

    @abstractmethod
    def figures(self, truth: Ints, answers: Answers, classes: Sequence[str]) -> Figures: ...


def positions_of(classes: Sequence[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(classes)}
