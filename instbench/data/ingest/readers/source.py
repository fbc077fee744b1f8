"""Choosing the reader for a source, and the steps that all readers share."""

import os
from pathlib import Path
from typing import Any

from instbench.data.ingest.listing import Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers import official
from instbench.data.ingest.readers.excerpts import keep_excerpts_whole
from instbench.data.ingest.readers.folder import list_folder
from instbench.data.ingest.readers.frame import NO_COLUMN
from instbench.data.ingest.readers.huggingface import is_huggingface, list_huggingface
from instbench.data.ingest.readers.merging import merge_rows
from instbench.data.ingest.readers.pattern import apply_pattern
from instbench.data.ingest.readers.pieces import mark_pieces
from instbench.data.ingest.readers.table import list_data_frame, list_table
from instbench.data.storage.locations import known_roots
from instbench.errors import InstbenchError, UsageError, some
from instbench.workspace import Workspace


def read_source(workspace: Workspace, source: Any, options: BuildOptions) -> Listing:
    """`source` is a path, a Hub name or a DataFrame."""
    listing = _list_source(workspace, source, options)
    if options.pattern:
        apply_pattern(listing, options.pattern)
    if options.fold_column != NO_COLUMN:
        official.take_from_folders(listing)
    official.drop_unlabelled_sides(listing)
    merge_rows(listing, options.task)
    official.settle_sides(listing)
    if not options.start_column:
        keep_excerpts_whole(workspace, listing)
    mark_pieces(listing)
    if names := dict.fromkeys(name for entry in listing.entries for name in entry.attributes or ()):
        listing.account["attributes"] = some(names, 20)
    return listing


def _list_source(workspace: Workspace, source: Any, options: BuildOptions) -> Listing:
    if not isinstance(source, str | os.PathLike):
        import pandas as pd

        if not isinstance(source, pd.DataFrame):
            raise UsageError(
                f"A source is a path, a Hub name or a DataFrame, not a {type(source).__name__}."
            )
        return list_data_frame(source, options, known_roots(workspace))
    path = Path(source)
    if is_huggingface(str(source)):
        return list_huggingface(workspace, str(source), options)
    if path.is_file():
        return list_table(path, options, known_roots(workspace))
    if not path.is_dir():
        raise InstbenchError(f"{source} doesn't exist. Give a folder, a table or a Hub dataset.")
    return list_folder(path, options)
