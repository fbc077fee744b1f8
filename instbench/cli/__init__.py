"""The `instbench` command: parse, call the API, print. Commands import what they need."""

import gc
import logging
import os
import sys

from instbench.cli import (  # noqa: F401
    building,
    evaluating,
    exploring,
    features,
    fetching,
    inspecting,
    pair_experiments,
    predicting,
    reporting,
    sharing,
)
from instbench.cli.common import app, warn
from instbench.cli.interrupts import stop_at_once_on_interrupt
from instbench.errors import InstbenchError
from instbench.progress import log


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


_ENVIRONMENT = {
    # Work is spread by clip and by fold; BLAS threads on top of that only slow it down.
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # Worker processes keep each clip's buffers for the next, instead of asking the system anew.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    # After Ctrl-C, joblib's helper process tidies up; it needn't say so.
    "PYTHONWARNINGS": "ignore:resource_tracker",
}


def main() -> None:
    for variable, value in _ENVIRONMENT.items():
        os.environ.setdefault(variable, value)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    stop_at_once_on_interrupt()
    # Imports make many objects and few cycles. Collecting them often, and again on the way out,
    # frees nothing, and takes a quarter of a short command's time.
    gc.set_threshold(200_000)
    _keep_only(sys.argv[1:2])
    status = invoke(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def _keep_only(names: list[str]) -> None:
    """Building the parsers of the other commands takes a twentieth of a short command's time."""
    if named := [
        command
        for command in app.registered_commands
        if command.callback
        and (command.name or command.callback.__name__.replace("_", "-")) in names
    ]:
        app.registered_commands, app.registered_groups = named, []


def invoke(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    log.handlers, log.propagate = [_Notes()], False
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="instbench")
    except SystemExit as stop:
        return int(stop.code or 0)
    except InstbenchError as error:
        warn(f"Error: {error}")
        return error.exit_status
    except OSError as error:
        warn(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        return 1
    return 0
