"""Looking for what could make a dataset's figures misleading."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.data.ingest.lookalikes import lookalikes
from instbench.data.ingest.probes import Probe, probe_files
from instbench.data.losses import describe_bridges
from instbench.data.splits import straddling
from instbench.data.storage.locations import Locator
from instbench.data.storage.verify import how_to_get_audio
from instbench.errors import DoesNotFit, count, some

_CLIPPED_SHARE = 0.001
_NEAR_SILENT_DBFS = -50
# A property gives a label away if this many clips have it, and this share of them one label.
_FEWEST_TELLING_CLIPS, _TELLING_PURITY = 5, 0.95
# Duration gives labels away if it alone removes this share of the errors of always guessing one.
_TELLING_DURATION_GAIN = 0.15


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str


def copy_sets(dataset: Dataset) -> list[list[Clip]]:
    sets = defaultdict(list)
    for clip in dataset.manifest.recordings:
        if clip.copy_set:
            sets[clip.copy_set].append(clip)
    return [clips for clips in sets.values() if len(clips) > 1]


def adjustments(dataset: Dataset) -> list[Finding]:
    """What the data forced on the splits. A build reports these too."""
    return [*_copies(dataset), *_thin_classes(dataset), *_split_limits(dataset)]


def audit(dataset: Dataset) -> list[Finding]:
    return [
        *adjustments(dataset),
        *_group_overlap(dataset),
        *_similar_labels(dataset.classes),
        *_telling_properties(dataset.clips),
        *_levels(dataset),
    ]


def _copies(dataset: Dataset) -> Iterator[Finding]:
    if sets := copy_sets(dataset):
        yield Finding(
            "copies",
            f"Copies of {count(len(sets), 'recording')} were found, in "
            f"{count(sum(map(len, sets)), 'file')}. Splits made here keep copies in one fold.",
        )
    of_file: dict[str, set[str]] = defaultdict(set)
    for clip in dataset.manifest.rows if sets else ():
        of_file[clip.path].update(clip.labels)
    for clips in sets:
        if len({frozenset(of_file[clip.path]) for clip in clips}) > 1:
            named = some(f"{c.path} ({' + '.join(sorted(of_file[c.path]))})" for c in clips)
            yield Finding("label_conflict", f"Copies have different labels: {named}.")


def _thin_classes(dataset: Dataset) -> Iterator[Finding]:
    header = dataset.manifest.header
    folds = len({clip.cv for clip in dataset.clips} - {None})
    if 0 < folds < header.folds and "cv" not in header.official:
        yield Finding(
            "thin_class", f"cv has {count(folds, 'fold')}, as there are so few recordings."
        )
    # The segments and copies of a recording are in one fold, so they count once.
    held = {(name, clip.recording) for clip in dataset.clips for name in clip.labels}
    counts = Counter(name for name, _ in held)
    if thin := [f"{name} ({number})" for name, number in sorted(counts.items()) if number < folds]:
        yield Finding(
            "thin_class",
            f"Fewer recordings than cv has folds, so some folds lack them: {some(thin, 20)}.",
        )


def _split_limits(dataset: Dataset) -> Iterator[Finding]:
    for split in dataset.manifest.splits:
        try:
            sentences = {"split": dataset.untested(split), "leak": dataset.leak(split)}
        except DoesNotFit as error:
            sentences = {"split": str(error)}
        yield from (Finding(kind, text) for kind, text in sentences.items() if text)
    if bridges := describe_bridges(dataset.clips):
        yield Finding("joined_groups", f"{bridges}.")
    if "grouped" not in dataset.manifest.splits:
        reason = "fewer than two classes have two groups that can be held out"
        if not any(dataset.groups):
            reason = "no groups were given (see --pattern and --group-column)"
        yield Finding("split", f"There is no grouped split: {reason}.")
        return
    if ungrouped := dataset.groups.count(""):
        yield Finding("split", f"{count(ungrouped, 'clip')} with no group: each is its own.")
    if untested := sorted({clip.group for clip in dataset.clips if clip.grouped is None}):
        message = f"grouped always trains on {some(untested)}, as a class has no other group."
        yield Finding("split", message)
    placed = (clip for clip in dataset.clips if clip.grouped is not None)
    present = Counter(name for name, _ in {(n, c.grouped) for c in placed for n in c.labels})
    folds = len({clip.grouped for clip in dataset.clips} - {None})
    if lacking := [
        f"{name} ({folds - held})" for name, held in sorted(present.items()) if held < folds
    ]:
        yield Finding(
            "split",
            f"Too few groups to be in all {folds} grouped test folds (folds that lack the class): "
            f"{some(lacking, 20)}.",
        )


def _group_overlap(dataset: Dataset) -> Iterator[Finding]:
    if groups := straddling(dataset.clips, "cv", lambda clip: clip.group):
        yield Finding(
            "group_overlap",
            f"cv trains and tests on the same {count(len(groups), 'group')}, so its error "
            "describes instruments already heard. For new ones, read the grouped error.",
        )


def _similar_labels(classes: Sequence[str]) -> Iterator[Finding]:
    for names in lookalikes(classes):
        *others, last = map(repr, names)
        message = f"{some(others)} and {last} may be one class; --aliases merges them."
        yield Finding("similar_labels", message)


def _telling_properties(clips: Sequence[Clip]) -> Iterator[Finding]:
    # Mixtures are all rendered alike, and the segments of a file share its format.
    clips = [clip for clip in clips if not clip.source.parts]
    files = list({(clip.path, clip.labels): clip for clip in clips}.values())
    totals = Counter(name for clip in files for name in clip.labels)
    properties: list[Callable[[Clip], str]] = [
        lambda clip: f"sample rate {clip.source.files[0].sample_rate:,} Hz",
        lambda clip: f"format {clip.source.files[0].format.upper()}",
        lambda clip: count(clip.source.files[0].channels, "channel"),
    ]
    for describe in properties:
        values = list(map(describe, files))
        sizes = Counter(values)
        for value, labels in sorted(_labels_by(files, values).items()):
            label, most = labels.most_common(1)[0]
            telling = most >= max(_FEWEST_TELLING_CLIPS, _TELLING_PURITY * sizes[value])
            if telling and totals[label] < 0.8 * len(files):
                yield Finding(
                    "shortcut", f"{most} of the {sizes[value]} files with {value} are {label}."
                )
    yield from _telling_duration([clip for clip in clips if len(clip.labels) == 1])


def _telling_duration(clips: Sequence[Clip]) -> Iterator[Finding]:
    totals = Counter(clip.label for clip in clips)
    if len(totals) < 2 or len(clips) < 2 * _FEWEST_TELLING_CLIPS:
        return
    largest_class = max(totals.values())
    seconds = np.array([clip.source.seconds for clip in clips]).round(2)
    ranges = max(2, min(20, len(clips) // 20))
    edges = np.quantile(seconds, np.arange(1, ranges) / ranges)
    # A duration that many clips share exactly gets a range of its own.
    bins = edges.searchsorted(seconds) + edges.searchsorted(seconds, "right")
    right = sum(max(labels.values()) for labels in _labels_by(clips, map(str, bins)).values())
    by_chance = np.sqrt(ranges * len(clips)) / 2
    if right - largest_class > max(
        by_chance, _TELLING_DURATION_GAIN * (len(clips) - largest_class)
    ):
        yield Finding(
            "shortcut",
            f"The duration alone gives the label of {right / len(clips):.0%} of the clips, against "
            f"{largest_class / len(clips):.0%} for always naming the largest class.",
        )


def _labels_by(clips: Sequence[Clip], values: Iterable[str]) -> dict[str, Counter[str]]:
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for clip, value in zip(clips, values, strict=True):
        for name in clip.labels:
            labels[value][name] += 1
    return labels


def _levels(dataset: Dataset) -> Iterator[Finding]:
    locator = Locator.of(dataset.workspace, dataset.manifest.header)
    files = dataset.manifest.files
    here = [(file, places[0]) for file in files if (places := locator.existing(file))]
    # A file of segments may be too long to read at once.
    cut = {clip.path for clip in dataset.manifest.rows if clip.source.position}
    heard: dict[str, Probe] = {}
    for in_spans in (False, True):
        batch = [(file, place) for file, place in here if (file.path in cut) == in_spans]
        probes = probe_files(dataset.workspace, [place for _, place in batch], in_spans)
        heard |= {
            file.path: probe
            for (file, _), probe in zip(batch, probes, strict=True)
            if isinstance(probe, Probe) and probe.sha256 == file.sha256
        }
    if unheard := len(files) - len(heard):
        yield Finding(
            "unchecked",
            f"Levels were not checked for {count(unheard, 'file')} whose audio is missing or has "
            f"changed. {how_to_get_audio(dataset.manifest)}",
        )
    affected = defaultdict(list)
    for path, probe in heard.items():
        if probe.clipped >= _CLIPPED_SHARE:
            affected["clipping", "clipping at full scale"].append(path)
        if probe.peak < 10 ** (_NEAR_SILENT_DBFS / 20):
            affected["near_silence", f"near silence, below {_NEAR_SILENT_DBFS} dBFS"].append(path)
        for warning in probe.warnings:
            affected["audio", warning].append(path)
    for (kind, fault), paths in affected.items():
        number = count(len(paths), "file" if cut else "clip")
        yield Finding(kind, f"{number}: {fault} ({some(paths)}).")
