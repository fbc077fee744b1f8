"""The one way that work is spread: joblib, on threads, processes or a Dask cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, Literal, TypeVar

from instbench.errors import InstbenchError

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_MOST_CLIPS_ON_THREADS = 1000
_LARGEST_BATCH = 256

_jobs: ContextVar[int] = ContextVar("jobs", default=-1)
_in_worker: ContextVar[bool] = ContextVar("in_worker", default=False)
_on_cluster: ContextVar[bool] = ContextVar("on_cluster", default=False)


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Inside this block, use `jobs` cores (default: all) or the Dask cluster at `scheduler`."""
    with ExitStack() as stack:
        if jobs:
            stack.callback(_jobs.reset, _jobs.set(jobs))
        if scheduler:
            stack.enter_context(_cluster(scheduler))
            stack.callback(_on_cluster.reset, _on_cluster.set(True))
        yield


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise InstbenchError(
            '--scheduler needs Dask. In a clone of instbench, run: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InstbenchError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from None
    with client, joblib.parallel_config(backend="dask"):
        yield


def in_worker() -> bool:
    """Whether this code was called by `parallel_map`, where a progress bar would be one of many."""
    return _in_worker.get()


def parallel_map(
    function: Callable[[Item], Answer],
    items: Sequence[Item],
    on: Literal["threads", "processes", "local threads"] = "threads",
    worthwhile: bool = True,
) -> Iterator[Answer]:
    """Yield `function(item)` for each item, in order, computed in parallel.

    Threads suit work that releases the GIL. A cluster takes over all but "local threads", which
    may share memory. Calls nested in a worker run in sequence, so cores are never oversubscribed.
    """
    if len(items) < 2 or in_worker() or not (worthwhile or _on_cluster.get()):
        yield from map(function, items)
        return

    import joblib
    from threadpoolctl import threadpool_limits

    where: Any = {
        "threads": {"prefer": "threads"},
        "processes": {"prefer": "processes", "initializer": _follow, "initargs": (os.getpid(),)},
        "local threads": {"require": "sharedmem"},
    }[on]
    pool = joblib.Parallel(n_jobs=_jobs.get(), return_as="generator", batch_size=1, **where)
    # joblib warns of the tasks that it drops when a caller stops at an error.
    warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")
    with threadpool_limits(1):
        yield from pool(joblib.delayed(_work)(function, item) for item in items)


def _follow(parent: int) -> None:
    """A worker process leaves Ctrl-C to its parent, and stops if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _work(function: Callable[[Item], Answer], item: Item) -> Answer:
    token = _in_worker.set(True)
    try:
        return function(item)
    finally:
        _in_worker.reset(token)


def threads_or_processes(clips: int) -> Literal["threads", "processes"]:
    """For work that mostly releases the GIL: over many clips, the rest outweighs a slow start."""
    return "threads" if clips < _MOST_CLIPS_ON_THREADS else "processes"


def batches(items: Sequence[Item]) -> list[Sequence[Item]]:
    """Cut small jobs into pieces: enough to share out evenly, each worth sending and saving."""
    size = max(1, min(_LARGEST_BATCH, len(items) // 32))
    return [items[start : start + size] for start in range(0, len(items), size)]
