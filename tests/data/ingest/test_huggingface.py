"""Hugging Face datasets as a source, and our own exports read back."""

import datasets
import numpy as np
import pytest
import soundfile
from support import write_note

import instbench
from instbench.errors import InstbenchError


def part(labels, names=("oboe", "tuba"), first=0):
    audio = [{"bytes": b"%d" % (first + n), "path": f"{first + n}.wav"} for n in range(len(labels))]
    kind = datasets.ClassLabel(names=list(names))
    features = {"audio": datasets.Audio(decode=False)}
    features["label"] = datasets.List(kind) if isinstance(labels[0], list) else kind
    table = datasets.Dataset.from_dict({"audio": audio, "label": labels})
    return table.cast(datasets.Features(features))


def write_configs(folder, **parts):
    card = "---\nconfigs:\n"
    for name, table in parts.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        table.to_parquet(folder / name / "train.parquet")
        card += f"- config_name: {name}\n  data_files: {name}/train.parquet\n"
    (folder / "README.md").write_text(card + "---\n")
    return folder


def labels(listing):
    return [entry.labels for entry in listing.entries]


def test_classes_match_by_name_and_an_unlabelled_test_split_is_left_out(read):
    datasets.DatasetDict(
        train=part([0, 1]),
        validation=part([0, 1], ("tuba", "horn"), first=2),
        test=part([-1, -1], first=4),
    ).save_to_disk("saved")
    listing = read("saved")
    assert labels(listing) == [("oboe",), ("tuba",), ("tuba",), ("horn",)]
    assert [entry.holdout for entry in listing.entries] == ["train", "train", "test", "test"]
    assert not listing.problems


def test_splits_that_are_folds_or_neither(read):
    datasets.DatasetDict(fold2=part([0]), fold1=part([1], first=1)).save_to_disk("folds")
    assert [entry.cv for entry in read("folds").entries] == [1, 0]
    datasets.DatasetDict(train=part([0]), tets=part([1], first=1)).save_to_disk("odd")
    with pytest.raises(InstbenchError, match="'tets'"):
        read("odd")


def test_a_local_folder_is_never_served_from_a_cache(bench, read):
    assert labels(read(write_configs(bench.root / "hf", default=part([0])))) == [("oboe",)]
    for folder in ("hf", "elsewhere/hf"):
        source = write_configs(bench.root / folder, default=part([0], [folder]))
        assert labels(read(source)) == [(folder,)]


def test_a_config_is_chosen(bench, read):
    source = write_configs(bench.root / "hf", solo=part([0]), duo=part([[0, 1], []]))
    with pytest.raises(InstbenchError, match=r"(?s)duo.*--config"):
        read(source)
    listing = read(source, config="duo")
    assert (labels(listing), listing.task) == ([("oboe", "tuba"), ()], "multilabel")


@pytest.mark.parametrize("nested", [True, False])
def test_audio_stored_as_arrays(read, nested):
    samples = np.linspace(-0.5, 0.5, 100, dtype="float32")
    cell = {"array": samples.tolist(), "sampling_rate": 8000}
    row = {"audio": cell} if nested else {"audio": cell["array"], "sampling_rate": 8000}
    datasets.Dataset.from_list([row | {"label": "x"}]).save_to_disk("saved")
    listing = read("saved")
    (file,) = listing.files.values()
    stored, rate = soundfile.read(listing.root / file, dtype="float32")
    assert (stored.tolist(), rate) == (samples.tolist(), 8000)


@pytest.mark.parametrize("many", [False, True])
def test_our_exports_read_back_whole(bench, many):
    rows = f"file,start,end,player,fold,family,attribute_wet,{'oboe,tuba' if many else 'label'}\n"
    for n in range(12):
        write_note(bench.root / f"audio/{n // 2}.wav", seed=n // 2)
        label = ("1,0", "1,1", ",1", "0,0")[n % 4] if many else "xy"[n % 2]
        start = n % 2 / 8
        rows += f"{n // 2}.wav,{start},{start + 0.1},p{n // 4},f{n // 6},reed,{n % 2},{label}\n"
    ours = instbench.build_manifest(
        bench.write("t.csv", rows), "ours", task="multilabel" if many else None
    )
    bench("export -d ours --format csv -o out/t.csv")
    bench("export -d ours --format hf -o out/hf")
    for number, source in enumerate(["out/t.csv", "out/hf", ours.to_pandas()]):
        back = instbench.build_manifest(source, f"back{number}")
        assert (back.clips, back.task) == (ours.clips, ours.task)
        assert back.manifest.header.fold_names == {"cv": ("f0", "f1")}
    # With its audio, each segment is a file of its own.
    bench("export -d ours --format hf --with-audio -o out/whole")
    back = instbench.build_manifest("out/whole", "whole")
    rows = {clip.path.removesuffix(".wav"): row for row, clip in enumerate(back.clips)}
    for mine in ours.clips:
        theirs = back.clips[rows[mine.name]]
        assert (mine.labels, mine.absent, mine.cv) == (theirs.labels, theirs.absent, theirs.cv)
        assert mine.attributes.items() <= theirs.attributes.items()
    assert len({clip.recording for clip in back.clips}) == 6
    assert np.allclose(back.audio(rows[ours.clips[3].name])[0], ours.audio(3)[0], atol=1e-4)
