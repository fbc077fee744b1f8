"""Every command and its Python function, across sizes and formats."""

import sys
from collections import defaultdict
from collections.abc import Sequence

import jobs
from corpora import Corpora, write_many_labels
from jobs import Job
from timing import workspace

from instbench.text_tables import Table

MOST_CLIPS_FOR_SLOW_JOBS = 500


def commands(corpora: Corpora, sizes: Sequence[int], slow: bool) -> Table:
    """`slow` runs the slow jobs on the large inputs too."""
    cells = defaultdict(list)
    for size in sizes:
        audio = corpora.notes(size)
        with workspace(corpora.folder, audio) as one, workspace(corpora.folder, audio) as two:
            for place in (one, two):
                write_many_labels(place.folder)
            for job in jobs.ALL:
                timings: list[object] = ["-", "-"]
                if slow or not job.slow or size <= MOST_CLIPS_FOR_SLOW_JOBS:
                    timings = [
                        one.instbench(job.command) if job.command else "-",
                        two.python(_program(job)),
                    ]
                cells[job.name] += timings
                print(size, job.name, *timings, sep=" | ", file=sys.stderr)
    headers = [f"{size:,}, {way}" for size in sizes for way in ("CLI", "Python")]
    return Table(["command", *headers], [[name, *row] for name, row in cells.items()])


def _program(job: Job) -> str:
    names = ", ".join(sorted(jobs.functions_in(job)))
    return f"from instbench import {names}; {job.call}"


def formats(corpora: Corpora, size: int) -> Table:
    kinds, columns = ("wav", "flac", "mp3"), []
    for format in kinds:
        with workspace(corpora.folder, corpora.notes(size, format)) as place:
            columns.append([place.instbench(job.command) for job in jobs.READING])
    rows = [[job.name, *row] for job, *row in zip(jobs.READING, *columns, strict=True)]
    return Table([f"command, {size:,} clips", *kinds], rows)
