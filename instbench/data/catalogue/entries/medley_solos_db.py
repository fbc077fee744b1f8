"""Medley-solos-DB: one table, whose cells make up each file's name."""

from instbench.data.catalogue.folder import Folder, one_of
from instbench.data.ingest.listing import Entry, Listing
from instbench.data.rows import Side

_COLUMNS = ["subset", "instrument", "instrument_id", "song_id|track_id", "uuid4"]
_SIDES: dict[str, Side] = {"training": "train", "validation": "unused", "test": "test"}


def read(folder: Folder) -> Listing:
    entries = []
    rows = folder.rows("Medley-solos-DB_metadata.csv", _COLUMNS)
    for subset, instrument, number, song, uuid in rows:
        # Copies of the table differ in their leading zeros.
        track = f"track {int(song):03}"
        entries.append(
            Entry(
                path=f"Medley-solos-DB_{subset}-{number}_{uuid}.wav",
                labels=(instrument,),
                group=track,
                cut_from=track,
                holdout=one_of(_SIDES, subset, uuid),
                attributes={"subset": subset},
            )
        )
    account = {
        "labels": "the column instrument",
        "groups": "the track that each clip was cut from",
        "splits": "holdout is the official training and test sets; validation is on neither side",
        "attributes": "subset",
    }
    return Listing(entries, account=account)
