"""The application, the options that commands share, and printing."""

import re
import sys
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from instbench import __version__
from instbench.workspace import Workspace

if TYPE_CHECKING:
    from instbench.data.dataset import Dataset
    from instbench.data.manifest import Split


def command_group(help: str) -> typer.Typer:
    # Plain help: rich takes longer to import than the rest of `--help` takes to run.
    return typer.Typer(
        help=help,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


app = command_group(
    "Versioned datasets, leak-free splits and a leaderboard for instrument recognition."
)


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"instbench {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


class SplitName(StrEnum):
    cv = "cv"
    holdout = "holdout"
    grouped = "grouped"


DatasetOption = Annotated[
    str, Option("--dataset", "-d", metavar="NAME[@VERSION]", help="By default its newest version.")
]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON document.")]
ClassesOption = Annotated[
    str, Option(metavar="A,B", help="Only these classes.", show_default=False)
]
SplitsOption = Annotated[list[SplitName] | None, Option("--split", help="Repeatable.")]
RecomputeOption = Annotated[
    bool, Option("--recompute", help="From the audio, ignoring every stored feature and result.")
]
JobsOption = Annotated[
    int | None, Option("--jobs", "-j", min=1, help="Cores to use (default: all).")
]
SchedulerOption = Annotated[
    str | None, Option(metavar="ADDRESS", help="Send the work to this Dask scheduler.")
]


def open_dataset(reference: str, classes: str = "") -> "Dataset":
    import csv

    from instbench.data.dataset import Dataset

    # As a CSV row, so that a class with a comma can be quoted.
    return Dataset.open(Workspace(), reference).only(next(csv.reader([classes]), []))


def split_names(chosen: Iterable[SplitName] | None) -> list["Split"]:
    from instbench.data.dataset import split_named

    return [split_named(split) for split in chosen or ()]


def _printable(text: str) -> str:
    """Labels and file names must not drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def say(text: str) -> None:
    print(_printable(text), flush=True)


def warn(text: str) -> None:
    print(_printable(text), file=sys.stderr, flush=True)


def answer(as_json: bool, document: Any, text: Callable[[], str]) -> None:
    """Print a command's result, for a program or for a person."""
    if not as_json:
        say(text())
        return
    import dataclasses
    import json

    import msgspec

    def plain(value: Any) -> Any:
        if dataclasses.is_dataclass(value):
            return vars(value)
        return msgspec.to_builtins(value, enc_hook=str)

    print(json.dumps(document, default=plain), flush=True)
