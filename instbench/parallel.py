"""The one way that work is spread: joblib, on threads, processes or a Dask cluster."""

import os
import pickle
import re
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Literal, TypeVar

from instbench.errors import InstbenchError
from instbench.progress import log

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_MOST_CLIPS_ON_THREADS = 1000
_LARGEST_BATCH = 256
_SECONDS_TO_WAIT_FOR_WORKERS = 60

_jobs: ContextVar[int] = ContextVar("jobs", default=-1)
_in_worker: ContextVar[bool] = ContextVar("in_worker", default=False)
_client: ContextVar[Any] = ContextVar("client", default=None)

_loaded: dict[str, tuple[str, Any]] = {}
_loading = threading.RLock()


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Inside this block, use `jobs` cores (default: all) or the Dask cluster at `scheduler`."""
    with ExitStack() as stack:
        if jobs:
            stack.callback(_jobs.reset, _jobs.set(jobs))
        if scheduler:
            stack.callback(_client.reset, _client.set(stack.enter_context(_cluster(scheduler))))
        yield


@contextmanager
def _cluster(address: str) -> Iterator[Any]:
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
        yield client


def _wait_for_a_worker(client: Any) -> None:
    if client.nthreads():
        return
    place = f"The Dask scheduler at {client.scheduler.address} has no workers"
    log.warning("%s yet. Waiting up to %d s for one.", place, _SECONDS_TO_WAIT_FOR_WORKERS)
    try:
        # A task, as an adaptive cluster starts workers only when it has one.
        client.submit(int, pure=False).result(timeout=_SECONDS_TO_WAIT_FOR_WORKERS)
    except TimeoutError:
        raise InstbenchError(
            f"{place}. If they are queued, run this again once one has started; or start one "
            "with `dask worker`."
        ) from None


def new_ticket() -> str:
    return os.urandom(8).hex()


def once_per_worker(slot: str, ticket: str, load: Callable[[], Answer]) -> Answer:
    """What `load` gives, kept by this process until the slot is asked for with another ticket."""
    with _loading:
        if slot not in _loaded or _loaded[slot][0] != ticket:
            _loaded.pop(slot, None)
            _loaded[slot] = ticket, load()
        return _loaded[slot][1]


def cores() -> int:
    """How many jobs run side by side."""
    import joblib

    if client := _client.get():
        return max(1, sum(client.nthreads().values()))
    return int(joblib.effective_n_jobs(_jobs.get()))


def in_worker() -> bool:
    """Whether this code was called by `parallel_map`, where a progress bar would be one of many."""
    return _in_worker.get()


def parallel_map(
    function: Callable[[Item], Answer],
    items: Iterable[Item],
    on: Literal["threads", "processes", "local threads"] = "threads",
    worthwhile: bool = True,
) -> Iterator[Answer]:
    """Yield `function(item)` for each item, in order, computed in parallel.

    Threads suit work that releases the GIL. A cluster takes over all but "local threads", which
    may share memory. Calls nested in a worker run in sequence, so cores are never oversubscribed.
    An iterator of items is drawn on only as workers come free.
    """
    client = None if on == "local threads" else _client.get()
    few = isinstance(items, Sized) and len(items) < (1 if client else 2)
    if few or in_worker() or not (worthwhile or client):
        yield from map(function, items)
        return

    import joblib
    from threadpoolctl import threadpool_limits

    if client:
        _check_sendable(function)
        _wait_for_a_worker(client)
    elif on == "processes":
        function = partial(_in_surroundings, os.getcwd(), dict(os.environ), function)
    where: Any = {
        "threads": {"prefer": "threads"},
        "processes": {"prefer": "processes", "initializer": _follow, "initargs": (os.getpid(),)},
        "local threads": {"require": "sharedmem"},
    }[on]
    pool = joblib.Parallel(n_jobs=_jobs.get(), return_as="generator", batch_size=1, **where)
    # joblib warns of the tasks that it drops when a caller stops at an error.
    warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")
    try:
        with threadpool_limits(1):
            yield from pool(joblib.delayed(_work)(function, item) for item in items)
    except Exception as error:
        if isinstance(error, InstbenchError) or hasattr(error, "raised_by_job"):
            raise
        raise _failure_of_workers(error) from error


def _check_sendable(function: Callable[..., Any]) -> None:
    """Dask would only log the fault, and wait for ever."""
    import cloudpickle

    try:
        cloudpickle.dumps(function, buffer_callback=lambda _array: None)
    except Exception as error:
        raise _failure_of_workers(pickle.PicklingError(error)) from error


def _failure_of_workers(error: Exception) -> InstbenchError:
    # By name, as Dask need not be installed.
    if type(error).__name__ in ("TerminatedWorkerError", "KilledWorker"):
        return InstbenchError(
            "A worker process was killed, by a lack of memory or by a crash in compiled code. "
            "What had finished is kept. Run it again, with fewer --jobs if memory is short."
        )
    # joblib gives the cause as the text of a traceback.
    errors = re.findall(r"^[\w.]+Error: (.*)", str(error.__cause__), re.MULTILINE)
    cause = errors[-1] if errors else error
    if isinstance(error, pickle.PicklingError):
        return InstbenchError(
            f"The job can't be sent to worker processes ({cause}). Put its code in a plugin in "
            "recipes/, which each worker loads for itself, or use one core: --jobs 1."
        )
    return InstbenchError(
        f"The workers couldn't run the job ({type(error).__name__}: {cause}). Check that they are "
        "running, with the same Python, instbench and libraries as here."
    )


def _follow(parent: int) -> None:
    """A worker process leaves Ctrl-C to its parent, and stops if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _in_surroundings(
    folder: str, variables: dict[str, str], function: Callable[[Item], Answer], item: Item
) -> Answer:
    """Worker processes are reused, and a plugin may open a relative path in another workspace."""
    os.chdir(folder)
    os.environ.update(variables.items() - os.environ.items())
    return function(item)


def _work(function: Callable[[Item], Answer], item: Item) -> Answer:
    token = _in_worker.set(True)
    try:
        return function(item)
    except Exception as error:
        vars(error)["raised_by_job"] = True
        raise
    finally:
        _in_worker.reset(token)


def threads_or_processes(clips: int) -> Literal["threads", "processes"]:
    """For work that mostly releases the GIL: over many clips, the rest outweighs a slow start."""
    return "threads" if clips < _MOST_CLIPS_ON_THREADS else "processes"


def batch_size(items: int) -> int:
    """For small jobs: enough pieces to share out evenly, each worth sending and saving."""
    return max(1, min(_LARGEST_BATCH, items // 32))


def batches(items: Sequence[Item]) -> list[Sequence[Item]]:
    size = batch_size(len(items))
    return [items[start : start + size] for start in range(0, len(items), size)]
