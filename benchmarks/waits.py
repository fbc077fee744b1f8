"""Waits that have a target of their own, and no peer."""

import json

from corpora import Corpora, fetched
from jobs import BUILD
from timing import workspace

from instbench.text_tables import Table


def run_all(corpora: Corpora, clips: int) -> Table:
    with workspace(corpora.folder, corpora.notes(clips)) as place:
        place.instbench(BUILD)
        timing = place.instbench("run all -d d")
    first = f"{timing.seconds_to_first_output:.1f} s, {timing.output.split()[0]}"
    return Table(["job", "first result", "in all"], [[f"run all, {clips:,} clips", first, timing]])


def predict_folder(corpora: Corpora) -> Table:
    with workspace(corpora.folder, fetched("rock8")) as place:
        timing = place.instbench("predict audio/ --json")
    files = len(json.loads(timing.output))
    row = [f"predict, rock8's {files:,} files", timing, f"{files / timing.seconds:.0f}"]
    return Table(["job", "time", "files a second"], [row])
