"""Other systems' predictions, as people save them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score
from support import write_note

import instbench
from instbench import InstbenchError

CLASSES = ["7", "Alto Sax", "Clarinet, Bb"]


def build(bench, columns, **options):
    paths = [f"take/{number}.wav" for number in range(12)]
    for number, path in enumerate(paths):
        write_note(bench.enter().root / path, 110 + 37 * number, seed=number)
    table = pd.DataFrame({"path": paths, "group": list("aabbccddeeff"), **columns})
    return instbench.build_manifest(table, "mine", folds=3, **options)


@pytest.fixture
def single(bench):
    return build(bench, {"label": CLASSES * 4})


@pytest.fixture
def many(bench):
    flags = [[1, 0, 1], [0, 1, 1], [1, 1, 0], [0, 0, 1], [1, None, 0], [0, 1, 0]] * 2
    return build(bench, pd.DataFrame(flags, columns=CLASSES, dtype="Int64"), task="multilabel")


def answers(dataset):
    """Right on all but three of the twelve clips."""
    guesses = [CLASSES[CLASSES.index(name) - (n < 3)] for n, name in enumerate(dataset.labels)]
    return pd.DataFrame({"path": dataset.paths, "prediction": guesses})


def one_hot(table, prefix=""):
    return pd.get_dummies(table.set_index("path").prediction).add_prefix(prefix)


@pytest.mark.parametrize(
    "saved",
    [
        lambda t: t.assign(path="C:\\data\\" + t.path.str.replace("/", "\\")),
        lambda t: t.assign(path=t.path.str.removeprefix("take/")),
        lambda t: t.replace({"Alto Sax": "ALTO_SAX", "7": "7.0"}),
        one_hot,
        lambda t: one_hot(t, "score_").map({True: 0, False: -np.inf}.get),
        lambda t: one_hot(t, "score_").assign(score_tuba=0.5),
    ],
)
def test_every_spelling_of_the_same_answers_has_their_error(single, saved):
    assert instbench.score(saved(answers(single)), "x", single).error == 0.25


def test_a_first_choice_that_is_no_class_is_not_passed_over(single):
    scores = one_hot(answers(single), "score_").assign(score_tuba=[2] + [0] * 11)
    with pytest.raises(InstbenchError, match="highest score in 'score_tuba': 1 clip"):
        instbench.score(scores, "x", single)


def test_predictions_keep_the_split_that_they_were_made_on(bench, single):
    table = answers(single).assign(grouped=single.to_pandas()["grouped"])
    made = instbench.score(table, "x", single)
    assert made.result.split == "grouped"
    made.save("saved.csv")
    for source in ("saved.csv", made.to_pandas()):
        assert instbench.score(source, "again", single).result.split == "grouped"
        with pytest.raises(InstbenchError, match="has grouped predictions"):
            instbench.score(source, "again", single, "cv")


@pytest.mark.parametrize("unobserved", [None, 0, -1])
def test_true_labels_left_in_the_table_are_never_scored(many, unobserved):
    table = many.to_pandas()
    table[CLASSES] = np.where(many.labels < 0, unobserved, many.labels)
    with pytest.raises(InstbenchError, match="hold the true labels"):
        instbench.score(table, "x", many)
    # As after one label was corrected.
    table.loc[0, "7"] = 1 - table.loc[0, "7"]
    result = instbench.score(table.assign(prediction="Clarinet, Bb,7"), "x", many)
    constant = [average_precision_score(y[y >= 0], np.ones(sum(y >= 0))) for y in many.labels.T]
    assert result.map == pytest.approx(np.mean(constant))
    assert set(result.result.predictions) == {("7", "Clarinet, Bb")}


def test_logarithms_of_probabilities_are_not_taken_for_margins(many):
    scores = pd.DataFrame(np.log(np.where(many.labels == 1, 0.9, 0.1)), columns=CLASSES)
    with pytest.raises(InstbenchError, match="isn't clear which mean present"):
        instbench.score(scores.assign(path=many.paths), "x", many)


def test_the_page_says_when_the_leader_by_map_errs_more(bench, many):
    truth = pd.DataFrame(many.labels.clip(0), many.paths, CLASSES).rename_axis("path")
    instbench.score((0.1 * truth).add_prefix("score_"), "timid", many)
    truth.iloc[0] = 1 - truth.iloc[0]
    instbench.score(truth.add_prefix("score_"), "bold", many)
    page = instbench.leaderboard(many).render("html")
    assert "“timid” leads" in page
    assert "On error, “bold” is significantly better" in page
    assert "as .xlsx" in bench("leaderboard -d mine -o board.xlsx", status=2).err


def test_scores_are_found_under_their_usual_headings(many):
    scores = pd.DataFrame(np.random.default_rng(0).random((12, 3)), columns=CLASSES)
    pairs = zip(many.labels.T, scores.to_numpy().T, strict=True)
    expected = np.mean([average_precision_score(y[y >= 0], s[y >= 0]) for y, s in pairs])
    decisions = (scores > 0.5).add_prefix("pred_").assign(path=many.paths, prediction="7")
    for heading in ("Score {}", "{}_prob", "logit_{}", "P({})"):
        table = scores.rename(columns=heading.format).join(decisions)
        assert instbench.score(table, "x", many).map == pytest.approx(expected)
