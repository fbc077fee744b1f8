"""One table, in each text format. Users' text stays text in all of them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$#]|\b_|_\b")
_NUMERIC = re.compile(r"[-+]?\d[\d,.]*(%.*| s| Hz)?|-?")


# Only what LaTeX can set with no package, in its default fonts.
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
)
_GREEK_CAPITALS = (
    "A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P - Sigma T Upsilon Phi X Psi Omega"
)
_MATHS = {
    **{chr(0x3B1 + n): name for n, name in enumerate(_GREEK.replace("omicron", "o").split())},
    **{chr(0x391 + n): name for n, name in enumerate(_GREEK_CAPITALS.split())},
    **{"♭": "flat", "♯": "sharp", "♮": "natural", "±": "pm", "\xd7": "times", "\xb5": "mu"},
}
_COMMANDS = {
    **{"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l"},
    **{"Ł": "L", "\u0131": "i", "°": "textdegree", "…": "dots", "|": "textbar"},
    **{"\u2013": "textendash", "—": "textemdash", "\u2018": "lq", "\u2019": "rq"},
    **{"“": "textquotedblleft", "”": "textquotedblright"},
}
_SYMBOLS = {
    **{sign: f"$\\{name}$" if name[1:] else name for sign, name in _MATHS.items()},
    **{sign: f"\\{name}{{}}" for sign, name in _COMMANDS.items()},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0331",
        "`'^~=u.\"rHvdcb",
        strict=True,
    )
)


def percent(fraction: float) -> str:
    return f"{fraction:.1%}"


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.splitlines()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def latex_text(text: str) -> str:
    from tabulate import LATEX_ESCAPE_RULES

    return _for_pdflatex(_one_line(text).translate(str.maketrans(LATEX_ESCAPE_RULES)))


def _one_line(text: object) -> str:
    return " ".join(str(text).split())


def _for_pdflatex(source: str) -> str:
    """A letter that pdflatex lacks would stop it, so it gets code points; XeLaTeX, the letters."""
    parts = []
    spellings = [(each, _spelling(each)) for each in unicodedata.normalize("NFC", source)]
    for lacking, run in groupby(spellings, lambda pair: not pair[1]):
        letters, spelt = zip(*run, strict=True)
        if lacking:
            codes = " ".join(f"U+{ord(letter):04X}" for letter in letters)
            shown = "".join(filter(str.isprintable, letters))
            parts.append(f"\\ifdefined\\Umathcode {shown}\\else({codes})\\fi{{}}")
        else:
            parts += spelt
    return "".join(parts)


def _spelling(letter: str) -> str:
    """Empty if LaTeX has none."""
    base, *marks = list(unicodedata.normalize("NFD", letter))
    spelt = _SYMBOLS.get(base, base if " " <= base <= "~" or base == "\n" else "")
    if not spelt or not set(marks) <= _ACCENTS.keys() or (base != letter and not base.isalpha()):
        return ""
    for mark in marks:
        spelt = f"\\{_ACCENTS[mark]}{{{spelt}}}"
    return spelt


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]

    def text(self) -> str:
        return self._render("simple", self.headers, self.rows)

    def markdown(self) -> str:
        headers, *rows = ([markdown_text(str(c)) for c in r] for r in (self.headers, *self.rows))
        return self._render("pipe", headers, rows)

    def html(self) -> str:
        return str(self._render("html", self.headers, self.rows))

    def latex(self) -> str:
        headers, *rows = (list(map(_one_line, row)) for row in (self.headers, *self.rows))
        table = _for_pdflatex(self._render("latex_booktabs", headers, rows))
        # After a line break, LaTeX would read [ or * as an option of the break.
        return re.sub(r"(?m)^( *)([\[*])", r"\1{}\2", table)

    def _render(self, style: str, headers: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
        from tabulate import tabulate

        columns = zip(*rows, strict=True)
        numeric = [all(_NUMERIC.fullmatch(str(cell)) for cell in column) for column in columns]
        aligns = ["right" if is_numeric else "left" for is_numeric in numeric]
        return tabulate(rows, headers, style, disable_numparse=True, colalign=aligns)
