"""From an entry and its files to a listing."""

import glob
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any, get_type_hints

import msgspec

from instbench.data.catalogue.entry import CatalogueEntry
from instbench.data.catalogue.folder import Folder
from instbench.data.ingest.listing import Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.source import read_source
from instbench.errors import InstbenchError, unknown_name
from instbench.plugins import explain
from instbench.workspace import Workspace


@dataclass
class Contents:
    listing: Listing
    # The files that the publisher's tables list, and the folder lacks.
    absent: list[str] = field(default_factory=list)

    def shortfall(self, entry: CatalogueEntry) -> str | None:
        """How much of the dataset this is, unless it is all."""
        here = len(self.listing.entries) + len(self.listing.problems)
        published = max(entry.clips or 0, here + len(self.absent))
        return f"{here:,} of the {published:,} clips of {entry.name}" if here < published else None


def options_of(entry: CatalogueEntry, given: BuildOptions) -> BuildOptions:
    """The entry's build options, under those that the user gave."""
    kinds = get_type_hints(BuildOptions) | {"audio": str, "aliases": str | dict[str, str]}
    where = Path(entry.folder, f"{entry.name}.toml")
    stated: dict[str, Any] = {}
    for written, value in entry.options.items():
        if (key := written.replace("-", "_")) not in kinds:
            raise InstbenchError(f"{where}: {unknown_name('option', written, kinds)}")
        try:
            stated[key] = msgspec.convert(value, kinds[key], strict=False)
        except msgspec.ValidationError as error:
            raise InstbenchError(f"{where}: the option {written} is wrong: {error}.") from None
    if isinstance(stated.get("aliases"), str):
        stated["aliases"] = Path(entry.folder, stated["aliases"])
    return replace(given, **{k: v for k, v in stated.items() if _is_unset(getattr(given, k))})


def _is_unset(value: object) -> bool:
    return value is None or value is False


def read_contents(
    workspace: Workspace, entry: CatalogueEntry, folder: Folder | None, options: BuildOptions
) -> Contents:
    """`folder` holds the unpacked archives, if the entry has any."""
    if folder and entry.reader:
        contents = _with_files(_run_reader(entry, folder), folder)
    else:
        base = folder.root if folder else Path(entry.folder)
        options = replace(options, audio=options.audio and base / options.audio)
        contents = Contents(read_source(workspace, _source(workspace, entry, folder), options))
    listing = contents.listing
    if entry.archives:
        listing.entries = [
            msgspec.structs.replace(
                clip, license=clip.license or entry.license, credit=clip.credit or entry.creator
            )
            for clip in listing.entries
        ]
    return contents


def _source(workspace: Workspace, entry: CatalogueEntry, folder: Folder | None) -> Path:
    source = entry.source.strip().replace("\\", "/")
    if folder:
        # The user's folder may start above or below the archive's top.
        parts = Path(source).parts
        places = [folder.root / source, *folder.root.glob(f"*/{glob.escape(source)}")]
        places += [folder.root.joinpath(*parts[depth:]) for depth in range(1, len(parts))]
        places += [folder.root] * (folder.root.name in parts[-1:])
    else:
        stored = [layer / entry.name for layer in workspace.layers("manifests")]
        places = [(place / source).resolve() for place in (Path(entry.folder), *stored)]
    for place in places:
        if place.exists():
            return place
    raise InstbenchError(f"{places[0]} doesn't exist. Check `source` in {entry.name}.toml.")


def _run_reader(entry: CatalogueEntry, folder: Folder) -> Listing:
    stem, _, function = entry.reader.partition(":")
    path = Path(entry.folder, f"{stem.removesuffix('.py')}.py")
    module = ModuleType(f"instbench_reader_{path.stem}")
    sys.modules[module.__name__] = module
    module.__file__ = str(path)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
        listing = getattr(module, function or "read")(folder)
        if not isinstance(listing, Listing):
            raise TypeError(f"it returned {type(listing).__name__}, not a Listing")
    except InstbenchError:
        raise
    except Exception as error:
        raise InstbenchError(
            f"{path} can't read {folder.root}: {explain(error)}. Check the reader, and that the "
            "tables are the publisher's."
        ) from error
    return listing


def _with_files(listing: Listing, folder: Folder) -> Contents:
    """Find each clip's file, where the reader hasn't."""
    for clip in listing.entries:
        if clip.path not in listing.files and (name := folder.find(clip.path)):
            listing.files[clip.path] = name
    absent = sorted({clip.path for clip in listing.entries} - listing.files.keys())
    listing.entries = [clip for clip in listing.entries if clip.path in listing.files]
    listing.root = folder.root
    listing.documents += folder.documents
    if not {"train", "test"} <= {clip.holdout for clip in listing.entries}:
        # One side of a split is no split.
        if any(clip.holdout for clip in listing.entries):
            listing.account["splits"] = "made here, as a side of the official one is absent"
        listing.entries = [msgspec.structs.replace(c, holdout=None) for c in listing.entries]
    return Contents(listing, absent)
