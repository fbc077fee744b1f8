import logging

import cloudpickle
import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import make_classification
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from instbench.errors import InstbenchError
from instbench.evaluation import search, svm_shortcuts
from instbench.evaluation.recipes import Recipe
from instbench.evaluation.training import Choice, Step, Trainer
from instbench.models.registry import ModelMaker
from instbench.parallel import parallel_map, workers
from instbench.tasks import task_named

PAPER_GRID = {"C": [0.1, 1, 10, 100], "gamma": [0.5, 1, 2], "degree": [2, 3, 4]}
PAPER_SVM = SVC(kernel="poly", C=0.1, gamma=1, degree=2)


@pytest.fixture(autouse=True)
def one_core():
    with workers(1):
        yield


def problem(classes=4, columns=6, folds=4, seed=0):
    """Overlapping classes, with gaps in the labels, unequal scales and unequal folds."""
    X, y = make_classification(
        103, columns, n_informative=4, n_redundant=0, n_classes=classes, random_state=seed
    )
    X = (X + 1) * np.geomspace(0.01, 1000, columns)
    return X, 3 * y + 1, list(StratifiedKFold(folds).split(X, y))


def choose(model, X, y, folds, **keys):
    """Search as a recipe with these keys does. The classes are the numbers in `y`, as text."""
    recipe = Recipe(features="given", model="given", **keys)
    maker = ModelMaker("given", lambda: lambda: clone(model), kind="SVC")
    classes = tuple(f"{number:02}" for number in range(y.max() + 2))
    arrays = X, y[:, np.newaxis], np.arange(len(y)) // 10, tuple(range(X.shape[1]))
    trainer = Trainer("trial", recipe, maker, None, task_named("single"), classes, *arrays)
    return search.search(trainer, folds)


def search_grid(model, grid, X, y, folds):
    return choose(model, X, y, folds, grid=grid)


def search_features(model, direction, X, y, folds):
    return choose(model, X, y, folds, select=direction)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def minus_errors(model, X, y):
    return -(model.predict(X) != y).sum()


def pooled_error(model, X, y, folds):
    return (cross_val_predict(scaled(model), X, y, cv=folds) != y).mean()


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (PAPER_SVM, PAPER_GRID),
        (SVC(kernel="linear"), {"C": [0.01, 1, 10]}),
        (SVC(), {"C": [0.1, 1, 100], "gamma": ["scale", 0.5]}),
        (SVC(class_weight="balanced"), {"C": [0.1, 1, 10]}),
        (SVC(), {"C": [0.1, 10], "kernel": ["sigmoid", "rbf"]}),
        (KNeighborsClassifier(), {"n_neighbors": [1, 3, 9], "p": [1, 2]}),
    ],
)
def test_grid_agrees_with_grid_search_cv(model, grid):
    X, y, folds = problem()
    prefixed = {f"model__{name}": values for name, values in grid.items()}
    pipeline = Pipeline([("scale", StandardScaler()), ("model", model)])
    peer = GridSearchCV(pipeline, prefixed, cv=folds, scoring=minus_errors, refit=False).fit(X, y)
    best = [
        peer.cv_results_["params"][i]
        for i in np.flatnonzero(peer.cv_results_["rank_test_score"] == 1)
    ]

    choice = search_grid(model, grid, X, y, folds)
    assert {f"model__{name}": value for name, value in choice.params.items()} in best
    assert choice.error == pytest.approx(-peer.best_score_ * len(folds) / len(y))
    assert choice.columns == tuple(range(6))


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("model", [PAPER_SVM, GaussianNB()])
def test_each_step_agrees_with_sequential_feature_selector(model, direction):
    X, y, folds = problem(columns=7, seed=1)
    choice = search_features(model, direction, X, y, folds)
    assert len(choice.trace) >= 2

    chosen = set() if direction == "forward" else set(range(7))
    for step in choice.trace:
        chosen ^= {step.column}
        assert step.error == pooled_error(model, X[:, sorted(chosen)], y, folds)
        if len(chosen) < 7:
            peer = SequentialFeatureSelector(
                scaled(model),
                n_features_to_select=len(chosen),
                direction=direction,
                scoring=minus_errors,
                cv=folds,
            )
            assert set(peer.fit(X, y).get_support(indices=True)) == chosen
    assert (choice.columns, choice.error) == (tuple(sorted(chosen)), choice.trace[-1].error)


class Scripted(ClassifierMixin, BaseEstimator):
    """Makes the number of errors that `script` gives for its columns, or else 9."""

    def __init__(self, script=None):
        self.script = script

    def fit(self, X, y):
        # Column n peaks in row n, which scaling leaves so.
        self.errors_ = self.script.get(tuple(X.argmax(axis=0)), 9)
        return self

    def predict(self, X):
        return np.where(np.arange(len(X)) < self.errors_, "01", "00")


def scripted_search(direction, script):
    fold = (np.arange(5), np.arange(5, 15))
    return search_features(Scripted(script), direction, np.eye(15, 3), np.zeros(15, int), [fold])


@pytest.mark.parametrize(
    ("direction", "script", "columns", "steps"),
    [
        pytest.param("forward", {(1,): 5, (1, 2): 6, (0, 1, 2): 0}, (1,), [(1, 5)], id="worse"),
        pytest.param("forward", {(1,): 5, (1, 2): 5}, (1, 2), [(1, 5), (2, 5)], id="level"),
        pytest.param("forward", {(1,): 5, (2,): 5}, (1,), [(1, 5)], id="lowest added"),
        pytest.param("forward", {}, (0, 1, 2), [(0, 9), (1, 9), (2, 9)], id="all added"),
        pytest.param("backward", {(0, 1, 2): 5, (0, 2): 5}, (0, 2), [(1, 5)], id="level"),
        pytest.param("backward", {(0, 1): 4, (0, 2): 4}, (0, 2), [(1, 4)], id="lowest removed"),
        pytest.param("backward", {}, (2,), [(0, 9), (1, 9)], id="one stays"),
    ],
)
def test_stopping_and_ties(direction, script, columns, steps):
    trace = tuple(Step(column, errors / 10) for column, errors in steps)
    assert scripted_search(direction, script) == Choice({}, columns, trace[-1].error, trace)


def test_backward_keeps_everything_when_every_removal_hurts():
    assert scripted_search("backward", {(0, 1, 2): 3, (0,): 0}) == Choice({}, (0, 1, 2), 0.3)


class ByFold(ClassifierMixin, BaseEstimator):
    """Makes `errors[n]` errors on a fold that tests 10 + n rows."""

    def __init__(self, errors=()):
        self.errors = errors

    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.where(np.arange(len(X)) < self.errors[len(X) - 10], "01", "00")


@pytest.mark.parametrize("seed", range(3))
def test_errors_are_pooled_and_the_first_best_candidate_wins(seed):
    table = np.random.default_rng(seed).integers(4, size=(12, 5))
    folds = [(np.arange(15, 20), np.arange(10 + n)) for n in range(5)]
    grid = {"errors": table.tolist()}
    choice = search_grid(ByFold(), grid, np.eye(20), np.zeros(20, int), folds)
    assert choice.params["errors"] == table[table.sum(axis=1).argmin()].tolist()
    assert choice.error == table.sum(axis=1).min() / 60


class GoodAt(ClassifierMixin, BaseEstimator):
    """Right at the settings in `good`, and wrong at any other."""

    def __init__(self, good=(), degree=0, C=0, gamma=0, other=0):
        self.good, self.degree, self.C, self.gamma, self.other = good, degree, C, gamma, other

    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        return ["00" if (self.degree, self.C, self.gamma, self.other) in self.good else "01"] * len(
            X
        )


@pytest.mark.parametrize(
    ("winner", "loser"),
    [
        ((1, 2, 2, 1), (2, 1, 1, 2)),
        ((1, 1, 2, 1), (1, 2, 1, 2)),
        ((1, 1, 1, 1), (1, 1, 2, 2)),
        ((1, 1, 1, 2), (1, 1, 1, 1)),
    ],
)
def test_ties_go_to_lowest_degree_then_c_then_gamma_then_first_listed(winner, loser):
    grid = {name: [2, 1] for name in ("other", "gamma", "C", "degree")}
    folds = [(np.arange(2), np.arange(2, 4))]
    choice = search_grid(GoodAt([loser, winner]), grid, np.eye(4), np.zeros(4, int), folds)
    assert choice.params == dict(zip(("degree", "C", "gamma", "other"), winner, strict=True))


@pytest.mark.parametrize("most_rows", [3000, 10], ids=["kernel matrix", "too large for one"])
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(
    "model",
    [
        SVC(kernel="poly", degree=3),
        SVC(kernel="poly", degree=2, coef0=1),
        SVC(kernel="linear"),
        SVC(),
    ],
)
def test_short_cuts_predict_what_svc_does(model, classes, most_rows, monkeypatch):
    monkeypatch.setattr(svm_shortcuts, "MOST_KERNEL_ROWS", most_rows)
    X, y, _ = problem(classes)
    train, test = StandardScaler().fit_transform(X), np.random.default_rng(0).normal(size=(200, 6))
    models = [
        clone(model).set_params(C=cost, gamma=gamma)
        for cost in (30, 0.1, 3)
        for gamma in (0.3, 0.6, "scale", "auto")
    ]
    expected = [clone(each).fit(train, y).predict(test).tolist() for each in models]

    assert [svm_shortcuts.predict(each, train, y, test).tolist() for each in models] == expected
    climbed = {}
    for shared, costs in svm_shortcuts.ladders(models, [classes]):
        predictions = svm_shortcuts.climb(shared, list(costs.values()), train, y, test)
        climbed |= {row: labels.tolist() for row, labels in zip(costs, predictions, strict=True)}
    assert climbed == dict(enumerate(expected))


def test_a_class_missing_from_training_counts_as_errors():
    X, y, folds = problem()
    y[folds[0][1][:3]] = 0
    choice = search_grid(PAPER_SVM, {"C": [1, 10]}, X, y, folds)
    assert choice.error == pooled_error(clone(PAPER_SVM).set_params(**choice.params), X, y, folds)


def test_threads_nesting_and_copied_work_give_the_same_choices(monkeypatch):
    X, y, folds = problem()

    def both(_=None):
        grid = search_grid(PAPER_SVM, {"C": [0.1, 1], "degree": [2, 3]}, X, y, folds)
        return grid, search_features(PAPER_SVM, "backward", X, y, folds)

    def as_on_a_cluster(function, items, _on):
        for item in items:
            copied_function, copied_item = cloudpickle.loads(cloudpickle.dumps((function, item)))
            yield copied_function(copied_item)

    expected = both()
    with workers(2):
        assert both() == expected
        assert list(parallel_map(both, [1, 2])) == [expected, expected]
    monkeypatch.setattr(search, "parallel_map", as_on_a_cluster)
    assert both() == expected
    assert not hasattr(PAPER_SVM, "support_")


def test_only_the_outermost_search_shows_progress(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "instbench")
    titles, real_bar = [], search.progress_bar

    def bar(title, total, unit, hidden):
        titles.extend([title] * (not hidden))
        return real_bar(title, total, unit, hidden)

    monkeypatch.setattr(search, "progress_bar", bar)
    list(parallel_map(lambda _: scripted_search("forward", {(0,): 1}), [1, 2]))
    assert titles == []
    scripted_search("forward", {(0,): 1})
    assert titles == ["Forward search, step 1", "Forward search, step 2"]


class Witness(ClassifierMixin, BaseEstimator):
    """Right only if it is given real labels and its rows' groups."""

    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y, groups=None):
        self.sound_ = set(y) == {"01", "04"} and groups is not None and len(set(groups)) > 1
        return self

    def predict(self, X):
        return np.where((X[:, 0] > 0) == self.sound_, "04", "01")


def test_a_search_fits_the_model_that_a_run_fits():
    y = np.tile([1, 4], 20)
    folds = list(StratifiedKFold(2).split(y, y))
    assert search_grid(Witness(), {"unused": [0, 1]}, y[:, np.newaxis], y, folds).error == 0
    X, y, folds = problem()
    choice = search_grid(SVC(class_weight={"04": 9}), {"C": [0.1, 1]}, X, y, folds)
    assert choice.error == pooled_error(SVC(class_weight={4: 9}, **choice.params), X, y, folds)


@pytest.mark.parametrize(
    ("name", "value"), [("C", -1), ("C", "1"), ("gamma", -1), ("gamma", "big"), ("degree", 2.5)]
)
def test_invalid_settings_are_reported_by_name(name, value):
    with pytest.raises(InstbenchError, match=f"'{name}' parameter"):
        search_grid(PAPER_SVM, {"C": [1, 2], name: [1, value]}, *problem())
