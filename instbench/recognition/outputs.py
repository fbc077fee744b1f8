"""Answers as a table, as CSV and as Audacity's labels."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from instbench.errors import UsageError, count
from instbench.files import is_stream, write_file
from instbench.recognition.answers import UNKNOWN, Answer, Segment
from instbench.text_tables import Table

_SEGMENTS_SHOWN = 20


def answers_text(answers: Sequence[Answer]) -> str:
    """A row for each file, and the timeline too if there is only one."""
    columns = {
        "file": [each.path for each in answers],
        "label": [each.label for each in answers],
        "family": [_family(each) for each in answers],
        "scores": [_leading(each) for each in answers],
        "sounds": [_sounds(each) for each in answers],
    }
    text = _table(columns)
    if len(answers) == 1 and (segments := answers[0].segments[:_SEGMENTS_SHOWN]):
        columns = {
            "start": [f"{each.start:.2f}" for each in segments],
            "end": [f"{each.end:.2f}" for each in segments],
            "label": [each.label for each in segments],
            "score": [f"{each.score:.2f}" for each in segments],
            "family": [_family(each) for each in segments],
        }
        text += f"\n\n{_table(columns)}"
        if more := len(answers[0].segments) - len(segments):
            text += f"\nand {more:,} more. `-o FILE.csv` or `--json` gives them all."
    return text


def _table(columns: dict[str, list[str]]) -> str:
    used = {name: cells for name, cells in columns.items() if any(cells) or name == "label"}
    return Table(list(used), list(zip(*used.values(), strict=True))).text()


def _family(segment: Segment) -> str:
    return (
        "" if segment.family in (None, UNKNOWN) else f"{segment.family} {segment.family_score:.2f}"
    )


def _leading(answer: Answer) -> str:
    ranked = sorted(answer.scores.items(), key=lambda item: -item[1])
    if answer.family == UNKNOWN:
        return f"(nearest: {ranked[0][0]})"
    return ", ".join(f"{label} {score:.2f}" for label, score in ranked[:3])


def _sounds(answer: Answer) -> str:
    counts = Counter(segment.label for segment in answer.segments)
    commonest = [f"{number} {label or 'none'}" for label, number in counts.most_common(3)]
    rest = sum(number for _, number in counts.most_common()[3:])
    return ", ".join(commonest + [count(rest, "other")] * bool(rest))


def check_format(path: Path, several_files: bool) -> None:
    if path.suffix.lower() not in (".csv", ".txt") and not is_stream(path):
        raise UsageError(f"Can't write {path}. End its name in .csv, or in .txt for Audacity.")
    if several_files and path.suffix.lower() == ".txt":
        raise UsageError(
            f"Audacity's labels, {path}, are for one recording. Give one file, or write a .csv."
        )


def write_timelines(answers: Sequence[Answer], path: Path, suffix: str) -> None:
    if suffix.lower() == ".txt":
        lines = (
            f"{each.start:.6f}\t{each.end:.6f}\t{' '.join(each.label.split())}\n"
            for answer in answers
            for each in answer.timeline
        )
        write_file(path, "".join(lines))
        return
    from instbench.data.ingest.tables import write_csv

    names = Segment.__struct_fields__
    rows = [
        # A name that isn't UTF-8 is spelt out.
        [answer.path.encode(errors="backslashreplace").decode(), *(getattr(each, n) for n in names)]
        for answer in answers
        for each in answer.timeline
    ]
    write_csv(path, [["path", *names], *rows])
