"""Croissant 1.0 metadata, and the Parquet table that it describes."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from instbench.data import card
from instbench.data.dataset import Dataset
from instbench.exchange.arrow import ArrowView
from instbench.features.store import FeatureTable
from instbench.files import atomic, file_sha256, write_file

_TERMS = (
    "citeAs column equivalentProperty extract field fileProperty fileObject fileSet format "
    "includes isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated "
    "replace samplingRate separator source subField transform"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}


def write_croissant(
    dataset: Dataset, tables: Sequence[FeatureTable], path: Path, with_audio: bool
) -> Path:
    """`path` is the metadata file, or a folder to put croissant.json in."""
    if path.suffix.lower() not in (".json", ".jsonld"):
        path /= "croissant.json"
    # Not CSV, whose readers turn the labels NA and 007 into a gap and a 7.
    records = path.with_suffix(".clips.parquet")
    view = ArrowView(dataset, tables, with_audio, numbered_labels=False)
    with atomic(records) as temporary:
        view.write_parquet(range(len(dataset)), temporary)
    credits = card.credits(dataset)
    columns = [
        column
        for column in view.schema
        if column.name not in ("cv", "grouped") or column.name in dataset.manifest.splits
    ]
    metadata = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": dataset.name,
        "version": dataset.version,
        "description": "\n\n".join(card.description(dataset)),
        "license": sorted({licence for _, licence, _ in credits}),
        "creditText": sorted({credit for credit, _, _ in credits}),
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": "table",
                "name": records.name,
                "contentUrl": records.name,
                "encodingFormat": "application/x-parquet",
                "sha256": file_sha256(records),
            }
        ],
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": "clips",
                "name": "clips",
                "key": {"@id": "clips/path"},
                "field": [_field(column) for column in columns],
            }
        ],
    }
    write_file(path, json.dumps(metadata, indent=2, ensure_ascii=False) + "\n")
    return path


def _field(column: Any) -> dict[str, Any]:
    source: dict[str, Any] = {"fileObject": {"@id": "table"}, "extract": {"column": column.name}}
    field = {
        "@type": "cr:Field",
        "@id": f"clips/{column.name}",
        "name": column.name,
        "source": source,
    }
    if pa.types.is_list(column.type):
        return field | {"dataType": "sc:Float", "repeated": True}
    if pa.types.is_struct(column.type):
        source["transform"] = {"jsonPath": "bytes"}
        return field | {"dataType": "sc:AudioObject"}
    return field | {"dataType": "sc:Integer" if pa.types.is_integer(column.type) else "sc:Text"}
