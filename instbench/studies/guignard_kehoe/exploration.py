"""Looking at the features without a classifier: clusters, components and spectra."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from instbench.arrays import Floats
from instbench.audio import AudioError, decode, read_file
from instbench.data.dataset import Dataset
from instbench.data.storage.reading import find_sounds
from instbench.errors import DoesNotFit, InstbenchError, UsageError, unknown_name
from instbench.features.sets import peaks10
from instbench.features.store import feature_table, resolve_features

GUITARS = ("acoustic_guitar", "electric_bass", "electric_guitar")
KMEANS_SUBSETS = (GUITARS, ("cymbal", "electric_guitar"), ("electric_guitar", "tenor_drum"))
_FIGURE_1_CLASSES = ("electric_bass", "electric_guitar")
_FIGURE_1_HZ = 110


@dataclass(frozen=True)
class Clustering:
    classes: tuple[str, ...]
    scaling: str
    accuracy: float
    adjusted_rand_index: float
    # True classes in rows; each cluster is in the column of the class that it is matched with.
    contingency: list[list[int]]


@dataclass(frozen=True)
class Projection:
    dataset: Dataset
    explained: list[float]
    points: Floats


@dataclass(frozen=True)
class ClipSpectrum:
    path: str
    frequencies: Floats
    shares: Floats
    peaks: list[peaks10.Peak]


def subsets_of(dataset: Dataset, subsets: Iterable[Sequence[str]]) -> list[Dataset]:
    """The dataset and, unless classes were chosen, each subset that it has and is larger than."""
    if dataset.subset:
        return [dataset]
    return [dataset, *(dataset.only(s) for s in subsets if set(s) < set(dataset.classes))]


def _values(dataset: Dataset, features: str) -> Floats:
    if dataset.labels.ndim > 1 or len(dataset.classes) < 2:
        raise DoesNotFit(f"This needs two or more classes and one label a clip, unlike {dataset}.")
    return feature_table(dataset, resolve_features(dataset, features, {})).flat.astype(float)


def cluster(dataset: Dataset, features: str) -> list[Clustering]:
    """K-Means with one cluster per class, on raw and on standardised features."""
    from sklearn.metrics import adjusted_rand_score, confusion_matrix
    from sklearn.preprocessing import scale

    from instbench.models.kmeans import MatchedKMeans

    raw, truth = _values(dataset, features), dataset.targets[:, 0]
    found = []
    for scaling, values in (("raw", raw), ("standardised", scale(raw))):
        matched = MatchedKMeans().fit(values, truth).predict(values)
        accuracy, index = (matched == truth).mean(), adjusted_rand_score(truth, matched)
        table = confusion_matrix(truth, matched).tolist()
        found.append(Clustering(dataset.classes, scaling, float(accuracy), float(index), table))
    return found


def project(dataset: Dataset, features: str) -> Projection:
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import scale

    values = _values(dataset, features)
    if min(values.shape) < 3:
        raise DoesNotFit("Three components need at least three clips and three features.")
    pca = PCA(3, random_state=0)
    points = pca.fit_transform(scale(values))
    return Projection(dataset, pca.explained_variance_ratio_.tolist(), points)


def spectrum_of(dataset: Dataset, name: str) -> ClipSpectrum:
    """`name` is an audio file, or else a clip's path in the dataset."""
    clips = {clip.name: clip for clip in dataset.clips}
    if Path(name).is_file():
        try:
            audio = decode(read_file(Path(name)))
        except AudioError as error:
            raise InstbenchError(f"{name}: {error}") from None
    elif name in clips:
        audio = find_sounds(
            dataset.workspace, dataset.manifest, [clips[name]], "Plotting a spectrum"
        )[0].audio()
    else:
        raise UsageError(unknown_name("file or clip", name, list(clips)[:5000]))
    frequencies, shares = peaks10.spectrum(audio.samples, audio.rate)
    return ClipSpectrum(name, frequencies, shares, peaks10.strongest_peaks(frequencies, shares))


def same_note(dataset: Dataset) -> list[str]:
    """From each of two classes, the clip whose lowest clear peak is nearest to the note A2."""
    classes = _FIGURE_1_CLASSES if set(_FIGURE_1_CLASSES) <= set(dataset.classes) else None
    paths = []
    values = _values(dataset, "peaks10")
    lowest = np.where(values[:, 1::3] > 0.01, values[:, 0::3], np.inf).min(axis=1)
    for label in classes or dataset.classes[:2]:
        distance = np.where(dataset.labels == label, np.abs(lowest - _FIGURE_1_HZ), np.nan)
        paths.append(dataset.clips[np.nanargmin(distance)].name)
    return paths
