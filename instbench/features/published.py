"""Feature tables that travel with a dataset: a .npy matrix, and a .json that names its axes."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

from instbench.data.manifest import Checksum, Header, decode_versioned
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
    values: Any

    def encode(self) -> dict[str, bytes]:
        """The table's two files, by name."""
        import numpy as np

        matrix = io.BytesIO()
        np.save(matrix, np.ascontiguousarray(self.values, "<f4"))
        return {
            f"{self.info.fingerprint}.npy": matrix.getvalue(),
            f"{self.info.fingerprint}.json": msgspec.json.encode(self.info) + b"\n",
        }


def read_info(path: Path) -> TableInfo:
    return decode_versioned(path.read_bytes(), TableInfo, FORMAT, path.name)


def read_table(path: Path) -> PublishedTable:
    """Open and check the table that a .json file describes. It may come from anyone."""
    import numpy as np

    info, matrix = read_info(path), path.with_suffix(".npy")
    try:
        # Mapping the file allocates nothing, whatever shape its header claims.
        values = np.lib.format.open_memmap(matrix, mode="r")
    except (OSError, ValueError, OverflowError) as error:
        raise InstbenchError(f"The feature table {matrix.name} is damaged: {error}") from None
    described = values.shape == (len(info.checksums), len(info.columns)) and values.dtype == "<f4"
    if not (described and info.fingerprint == path.stem and np.isfinite(values).all()):
        raise InstbenchError(
            f"The feature table {matrix.name} is not the finite float32 matrix that {path.name} "
            "describes. Get a fresh copy."
        )
    return PublishedTable(info, values)


def built_in_folders() -> list[Path]:
    return sorted(BUILT_IN.glob("manifests/*/features"))


def imported_folder(workspace: Workspace, header: Header) -> Path:
    """A bundle's tables serve only the dataset, and the digest, that they came with."""
    return workspace.root / "manifests" / header.name / "imported" / header.digest[:16]


def imported_tables(workspace: Workspace, header: Header) -> list[TableInfo]:
    return [read_info(path) for path in sorted(imported_folder(workspace, header).glob("*.json"))]
