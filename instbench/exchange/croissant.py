"""Croissant 1.0 metadata, and the Parquet table that it describes."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from instbench.data import card
from instbench.data.columns import free_names
from instbench.data.dataset import Dataset
from instbench.exchange.arrow import ArrowView
from instbench.exchange.publication import Publication
from instbench.features.table import FeatureTable
from instbench.files import file_sha256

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


def records_name(metadata_name: str) -> str:
    """Not CSV, whose readers turn the labels NA and 007 into a gap and a 7."""
    return f"{Path(metadata_name).stem}.clips.parquet"


def write_records(
    dataset: Dataset,
    tables: Sequence[FeatureTable],
    records: Path,
    with_audio: bool,
    publication: Publication,
) -> str:
    """Write the table, and return the metadata that describes it."""
    view = ArrowView(dataset, tables, with_audio, numbered_labels=False)
    view.write_parquet(records.parent, [records.name] * len(dataset))
    kinds = view.clips.kinds
    columns = [
        column
        for column in view.schema
        if kinds.get(column.name) != "fold" or column.name in dataset.manifest.splits
    ]
    ids = _field_names([column.name for column in columns])
    keys = [{"@id": f"clips/{n}"} for n in kinds if n == "path" or kinds[n] == "seconds"]
    metadata = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": dataset.name,
        "version": dataset.version,
        "description": "\n\n".join(card.description(dataset)),
        **publication.properties(dataset),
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
                "key": keys if keys[1:] else keys[0],
                "field": [_field(column, ids[column.name]) for column in columns],
            }
        ],
    }
    return json.dumps(metadata, indent=2, ensure_ascii=False) + "\n"


def _field_names(columns: Sequence[str]) -> dict[str, str]:
    """An id can't hold a space or a slash, so a column with such a name is also numbered."""
    names = {column: column for column in columns if re.fullmatch(r"[\w.-]{1,200}", column, re.A)}
    for number, column in enumerate(columns):
        if column not in names:
            name = re.sub(r"[^\w.-]+", "_", column, flags=re.A)[:200] + f"_{number}"
            names[column] = free_names([name], names.values(), "_")[name]
    return names


def _field(column: Any, name: str) -> dict[str, Any]:
    source: dict[str, Any] = {"fileObject": {"@id": "table"}, "extract": {"column": column.name}}
    field = {"@type": "cr:Field", "@id": f"clips/{name}", "name": name, "source": source}
    if pa.types.is_list(column.type):
        return field | {"dataType": "sc:Float", "repeated": True}
    if pa.types.is_struct(column.type):
        source["transform"] = {"jsonPath": "bytes"}
        return field | {"dataType": "sc:AudioObject"}
    if pa.types.is_floating(column.type):
        return field | {"dataType": "sc:Float"}
    return field | {"dataType": "sc:Integer" if pa.types.is_integer(column.type) else "sc:Text"}
