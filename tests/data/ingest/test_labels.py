from itertools import combinations

import pytest
from support import write_notes

from instbench.data.dataset import Dataset
from instbench.data.ingest.audit import audit
from instbench.data.ingest.build import build_manifest
from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.lookalikes import lookalikes
from instbench.data.ingest.options import BuildOptions
from instbench.data.sources import File
from instbench.data.versions import compare
from instbench.errors import InstbenchError
from instbench.files import sha256
from instbench.workspace import Workspace

pytestmark = pytest.mark.usefixtures("bench")


def build(cells, **options):
    """Each cell is a label, or the fields of an entry."""
    entries = [
        Entry(
            path=f"{n}.wav",
            file=File(f"{n}.wav", sha256(str(n))),
            **({"labels": (cell,)} if isinstance(cell, str) else cell),
        )
        for n, cell in enumerate(cells)
    ]
    return build_manifest(Workspace(), "x", lambda _: Listing(entries), BuildOptions(**options))


ALONE = ["a", "b", "c"] * 10


@pytest.mark.parametrize(
    ("cells", "options", "task", "classes"),
    [
        (ALONE, {}, "single", "a b c"),
        ([*ALONE, "a+b", "b & c", "a, c"], {}, "pairs", "a b c"),
        ([*ALONE, "a+b", "b+c", "a+b+c"], {}, "multilabel", "a b c"),
        (["a;b", "b; c", "a|c;d"] * 3, {}, "multilabel", "a b c d"),
        (["a,b", "c,d"] * 3, {"task": "multilabel"}, "multilabel", "a b c d"),
        (["a,x;b", "c&d"] * 3, {"task": "multilabel"}, "multilabel", "a,x b c&d"),
        (["a/b", "c/d"] * 3, {"label_separator": "/"}, "pairs", "a b c d"),
        ([*ALONE, "a+b"], {"task": "single"}, "single", "a a+b b c"),
        (ALONE + ["a+mute", "r&b"] * 3, {}, "single", "a a+mute b c r&b"),
    ],
)
def test_the_task_is_settled_once(cells, options, task, classes):
    built = build(cells, **options)
    assert (built.header.task, " ".join(built.class_counts)) == (task, classes)
    assert build(cells).header == built.header


def test_an_odd_row_changes_no_task():
    with pytest.raises(InstbenchError, match=r"30\.wav: has 2 labels \(a \+ b\).*--task pairs"):
        build([*ALONE, "a+b"])
    build(ALONE)
    with pytest.raises(InstbenchError, match="task is single"):
        build(ALONE + ["a+b"] * 10)
    assert build([*ALONE, "a+b"], skip_bad=True).header.task == "single"
    assert str(build([*ALONE, "a+b", "a+new"], task="pairs")) == "x@2.0.0"
    assert build([*ALONE, "a+b", "a+new"]).header.task == "pairs"


def test_combinations_of_parts_that_never_occur_alone_are_asked_about():
    with pytest.raises(InstbenchError, match=r"--label-separator.*--task single"):
        build(["a+b", "b+c", "a+c"] * 3)


CHORDS = ["CM7", "Cm7", "G7"] * 5


def test_common_spellings_that_differ_in_case_are_asked_about():
    with pytest.raises(InstbenchError, match=r"'CM7' \(5 files\) and 'Cm7'.*--letter-case"):
        build(CHORDS, aliases={"Cm7": "minor"})
    assert list(build(CHORDS, letter_case="keep").class_counts) == ["CM7", "Cm7", "G7"]
    chords = Dataset(Workspace(), build(CHORDS))
    assert chords.only(["Cm7", "g7"]).classes == ("Cm7", "G7")
    assert "similar_labels" not in {finding.kind for finding in audit(chords)}
    with pytest.raises(InstbenchError, match="any of CM7, Cm7"):
        chords.only(["cm7", "G7"])
    renamed = build(CHORDS, aliases={"Cm7": "minor", "g7": "seventh"})
    assert list(renamed.class_counts) == ["CM7", "minor", "seventh"]
    assert len(build(CHORDS, letter_case="merge", clear="aliases").class_counts) == 2


def test_a_rare_spelling_is_a_slip():
    assert build([*ALONE, "A", "A"]).class_counts == {"a": 12, "b": 10, "c": 10}


def test_a_merged_class_is_absent_only_if_all_its_parts_are():
    rows = [
        {"labels": ("Alto",), "absent": ("tenor", "tuba")},
        {"labels": ("tuba",), "absent": ("alto", "tenor")},
        {"labels": ("tuba",), "absent": ("alto",)},
    ]
    built = build(rows, aliases={"alto": "sax", "tenor": "sax"})
    assert [(clip.labels, clip.absent) for clip in built.rows] == [
        (("sax",), ("tuba",)),
        (("tuba",), ("sax",)),
        (("tuba",), ()),
    ]


def test_a_diff_has_unobserved_labels_and_attributes():
    rows = [{"labels": ("a",), "absent": ("b",)}, {"labels": ("b",), "absent": ()}]
    first = build(rows)
    second = build([rows[0] | {"attributes": {"note": "C4"}}, rows[1]])
    assert (str(second), second.header.digest) == ("x@1.0.1", first.header.digest)
    changes = compare(first, build([rows[0] | {"absent": (), "attributes": {"n": "1"}}, rows[1]]))
    assert changes.reannotated == [{"path": "0.wav", "attribute": "n", "from": None, "to": "1"}]
    assert [entry["path"] for entry in changes.relabelled] == ["0.wav"]


def test_only_names_of_one_thing_look_alike():
    distinct = "bassoon,double bass,bass,bass drum,harp,harpsichord,violin,viola,clarinet,"
    distinct += "bass clarinet,C major,C minor,D major,C# major,tom 1,tom 2,alto sax,tenor sax"
    assert lookalikes(distinct.split(",")) == []
    assert lookalikes([f"{a} {b}" for a, b in combinations(map(str, range(64)), 2)]) == []
    alike = "hi-hat,hihat;trumpet,trumpets;tormbone,trombone;sax,saxophone;bass_drum,drum bass"
    for pair in alike.split(";"):
        assert lookalikes(pair.split(",")) == [tuple(pair.split(","))]


def test_aliases_tell_case_apart_on_a_second_test_set(bench):
    write_notes(bench.root / "a", {"CM7": 3, "minor": 3})
    write_notes(bench.root / "b", {"major": 3, "minor": 3}, first=50)
    rows = [f"{p.relative_to(bench.root)},{p.parent.name}" for p in bench.root.glob("a/*/*")]
    bench.write("a.csv", "\n".join(["path,label", *rows]).replace(",minor", ",Cm7"))
    bench("build-manifest a.csv --letter-case keep")
    bench("build-manifest b")
    aliases = bench.write("aliases.csv", "CM7,major\nCm7,minor")
    (result,) = bench.json("run recipe majority -d a --test-on b --aliases", aliases)
    assert (result["clips"], result["error"]) == (6, 0.5)
