"""What is said of a version that has just been made."""

from instbench.api.opening import identity
from instbench.data.dataset import Dataset
from instbench.data.ingest.audit import adjustments
from instbench.data.manifest import Manifest
from instbench.errors import count
from instbench.progress import log
from instbench.text_tables import Table
from instbench.workspace import Workspace


def built(workspace: Workspace, manifest: Manifest) -> Dataset:
    """Open a new version, and say what its data forced on the splits."""
    dataset = Dataset(workspace, manifest)
    for finding in adjustments(dataset):
        log.info("%s", finding.message)
    return dataset


def dataset_document(dataset: Dataset) -> dict[str, object]:
    manifest = dataset.manifest
    return identity(dataset) | {
        "task": dataset.task.name,
        "classes": manifest.class_counts,
        "excluded": manifest.header.excluded,
        "splits": manifest.splits,
        "official": manifest.header.official,
        "attributes": manifest.attributes,
    }


def dataset_text(dataset: Dataset) -> str:
    manifest, header = dataset.manifest, dataset.manifest.header
    splits = [split + " (official)" * (split in header.official) for split in manifest.splits]
    return (
        f"{manifest}: {count(header.clips, 'clip')}, digest {header.digest[:12]}, "
        f"splits {', '.join(splits)}\n\n"
        + Table(["class", "clips"], list(manifest.class_counts.items())).text()
    )
