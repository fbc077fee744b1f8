"""A dataset's feature values: from the cache, from a published table, or else from the audio."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.errors import InstbenchError
from instbench.features.drafts import Draft, compute_missing, read_stored
from instbench.features.extractor import Extractor
from instbench.features.joining import join_tables
from instbench.features.layers import CACHED as CACHED
from instbench.features.layers import COMPUTED as COMPUTED
from instbench.features.layers import IMPORTED as IMPORTED
from instbench.features.layers import PUBLISHED as PUBLISHED
from instbench.features.loading import load_features
from instbench.features.table import FeatureTable as FeatureTable

Wish = tuple[Dataset, Extractor]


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
    """The same for several sets or variants, from one pass over the audio."""
    return Tables(recompute).get(dataset, sets, clips, for_new_audio)


@dataclass
class Tables:
    """One command's tables. Each is made once, and a pass over the audio serves all that it can."""

    recompute: bool = False
    # What will be asked for later, and so comes along if the same clips have to be read now.
    wishes: Sequence[Wish] = ()
    # By fingerprint.
    _made: dict[str, list[FeatureTable]] = field(default_factory=lambda: defaultdict(list))

    def get(
        self,
        dataset: Dataset,
        sets: Sequence[Extractor],
        clips: Sequence[Clip] | None = None,
        for_new_audio: bool = False,
    ) -> list[FeatureTable]:
        clips = dataset.clips if clips is None else clips
        if lacking := self._lacking(sets, clips):
            self._make(dataset, lacking, clips, for_new_audio)
        tables = []
        for features in sets:
            parts = [table for part in features.stored_sets if (table := self._find(part, clips))]
            cache = dataset.workspace.cache
            tables.append(join_tables(features, parts, cache) if features.parts else parts[0])
        return tables

    def missing_share(self, dataset: Dataset, features: Extractor) -> float:
        """Of the clips, with no check that the stored values are current."""
        if features.table or self._find(features, dataset.clips):
            return 0
        if self.recompute:
            return 1
        clips = {clip.id: clip for clip in dataset.clips}
        (draft := Draft(dataset, features, list(clips))).find_layers(clips)
        return 1 - len({clip_id for layer in draft.layers for clip_id in layer.ids}) / len(clips)

    def keep_only(self, names: Collection[str]) -> None:
        """Free the memory of the other sets."""
        for tables in self._made.values():
            tables[:] = [table for table in tables if table.features.name in names]

    def _find(self, features: Extractor, clips: Sequence[Clip]) -> FeatureTable | None:
        return next((t for t in self._made[features.fingerprint] if t.clips == clips), None)

    def _lacking(self, sets: Iterable[Extractor], clips: Sequence[Clip]) -> list[Extractor]:
        parts = {part.fingerprint: part for features in sets for part in features.stored_sets}
        return [part for part in parts.values() if not self._find(part, clips)]

    def _make(
        self, dataset: Dataset, sets: list[Extractor], clips: Sequence[Clip], for_new_audio: bool
    ) -> None:
        ids = [clip.id for clip in clips]
        distinct = dict(zip(ids, clips, strict=True))

        def started(family: list[Extractor]) -> list[Draft]:
            drafts = [Draft(dataset, features, ids) for features in family]
            if not self.recompute or family[0].table:
                read_stored(dataset, drafts, distinct, for_new_audio)
            for draft in drafts if self.recompute else ():
                for table in self._made[draft.features.fingerprint]:
                    draft.copy_from(table)
            return drafts

        drafts = [draft for family in _families(sets) for draft in started(family)]
        for needed in _passes([draft for draft in drafts if draft.table.missing]):
            along = []
            for family in _families(self._passengers(needed, sets, clips)):
                # A set that fails here fails again, and is reported, when its own turn comes.
                with suppress(InstbenchError):
                    along += started(family)
            try:
                compute_missing(dataset, needed, along, distinct)
            except InstbenchError:
                if not along or any(draft.failure for draft in needed):
                    raise
                # The fault may be a passenger's, as when a plugin crashes its worker.
                compute_missing(dataset, needed, (), distinct)
            self._keep([draft for draft in along if not draft.table.missing], clips)
        self._keep(drafts, clips)

    def _keep(self, drafts: Sequence[Draft], clips: Sequence[Clip]) -> None:
        for draft in drafts:
            self._made[draft.features.fingerprint].append(draft.table.finish(clips))

    def _passengers(
        self, needed: Sequence[Draft], asked: Sequence[Extractor], clips: Sequence[Clip]
    ) -> list[Extractor]:
        """The wishes that can share a pass with `needed`."""
        wished = self._lacking((each for d, each in self.wishes if d.clips == clips), clips)
        own = {features.fingerprint for features in asked}
        loaded = {draft.features.name: draft.features for draft in needed}
        place, passengers = _place(needed[0].features), []
        for each in wished:
            if each.loader and each.fingerprint not in own and _place(each) == place:
                # A worker holds one model of each name, and would load two in turn for every clip.
                if (first := loaded.setdefault(each.name, each)).params == each.params:
                    passengers.append(replace(each, ticket=first.ticket))
                elif each.is_built_in:
                    passengers.append(each)
        return passengers


def _families(sets: Iterable[Extractor]) -> Iterable[list[Extractor]]:
    """Each set with its variants, whose stored values stand or fall together."""
    families = defaultdict(list)
    for features in sets:
        families[features.name, repr(features.params)].append(features)
    return families.values()


def _passes(drafts: Sequence[Draft]) -> Iterable[list[Draft]]:
    passes = defaultdict(list)
    for draft in drafts:
        passes[_place(draft.features)].append(draft)
    return passes.values()


def _place(features: Extractor) -> str:
    """A model that threads share, as on a GPU, must not be copied into each worker process."""
    return "processes" if features.runs_on == "threads if few" else features.runs_on
