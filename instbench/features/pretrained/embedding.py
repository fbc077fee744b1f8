"""From clips to embeddings: each is cut into windows, and pooled over the frames of them all."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil

import numpy as np
import torch

from instbench.arrays import Floats
from instbench.audio import resample
from instbench.errors import UsageError
from instbench.features.extractor import Batch
from instbench.features.pretrained import Options, layer_label
from instbench.features.pretrained.encoders import load_encoder
from instbench.features.pretrained.weights import Weights
from instbench.features.rows import Row
from instbench.parallel import in_worker


class Embedder:
    """Several threads may call it at once."""

    def __init__(self, weights: Weights, options: Options) -> None:
        self.encoder = encoder = load_encoder(weights, options)
        self.pooling = options.pooling
        self.labels = ["own_"] if self.pooling == "own" else [*map(layer_label, options.layers)]
        self.window = round(encoder.rate * (options.window or 0)) or encoder.window
        if encoder.fixed_window and self.window > encoder.window:
            raise UsageError(
                f"{options.name} hears {encoder.window / encoder.rate:.2f} s at once, so its "
                "window can't be longer."
            )
        self._threads = torch.get_num_threads()

    def __call__(self, batch: Batch) -> list[Row]:
        clips = [resample(samples, rate, self.encoder.rate) for samples, rate in batch]
        # Of equal length, so that no clip ends in a scrap.
        windows = [
            (number, window)
            for number, clip in enumerate(clips)
            for window in np.array_split(clip, max(1, ceil(len(clip) / self.window)))
        ]
        windows.sort(key=lambda each: len(each[1]))
        pools = [_Pool() for _ in clips]
        with self._one_core_each(), torch.inference_mode():
            frames = self.encoder.frames([window for _, window in windows])
            for (number, _), layers in zip(windows, frames, strict=True):
                pools[number].add([layer.cpu().numpy() for layer in layers])
        return [self._row(pool) for pool in pools]

    def _row(self, pool: "_Pool") -> Row:
        layers = pool.result(self.pooling)
        names = [
            f"{label}{number + 1}"
            for label, values in zip(self.labels, layers, strict=True)
            for number in range(len(values))
        ]
        return Row(np.concatenate(layers, dtype=np.float32), tuple(names))

    @contextmanager
    def _one_core_each(self) -> Iterator[None]:
        """Cores that each take their own clips are faster than cores that share a matrix."""
        torch.set_num_threads(1 if in_worker() else self._threads)
        try:
            yield
        finally:
            torch.set_num_threads(self._threads)


class _Pool:
    """Each window's count, mean, mean square and maximum, for each layer."""

    def __init__(self) -> None:
        self._windows: list[list[Floats]] = []

    def add(self, layers: Sequence[Floats]) -> None:
        wide = (frames.astype(float) for frames in layers)
        self._windows.append(
            [
                np.array([np.full(f.shape[1], len(f)), f.mean(0), (f**2).mean(0), f.max(0)])
                for f in wide
            ]
        )

    def result(self, pooling: str) -> list[Floats]:
        return [_pooled(np.array(layer), pooling) for layer in zip(*self._windows, strict=True)]


def _pooled(windows: Floats, pooling: str) -> Floats:
    counts, means, squares, peaks = windows.swapaxes(0, 1)
    mean, square = (np.average(each, 0, counts) for each in (means, squares))
    if pooling == "mean_std":
        return np.concatenate([mean, np.sqrt((square - mean**2).clip(0))])
    return peaks.max(0) if pooling == "max" else mean
