"""Files with several sounds, their timelines as files, and filing by class."""

import numpy as np
import pytest
import soundfile
from support import read_csv, write_note

import instbench
from instbench.features.given import extractor_of
from instbench.recognition import hearing
from instbench.recognition.notes import NoteFinder, Sounds, Span
from instbench.recognition.sorting import folder_name

RATE = 16_000
HERTZ = {"low": 110, "middle": 220, "high": 440}
TUNE = ["high", "low", "low", "middle", "low", "low"]
PREDICT = "predict -d notes --recipe pitch"


def pluck(hertz, seconds=0.5, decay=8, vibrato=0):
    time = np.arange(round(seconds * RATE)) / RATE
    phase = 2 * np.pi * hertz * (time + vibrato * np.sin(2 * np.pi * 6 * time) / 38)
    return sum(np.sin(n * phase) / n**2 for n in range(1, 9)) * np.exp(-decay * time) / 2


@pytest.fixture
def tune(bench, notes):
    code = """
        import numpy as np

        def features(samples, rate):
            return [np.log1p(np.abs(np.fft.rfft(samples, rate)).argmax())]
    """
    bench.write("recipes/pitch.py", code)
    bench.write("recipes/pitch.toml", 'features = "pitch"\nmodel = "knn"')
    soundfile.write("tune.wav", np.concatenate([pluck(HERTZ[name]) for name in TUNE]), RATE)


@pytest.mark.parametrize("held", [2**22, 1000], ids=["short", "read twice"])
def test_each_note_is_named_and_the_whole_too(bench, tune, monkeypatch, held):
    monkeypatch.setattr(hearing, "_MOST_BYTES_READ_WHOLE", held)
    (answer,) = bench.json(PREDICT, "tune.wav")
    assert [each["label"] for each in answer["segments"]] == TUNE
    starts = [each["start"] for each in answer["segments"]]
    assert starts == pytest.approx(np.arange(6) / 2, abs=0.03)
    assert answer["label"] == "low"
    assert answer["scores"]["low"] == pytest.approx(4 / 6, abs=0.02)


def test_a_note_is_heard_without_the_end_of_the_last():
    def first_10ms(samples, rate):
        return [np.abs(samples[: rate // 100]).max()]

    hit = np.random.default_rng(0).normal(size=RATE // 2) * np.exp(-np.arange(RATE // 2) / 800)
    ear = hearing.Ear((extractor_of(first_10ms, {}),))
    [rows] = ear.hear(np.r_[pluck(110, decay=1), hit].astype(np.float32), RATE).tables
    assert rows[1, 0] > 1


def test_windows_skip_silence(bench, tune):
    soundfile.write("gap.wav", np.r_[pluck(110, 1), np.zeros(RATE), pluck(440, 1.2)], RATE)
    (answer,) = bench.json(PREDICT, "gap.wav", "--window", 1)
    found = [(each["start"], each["end"], each["label"]) for each in answer["segments"]]
    assert found == [(0, 1, "low"), (2, 3.2, "high")]
    for window in (0, -1, "nan", "inf"):
        bench(PREDICT, "gap.wav", "--window", window, status=2)


def test_a_model_of_phrases_hears_stretches_as_long_as_its_clips(bench, tune):
    for name, hertz in HERTZ.items():
        (bench.root / "phrases" / name).mkdir(parents=True)
        for n in range(5):
            phrase = np.concatenate([pluck(hertz + 3 * n + k * n, 0.25, 20) for k in range(4)])
            soundfile.write(f"phrases/{name}/{n}.wav", phrase, RATE)
    instbench.build_manifest("phrases", folds=2)
    (answer,) = bench.json("predict tune.wav -d phrases --recipe pitch")
    assert [each["end"] for each in answer["segments"]] == [1, 2, 3]


@pytest.mark.parametrize("gap", [0.05, 0.3, 2])
def test_a_finger_noise_is_not_the_note(gap):
    noise = 0.08 * np.random.default_rng(0).normal(size=800) * np.hanning(800)
    (note,) = Sounds.of(np.r_[noise, np.zeros(round(gap * RATE)), pluck(220)], RATE).notes
    assert note.start == pytest.approx(0.05 + gap, abs=0.03)


@pytest.mark.parametrize("decibels", [-30, -45, -55])
@pytest.mark.parametrize("kind", ["hum", "hiss"])
def test_steady_background_is_no_note_and_no_part_of_one(kind, decibels):
    note, pause = pluck(220, 1, decay=2), np.zeros(2 * RATE)
    notes = np.r_[pause, note, pause, note, pause]
    hum = np.sin(2 * np.pi * 50 * np.arange(len(notes)) / RATE)
    background = hum if kind == "hum" else np.random.default_rng(0).normal(size=len(notes))
    sounds = Sounds.of(notes + background * 10 ** (decibels / 20) / 2, RATE)
    assert [each.start for each in sounds.notes] == pytest.approx([2, 5], abs=0.03)
    assert [sounds.is_audible(Span(n, n + 1)) for n in range(4)] == [False, False, True, False]


def test_vibrato_a_swell_an_abrupt_end_and_noise_are_one_sound():
    held = pluck(330, 3, decay=0, vibrato=0.03)
    noise = np.random.default_rng(0).normal(size=3 * RATE)
    for samples in (held, held * np.linspace(0, 1, len(held)) ** 2, noise):
        assert len(Sounds.of(np.pad(samples, RATE), RATE).notes) == 1


def test_notes_depend_on_neither_gain_nor_blocks():
    samples = np.concatenate([pluck(hertz, 0.2) for hertz in (196, 220, 247, 262, 262)])
    finder = NoteFinder()
    for block in np.array_split(samples / 1000, 97):
        finder.add(block, RATE)
    assert finder.finish().notes == Sounds.of(samples, RATE).notes
    assert len(Sounds.of(samples, RATE).notes) == 5


def test_timelines_are_written_as_csv_and_for_audacity(bench, tune):
    write_note(bench.root / "=1+1.wav", 440)
    bench(PREDICT, "tune.wav", "=1+1.wav", "-o", "all.csv")
    rows = read_csv(bench.root / "all.csv")
    assert [row["label"] for row in rows] == [*TUNE, "high"]
    assert rows[-1]["path"] == "'=1+1.wav"
    bench(PREDICT, "tune.wav", "-o", "labels.txt")
    lines = [line.split("\t") for line in (bench.root / "labels.txt").read_text().splitlines()]
    expected = [(float(row["start"]), float(row["end"]), row["label"]) for row in rows[:-1]]
    assert [(float(start), float(end), label) for start, end, label in lines] == expected
    assert bench(PREDICT, "tune.wav", "-o", "-").out.startswith("path,start,end,label,score")
    bench(PREDICT, "notes", "-o", "labels.txt", status=2)
    bench(PREDICT, "tune.wav", "-o", "tune.wav", status=2)
    bench(PREDICT, "tune.wav", "-o", "manifests/a.csv", status=1)


@pytest.mark.parametrize("options", [[], ["--copy"]])
def test_sorting_moves_and_replaces_nothing(bench, tune, options):
    files = [write_note(bench.root / f"library/{n}/a.wav", 110, seed=n) for n in (70, 71)]
    files.append(write_note(bench.root / "library/b.wav", 440, seed=72))
    files.append(bench.write("sorted/low/a.wav", b"mine"))
    before = [file.read_bytes() for file in files]
    for _ in range(2):
        bench(PREDICT, "library", "--sort-into", "sorted", *options)
    placed = [bench.root / "sorted" / n for n in ("low/a (2).wav", "low/a (3).wav", "high/b.wav")]
    assert set(bench.root.glob("sorted/*/*")) == {*placed, files[-1]}
    assert [file.read_bytes() for file in (*files, *placed)] == before + before[:3]
    assert {file.is_symlink() for file in placed} == {not options}
    assert "dataset's audio" in bench(PREDICT, "library", "--sort-into", "notes", status=1).err


def test_links_are_no_copies_and_a_table_in_the_workspace_forbids_no_folder(bench, tune):
    rows = [
        f"{path.relative_to(bench.root)},{path.parent.name}"
        for path in bench.root.glob("notes/*/*")
    ]
    bench.write("table.csv", "\n".join(["path,label", *rows]))
    bench("build-manifest table.csv")
    for options in ([], ["--copy"], ["--copy"]):
        bench(PREDICT, "tune.wav", "--sort-into", "sorted", *options)
    assert sorted(file.is_symlink() for file in bench.root.glob("sorted/*/*")) == [False, True]


def test_each_label_has_a_plain_folder_name_of_its_own():
    labels = ["..", "../up", "/root", "a/b", "a%2Fb", "a\\b", "NUL", ".x", "", "é" * 300, "é" * 301]
    names = list(map(folder_name, labels))
    assert len(set(names)) == len(labels)
    assert not any(set(n) & set("/\\") or n[0] == "." or len(n.encode()) > 255 for n in names)
    assert folder_name("cor anglais (é)") == "cor anglais (é)"


def test_a_sorted_folder_inside_the_library_is_not_sorted_again(bench, tune):
    write_note(bench.root / "library/a.wav", 110, seed=70)
    for _ in range(2):
        answers = bench.json(PREDICT, "library", "--sort-into", "library/sorted", "--copy")
        assert [each["path"] for each in answers] == ["library/a.wav"]
