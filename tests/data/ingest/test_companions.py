"""What a folder states in more than one file, or by less than a whole name."""

import json

import pandas as pd
import pytest

from instbench.errors import InstbenchError

AUDIO = "x/a1.wav x/a2.wav y/b1.wav y/b2.wav"
LABELS = "file,label\na1.wav,oboe\na2.wav,oboe\nb1.wav,tuba\nb2.wav,tuba"
SIDES = "file,split,player\nb2,test,bo\na1,train,al\na2,test,bo\nb1,train,al"
HALVES = {"train": ["x/a1.wav", "y/b1.wav"], "test": ["x/a2.wav", "y/b2.wav"]}
TRAIN, TEST = (f"file,label\na{n}.wav,oboe\nb{n}.wav,tuba" for n in (1, 2))


def column(listing, field):
    assert not listing.problems
    return [getattr(entry, field) for entry in listing.entries]


@pytest.mark.parametrize(
    "texts",
    [
        {"metadata.csv": LABELS, "splits.csv": SIDES},
        {"metadata.csv": LABELS, "splits.csv": SIDES, "old.csv": LABELS.replace("oboe", "?")},
        {"labels.csv": LABELS, "a.csv": SIDES},
        {"labels.csv": LABELS, "splits.json": json.dumps(HALVES | {"seed": 1})},
        {"meta.csv": LABELS, "s/fold1_train.csv": TRAIN, "s/fold1_evaluate.csv": TEST},
        {"train.csv": TRAIN, "test.csv": TEST, "who.csv": "file,singer\na1,p\na2,q\nb1,p\nb2,q"},
        {"labels.csv": LABELS, "labels (copy).csv": LABELS, "test.txt": "a2\nb2"},
        {"labels.csv": LABELS, "test.txt": "x/a2.wav 0\ny/b2.wav 1\n"},
        {"labels.csv": LABELS, "test.csv": ",file\n0,a2.wav\n1,b2.wav"},
        {"metadata.csv": LABELS, "test.tsv": "\ufeffa2.wav\toboe\nb2.wav\ttuba"},
        {"labels.csv": LABELS, "t.csv": "Datei,split\na1,train\na2,test\nb1,train\nb2,test"},
        {"t.csv": "file,label,is_val\na1,oboe,0\na2,oboe,1\nb1,tuba,0\nb2,tuba,1"},
        {
            "t.csv": "file,label,singer\na1,oboe,al\na2,oboe,bo\nb1,tuba,al\nb2,tuba,bo",
            "test_singers.txt": "Bo\n",
        },
    ],
)
def test_sides_are_used_wherever_they_are_stated(read, texts):
    listing = read(".", texts, AUDIO)
    assert column(listing, "labels") == [("oboe",)] * 2 + [("tuba",)] * 2
    assert column(listing, "holdout") == ["train", "test"] * 2


def test_a_second_table_gives_groups_or_is_declined(read):
    texts = {"metadata.csv": LABELS, "splits.csv": SIDES}
    assert column(read(".", texts, AUDIO), "group") == ["al", "bo"] * 2
    assert column(read(".", fold_column="none"), "holdout") == [None] * 4


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"new.csv": LABELS, "old.csv": LABELS[:-4] + "horn"}, "differ in 'label' for y/b2.wav"),
        (
            {"1/train.csv": TRAIN, "1/test.csv": TEST, "2/train.csv": TEST, "2/test.csv": TRAIN},
            "more than one gives their sides",
        ),
        ({"all.csv": LABELS, "test.csv": TEST[:-4] + "horn"}, "differ in 'label'"),
        ({"metadata.csv": LABELS, "s.csv": SIDES.rpartition("\n")[0]}, "only one names y/b1.wav"),
        ({"metadata.csv": LABELS, "s.csv": SIDES + "\nb1,test,al"}, "no single 'split'"),
    ],
)
def test_tables_that_disagree_are_refused(read, texts, message):
    with pytest.raises(InstbenchError, match=message):
        read(".", texts, AUDIO)


@pytest.mark.parametrize(
    "texts",
    [
        {"fold1.csv": TRAIN, "fold2.csv": TEST},
        {"fold1.txt": "a1\nb1", "fold2.txt": "a2\nb2"},
        {"folds.json": json.dumps({"fold1": HALVES["train"], "fold2": HALVES["test"]})},
        {"meta.csv": LABELS, "fold1_test.csv": TRAIN, "fold1_train.csv": TEST}
        | {"fold2_test.csv": TEST, "fold2_train.csv": TRAIN},
    ],
)
def test_lists_of_folds(read, texts):
    listing = read(".", texts, AUDIO)
    assert (column(listing, "cv"), column(listing, "holdout")) == ([0, 1] * 2, [None] * 4)


def test_a_list_of_folders_is_a_side_but_one_of_classes_is_not(read):
    audio = "oboe/al/1.wav oboe/bo/1.wav tuba/al/1.wav tuba/bo/1.wav"
    listing = read(".", {"test_players.txt": "bo", "train_classes.txt": "oboe\ntuba"}, audio)
    assert column(listing, "holdout") == ["train", "test"] * 2


def test_a_sheet_for_each_side(read, bench):
    with pd.ExcelWriter(bench.root / "t.xlsx") as book:
        for side, files in HALVES.items():
            pd.DataFrame({"file": files, "label": ["a", "b"]}).to_excel(book, sheet_name=side)
    assert column(read("t.xlsx", {}, AUDIO), "holdout") == ["train", "test"] * 2


def test_json_with_a_list_for_each_class(read):
    classes = {"oboe": ["a1.wav", "b1.wav"], "tuba": ["a2.wav", "b2.wav"]}
    listing = read(".", {"t.json": json.dumps(classes)}, AUDIO)
    assert column(listing, "labels") == [("oboe",), ("tuba",)] * 2


def test_a_table_about_the_classes_names_no_file(read):
    texts = {"t.csv": "name,family\nclarinet,wind\ntrombone,brass"}
    audio = [f"{name}/{name}_{n}.wav" for name in ("clarinet", "trombone") for n in (1, 2)]
    assert column(read(".", texts, audio), "labels") == [("clarinet",)] * 2 + [("trombone",)] * 2


@pytest.mark.parametrize(("key", "labels"), [("label", "ab"), ("tags", "xy")])
def test_a_record_beside_each_file(read, key, labels):
    texts = {f"{name[:-3]}json": json.dumps({key: name[2]}) for name in AUDIO.split()}
    assert column(read(".", texts, AUDIO), "labels") == sorted([(label,) for label in labels] * 2)


def test_a_sample_submission_labels_nothing(read):
    listing = read(".", {"train.csv": TRAIN, "sample_submission.csv": TEST}, AUDIO)
    assert column(listing, "path") == ["x/a1.wav", "y/b1.wav"]


@pytest.mark.parametrize("source", [".", "t.csv"])
@pytest.mark.parametrize("heading", ["uuid4", "# YTID"])
def test_a_cell_may_be_a_unique_part_of_a_name(read, source, heading):
    table = f"{heading},subset,instrument\n-0a282672,training,oboe\n12345678,test,tuba"
    audio = "x/Y-0a282672.wav y/solo_12345678_30.wav y/solo_123456789.wav"
    listing = read(source, {"t.csv": table}, audio)
    assert [(e.path, e.labels, e.holdout) for e in listing.entries] == [
        ("x/Y-0a282672.wav", ("oboe",), "train"),
        ("y/solo_12345678_30.wav", ("tuba",), "test"),
    ]


@pytest.mark.parametrize(
    ("audio", "reason"),
    [
        ("violin_a4_wet.wav violin_b4.wav", "file not found"),
        ("violin_a4_wet.wav violin_a4_dry.wav violin_b4_wet.wav", "could be any of"),
    ],
)
def test_a_part_of_a_name_is_never_a_guess(read, audio, reason):
    (problem,) = read("t.csv", {"t.csv": "file,label\nviolin_a4,x\nviolin_b4,y"}, audio).problems
    assert problem.path == "violin_a4"
    assert reason in problem.reason


@pytest.mark.parametrize(
    ("table", "audio"),
    [
        ("file,label\n1.wav,p\n1.wav,q", "p/1.wav q/1.wav"),
        ("file,label,folder\n1.wav,p,u\n1.wav,q,v", "u/1.wav v/1.wav"),
        ("file,label,fold\n1.wav,p,1\n1.wav,q,2", "fold1/1.wav fold2/1.wav"),
    ],
)
def test_another_column_says_which_folder(read, table, audio):
    listing = read(".", {"t.csv": table}, audio)
    assert (column(listing, "path"), column(listing, "labels")) == (audio.split(), [("p",), ("q",)])


def test_a_table_names_the_files_in_its_own_folder(read):
    listing = read("train.csv", {"train.csv": "file,label\n1.wav,p"}, "train/1.wav test/1.wav")
    assert listing.root.name == "train"


@pytest.mark.parametrize(
    ("times", "last"),
    [("in,out", 3), ("tmin,tmax", 3), ("In (s),Out (s)", 3), ("timestamp,duration", 5)],
)
def test_other_names_for_times(table, times, last):
    listing = table(f"file,label,{times}\na,x,0,1\na,x,2,3")
    assert [(entry.start, entry.end) for entry in listing.entries] == [(0, 1), (2, last)]


def test_names_win_over_numbers_and_a_failed_lookup_is_no_class(table):
    listing = table("file,label,label_name\na,0,oboe\nb,1,tuba")
    assert column(listing, "labels") == [("oboe",), ("tuba",)]
    (problem,) = table("file,label\na,oboe\nb,#N/A").problems
    assert problem.path == "b.wav"


@pytest.mark.parametrize("name", ["t{} (segment {})", "t{}_seg{}_pp", "chunk{1}_t{0}"])
def test_a_piece_may_be_marked_anywhere_in_its_name(read, name):
    audio = [f"oboe/{name.format(take, piece)}.wav" for take in (1, 2) for piece in (1, 2)]
    recordings = {entry.path: entry.cut_from for entry in read(".", {}, audio).entries}
    first, second, third, fourth = map(recordings.get, audio)
    assert first == second != third == fourth


def test_tracks_in_a_folder_of_their_own(read):
    texts = {"labels/a.txt": "0\t1\toboe", "labels/b.txt": "0\t2\ttuba"}
    listing = read(".", texts, "audio/a.wav audio/b.wav")
    assert [(e.labels, e.end) for e in listing.entries] == [(("oboe",), 1), (("tuba",), 2)]


def test_songs_are_not_classes(read):
    audio = [f"{song}/{stem}.wav" for song in "abc" for stem in ("bass", "mixture")]
    with pytest.raises(InstbenchError, match="songs") as refusal:
        read(".", {}, audio)
    listing = read(".", pattern=str(refusal.value).split("'")[2])
    assert [(e.group, e.labels) for e in listing.entries][:1] == [("a", ("bass",))]
