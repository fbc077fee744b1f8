"""What changed between two versions."""

from typing import TYPE_CHECKING

from instbench.data.manifest import Manifest
from instbench.data.manifest_store import load_manifest
from instbench.data.versions import Changes, compare
from instbench.workspace import Workspace

if TYPE_CHECKING:
    from instbench.data.dataset import Dataset


def diff(old: "str | Dataset | Manifest", new: "str | Dataset | Manifest") -> Changes:
    """What changed between two versions."""
    return compare(manifest_of(old), manifest_of(new))


def manifest_of(version: "str | Dataset | Manifest") -> Manifest:
    if isinstance(version, str):
        return load_manifest(Workspace(), version)
    return version if isinstance(version, Manifest) else version.manifest


def changes_text(old: Manifest, new: Manifest, changes: Changes) -> str:
    def line(kind: str, entry: dict[str, object]) -> str:
        ends = ("none" if entry[end] in (None, "") else str(entry[end]) for end in ("from", "to"))
        detail = ": " + " -> ".join(ends) if "from" in entry else ""
        topic = entry.get("split") or entry.get("attribute")
        return f"{kind:<10} {entry['path']}{detail}" + (f" ({topic})" if topic else "")

    lines = (line(kind, entry) for kind, entries in vars(changes).items() for entry in entries)
    tasks = old.header.task, new.header.task
    task = [f"task       {' -> '.join(tasks)}"] * (len(set(tasks)) > 1)
    return "\n".join([f"{old} -> {new}: {changes}", *task, *lines])
