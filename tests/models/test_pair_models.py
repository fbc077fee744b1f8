import json
import warnings
from itertools import combinations

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from typer.testing import CliRunner

import instbench
from instbench.audio import resample as resample_audio
from instbench.audio.converting import encode_wav
from instbench.cli.pair_experiments import explore
from instbench.data.dataset import Dataset
from instbench.data.mixing import mix
from instbench.errors import DoesNotFit
from instbench.features.sets import bands
from instbench.models.kmeans import MatchedKMeans
from instbench.models.pair_forest import PairForest, resample
from instbench.models.pair_neighbours import PairNeighbours
from instbench.models.pair_network import PairNetwork
from instbench.models.pair_vote import PairVote, vote
from instbench.studies.cnslab.experiments import check_forest, probe
from instbench.tasks.estimators.pairs import as_pair_model
from instbench.tasks.estimators.priors import choose_prior

CLASSES = "abcd"
SINGLES = [name * 2 for name in CLASSES]
PAIRS = ["".join(pair) for pair in combinations(CLASSES, 2)]
MODELS = {
    "knn": PairNeighbours(),
    "mlp": PairNetwork(epochs=20),
    "forest": PairForest(trees=30),
    "vote": PairVote(trees=30, epochs=20, candidates=2),
    "probabilities": as_pair_model(LogisticRegression()),
    "margins": as_pair_model(LinearSVC(random_state=0)),
}
every_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def labels(kinds):
    return np.array([list(kind) for kind in kinds], dtype=object)


def clips(kinds, seed=0):
    """A column for each class, which is high if the class is there."""
    X = np.array([[3.0 * (name in kind) for name in CLASSES] for kind in kinds])
    return X - 1 + np.random.default_rng(seed).normal(0, 0.2, X.shape), labels(kinds)


TRAINING = clips(SINGLES * 15 + PAIRS * 8)
TEST = clips(PAIRS * 5, seed=1)


@every_model
def test_a_model_finds_both_instruments_repeatably_and_without_a_warning(model):
    with warnings.catch_warnings(action="error"):
        fitted = clone(model).fit(*TRAINING)
    guesses, shares = fitted.predict(TEST[0]), fitted.predict_proba(TEST[0])
    assert (np.sort(guesses) == TEST[1]).mean() > 0.9
    assert (guesses[:, 0] == fitted.classes_[shares.argmax(axis=1)]).mean() > 0.95
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_array_equal(shares, clone(model).fit(*TRAINING).predict_proba(TEST[0]))


@every_model
@pytest.mark.parametrize("prior", [{"a": 0, "b": 1, "c": 5, "stranger": 1}, {"c": 1}])
def test_classes_without_a_prior_drop_out(model, prior):
    fitted = clone(model).set_params(prior=prior).fit(*TRAINING)
    assert set(fitted.predict(TEST[0]).flat) == {name for name in CLASSES if prior.get(name)}
    assert not fitted.predict_proba(TEST[0])[:, [0, 3]].any()


@every_model
@pytest.mark.parametrize("kinds", [["aa", "bb"], ["ab", "bc"]], ids=["singles", "mixtures"])
def test_two_clips_are_enough_to_fit(model, kinds):
    X, Y = clips(kinds)
    assert clone(model).fit(X, Y).predict(X)[0, 0] in kinds[0]


@pytest.mark.parametrize("prior", [{"z": 1}, {"a": -1, "b": 2}, {"a": np.nan}, "uniform"])
def test_an_unusable_prior_is_refused(prior):
    with pytest.raises(ValueError, match="prior"):
        PairNeighbours(prior=prior).fit(*TRAINING)


def test_one_label_a_clip_is_refused():
    with pytest.raises(ValueError, match="two labels"):
        PairNeighbours().fit(TRAINING[0], TRAINING[1][:, 0])


def test_only_ordinary_classifiers_are_wrapped():
    assert as_pair_model(MODELS["forest"]) is MODELS["forest"]
    X, Y = clips(SINGLES * 5)
    guesses = as_pair_model(MatchedKMeans()).fit(X, Y).predict(X)
    assert guesses[:, 0].tolist() == Y[:, 0].tolist()


def test_neighbours_give_their_labels_nearest_first():
    X = np.array([[0.0], [1], [10], [11], [20], [21]])
    fitted = PairNeighbours().fit(X, labels(["aa", "bb", "cc", "cc", "ab", "bb"]))
    guesses = fitted.predict([[0.2], [0.8], [10], [20]])
    assert ["".join(pair) for pair in guesses] == ["ab", "ba", "cc", "ba"]


def test_resampling_keeps_singles_once_and_draws_labels_by_the_prior():
    targets = np.array([[0, 0], [1, 1], [3, 3]] + [[0, 1]] * 8 + [[1, 2], [2, 3]])
    shares = np.array([0.1, 0.3, 0.6, 0])
    rows, given = resample(targets, shares, 2000, np.random.default_rng(0))
    assert rows[rows < 3].tolist() == [0, 1]
    assert (rows >= 3).sum() == 2000 * 10
    assert (targets[rows] == given[:, None]).any(axis=1).all()
    assert set(given[rows == 3]) == {0, 1}
    np.testing.assert_allclose(np.bincount(given, minlength=4) / len(given), shares, atol=0.01)


def test_forest_probabilities_are_vote_shares():
    # Stumps have mixed leaves, so an average of the leaves would give other numbers.
    fitted = PairForest(trees=7, depth=1).fit(*TRAINING)
    votes = np.array([tree.predict(TEST[0]) for tree in fitted.forest_.estimators_])
    expected = (votes[:, :, None] == np.arange(4)).mean(axis=0)
    np.testing.assert_allclose(fitted.predict_proba(TEST[0]), expected, atol=1e-12)
    assert not np.allclose(expected, fitted.forest_.predict_proba(TEST[0]))


@pytest.mark.parametrize("trees", [25, 40])
def test_out_of_bag_error_matches_a_forest_of_that_size(trees):
    # On distinct rows and at full depth, leaves are pure, so scikit-learn counts votes too.
    X, Y = clips(SINGLES * 20)
    X += np.random.default_rng(2).normal(0, 1.5, X.shape)
    losses = PairForest(trees=40, depth=100).fit(X, Y).out_of_bag_losses(X)
    oracle = RandomForestClassifier(trees, oob_score=True, random_state=0).fit(X, Y[:, 0])
    assert 0 < losses[trees - 1].mean() == pytest.approx(1 - oracle.oob_score_)


def test_the_vote_multiplies_forest_networks_and_prior_without_the_first_guess():
    forest = np.array([[0.6, 0.3, 0.1, 0.0]])
    networks = [np.array([[0.4, 0.1, 0.3, 0.2]]), np.array([[0.5, 0.1, 0.2, 0.2]])]
    shares = vote(forest, networks, np.array([0.4, 0.1, 0.2, 0.3]), trees=10)
    np.testing.assert_allclose(shares, [[0, 4 / 40, 24 / 40, 12 / 40]])


def test_the_final_system_starts_with_the_forest_and_keeps_the_two_best_networks():
    fitted = PairVote(trees=20, epochs=1, candidates=5).fit(*TRAINING)
    guesses = fitted.predict(TEST[0])
    alone = PairForest(trees=20).fit(*TRAINING).predict(TEST[0])
    assert guesses[:, 0].tolist() == alone[:, 0].tolist()
    assert (guesses[:, 0] != guesses[:, 1]).all()
    kept = [fitted.hits_[network.random_state] for network in fitted.networks_]
    assert kept == sorted(fitted.hits_, reverse=True)[:2]
    assert min(fitted.hits_) < min(kept)


@pytest.mark.parametrize("name", ["mlp", "forest", "probabilities"])
def test_a_prior_raises_the_share_of_its_class(name):
    def share_of_a(prior):
        fitted = clone(MODELS[name]).set_params(prior=prior).fit(*TRAINING)
        return fitted.predict_proba(TEST[0])[:, 0].mean()

    assert share_of_a({"a": 9, "b": 1, "c": 1, "d": 1}) > share_of_a(None)


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        ("uniform", [1 / 3] * 3),
        ("training", [5 / 8, 2 / 8, 1 / 8]),
        ("estimated", [5 / 8, 2 / 8, 1 / 8]),
        ({"a": 1, "c": 3, "stranger": 4}, [0.25, 0, 0.75]),
    ],
)
def test_priors_without_test_features(prior, expected):
    shares = choose_prior(prior, PairNeighbours(), *clips(["aa", "aa", "ab", "bc"]), None)
    assert shares == pytest.approx(dict(zip("abc", expected, strict=True)))


def test_an_estimated_prior_follows_many_clips_and_not_one():
    unlabelled, _ = clips(["ab"] * 300 + ["ac"] * 100, seed=3)
    many = choose_prior("estimated", MODELS["mlp"], *TRAINING, unlabelled)
    one = choose_prior("estimated", MODELS["mlp"], *TRAINING, unlabelled[:1])
    assert many == pytest.approx({"a": 0.5, "b": 0.375, "c": 0.125, "d": 0}, abs=0.1)
    assert one == pytest.approx(dict.fromkeys(CLASSES, 0.25), abs=0.02)


def note(hertz, seconds=1.2, rate=44_100):
    time = np.arange(int(seconds * rate)) / rate
    partials = sum(np.sin(2 * np.pi * hertz * n * time) / n for n in range(1, 7))
    return (0.3 * partials * np.exp(-3 * time)).astype(np.float32)


def test_bands_find_both_pitches_of_a_mixture():
    values = bands.features(note(110) + note(311), 44_100)
    found = sorted(27.5 * 2 ** values[f"pitch{rank}_octave"] for rank in (1, 2))
    assert found == pytest.approx([110, 311], rel=0.03)


def test_bands_ignore_gain_length_and_sample_rate():
    hiss = np.random.default_rng(0).normal(0, 0.01, 88_200).astype(np.float32)
    sound = note(220, seconds=2) + hiss
    expected = bands.features(sound, 44_100)
    for changed in (sound / 1000, sound[:60_000], np.pad(sound, (30_000, 90_000))):
        assert bands.features(changed, 44_100) == pytest.approx(expected, abs=0.25)  # About 1 dB.
    resampled = bands.features(resample_audio(sound, 44_100, 48_000), 48_000)
    assert np.mean([abs(resampled[name] - value) for name, value in expected.items()]) < 0.05


@pytest.mark.parametrize("samples", [np.zeros(500), np.r_[1.0, np.zeros(31)], np.ones(9000)])
def test_bands_of_odd_sounds_are_finite(samples):
    values = bands.features(samples.astype(np.float32), 8000)
    assert list(values) == list(bands.features(note(220), 44_100))
    assert np.isfinite(list(values.values())).all()


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    """A dataset of four registers, and its pairs, with a small forest as pairs-forest."""
    root = tmp_path_factory.mktemp("pairs")
    for octave, name in enumerate(CLASSES):
        (root / "audio" / name).mkdir(parents=True)
        for step in range(10 + 2 * octave):
            samples = note(60 * 2.5**octave * 1.03**step, seconds=0.3)
            (root / "audio" / name / f"{step}.wav").write_bytes(encode_wav(samples, 44_100))
    (root / "recipes").mkdir()
    (root / "recipes" / "pairs-forest.toml").write_text(
        'task = "pairs"\nfeatures = "bands"\nmodel = "pair-forest"\nparams.trees = 15\n'
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        patch.setenv("INSTBENCH_CACHE", str(root / "cache"))
        singles = instbench.build_manifest(root / "audio", "tones")
        yield singles, Dataset(singles.workspace, mix(singles, "duets", 12, 15))


def test_naming_the_first_guess_twice_reveals_the_hit_rates(tones):
    checks = check_forest(tones[1], most_trees=40)
    [run] = instbench.run("pairs-forest", tones[1])
    hits = [
        [guess in clip.labels for guess in pair]
        for clip, pair in zip(tones[1].clips, run.result.predictions, strict=True)
        if pair
    ]
    assert [checks.first_guess_hits, checks.second_guess_hits] == pytest.approx(np.mean(hits, 0))
    assert [point.trees for point in checks.out_of_bag] == [10, 30, 40]
    assert checks.singles_only_error < 0.2
    assert checks.out_of_bag[-1].singles_error < checks.out_of_bag[-1].error


def test_probing_recovers_the_test_shares_and_records_nothing(tones):
    before = instbench.leaderboard(tones[1])
    found = probe(tones[1], ["pairs-forest"])
    heard = [name for c in tones[1].clips if c.holdout == "test" for name in c.labels]
    shares = {name: heard.count(name) / len(heard) for name in CLASSES}
    assert found.one_class_scores == pytest.approx(shares)
    assert [trial.prior for trial in found.trials] == ["uniform", "training", "estimated", "probed"]
    assert found.trials[-1].shares == pytest.approx(shares)
    assert found.trials[0].distance == pytest.approx(sum(max(s - 0.25, 0) for s in shares.values()))
    assert instbench.leaderboard(tones[1]) == before


def test_the_experiments_refuse_single_instruments(tones):
    with pytest.raises(DoesNotFit, match="instbench mix"):
        check_forest(tones[0])
    with pytest.raises(DoesNotFit, match="instbench mix"):
        probe(tones[0], ["pairs-forest"])


@pytest.mark.parametrize(
    ("arguments", "key"),
    [(["forest", "--trees", "5"], "out_of_bag"), (["probing", "--recipe", "pairs-knn"], "trials")],
)
def test_the_commands_print_json(tones, arguments, key):
    document = json.loads(CliRunner().invoke(explore, [*arguments, "-d", "duets", "--json"]).stdout)
    assert document["dataset"] == "duets"
    assert document[key]
