"""Commands that get a dataset's audio, and check it."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import instbench
from instbench.cli.common import (
    DatasetOption,
    JobsOption,
    JsonOption,
    answer,
    app,
    open_dataset,
    warn,
    working,
)
from instbench.errors import count
from instbench.workspace import DEFAULT_DATASET


@app.command()
def fetch(
    dataset: DatasetOption = DEFAULT_DATASET,
    mirror: Annotated[
        str | None,
        Option(
            envvar="INSTBENCH_MIRROR",
            metavar="DIR_OR_URL",
            help="Use the clips, archives or unpacked folder that are here.",
        ),
    ] = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Download a dataset, build it if it is new, and print its folder."""
    from instbench.api.fetching import try_fetching

    with working(jobs):
        fetched = try_fetching(dataset, mirror)
    warn(f"Fetched {count(fetched.downloaded, 'clip')}.")
    answer(as_json, fetched, lambda: str(fetched.folder))
    fetched.check()


@app.command()
def verify(
    dataset: DatasetOption = DEFAULT_DATASET,
    audio: Annotated[
        Path | None,
        Option(metavar="DIR", help="Find the clips here, by checksum, and remember it."),
    ] = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the audio against the manifest."""
    from instbench.api.verifying import verdict

    opened = open_dataset(dataset)
    with working(jobs):
        state = instbench.verify(opened, audio)
    answer(as_json, {"ok": state.ok, **vars(state)}, lambda: verdict(opened, state))
    if not state.ok:
        raise typer.Exit(1)
