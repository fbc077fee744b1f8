"""How the commands' time and memory grow with the number of clips."""

from collections.abc import Sequence

from corpora import Corpora
from jobs import BUILD
from timing import Place, Timing, quickest, workspace

from instbench.text_tables import Table


def _timed(place: Place, command: str) -> Timing:
    """Jobs that only read the audio run twice, so that both sizes find it in the page cache."""
    only_reads = command.startswith("verify") or "--with-audio" in command
    return quickest([place.instbench(command) for _ in range(2 if only_reads else 1)])


def scale(corpora: Corpora, sizes: Sequence[int]) -> Table:
    jobs = {
        "build-manifest": BUILD,
        "verify": "verify -d d",
        "build-manifest --seed 1 (splitting)": BUILD + " --seed 1",
        "diff": "diff d@1.0.0 d@2.0.0",
        "features mfcc": "features mfcc -d d -o f.csv",
        "run recipe mfcc-logistic --split holdout": "run recipe mfcc-logistic -d d --split holdout",
        "leaderboard": "leaderboard -d d",
        "export, csv": "export -d d -o d.csv",
        "export, hf with audio": "export -d d --format hf --with-audio -o hf",
        "export, bundle with features": "export -d d --features mfcc -o d.zip",
        "import": "import d.zip --name e",
    }
    columns = []
    for size in sizes:
        with workspace(corpora.folder, corpora.tones(size)) as place:
            columns.append([_timed(place, command) for command in jobs.values()])
    rows = [
        [job, *timings, f"{timings[-1].seconds / timings[0].seconds:.1f}x"]
        for job, *timings in zip(jobs, *columns, strict=True)
    ]
    return Table(["command", *(f"{size:,} clips" for size in sizes), "growth in time"], rows)
