"""Feature tables that travel with a dataset: a .npy matrix, and a .json that names its axes."""

import io
import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Annotated, Any

import msgspec
import numpy as np

from instbench.arrays import Floats
from instbench.data.documents import decode_versioned
from instbench.data.rows import Checksum, Header
from instbench.errors import InstbenchError
from instbench.workspace import BUILT_IN, Workspace

FORMAT = 1


class TableInfo(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str
    params: dict[str, Any]
    variation: str = ""
    fingerprint: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{20}\Z")]
    columns: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    checksums: tuple[Checksum, ...]
    # Of a clip's values, if they are not a plain row. The matrix holds them flattened.
    shape: tuple[Annotated[int, msgspec.Meta(ge=1)], ...] | msgspec.UnsetType = msgspec.UNSET


@dataclass(frozen=True)
class PublishedTable:
    info: TableInfo
    values: Floats

    def encode(self) -> dict[str, bytes]:
        """The table's two files, by name."""
        matrix = io.BytesIO()
        np.save(matrix, np.ascontiguousarray(self.values, "<f4"))
        return {
            f"{self.info.fingerprint}.npy": matrix.getvalue(),
            f"{self.info.fingerprint}.json": msgspec.json.encode(self.info) + b"\n",
        }


def read_table(path: Path) -> PublishedTable:
    """The table that a .json file describes."""
    return decode_table(path.read_bytes(), path.with_suffix(".npy").read_bytes(), path.stem)


def decode_table(description: bytes, matrix: bytes, stem: str) -> PublishedTable:
    """Parse and check a table. It may come from anyone."""
    info = decode_versioned(description, TableInfo, FORMAT, f"The feature table {stem}.json")
    shape = len(info.checksums), len(info.columns)
    file = io.BytesIO(matrix)
    # The header is checked before any value is read, so it can't ask for memory or for pickle.
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, TokenError):
        np.lib.format.read_magic(file)
        if np.lib.format.read_array_header_1_0(file) == (shape, False, np.dtype("<f4")):
            values = np.frombuffer(matrix, "<f4", offset=file.tell()).reshape(shape)
            fits = info.fingerprint == stem and math.prod(info.shape or shape[1:]) == shape[1]
            if fits and np.isfinite(values).all():
                return PublishedTable(info, values)
    raise InstbenchError(
        f"The feature table {stem}.npy is not the finite float32 matrix that its .json file "
        "describes. Get a fresh copy."
    )


def built_in_folders() -> list[Path]:
    return sorted(BUILT_IN.glob("manifests/*/features"))


def imported_folder(workspace: Workspace, header: Header) -> Path:
    """A bundle's tables serve only the dataset, and the digest, that they came with."""
    return workspace.root / "manifests" / header.name / "imported" / header.digest[:16]


def tables_of(workspace: Workspace, header: Header) -> list[TableInfo]:
    """Those that came with the dataset."""
    folders = [imported_folder(workspace, header)]
    folders += [folder for folder in built_in_folders() if folder.parent.name in header.lineage]
    paths = [path for folder in folders for path in sorted(folder.glob("*.json"))]
    return [decode_versioned(path.read_bytes(), TableInfo, FORMAT, path) for path in paths]
