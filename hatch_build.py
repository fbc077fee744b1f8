"""Put the built-in manifests in the wheel, but not the datasets that a user built in her clone."""

import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuiltInManifests(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        for name in _tracked_manifests(root) or ["manifests"]:
            if (root / name).exists():
                build_data["force_include"][str(root / name)] = f"instbench/builtin/{name}"


def _tracked_manifests(root: Path) -> list[str]:
    """Empty outside a clone, as in a source archive."""
    try:
        listing = subprocess.run(
            ["git", "ls-files", "-z", "manifests"], cwd=root, capture_output=True, encoding="utf-8"
        )
    except FileNotFoundError:
        return []
    return listing.stdout.split("\0")[:-1]
