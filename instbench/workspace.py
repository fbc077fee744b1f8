"""Where things are kept: the workspace, the data that ships with the package, and the cache."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from instbench.errors import UsageError

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds the built-in data inside the package; a clone holds it beside the package.
BUILT_IN = _PACKAGE / "builtin" if (_PACKAGE / "builtin").is_dir() else _PACKAGE.parent
DEFAULT_DATASET = "rock8"

# Names of datasets, recipes and results become file names.
NAME_PATTERN = r"\A\w[\w.+-]{0,99}\Z"


def check_name(name: str, kind: str) -> str:
    if not re.match(NAME_PATTERN, name):
        raise UsageError(
            f"{name!r} can't name a {kind}. Use up to 100 letters, digits and . _ + -, "
            "starting with a letter or digit."
        )
    return name


def _default_cache() -> Path:
    if chosen := os.environ.get("INSTBENCH_CACHE"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("instbench")


@dataclass(frozen=True)
class Workspace:
    """A folder of manifests, recipes and results, and the cache that it uses."""

    root: Path = field(default_factory=Path.cwd)
    cache: Path = field(default_factory=_default_cache)

    def layers(self, folder: str) -> list[Path]:
        """The workspace's folder of that name, then the built-in one."""
        return list(dict.fromkeys([self.root.resolve() / folder, BUILT_IN / folder]))

    @cached_property
    def private(self) -> Path:
        """Facts about this machine, such as where the audio is. Git ignores them."""
        return self.root / ".instbench"

    def make_private(self) -> Path:
        self.private.mkdir(parents=True, exist_ok=True)
        if not (ignore := self.private / ".gitignore").exists():
            ignore.write_text("*\n")
        return self.private
