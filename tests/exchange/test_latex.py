import shutil
import subprocess

import pytest
from support import write_notes

from instbench.text_tables import Table, latex_text

LABELS = ["B♭ clarinet", "F♯ flûte", "λύρα", "二胡", "скрипка", "[a]_&%#$ {x}~^", "*ðą🎸"]


def test_letters_are_spelt_in_latex_where_it_has_them():
    assert latex_text("B♭ 50% é") == r"B$\flat$ 50\% \'{e}"
    assert latex_text("e\u0301 Ω ø") == r"\'{e} $\Omega$ \o{}"
    assert "(U+4E8C U+80E1)" in latex_text("二胡")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_pdflatex_compiles_any_label(bench):
    write_notes(bench.root / "二胡é", dict.fromkeys(LABELS, 2))
    bench("build-manifest 二胡é --folds 2")
    for classes in ("", ",".join(LABELS[:-1])):
        bench("run recipe majority -d 二胡é --split cv --classes", classes)
    bench("leaderboard -d 二胡é -o board.tex")
    bench("show majority -d 二胡é -o matrix.tex")
    blocks = [*range(0x530), *range(0x1E00, 0x2300)]
    every = [["".join(map(chr, blocks[at : at + 20]))] for at in range(0, len(blocks), 20)]
    bench.write("every.tex", Table(["letters"], every).latex().encode())
    bench.write(
        "paper.tex",
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        r"\input{board}\input{matrix}\input{every}\end{document}",
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper"]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    assert run.returncode == 0, run.stdout[-1500:]
    for name in ("board.tex", "matrix.tex"):
        assert r"B$\flat$ clarinet" in (bench.root / name).read_text(encoding="utf-8")
