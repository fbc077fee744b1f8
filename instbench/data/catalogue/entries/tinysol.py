"""TinySOL: one table, with the official folds."""

from instbench.data.catalogue.folder import Folder, one_of
from instbench.data.ingest.listing import Entry, Listing

_COLUMNS = ["Path|Local file path", "Fold", "Instrument (in full)"]
_ATTRIBUTES = {
    "family": "Family",
    "pitch": "Pitch",
    "midi_pitch": "Pitch ID",
    "dynamics": "Dynamics",
    "instance": "Instance ID",
    "string": "String ID (if applicable)",
    "retuned": "Needed digital retuning",
}
_FOLDS = ("0", "1", "2", "3", "4")


def read(folder: Folder) -> Listing:
    entries = []
    rows = folder.rows("TinySOL_metadata.csv", [*_COLUMNS, *_ATTRIBUTES.values()])
    for path, fold, instrument, *cells in rows:
        facts = {k: v.removesuffix(".0") for k, v in zip(_ATTRIBUTES, cells, strict=True) if v}
        entries.append(
            Entry(
                path=path.replace("\\", "/"),
                labels=(instrument,),
                group=f"{instrument} {facts['pitch']}",
                cv=one_of(dict(zip(_FOLDS, range(5), strict=True)), fold.removesuffix(".0"), path),
                attributes=facts,
            )
        )
    account = {
        "labels": "the column Instrument (in full)",
        "groups": "each pitch of each instrument",
        "splits": "cv is the five official folds",
        "attributes": ", ".join(_ATTRIBUTES),
    }
    return Listing(entries, fold_names={"cv": _FOLDS}, account=account)
