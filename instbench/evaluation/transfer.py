"""Setting up a second test set: matching its classes to the training set's, and finding copies."""

from collections.abc import Mapping

from instbench.data.dataset import Dataset
from instbench.data.ingest.overlap import shared_clips
from instbench.data.labels import case_key, case_twins, label_key, loose_key
from instbench.errors import DoesNotFit, UsageError, some
from instbench.evaluation.protocol import Transfer
from instbench.evaluation.results import TRANSFER, TrainedOn
from instbench.progress import log


def transfer(training: Dataset, test: Dataset, aliases: Mapping[str, str]) -> Transfer:
    """`aliases` gives a label for each alias's key, and applies to the classes of both."""
    if training.task is not test.task:
        raise DoesNotFit(
            f"{training} has {training.task.description}, and {test} has "
            f"{test.task.description}. A second test set needs the same task."
        )
    if test.subset:
        raise UsageError("Choose classes on the training side. The test keeps those that match.")
    train_labels, test_labels = _match_classes(training, test, aliases)
    overlap = shared_clips(training, test)
    source = TrainedOn(
        name=training.name,
        version=training.version,
        digest=training.digest,
        subset=training.subset,
        train_labels=train_labels,
        test_labels=test_labels,
        copies=tuple(overlap.rows),
        audio_compared=overlap.audio_compared,
        shared_groups=tuple(sorted(set(training.groups) & set(test.groups) - {""})),
    )
    return Transfer(test, TRANSFER, source)


def _match_classes(
    training: Dataset, test: Dataset, aliases: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    loose_aliases = {loose_key(alias): label for alias, label in aliases.items()}
    told_by_case = {*case_twins(training.classes), *case_twins(test.classes)}
    exact = {case_key(alias): label for alias, label in aliases.items()}

    def meaning(name: str) -> str:
        if label_key(name) in told_by_case:
            return exact.get(case_key(name), name)
        return loose_aliases.get(loose_key(name), name)

    if aliases and all(meaning(name) == name for name in (*training.classes, *test.classes)):
        log.warning("No alias matches a class. The alias comes first, then the label to use.")
    meant = {name: meaning(name) for name in training.classes}
    # Where an alias gives one of the training set's own classes, that keeps its spelling.
    unchanged = [name for name in training.classes if meant[name] == name]
    spellings = _by_loose_name(unchanged)
    train_labels = {
        name: name if label == name else spellings.setdefault(loose_key(label), [label])[0]
        for name, label in meant.items()
    }
    test_labels = {}
    for name in test.classes:
        matches = spellings.get(loose_key(meaning(name)), [])
        if meaning(name) in matches:
            test_labels[name] = meaning(name)
        elif len(matches) > 1:
            raise DoesNotFit(f"{name!r} of {test} could be any of {some(matches)} of {training}.")
        elif matches:
            test_labels[name] = matches[0]
    if not test_labels:
        raise DoesNotFit(
            f"{training} and {test} have no class in common. The first has "
            f"{some(training.classes, 40)}; the second, {some(test.classes, 40)}. Match them with "
            "--aliases, a file with lines such as: alto sax,saxophone"
        )
    if len(set(train_labels.values())) < training.task.fewest_classes:
        raise DoesNotFit(f"{training} has too few classes to train on, once aliases are merged.")
    return train_labels, test_labels


def _by_loose_name(names: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in names:
        found.setdefault(loose_key(name), []).append(name)
    return found
