"""A small convolutional network for spectrograms, as a scikit-learn classifier.

To start your own, copy this file to recipes/mynet.py, and write `model = "mynet"` in a recipe.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from torch import Generator, Tensor, nn
from torch.nn import functional

from instbench.arrays import Array, Floats
from instbench.features.adapters import best_device
from instbench.progress import progress_bar

# Each convolution's channels, and its steps along the bands and the frames.
LAYERS = ((16, (2, 2)), (32, (2, 2)), (64, (2, 2)), (96, (2, 1)), (128, (2, 2)))
# Fainter sound says more about the room and the codec than about the instrument.
FLOOR_DB = -60


class Network(nn.Module):
    """From clips, by channel, band and frame, to a logit for each class."""

    def __init__(self, inputs: int, classes: int, width: float, rng: Generator) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        inputs += 1
        for channels, stride in LAYERS:
            outputs = ceil(channels * width)
            convolution = nn.Conv2d(inputs, outputs, (5, 3), stride, padding=(2, 1), bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
            inputs = outputs
        self.body, self.head = nn.Sequential(*layers), nn.Linear(2 * inputs, classes, bias=False)
        for weights in (each for each in self.parameters() if each.ndim > 1):
            nn.init.kaiming_uniform_(weights, a=5**0.5, generator=rng)

    def forward(self, clips: Tensor) -> Tensor:
        # A convolution can't tell how high a band is, so one more channel says it.
        height = torch.linspace(-2, 2, clips.shape[2], device=clips.device)[:, None]
        x = torch.cat([clips, height.expand_as(clips[:, :1])], dim=1)
        x = self.body(x.contiguous(memory_format=torch.channels_last))
        return self.head(torch.cat([x.mean((2, 3)), x.amax((2, 3))], dim=1))


def loudness(clips: Tensor) -> Tensor:
    """From dB to numbers around 0, on a scale that gives partials more weight than the gaps."""
    below_peak = clips - clips.amax((2, 3), keepdim=True)
    return 5 * (torch.exp(below_peak.clamp(min=FLOOR_DB) / 30) - 0.3)


def augmented(clips: Tensor, rng: Generator) -> Tensor:
    """Each clip as another instrument and microphone might give it. The values are in dB."""
    count, _, bands, frames = clips.shape

    def uniform(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(count, 1, 1, 1, generator=rng)

    height, age = torch.linspace(0, 1, bands)[:, None], torch.linspace(0, 1, frames) ** 2
    shifted = torch.arange(bands)[:, None] + uniform(-5.5, 5.5).round().long()
    clips = clips.gather(2, shifted.clamp(0, bands - 1).expand_as(clips))
    equaliser = sum(uniform(-8, 8) / n**0.5 * torch.cos(torch.pi * n * height) for n in range(1, 7))
    high_cut = -300 * (height - uniform(0.85, 1.4)).clamp(min=0)
    clips = clips + (equaliser + high_cut) + uniform(-20, 8) * age
    # Measured from the peak again, and above a floor of noise.
    return torch.maximum(clips - clips.amax((2, 3), keepdim=True), uniform(-75, -45))


class ConvNet(ClassifierMixin, BaseEstimator):
    """`X` holds clips by band and frame, or by channel too. It may be a file, mapped to memory.

    `y` is a label for each clip, or else has a column for each class: 1, 0, or -1 for unobserved.
    It trains for a set number of epochs, so no clip is held out to decide when to stop.
    """

    # instbench reads these: one network serves all the labels, and levels stay in dB.
    takes_many_labels = True
    wants_standardising = False

    def __init__(
        self,
        epochs: int = 32,
        batch_size: int = 32,
        learning_rate: float = 0.004,
        weight_decay: float = 0.05,
        width: float = 1.0,
        decibels: bool = True,
        mixup: float = 0.4,
        device: str | None = None,
        threads: int = 1,
        random_state: int = 0,
    ) -> None:
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.width = width
        self.decibels = decibels
        self.mixup = mixup
        self.device = device
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Array, y: Array) -> Self:
        if min(self.epochs, self.batch_size - 1, self.width, self.threads) <= 0:
            raise ValueError("epochs, width and threads must be above 0, and batch_size above 1")
        if not 0 <= self.mixup <= 1:
            raise ValueError("mixup must be from 0 to 1")
        y = np.asarray(y)
        self.many_labels_ = y.ndim == 2
        if self.many_labels_:
            self.classes_ = np.arange(y.shape[1])
        else:
            self.classes_, y = np.unique(y, return_inverse=True)
        self.device_ = self.device or best_device()
        rng = Generator().manual_seed(self.random_state)
        with self._repeatable():
            sample = _clips(X[:: ceil(len(X) / self.batch_size)])
            # Standardised or linear values would be drowned by changes of several dB.
            if self.decibels and 0 < sample.std() < 3:
                raise ValueError("it needs levels in dB, or else decibels = false")
            network = Network(sample.shape[1], len(self.classes_), self.width, rng)
            self.network_ = network.to(self.device_)
            self._train(X, torch.tensor(y), rng)
        return self

    def _train(self, X: Array, targets: Tensor, rng: Generator) -> None:
        # Of nearly equal size, as a last batch of one clip couldn't be normalised.
        batches = max(1, len(X) // self.batch_size)
        steps, weights = self.epochs * batches, self.network_.parameters()
        optimiser = torch.optim.AdamW(weights, weight_decay=self.weight_decay, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, self.learning_rate, steps)
        with progress_bar("Training", steps, "batches") as bar:
            for _ in range(self.epochs):
                for rows in torch.randperm(len(X), generator=rng).tensor_split(batches):
                    optimiser.zero_grad()
                    self._batch_loss(_clips(X[rows.numpy()]), targets[rows], rng).backward()
                    optimiser.step()
                    schedule.step()
                    bar.update()

    def _batch_loss(self, clips: Tensor, targets: Tensor, rng: Generator) -> Tensor:
        """Each clip is blended with the one before it, and so is its loss."""
        clips = loudness(augmented(clips, rng)) if self.decibels else clips
        clips, targets = clips.to(self.device_), targets.to(self.device_)
        share = self.mixup * float(torch.rand(1, generator=rng))
        logits = self.network_(clips.lerp(clips.roll(1, 0), share))
        return self._loss(logits, targets).lerp(self._loss(logits, targets.roll(1, 0)), share)

    def _loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        if not self.many_labels_:
            return functional.cross_entropy(logits, targets, label_smoothing=0.1)
        present, observed = (targets == 1).float(), (targets >= 0).float()
        return functional.binary_cross_entropy_with_logits(logits, present, observed)

    def predict_proba(self, X: Array) -> Floats:
        check_is_fitted(self)
        self.network_.eval()
        size = self.batch_size
        batches = (_clips(X[row : row + size]) for row in range(0, len(X), size))
        with self._repeatable(), torch.inference_mode():
            inputs = map(loudness, batches) if self.decibels else batches
            outputs = [self.network_(batch.to(self.device_)).cpu() for batch in inputs]
        if not (logits := torch.cat(outputs).double()).isfinite().all():
            raise ValueError("its training diverged. Lower the learning_rate")
        return (logits.sigmoid() if self.many_labels_ else logits.softmax(dim=1)).numpy()

    def predict(self, X: Array) -> Array:
        scores = self.predict_proba(X)
        return (scores > 0.5).astype(int) if self.many_labels_ else self.classes_[scores.argmax(1)]

    @contextmanager
    def _repeatable(self) -> Iterator[None]:
        """Sums round differently on another number of threads, and dropout draws on one seed."""
        threads = torch.get_num_threads()
        torch.set_num_threads(self.threads)
        try:
            with torch.random.fork_rng(), torch.backends.cudnn.flags(True, deterministic=True):
                torch.manual_seed(self.random_state)
                yield
        finally:
            torch.set_num_threads(threads)


def _clips(values: Any) -> Tensor:
    clips = torch.tensor(np.asarray(values), dtype=torch.float32)
    if clips.ndim not in (3, 4):
        raise ValueError(
            "it needs features by band and frame, such as `spectrogram`, and each clip's have the "
            f"shape {tuple(clips.shape[1:])}"
        )
    return clips if clips.ndim == 4 else clips[:, None]


# What a file in recipes/ must define to be a model.
model = ConvNet
