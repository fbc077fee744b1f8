"""The application, the options that commands share, and printing."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer
from typer import Option
from typer.core import TyperGroup

import instbench
from instbench.files import descriptor_of

if TYPE_CHECKING:
    from instbench import Dataset


# The commands by job, in the order in which a newcomer needs them.
_JOBS = {
    "Get or make a dataset": "list fetch build-manifest derive mix",
    "Check a dataset": "audit verify diff",
    "Evaluate": "run score tune rerun features",
    "Read the results": "leaderboard show compare",
    "Name new audio": "predict fit",
    "Share": "export import",
    "Repeat the two publications": "reproduce explore",
}


class _Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Under their jobs, each with the whole of its first line."""
        left = {name: (c.help or "").partition("\n")[0] for name, c in self.commands.items()}
        sections = {
            job: [(name, left.pop(name)) for name in names.split() if name in left]
            for job, names in (_JOBS.items() if not ctx.parent else ())
        }
        for title, rows in (sections | {"Commands": list(left.items())}).items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl([(f"{name:<14}", text) for name, text in rows])


def command_group(help: str, completion: bool = False) -> typer.Typer:
    # Plain help: rich takes longer to import than the rest of `--help` takes to run.
    return typer.Typer(
        help=help,
        no_args_is_help=True,
        cls=_Commands,
        add_completion=completion,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


app = command_group(
    "Versioned datasets, leak-free splits and a leaderboard for instrument recognition.",
    completion=True,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"instbench {instbench.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


DatasetOption = Annotated[
    str, Option("--dataset", "-d", metavar="NAME[@VERSION]", help="By default its newest version.")
]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON document.")]
ClassesOption = Annotated[
    str, Option(metavar="A,B", help="Only these classes.", show_default=False)
]
SplitOption = Annotated[str, Option(metavar="cv|holdout|grouped")]
SplitsOption = Annotated[
    list[str] | None, Option("--split", metavar="cv|holdout|grouped", help="Repeatable.")
]
ForceOption = Annotated[
    bool, Option("--force", help="Replace files in the folder that are not ours, or were edited.")
]
RecomputeOption = Annotated[
    bool, Option("--recompute", help="From the audio, ignoring every stored feature and result.")
]
JobsOption = Annotated[
    int | None, Option("--jobs", "-j", min=1, help="Cores to use (default: all).")
]
SchedulerOption = Annotated[
    str | None, Option(metavar="ADDRESS", help="Send the work to this Dask scheduler.")
]


def class_names(text: str) -> list[str]:
    """As a CSV row, so that a class with a comma can be quoted."""
    import csv

    return next(csv.reader([text]), [])


def open_dataset(reference: str, classes: str = "") -> "Dataset":
    return instbench.open_dataset(reference, class_names(classes))


# Standard output, while `working` keeps it apart.
_results: list[TextIO] = []


@contextmanager
def working(jobs: int | None, scheduler: str | None = None) -> Iterator[None]:
    """What a plugin or a library prints, here or in a worker, goes to standard error."""
    sys.stdout.flush()
    with open(os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace") as results:
        os.dup2(2, 1)
        _results.append(results)
        try:
            with redirect_stdout(sys.stderr), instbench.workers(jobs, scheduler):
                yield
        finally:
            os.dup2(_results.pop().fileno(), 1)


def is_standard_output(output: Path) -> bool:
    """If so, nothing else is printed there."""
    return descriptor_of(output) == 1


def destination(output: Path) -> Path:
    """Where `-o` leads while `working`, when /dev/stdout would be standard error."""
    return Path(f"/dev/fd/{_results[-1].fileno()}") if is_standard_output(output) else output


def _printable(text: str) -> str:
    """Labels and file names must not drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def say(text: str) -> None:
    print(_printable(text), file=(_results or [sys.stdout])[-1], flush=True)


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
