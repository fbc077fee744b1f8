"""What a table's columns state is used, or refused by name."""

import io
import json
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from instbench.data.ingest.mappings import read_aliases, read_shares
from instbench.errors import InstbenchError

ROWS = [
    {"path": "a.wav", "label": "oboe", "player": 1, "midi": 60},
    {"path": "b.wav", "label": "oboe", "player": 2, "midi": None},
    {"path": "c.wav", "label": "tuba", "player": 1, "midi": 40},
]
FRAME = pd.DataFrame(ROWS)


def column(listing, name):
    assert not listing.problems
    return [getattr(entry, name) for entry in listing.entries]


def workbook(*sheets, merge=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{number}")
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(file)
    return file.getvalue()


CELLS = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
FORMS = {
    "pandas.csv": FRAME.astype({"player": float}).to_csv(),
    "records.json": json.dumps(ROWS),
    "wrapped.json": json.dumps({"version": 1, "clips": ROWS}),
    "columns.json": FRAME.to_json(),
    "lists.json": json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
    "keyed.json": FRAME.set_index(pd.Index(list("abc"))).iloc[:, 1:].to_json(orient="index"),
    "t.jsonl": FRAME.to_json(orient="records", lines=True),
    "t.parquet": FRAME.to_parquet(),
    "t.xlsx": workbook([["Notes on each file"]], [["Session 4"], [], *CELLS]),
    "memory": FRAME.convert_dtypes(),
    "memory, indexed": FRAME.set_index("path"),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_table_says_the_same(read, table, name):
    if name.startswith("memory"):
        listing = read(FORMS[name], audio="a.wav b.wav c.wav")
    else:
        listing = table(FORMS[name], name)
        assert listing.documents == [Path(name)]
    assert column(listing, "labels") == [("oboe",), ("oboe",), ("tuba",)]
    assert column(listing, "group") == ["1", "2", "1"]
    assert column(listing, "attributes") == [{"midi": "60"}, None, {"midi": "40"}]


def test_a_workbook_s_merged_cells_and_sheets(table):
    merged = workbook([*CELLS[:2], ["b.wav", None, 2], CELLS[3]], merge="B2:B3")
    assert column(table(merged, "t.xlsx"), "labels")[1] == ("oboe",)
    with pytest.raises(InstbenchError, match="'s0', 's1'"):
        table(workbook(CELLS, CELLS[:2]), "t.xlsx")
    assert len(table(workbook(CELLS, CELLS[:2]), "t.xlsx", config="s1").entries) == 1


@pytest.mark.parametrize("name", ["t.xlsx", "t.json", "t.jsonl", "t.parquet"])
def test_a_damaged_table_is_named(table, name):
    with pytest.raises(InstbenchError, match=name):
        table("path,label\na.wav,oboe", name)


@pytest.mark.parametrize(
    "text",
    [
        "start,end\n1.5,62",
        "Onset (s),Offset (s)\n1.5,62.0",
        "start_time,duration\n1.5,60.5",
        "offset,duration\n1.5,60.5",
        "startMs,endMs\n1500,62000",
        "start,stop\n0:01.5,1:02",
        "from,to\n00:00:01.500,00:01:02",
        'start,end\n"1,5",62',
        "start,end\n1.5 s,62000 ms",
        "start_sample,end_sample,sample_rate\n12000,496000,8000",
    ],
)
def test_times_as_people_write_them(table, text):
    header, row = text.split("\n")
    (entry,) = table(f"file,label,{header}\na.wav,oboe,{row}").entries
    assert (entry.start, entry.end, entry.attributes) == (1.5, 62, None)


def test_times_by_choice_and_times_that_are_attributes(table):
    text = "file,label,in,out,onset,duration\na.wav,oboe,1,2,0.1,3\nb.wav,oboe,,,0.1,3"
    chosen = table(text, start_column="in", end_column="out")
    assert (column(chosen, "start"), column(chosen, "end")) == ([1, None], [2, None])
    assert column(table(text, start_column="none"), "start") == [None, None]
    assert column(table("file,label,onset\na.wav,oboe,0.1"), "attributes") == [{"onset": "0.1"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,start,end|a,x,1,soon", "line 2: the column 'end' has 'soon'"),
        ("label,start,end|a,x,0:00:01:12,3", "0:00:01:12"),
        ('label,start,end|a,x,990,"1,250"|b,x,3,8', "decimals or thousands"),
        ("label,start,end|a,x,1,2|a,x,,4", "line 3: the column 'start' is blank"),
        ("label,start_frame,end_frame|a,x,1,9", "counts frames"),
        ("label,onset|a,x,1|a,y,2", "--end-column"),
        ("label,split|a,x,train|b,x,test|c,x,tets", "line 4: the column 'split' has 'tets'"),
        ("label,split|a,x,train|b,x,test|c,x,", "line 4: the column 'split' is blank"),
        ("label,split|a,x,A|b,x,B", "has 'A'"),
        ("label,fold|a,x,1|b,x,2|c,x,", "'fold' is blank"),
        ("label,fold|a,x,fold1|b,x,fold2|c,x,flod2", "flod2"),
        ("label,player|a,x,ann|b,x,|c,y,bo", "'player' is blank"),
        ("label,group|a,x,ann|b,x,NA|c,y,bo", "has 'NA'"),
        ("label,player,session|a,x,p,1|b,x,q,1|c,y,p,2|d,y,q,2|e,y,q,3", "'player', 'session'"),
        ("oboe,tuba|a,1,0|b,0,1|c,1,1|d,1,l", "the column 'tuba' has 'l'"),
        ("label,relevance|a,x,4", "from 0 to 1"),
    ],
)
def test_what_can_t_be_read_safely_is_named(table, text, message):
    with pytest.raises(InstbenchError, match=message):
        table("file," + text.replace("|", "\n"))


def test_none_declines_a_column(table):
    text = "file,label,player,split\na,x,ann,A\nb,x,,B"
    listing = table(text, group_column="none", fold_column="none")
    assert column(listing, "attributes") == [{"player": "ann", "split": "A"}, {"split": "B"}]


def test_a_column_that_repeats_the_label_is_no_group(table):
    text = "file,instrument,instrument_id,track_id\na,x,0,1\nb,x,0,1.0\nc,x,0,2\nd,y,1,3\ne,y,1,3"
    assert column(table(text), "group") == list("11233")
    with pytest.raises(InstbenchError, match="repeats the label"):
        table(text, group_column="instrument_id")


def test_official_folds_keep_their_names(table):
    listing = table("file,label,Fold\na,x,fold10\nb,x,fold2\nc,x,fold1")
    assert column(listing, "cv") == [2, 1, 0]
    assert listing.fold_names == {"cv": ("fold1", "fold2", "fold10")}


@pytest.mark.parametrize(("player", "side"), [("bo", "train"), ("cy", "unused")])
def test_validation_trains_unless_it_would_leak_the_test_s_groups(table, player, side):
    listing = table(f"file,label,set,player\na,x,Training,ann\nb,x,val,{player}\nc,x,TEST,cy")
    assert column(listing, "holdout") == ["train", side, "test"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "file,flute,oboe,tuba\na,1,1,1\nb,0e+00,1.000e+00,0.0\nc,0,0,0"),
        ("t.csv", "file,flute,oboe,tuba\na,TRUE,TRUE,TRUE\nb,FALSE,TRUE,FALSE\nc,no,no,no"),
        ("t.csv", "file,flute,oboe,tuba\na,x,x,x\nb,,x,\nc,,,"),
        ("t.csv", "file,Label 1,Label 2,Label 3\na,flute,oboe,tuba\nb,oboe,-,\nc,,,"),
        ("t.csv", "file,labels\na,\"['flute', 'oboe', 'tuba']\"\nb,['oboe']\nc,[]"),
        ("t.json", '{"a.wav": ["flute", "oboe", "tuba"], "b.wav": ["oboe"], "c.wav": []}'),
    ],
)
def test_many_labels(table, name, text):
    listing = table(text, name)
    assert column(listing, "labels") == [("flute", "oboe", "tuba"), ("oboe",), ()]
    assert (listing.task, column(listing, "absent")) == ("multilabel", [None] * 3)


@pytest.mark.parametrize(
    "text",
    [
        "file,oboe,tuba\na,1,0\nb,,1\nc,0,NaN",
        "file,instrument,relevance\na,oboe,0.5\na,tuba,1.7E-01\nb,tuba,1.0\nc,oboe,0",
        "file,label,present\na,oboe,yes\na,tuba,no\nb,tuba,yes\nb,oboe,\nc,oboe,no",
    ],
)
def test_absent_differs_from_unobserved(table, text):
    listing = table(text)
    assert column(listing, "labels") == [("oboe",), ("tuba",), ()]
    assert column(listing, "absent") == [None, (), ("oboe",)]


def test_only_the_table_s_form_implies_many_labels(table):
    assert table("file,oboe,tuba\na,1,0\nb,0,1").task is None
    assert table("file,label,loud,wet\na,x,1,0\nb,y,1,1").task is None
    assert table("file,label\na,x\na,y\nb,x\nb,z\nc,y\nc,z").task == "multilabel"
    slip = "file,label\na,x\na,y\nb,x\nc,y"
    assert "--task multilabel" in table(slip).problems[0].reason
    assert column(table(slip, task="multilabel"), "labels")[0] == ("x", "y")
    stated = table("file,category,oboe,tuba\na,solo,1,0\nb,duo,1,1", task="multilabel")
    assert column(stated, "labels") == [("oboe",), ("oboe", "tuba")]


@pytest.mark.parametrize(
    "cell",
    ["007.wav", "007", "7", "7.0", "oboe/007", "/home/ann/set/oboe/007.wav", r"D:\x\Oboe\007.WAV"],
)
def test_a_cell_finds_its_one_file(read, cell):
    text = f"file,label\n{cell},oboe\nsound/tuba/8.wav,tuba"
    listing = read("t.csv", {"t.csv": text}, "sound/oboe/007.wav sound/tuba/8.wav")
    assert column(listing, "path") == ["sound/oboe/007.wav", "sound/tuba/8.wav"]


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("1.wav", "oboe/1.wav, tuba/1.wav"),
        ("oboe/2.wav", "not found"),
        ("/home/ann/oboe/2.wav", "not found"),
        ("/home/ann/horn/3.wav", "not found"),
    ],
)
def test_a_cell_never_takes_another_row_s_file(read, cell, reason):
    text = f"file,label\n{cell},oboe\n/home/ann/tuba/3.wav,tuba"
    listing = read("t.csv", {"t.csv": text}, "oboe/1.wav tuba/1.wav tuba/2.wav tuba/3.wav")
    assert [entry.labels for entry in listing.entries] == [("tuba",)]
    assert reason in listing.problems[0].reason


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.csv", "label,share\noboe,\ntuba,3\nhorn,1"),
        ("p.csv", "oboe,\ntuba,3\nhorn,1"),
        ("p.csv", "oboe,n/a\ntuba,3\nhorn,1"),
        ("p.csv", "tuba,3\noboe,\nhorn,1"),
        ("p.json", '{"oboe": null, "tuba": 3}'),
    ],
)
def test_a_blank_share_is_an_error_on_any_row(bench, name, text):
    with pytest.raises(InstbenchError, match="oboe"):
        read_shares(bench.write(name, text))


def test_shares_with_thousands_or_a_total(bench):
    assert read_shares(bench.write("p.csv", "a;0,250\nb;1,200\nTotal;1,450")) == {
        "a": 0.25,
        "b": 1.2,
    }
    for text in ("a;30\nb;1,200", "a;0,5\nb;1.200"):
        with pytest.raises(InstbenchError, match="thousands"):
            read_shares(bench.write("p.csv", text))


def test_aliases_and_shares_in_any_form_of_table(bench):
    shares = workbook([["Shares"], ["kind", "how many"], ["oboe", 3], ["tuba", 0.5]])
    assert read_shares(bench.write("p.xlsx", shares)) == {"oboe": 3, "tuba": 0.5}
    aliases = bench.write("a.json", '[{"alias": "ob", "label": "oboe"}]')
    assert read_aliases(aliases) == {"ob": "oboe"}


def test_a_csv_file_or_a_folder_needs_neither_pandas_nor_pyarrow(bench, read):
    read("t.csv", {"t.csv": "file,label\nx/a.wav,x"}, "x/a.wav")
    code = """if True:
        import sys
        from instbench.data.ingest.readers.source import BuildOptions, Workspace, read_source
        for source in ("t.csv", "."):
            read_source(Workspace(), source, BuildOptions())
        print({"pandas", "pyarrow"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
