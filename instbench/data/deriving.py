"""A dataset made from another's attributes: a subset, or another target, groups or test set."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from instbench.data import manifest_store
from instbench.data.attributes import attribute_named, selected, values_of
from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.data.ingest.relabel import settle_spellings
from instbench.data.inheriting import cleared_options, inherited_options, inheriting
from instbench.data.losses import check_groups_stay_apart, check_losses
from instbench.data.manifest import Manifest
from instbench.data.revising import log_account, next_header, publish_clips
from instbench.data.rows import SPLITS, Derivation, Header, Split
from instbench.data.splits import SIDES
from instbench.data.versions import check_continues
from instbench.errors import InstbenchError, UsageError, count, some
from instbench.progress import log
from instbench.workspace import check_name

_RECORDED: dict[str, Any] = {
    "target": str,
    "group_by": list[str],
    "where": list[str],
    "test": list[str],
    "letter_case": str,
}


def derive(
    source: Dataset,
    name: str,
    given: Mapping[str, Any],
    *,
    folds: int | None,
    seed: int | None,
    resplit: bool,
    allow_loss: bool,
    clear: str | Sequence[str] | None,
) -> Manifest:
    """Publish the next version of `name`. Options that aren't `given` are as in its last."""
    workspace, parent = source.workspace, source.manifest.header
    _check_source(source, check_name(name, "dataset"))
    derivation = Derivation(source.name, source.digest, ancestors=parent.lineage[1:])
    cleared = cleared_options(clear, _RECORDED)
    with manifest_store.exclusive(workspace):
        previous = manifest_store.newest_manifest(workspace, name)
        before = previous.header if previous else replace(parent, options={})
        header = replace(next_header(name, before, folds, seed), derived_from=derivation)
        if previous:
            check_continues(previous, Manifest(header, source.clips), same_place=True)
        inherited = inherited_options(before, _RECORDED, {*given, *cleared})
        options = dict(sorted({**inherited, **given}.items()))
        with inheriting(before, inherited):
            draft = _draft(source, replace(header, options=options), previous)
            if not allow_loss:
                if previous:
                    check_losses(previous, draft, options != before.options, bool(cleared))
                if "group_by" in options:
                    check_groups_stay_apart(draft, previous)
            # Folds that balance one target don't balance another.
            resplit = resplit or options.get("target") != before.options.get("target")
            manifest = publish_clips(workspace, draft, previous, resplit)
    log_account(manifest, _account(source, manifest))
    return manifest


def _check_source(source: Dataset, name: str) -> None:
    header = source.manifest.header
    if name in header.lineage:
        raise UsageError(f"Give the derived dataset its own name, such as {name}-2.")
    if header.sides_bind:
        raise InstbenchError(
            f"{source} holds mixtures, whose parents would straddle any new split. Derive from "
            f"{header.lineage[1]}, and mix the result."
        )
    if source.subset:
        raise UsageError(
            f"Derive from all of {source.manifest}, and choose its classes by `where`."
        )


def _draft(source: Dataset, header: Header, previous: Manifest | None) -> Manifest:
    parent, options = source.manifest, header.options
    clips = list(parent.clips)
    if where := options.get("where"):
        chosen = selected(parent, clips, where, "--where")
        clips = [clip for clip, keep in zip(clips, chosen, strict=True) if keep]
    target = attribute_named(parent, options.get("target", "label"))
    group_by = [attribute_named(parent, name) for name in options.get("group_by", ["group"])]
    _check_filled(clips, [target] * (target != "label"), "--target")
    _check_filled(clips, group_by * (group_by != ["group"]), "--group-by")

    replaced = ["grouped"] * (group_by != ["group"]) + ["holdout"] * ("test" in options)
    kept = _surviving_splits(parent, clips, replaced)
    unsplit = dict.fromkeys(split for split in SPLITS if split not in kept)
    clips = [replace(clip, **unsplit) for clip in clips]
    if "test" in options:
        clips = _held_out(parent, clips, options["test"])
    clips = [_redescribed(clip, target, group_by) for clip in clips]
    letter_case = options.get("letter_case") if target != "label" else "keep"
    clips, _ = settle_spellings(clips, {}, letter_case, previous.clips if previous else ())
    header = replace(
        header,
        task=parent.header.task if target == "label" else "single",
        aliases=parent.header.aliases if target == "label" else {},
        fold_names={s: names for s, names in parent.header.fold_names.items() if s in kept},
        copy_search=parent.header.copy_search,
    )
    return Manifest(header, tuple(clips))


def _check_filled(clips: Sequence[Clip], attributes: Sequence[str], option: str) -> None:
    for attribute in attributes:
        if lacking := sorted(clip.name for clip in clips if not values_of(clip, attribute)):
            raise InstbenchError(
                f"{option} needs each clip's {attribute}, and {count(len(lacking), 'clip')} "
                f"without one can't be placed: {some(lacking, 3)}. Fill it in and build again, "
                f"or leave them out with --where '{attribute}!='."
            )


def _surviving_splits(
    parent: Manifest, clips: Sequence[Clip], replaced: Sequence[str]
) -> list[Split]:
    """The official splits that still have something to train on and something to test."""
    kept = []
    for split in parent.header.official:
        if split in replaced:
            continue
        if len({getattr(clip, split) for clip in clips} - {None, "unused"}) > 1:
            kept.append(split)
        else:
            log.warning("These clips are in one official %s fold, so that split is new.", split)
    return kept


def _held_out(parent: Manifest, clips: Sequence[Clip], conditions: Sequence[str]) -> list[Clip]:
    """The clips that match are the test set. What shares a recording with one can't train."""
    tested = selected(parent, clips, conditions, "--test")
    heard = {clip.recording for clip, is_test in zip(clips, tested, strict=True) if is_test}
    placed = [
        replace(c, holdout="unused" if c.recording in heard and not is_test else SIDES[is_test])
        for c, is_test in zip(clips, tested, strict=True)
    ]
    unused = sum(clip.holdout == "unused" for clip in placed)
    if not any(clip.holdout == "train" for clip in placed):
        cause = ", or shares a recording with one that does" * bool(unused)
        raise InstbenchError(
            f"Nothing is left to train on: every clip matches --test {' '.join(conditions)}{cause}."
            " Choose a smaller test set."
        )
    if unused:
        log.warning(
            "The hold-out leaves out %s that would train on a test clip's recording.",
            count(unused, "clip"),
        )
    return placed


def _redescribed(clip: Clip, target: str, group_by: Sequence[str]) -> Clip:
    """The clip with its new label and group. The old ones become attributes."""
    changes: dict[str, Any] = {}
    former = {}
    if target != "label":
        changes |= {"labels": values_of(clip, target), "absent": None}
        former["label"] = "+".join(clip.labels)
    if group_by != ["group"]:
        changes["group"] = "/".join("+".join(values_of(clip, name)) for name in group_by)
        former["group"] = clip.group
    attributes = dict(clip.attributes)
    for name, value in former.items():
        name = f"former_{name}"
        while name in attributes:
            name = f"former_{name}"
        if value:
            attributes[name] = value
    return replace(clip, **changes, attributes=attributes) if changes else clip


def _account(source: Dataset, manifest: Manifest) -> dict[str, str]:
    options = manifest.header.options
    return {
        "clips": f"{len(manifest.clips):,} of the {len(source):,} in {source}",
        "labels": options.get("target", f"as in {source}"),
        "groups": ", ".join(options.get("group_by", [f"as in {source}"])),
        "attributes": some(manifest.attributes, 20) or "none",
    }
