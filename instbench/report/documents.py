"""Titled tables with their notes, as text, Markdown, LaTeX, CSV or an HTML fragment."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from instbench.errors import UsageError, unknown_name
from instbench.text_tables import Table, latex_text, markdown_text


class Section(NamedTuple):
    title: str
    table: Table
    notes: Sequence[str]


@dataclass(frozen=True)
class Document:
    sections: Sequence[Section]
    # The same rows for programs, with figures unrounded.
    records: Sequence[Mapping[str, object]]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for section in self.sections for note in section.notes))

    def render(self, format: str) -> str:
        formats = {
            "table": self._text,
            "markdown": self._markdown,
            "latex": self._latex,
            "csv": self._csv,
            "html": self._html,
        }
        if format not in formats:
            raise UsageError(unknown_name("format", format, formats))
        return formats[format]()

    def _text(self) -> str:
        parts = [f"{title}\n\n{table.text()}" for title, table, _ in self.sections]
        return "\n\n".join([*parts, "\n".join(self.notes)])

    def _markdown(self) -> str:
        parts = [f"## {markdown_text(s.title)}\n\n{s.table.markdown()}" for s in self.sections]
        return "\n\n".join([*parts, "\n".join(f"- {markdown_text(n)}" for n in self.notes)])

    def _latex(self) -> str:
        floats = [
            "\\begin{table*}\n\\centering\n"
            f"\\caption{{{latex_text(' '.join([title + '.', *notes]))}}}\n"
            f"\\resizebox{{\\linewidth}}{{!}}{{%\n{table.latex()}}}\n\\end{{table*}}"
            for title, table, notes in self.sections
        ]
        return "\n\n".join(["% Needs \\usepackage{booktabs,graphicx}", *floats])

    def _csv(self) -> str:
        from instbench.data.ingest.tables import write_rows

        header = list(dict.fromkeys(key for record in self.records for key in record))
        file = io.StringIO()
        write_rows(file, [header, *([each.get(key) for key in header] for each in self.records)])
        return file.getvalue().removesuffix("\n")

    def _html(self) -> str:
        tables = "".join(f"<p>{escape(s.title)}</p>{s.table.html()}" for s in self.sections)
        return f"{tables}<p>{'<br>'.join(map(escape, self.notes))}</p>"
