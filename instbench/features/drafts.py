"""Tables in the making: filled from the stored values that are current, and then from audio."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from instbench.arrays import Floats
from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.data.storage.reading import find_sounds
from instbench.errors import InstbenchError
from instbench.features.costs import seconds_for_share, seconds_to_read
from instbench.features.extraction import TONE, Outcome, Request, extract
from instbench.features.extractor import Extractor
from instbench.features.freshness import Check, Checker, setting_of, tone_request
from instbench.features.layers import CACHED, COMPUTED, FeatureCache, Layer, travelling_layers
from instbench.features.rows import Layout, Row
from instbench.features.table import FeatureTable, PartialTable
from instbench.parallel import cores, new_ticket
from instbench.progress import expecting, log, work_starts


class Draft:
    """One feature set's table, the layers that it draws on, and the one that it adds to."""

    def __init__(self, dataset: Dataset, features: Extractor, ids: Sequence[str]) -> None:
        self.dataset, self.features = dataset, features
        self.table = PartialTable(features, ids, dataset.workspace.cache)
        self.cache = FeatureCache(dataset, features)
        self.setting = setting_of(dataset, features)
        self.layers: list[Layer] = []
        self.covered = self.outdated = False
        self.key, self.tone = new_ticket(), b""
        self.failure: InstbenchError | None = None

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

    def copy_from(self, table: FeatureTable) -> None:
        """What the same command has computed for other classes of the dataset."""
        self.table.expect(Layout(table.values.shape[1:], table.columns), f"Values {COMPUTED}")
        self.table.add(COMPUTED, zip((clip.id for clip in table.clips), table.values, strict=True))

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


def read_stored(
    dataset: Dataset, drafts: Sequence[Draft], clips: Mapping[str, Clip], for_new_audio: bool
) -> None:
    """Fill the drafts of one set and its variants with the stored values that are current."""
    for draft in drafts:
        draft.find_layers(clips)
    _keep_current_layers(dataset, drafts, clips, for_new_audio)
    for draft in drafts:
        draft.read_layers()


def _keep_current_layers(
    dataset: Dataset, drafts: Sequence[Draft], clips: Mapping[str, Clip], for_new_audio: bool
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


def compute_missing(
    dataset: Dataset, needed: Sequence[Draft], along: Sequence[Draft], clips: Mapping[str, Clip]
) -> None:
    """In one pass over the audio. A draft that only comes `along` keeps its failure to itself."""
    drafts = [draft for draft in (*needed, *along) if draft.table.missing and not draft.failure]
    wanted: dict[str, tuple[int, ...]] = defaultdict(tuple)
    for number, draft in enumerate(drafts):
        if not draft.features.loader:
            draft.features.load()  # It says why that is not possible.
        for clip_id in draft.table.missing:
            wanted[clip_id] += (number,)
    if not wanted:
        return
    purpose = f"Computing {drafts[0].features.name}" + " again" * drafts[0].outdated
    unheard = [clips[clip_id] for clip_id in wanted]
    sounds = find_sounds(dataset.workspace, dataset.manifest, unheard, purpose)
    requests = [
        Request(clip_id, sound.name, sound, numbers)
        for (clip_id, numbers), sound in zip(wanted.items(), sounds, strict=True)
    ]
    adding = [n for n, draft in enumerate(drafts) if draft.features.worth_storing]
    if toneless := tuple(number for number in adding if not drafts[number].tone):
        requests.insert(0, tone_request(toneless))
    with expecting(lambda: _seconds(drafts, unheard)):
        work_starts()
        for outcomes in extract([draft.features for draft in drafts], requests):
            _share_out(outcomes, drafts, clips)
            for failure in filter(None, (draft.failure for draft in needed)):
                raise failure
    for draft in (drafts[number] for number in adding):
        if draft.setting:
            draft.cache.note_checked(draft.key, draft.setting)


def _share_out(outcomes: list[Outcome], drafts: Sequence[Draft], clips: Mapping[str, Clip]) -> None:
    for number, draft in enumerate(drafts):
        try:
            if not draft.failure:
                draft.take([outcome for outcome in outcomes if outcome.set == number], clips)
        except InstbenchError as error:
            draft.failure = error


def _seconds(drafts: Sequence[Draft], clips: Sequence[Clip]) -> float:
    seconds = seconds_to_read(clips)
    for draft in drafts:
        share = len(draft.table.missing) / len(clips)
        seconds += seconds_for_share(draft.features, clips, share)
    return seconds / cores()
