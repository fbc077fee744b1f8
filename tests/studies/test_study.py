import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from support import GROUPS, write_notes

import instbench


def test_kmeans_covers_the_papers_subsets(bench):
    found = bench.json("explore kmeans")
    assert [len(each["classes"]) for each in found] == [8, 8, 3, 3, 2, 2, 2, 2]
    assert [each["scaling"] for each in found[:2]] == ["raw", "standardised"]
    for each in found:
        table = np.array(each["contingency"])
        best = table[linear_sum_assignment(-table)].sum() / table.sum()
        assert each["accuracy"] == pytest.approx(best)


def test_pca_agrees_with_the_correlation_matrix(bench):
    everything, guitars = bench.json("explore pca")
    values = instbench.compute_features("peaks10").values
    expected = np.linalg.eigvalsh(np.corrcoef(values.T))[::-1][:3] / 30
    assert everything["explained_variance"] == pytest.approx(expected, rel=1e-4)
    assert len(guitars["classes"]) == 3
    assert (bench.root / "pca.png").exists()


def test_peaks_of_a_file_and_of_a_clip(bench, notes):
    file, clip = bench.json("explore peaks -d notes notes/low/g0-0_0.wav high/g0-2_0.wav")
    assert 99 <= file["peaks"][0]["frequency"] <= 121
    assert 396 <= clip["peaks"][0]["frequency"] <= 484


def test_the_mp3_check_measures_features_and_error(bench, notes):
    rough, fine = (bench.json(f"explore mp3 -d notes --kbps {kbps}") for kbps in (16, 160))
    assert 0 < fine["median_feature_change"] < rough["median_feature_change"]
    (result,) = bench.json("run recipe peaks10-svmpoly -d notes --split cv")
    assert rough["stability"]["original_error"] == result["error"]


def test_robustness_sees_a_recipe_that_depends_on_silence(bench, notes):
    found = {e["change"]: e for e in bench.json("explore robustness -d notes --recipe mfcc-svmrbf")}
    assert found["0.5 s of leading silence"]["answers_changed"] > 0.3
    assert found["resampled to 22,050 Hz"]["answers_changed"] == 0


def test_reproduce_resumes_and_names_what_needs_audio(bench, colleague, monkeypatch):
    write_notes(bench.root / "x", dict.fromkeys(["a", "b", "c"], 8), groups=4)
    bench("build-manifest x --folds 2 --pattern", GROUPS)
    report = bench.json("reproduce -d x --guitars a,b -o out")
    text = (bench.root / "out/report.md").read_text(encoding="utf-8")
    assert report["left_out"] == ["Nested feature searches, which run only with --slow."]
    assert all(words in text for words in ("recordings differ", "93.1%", "17.8%", "38.1%", "MP3"))
    assert len(list(bench.root.glob("out/*.png"))) == 3
    (result,) = bench.json("run recipe peaks10-svmpoly -d x --split cv")
    assert (
        report["tables"]["Cross-validation and feature search"][0][1][5] == f"{result['error']:.1%}"
    )

    # Without audio, and with no way to search again.
    bench("export -d x --features peaks10 -o x.zip")
    colleague("import", bench.root / "x.zip")
    (colleague.cache).mkdir(exist_ok=True)
    (colleague.cache / "folds.sqlite").write_bytes((bench.cache / "folds.sqlite").read_bytes())
    monkeypatch.delattr("instbench.evaluation.search.search")
    resumed = colleague.json("reproduce -d x --guitars a,b")
    assert set(report["tables"]) - set(resumed["tables"]) == {
        "Figure 1: spectral peaks",
        "32 kbps MP3",
    }
    assert resumed["tables"].items() <= report["tables"].items()
    assert sum("needs the audio" in reason for reason in resumed["left_out"]) == 2
