"""A dataset's feature values: from the cache, from a published table, or else from the audio."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from instbench.arrays import Floats
from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.data.storage.reading import find_sounds
from instbench.errors import InstbenchError
from instbench.features.extraction import TONE, Outcome, Request, extract
from instbench.features.extractor import Extractor
from instbench.features.freshness import Check, Checker, setting_of, tone_request
from instbench.features.joining import join_tables
from instbench.features.layers import CACHED, COMPUTED, FeatureCache, Layer, travelling_layers
from instbench.features.layers import IMPORTED as IMPORTED
from instbench.features.layers import PUBLISHED as PUBLISHED
from instbench.features.loading import load_features
from instbench.features.rows import Row
from instbench.features.table import FeatureTable as FeatureTable
from instbench.features.table import PartialTable
from instbench.parallel import new_ticket
from instbench.progress import log


def resolve_features(
    dataset: Dataset, name: str, params: Mapping[str, Any], trusted: bool = False
) -> Extractor:
    return load_features(dataset.workspace, name, params, trusted, dataset.manifest.header)


def feature_table(
    dataset: Dataset,
    features: Extractor,
    recompute: bool = False,
    clips: Sequence[Clip] | None = None,
    *,
    for_new_audio: bool = False,
) -> FeatureTable:
    """The values of each of the dataset's clips, or of each of `clips`.

    `for_new_audio` says that they will meet values which are computed today, so they are checked
    even if their own audio is gone.
    """
    return feature_tables(dataset, [features], recompute, clips, for_new_audio=for_new_audio)[0]


def feature_tables(
    dataset: Dataset,
    sets: Sequence[Extractor],
    recompute: bool = False,
    clips: Sequence[Clip] | None = None,
    *,
    for_new_audio: bool = False,
) -> list[FeatureTable]:
    """The same for a feature set and its variants, from one pass over the audio."""
    if sets[0].parts:
        by_part = [
            feature_tables(dataset, parts, recompute, clips, for_new_audio=for_new_audio)
            for parts in zip(*(features.parts for features in sets), strict=True)
        ]
        cache = dataset.workspace.cache
        return [
            join_tables(each, tables, cache) for each, *tables in zip(sets, *by_part, strict=True)
        ]
    clips = dataset.clips if clips is None else clips
    ids = [clip.id for clip in clips]
    distinct = dict(zip(ids, clips, strict=True))
    drafts = [_Draft(dataset, features, ids) for features in sets]
    if not recompute or sets[0].table:
        for draft in drafts:
            draft.find_layers(distinct)
        _keep_current_layers(dataset, drafts, distinct, for_new_audio)
        for draft in drafts:
            draft.read_layers()
    _compute_missing(dataset, drafts, distinct)
    return [draft.table.finish(clips) for draft in drafts]


class _Draft:
    """One feature set's table, the layers that it draws on, and the one that it adds to."""

    def __init__(self, dataset: Dataset, features: Extractor, ids: Sequence[str]) -> None:
        self.dataset, self.features = dataset, features
        self.table = PartialTable(features, ids, dataset.workspace.cache)
        self.cache = FeatureCache(dataset, features)
        self.setting = setting_of(dataset, features)
        self.layers: list[Layer] = []
        self.covered = self.outdated = False
        self.key, self.tone = new_ticket(), b""

    def find_layers(self, clips: Mapping[str, Clip]) -> None:
        if self.features.table:
            self.layers = [self.features.table(self.dataset, clips)]
            return
        ids = list(clips)
        # With no code to check it by, another workspace's cache can't stand in for a table.
        self.layers = self.cache.layers(ids) if self.features.loader else []
        held = {clip_id for layer in self.layers for clip_id in layer.ids}
        if len(held) < len(ids):
            for layer in travelling_layers(self.dataset, self.features, ids):
                if len(layer.ids) == len(ids):
                    self.layers, held = [layer], set(ids)
                    break
                self.layers.append(layer)
                held.update(layer.ids)
        self.covered = len(held) == len(ids)

    def trust(self, layer: Layer) -> None:
        if layer.origin == CACHED:
            self.key, self.tone = layer.key, layer.tone

    def start_again(self) -> None:
        self.cache.retire(self.layers)
        self.layers, self.outdated = [], True
        self.key, self.tone = new_ticket(), b""

    def read_layers(self) -> None:
        for layer in self.layers:
            self.table.expect(layer.layout, f"Values {layer.origin}")
            self.table.add(layer.origin, layer.read(list(layer.ids)))

    def take(self, outcomes: Sequence[Outcome], clips: Mapping[str, Clip]) -> None:
        """Keep what was computed, though some of it failed."""
        rows: dict[str, Floats] = {}
        try:
            for clip_id, _, row, _ in sorted(outcomes, key=lambda o: not isinstance(o.row, Row)):
                if clip_id == TONE:
                    self.tone = row.values.astype("<f4").tobytes() if isinstance(row, Row) else b""
                elif isinstance(row, InstbenchError):
                    raise row
                else:
                    self.table.expect(row.layout, clips[clip_id].name)
                    rows[clip_id] = row.values
        finally:
            self.table.add(COMPUTED, rows.items())
            if rows and self.table.layout and self.features.worth_storing:
                fits = len(self.tone) == next(iter(rows.values())).nbytes
                self.cache.add(self.key, self.table.layout, self.tone if fits else b"", rows)


def _keep_current_layers(
    dataset: Dataset, drafts: Sequence[_Draft], clips: Mapping[str, Clip], for_new_audio: bool
) -> None:
    """If one layer is out of date, so may the others be, in clips that no check has tried."""
    # Stored values with no audio are used as they are, unless they are to meet others.
    insist = for_new_audio or any(len(d.layers) > 1 or not d.covered for d in drafts)
    checks = []
    for number, draft in enumerate(drafts):
        for layer in draft.layers if draft.features.loader else ():
            if draft.setting and draft.cache.was_checked(layer.key, draft.setting):
                draft.trust(layer)
            else:
                checks.append(Check(number, layer, insist))
    Checker(dataset, [draft.features for draft in drafts], clips).judge(checks)
    if failed := [check for check in checks if check.verdict in ("stale", "random")]:
        _say_why(drafts[failed[0].set].features, failed)
        for draft in drafts:
            draft.start_again()
        return
    for check in (check for check in checks if check.verdict == "current"):
        draft = drafts[check.set]
        draft.trust(check.layer)
        if draft.setting and check.probes[0].id != TONE:
            draft.cache.note_checked(check.layer.key, draft.setting)


def _say_why(features: Extractor, failed: Sequence[Check]) -> None:
    if any(check.verdict == "random" for check in failed):
        log.warning(
            "%s gives other values each time for the same clip, so stored ones can't be checked, "
            "and results won't repeat. Computing them all again. To keep them, seed it in each "
            "call, and turn off any dropout.",
            features.name,
        )
    else:
        log.warning(
            "%s no longer gives the values %s: a file or a library that it uses differs. "
            "Computing them all again.",
            *(features.name, failed[0].layer.origin),
        )


def _compute_missing(dataset: Dataset, drafts: Sequence[_Draft], clips: Mapping[str, Clip]) -> None:
    wanted: dict[str, tuple[int, ...]] = defaultdict(tuple)
    for number, draft in enumerate(drafts):
        for clip_id in draft.table.missing:
            wanted[clip_id] += (number,)
    if not wanted:
        return
    if not drafts[0].features.loader:
        drafts[0].features.load()  # It says why that is not possible.
    purpose = f"Computing {drafts[0].features.name}" + " again" * drafts[0].outdated
    sounds = find_sounds(dataset.workspace, dataset.manifest, [clips[i] for i in wanted], purpose)
    requests = [
        Request(clip_id, sound.name, sound, numbers)
        for (clip_id, numbers), sound in zip(wanted.items(), sounds, strict=True)
    ]
    adding = [n for n, d in enumerate(drafts) if d.table.missing and d.features.worth_storing]
    if toneless := tuple(number for number in adding if not drafts[number].tone):
        requests.insert(0, tone_request(toneless))
    for outcomes in extract([draft.features for draft in drafts], requests):
        for number, draft in enumerate(drafts):
            draft.take([outcome for outcome in outcomes if outcome.set == number], clips)
    for draft in (drafts[number] for number in adding):
        if draft.setting:
            draft.cache.note_checked(draft.key, draft.setting)
