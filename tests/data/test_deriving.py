from itertools import product

import pytest
from msgspec.structs import replace

import instbench
from instbench.data.ingest.build import build_manifest
from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.sources import File
from instbench.files import sha256
from instbench.workspace import Workspace

FAMILIES = {"violin": "strings", "cello": "strings", "oboe": "winds", "flute": "winds"}


def entries(notes=range(60, 65)):
    return [
        Entry(
            path=(path := f"{label}/{note}-{dynamic}.wav"),
            file=File(path, sha256(path)),
            labels=(label,),
            group=f"{label}{note % 2}",
            attributes={"Family": family, "note": str(note), "dynamic": dynamic},
        )
        for (label, family), note, dynamic in product(FAMILIES.items(), notes, ("pp", "mf", "ff"))
    ]


def build(rows):
    return build_manifest(Workspace(), "sol", lambda _: Listing(rows), BuildOptions())


def folds_by(dataset, split, key):
    return {(key(clip), getattr(clip, split)) for clip in dataset.clips}


def test_a_target_groups_a_subset_and_a_test_set(bench):
    build(entries())
    options = "--target family --group-by note --where dynamic=pp,ff --where note!=64.0"
    made = bench.json(f"derive -d sol --name fam {options} --test Dynamic=PP")
    assert (made["classes"], made["official"]) == ({"strings": 16, "winds": 16}, ["holdout"])
    derived = instbench.open_dataset("fam")
    assert sorted(fold for _, fold in folds_by(derived, "grouped", lambda c: c.group)) == [
        0,
        1,
        2,
        3,
    ]
    sides = folds_by(derived, "holdout", lambda clip: clip.attributes["dynamic"])
    assert sides == {("pp", "test"), ("ff", "train")}
    assert all(clip.path.startswith(clip.attributes["former_label"]) for clip in derived.clips)
    back = instbench.derive("back", "fam", target="former_label", group_by="label,note")
    assert (set(back.classes), len(set(back.groups))) == (set(FAMILIES), 8)
    assert back.manifest.header.lineage == ("back", "fam", "sol")


def test_a_column_called_label_is_not_hidden_by_the_labels(bench):
    build([replace(e, attributes={"label": e.attributes["dynamic"]}) for e in entries()])
    made = instbench.derive("x", "sol", target="attribute_label", where="label=oboe")
    assert made.manifest.class_counts == {"ff": 5, "mf": 5, "pp": 5}


def test_deriving_again_follows_the_parent_and_moves_nothing(bench):
    build(entries())
    first = instbench.derive("fam", "sol", target="family", where={"dynamic": ["pp", "mf"]})
    assert instbench.derive("fam", "sol").version == "1.0.0"
    build(entries(range(60, 68)))
    second = instbench.derive("fam", "sol")
    assert (second.version, len(second)) == ("1.1.0", 64)
    assert set(first.clips) <= set(second.clips)


def test_a_withdrawn_test_set_does_not_pass_for_a_random_one(bench):
    build(entries())
    instbench.derive("soft", "sol", test="dynamic=pp")
    plain = instbench.derive("soft", "sol", clear="test")
    assert plain.digest == instbench.open_dataset("sol").digest


def test_no_recording_straddles_a_split_made_here(bench):
    rows = [replace(e, cut_from=e.labels[0] * ("/60-" in e.path)) for e in entries()]
    build(rows)
    derived = instbench.derive("soft", "sol", test="dynamic=pp", group_by="note")
    for split in ("cv", "holdout", "grouped"):
        for train, test in derived.split(split):
            heard = {derived.clips[row].recording for row in train}
            assert heard.isdisjoint(derived.clips[row].recording for row in test)
    assert sum(clip.holdout == "test" for clip in derived.clips) == 20
    assert "share 4 recordings" in bench("derive -d sol --name x --group-by dynamic", status=1).err


def test_official_folds_survive_while_they_can_test(bench):
    sides = {"pp": "test", "mf": "train", "ff": "train"}
    rows = entries()
    build(
        [replace(e, cv=n % 4, holdout=sides[e.attributes["dynamic"]]) for n, e in enumerate(rows)]
    )
    parent = {(c.id, c.cv, c.holdout) for c in instbench.open_dataset("sol").clips}
    assert {
        (c.id, c.cv, c.holdout) for c in instbench.derive("a", "sol", target="family").clips
    } == parent
    loud = instbench.derive("b", "sol", where="dynamic!=pp")
    assert loud.manifest.header.official == ("cv",)
    assert {clip.holdout for clip in loud.clips} == {"train", "test"}


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        ("--target famly", 2, "Did you mean 'Family'"),
        ("--where dynamic=ppp", 2, "ff, mf, pp"),
        ("--where dynamic", 2, "ATTRIBUTE=VALUE"),
        ("--where label=oboe --where family=strings", 1, "No clip"),
        ("--test dynamic=pp,mf,ff --where note!=", 1, "Nothing is left to train on"),
        ("--group-by note", 1, "violin/60-pp.wav"),
        ("--target note", 1, "--where 'note!='"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(bench, options, status, said):
    first, *rest = entries()
    build([replace(first, attributes=None), *rest])
    assert said in bench(f"derive -d sol --name x {options}", status=status).err
    assert not (bench.root / "manifests/x").exists()


def test_features_are_found_through_the_lineage(bench):
    bench("derive --name two --where label=snare_drum,acoustic_guitar")
    bench("derive -d two --name again --seed 1")
    (result,) = bench.json("run recipe peaks10-kmeans -d again --split holdout")
    assert result["error"] < 0.5


def test_audio_is_found_through_the_lineage(bench, notes):
    bench("derive -d notes --name two --where label!=high")
    assert bench.json("verify -d two")["ok"]
    assert bench.json("run recipe peaks10-kmeans -d two --split cv")[0]["error"] < 0.2
