"""The built-in network. It needs the `neural` extra."""

import shutil

import numpy as np
import pytest
from support import REPOSITORY

import instbench

torch = pytest.importorskip("torch", reason="needs instbench[neural]")

from instbench.models.cnn import ConvNet  # noqa: E402

SMALL = """
    features = "spectrogram"
    model = "{}"
    [feature_params]
    seconds = 0.2
    frames = 4
    [params]
    epochs = 12
    batch_size = 8
    width = 0.25
"""
QUICK = {"epochs": 15, "batch_size": 8, "width": 0.25}


def stripes(present):
    """Levels in dB, with ten loud bands for each class that a clip has."""
    noise = np.random.default_rng(0).normal(-50, 2, (len(present), 60, 4))
    return noise + 40 * np.kron(present, [0] * 5 + [1] * 10 + [0] * 5)[:, :, np.newaxis]


def test_it_learns_and_a_copy_of_its_file_gives_the_same_on_any_number_of_cores(bench, notes):
    bench.write("recipes/small.toml", SMALL.format("cnn"))
    bench.write("recipes/copy.toml", SMALL.format("mynet"))
    shutil.copy(REPOSITORY / "instbench/models/cnn.py", bench.root / "recipes/mynet.py")
    assert bench.json("run recipe small -d notes --split grouped -j 1")[0]["error"] < 0.15
    bench("run recipe copy -d notes --split grouped -j 2")
    small, copy = (bench.predictions(name, "notes", "grouped") for name in ("small", "copy"))
    assert small == copy
    assert instbench.show("small", "notes")[0].result.libraries["torch"] == torch.__version__
    bench("fit copy -d notes -o copy.model")
    assert (
        bench.json("predict --model copy.model", next(notes.glob("high/*")))[0]["label"] == "high"
    )


def test_only_its_own_seed_moves_its_scores():
    y = np.arange(24) % 3
    X = stripes(np.eye(3)[y])

    def scores(seed, threads):
        torch.set_num_threads(threads)
        state = torch.manual_seed(threads).get_state()
        found = ConvNet(2, 8, width=0.25, random_state=seed).fit(X, y).predict_proba(X)
        assert (torch.get_rng_state() == state).all()
        assert torch.get_num_threads() == threads
        return found

    assert (scores(0, 2) == scores(0, 1)).all()
    assert (scores(0, 1) != scores(1, 1)).any()


def test_an_unobserved_label_is_not_taken_for_absent():
    present = np.tile(np.eye(3, dtype=int), (16, 1))
    Y = present.copy()
    Y[12:, 0] = -1
    assert (ConvNet(**QUICK).fit(stripes(present), Y).predict(stripes(present)) == present).all()


def test_many_labels_share_one_network(bench, notes):
    bench("build-manifest notes --name many --task multilabel --folds 3")
    bench.write("recipes/small.toml", SMALL.format("cnn"))
    assert type(instbench.fit("small", "many")[-1]) is ConvNet
    assert bench.json("run recipe small -d many --split holdout -j 1")[0]["map"] > 0.9


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"features": "mfcc"}, "needs features by band and frame"),
        ({"standardise": True}, "needs levels in dB"),
        ({"params": {"epochs": 0}}, "must be above 0"),
        ({"params": {"mixup": 2}}, "from 0 to 1"),
    ],
)
def test_what_it_cannot_do_is_explained(notes, keys, message):
    with pytest.raises(instbench.InstbenchError, match=message):
        instbench.fit({"features": "spectrogram", "model": "cnn"} | keys, "notes")
