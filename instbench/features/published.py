"""Feature tables that travel with a dataset: a .npy matrix, and a .json that names its axes."""

from dataclasses import dataclass
from pathlib import Path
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


@dataclass(frozen=True)
class PublishedTable:
    info: TableInfo
    values: Floats

    def encode(self) -> dict[str, bytes]:
        """The table's two files, by name."""
        matrix = _npy_header(self.values.shape) + self.values.astype("<f4").tobytes()
        return {
            f"{self.info.fingerprint}.npy": matrix,
            f"{self.info.fingerprint}.json": msgspec.json.encode(self.info) + b"\n",
        }


def read_table(path: Path) -> PublishedTable:
    """The table that a .json file describes."""
    return decode_table(path.read_bytes(), path.with_suffix(".npy").read_bytes(), path.stem)


def decode_table(description: bytes, matrix: bytes, stem: str) -> PublishedTable:
    """Parse and check a table. It may come from anyone."""
    info = decode_versioned(description, TableInfo, FORMAT, f"The feature table {stem}.json")
    shape = len(info.checksums), len(info.columns)
    # The header is compared, never parsed, so it can't ask for memory or for pickle.
    header = _npy_header(shape)
    if matrix.startswith(header) and len(matrix) == len(header) + 4 * shape[0] * shape[1]:
        values = np.frombuffer(matrix, "<f4", offset=len(header)).reshape(shape)
        if info.fingerprint == stem and np.isfinite(values).all():
            return PublishedTable(info, values)
    raise InstbenchError(
        f"The feature table {stem}.npy is not the finite float32 matrix that its .json file "
        "describes. Get a fresh copy."
    )


def _npy_header(shape: tuple[int, ...]) -> bytes:
    """Version 1.0 of NumPy's format, padded to 128 bytes."""
    fields = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}, }}"
    return b"\x93NUMPY\x01\x00\x76\x00" + fields.ljust(117).encode() + b"\n"


def built_in_folders() -> list[Path]:
    return sorted(BUILT_IN.glob("manifests/*/features"))


def imported_folder(workspace: Workspace, header: Header) -> Path:
    """A bundle's tables serve only the dataset, and the digest, that they came with."""
    return workspace.root / "manifests" / header.name / "imported" / header.digest[:16]


def imported_tables(workspace: Workspace, header: Header) -> list[TableInfo]:
    paths = sorted(imported_folder(workspace, header).glob("*.json"))
    return [decode_versioned(path.read_bytes(), TableInfo, FORMAT, path) for path in paths]
