"""Users' two ways to write a feature set: a function of one clip, or a class that takes batches."""

import inspect
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from instbench.arrays import Floats
from instbench.audio import resample
from instbench.errors import UsageError, unknown_name
from instbench.features.extractor import Batch, Extractor, Transform, fingerprint_of
from instbench.features.rows import agree, to_row
from instbench.progress import log

BATCH_SIZE = 16


def adapt(name: str, identity: str, get: Callable[[], Any], params: Mapping[str, Any]) -> Extractor:
    """`get` gives the function or class in any process. `identity` stands for its code."""
    target = get()
    params = changed_parameters(name, _options(target), params)
    return Extractor(
        name,
        fingerprint_of(name, identity, params),
        partial(_load, name, get, params),
        params,
        batch_size=getattr(target, "batch_size", BATCH_SIZE) if _takes_batches(target) else 1,
        # One copy of a model on the GPU, which threads keep fed.
        runs_on="threads" if _wants_device(target) and best_device() != "cpu" else "processes",
    )


def changed_parameters(
    name: str, options: Sequence[inspect.Parameter], params: Mapping[str, Any]
) -> dict[str, Any]:
    """Those that differ from their defaults: writing one out must not change the fingerprint."""
    defaults = {option.name: option.default for option in options}
    if not any(option.kind is option.VAR_KEYWORD for option in options):
        for unknown in sorted(set(params) - set(defaults)):
            raise UsageError(unknown_name(f"parameter of {name}", unknown, defaults))
    # An array's comparison is never plain True.
    return {
        key: value
        for key, value in params.items()
        if key not in defaults or (defaults[key] == value) is not True
    }


def best_device() -> str:
    """As PyTorch names it."""
    try:
        import torch
    except ImportError:
        return "cpu"
    return "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"


def _takes_batches(target: Any) -> bool:
    return hasattr(target, "transform") and (isinstance(target, type) or not callable(target))


def _wants_device(target: Any) -> bool:
    return isinstance(target, type) and "device" in inspect.signature(target).parameters


def _options(target: Any) -> list[inspect.Parameter]:
    if _takes_batches(target):
        return list(inspect.signature(target).parameters.values()) if callable(target) else []
    if not callable(target):
        raise UsageError(
            "A feature set is a function of samples and a rate, or a class with a `transform` "
            f"method, not {type(target).__name__}."
        )
    options = list(inspect.signature(target).parameters.values())
    return options[2:] + [option for option in options[:2] if option.kind is option.VAR_KEYWORD]


def _load(name: str, get: Callable[[], Any], params: Mapping[str, Any]) -> Transform:
    target = get()
    if not _takes_batches(target):
        transform: Transform = partial(clip_by_clip, target, params)
    elif isinstance(target, type):
        device = {"device": best_device()} if _wants_device(target) else {}
        transform = _Batched(name, target(**{**device, **params}))
    else:
        transform = _Batched(name, target)
    # Users' code need not be thread-safe, and a Dask worker may have several threads.
    lock = threading.Lock()

    def one_at_a_time(batch: Batch) -> Sequence[Any]:
        with lock:
            get()  # Another workspace's plugin may have run since.
            return transform(batch)

    return one_at_a_time


def clip_by_clip(
    function: Callable[..., Any], params: Mapping[str, Any], batch: Batch
) -> list[Any]:
    # A copy, as the same samples serve each variant.
    return [function(samples.copy(), rate, **params) for samples, rate in batch]


class _Batched:
    """Gives a model clips of like length and one rate, and sees that none affects another."""

    def __init__(self, name: str, model: Any) -> None:
        self.name, self.model = name, model
        self.size = getattr(model, "batch_size", BATCH_SIZE)
        # The greatest ratio of lengths within a batch that has been found harmless.
        self.safe_ratio = 0.0

    def __call__(self, batch: Batch) -> list[Any]:
        if own := getattr(self.model, "rate", None):
            batch = [(resample(samples, rate, own), own) for samples, rate in batch]
        order = sorted(range(len(batch)), key=lambda n: (batch[n][1], len(batch[n][0])))
        answers: dict[int, Any] = {}
        apart = getattr(self.model, "equal_lengths", False)
        for (rate, _), group in groupby(order, lambda n: (batch[n][1], apart * len(batch[n][0]))):
            waiting = list(group)
            while waiting:
                taken, waiting = waiting[: self.size], waiting[self.size :]
                found = self._checked([batch[n][0] for n in taken], rate)
                answers.update(zip(taken, found, strict=True))
        return [answers[n] for n in range(len(batch))]

    def _checked(self, clips: list[Floats], rate: int) -> list[Any]:
        rows = self._rows(clips, rate)
        ratio = len(clips[-1]) / max(len(clips[0]), 1)
        if len(clips) == 1 or ratio <= self.safe_ratio:
            return rows
        # The shortest is padded most, and either end may be what sets a batch's scale.
        ends = [(rows[n], self._rows([clips[n]], rate)[0]) for n in (0, -1)]
        if all(agree(together, alone, [row.values for row in rows]) for together, alone in ends):
            self.safe_ratio = ratio
            return rows
        log.warning(
            "%s gives a clip other values in a batch than alone, so it gets one clip at a time. "
            "Mask any padding, and normalise each clip by itself.",
            self.name,
        )
        self.size = 1
        return [self._rows([clip], rate)[0] for clip in clips]

    def _rows(self, clips: list[Floats], rate: int) -> list[Any]:
        answers = self.model.transform([clip.copy() for clip in clips], rate)
        if len(answers) != len(clips):
            raise ValueError(f"transform gave {len(answers)} answers for {len(clips)} clips")
        return [to_row(answer) for answer in answers]
