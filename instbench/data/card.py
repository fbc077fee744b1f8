"""What to tell a reader about a dataset, in a page, a Hugging Face card or Croissant."""

from collections import Counter

from instbench.data.catalogue.entry import entry_with_archives
from instbench.data.dataset import Dataset
from instbench.errors import count
from instbench.files import read_text

_PAIR_RULE = (
    "Training uses the rows whose holdout is train, and testing those whose holdout is test. For "
    "grouped fold k, test on the test rows in fold k, and train on the training rows in the others."
)


def description(dataset: Dataset) -> list[str]:
    """Plain paragraphs. A dataset's own words are in manifests/NAME/card.txt, or its entry."""
    manifest, header = dataset.manifest, dataset.manifest.header
    groups = {clip.group for clip in manifest.recordings} - {""}
    paragraphs = [
        f"{manifest} has {count(header.clips, 'clip')} in "
        f"{count(len(manifest.class_counts), 'class', 'classes')} and "
        f"{count(len(groups), 'group')}. Its splits are {', '.join(manifest.splits)}. "
        f"Its digest is {header.digest}."
    ]
    if header.derived_from and header.sides_bind:
        paragraphs.append(f"Its mixtures are made from {header.derived_from.name}. {_PAIR_RULE}")
    parts = "\n\n".join(_own_words(dataset)).split("\n\n")
    return paragraphs + [" ".join(part.split()) for part in parts if part.strip()]


def _own_words(dataset: Dataset) -> list[str]:
    cards = [layer / dataset.name / "card.txt" for layer in dataset.workspace.layers("manifests")]
    texts = [read_text(path) for path in cards if path.exists()][:1]
    if entry := entry_with_archives(dataset.workspace, dataset.manifest):
        # What an entry says of its splits and groups may not hold for a dataset derived from it.
        if not (texts or dataset.manifest.header.derived_from):
            texts = [entry.card, entry.leaks]
        if entry.clips and (files := len(dataset.manifest.files)) < entry.clips:
            texts.append(f"It uses {files:,} of the {entry.clips:,} files of {entry.name}.")
        texts += [entry.restrictions, entry.citation and f"Please cite: {entry.citation}"]
        texts += [entry.homepage and f"The audio is from {entry.homepage}"]
    return texts


def credits(dataset: Dataset) -> list[tuple[str, str, int]]:
    """Each credit and licence, with its number of recordings."""
    counts = Counter((clip.credit, clip.license) for clip in dataset.manifest.recordings)
    return [
        (credit or "not stated", licence or "not stated", clips)
        for (credit, licence), clips in sorted(counts.items())
    ]
