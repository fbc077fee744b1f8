"""OpenMIC-2018: a row for each clip and instrument that was judged; the rest is unobserved."""

from collections import defaultdict

import pandas as pd

from instbench.data.catalogue.folder import Folder
from instbench.data.ingest.listing import Entry, Listing
from instbench.data.rows import Exclusion, Side
from instbench.files import read_text

_PRESENT_FROM = 0.5
_SIDES: tuple[Side, ...] = ("train", "test")
_FACTS = ["sample_key", "artist_id", "artist_name", "album_title", "license_title"]


def read(folder: Folder) -> Listing:
    judged: dict[str, dict[str, bool]] = defaultdict(dict)
    columns = ["sample_key", "instrument", "relevance"]
    for key, instrument, relevance in folder.rows("openmic-2018-aggregated-labels.csv", columns):
        judged[key][instrument] = float(relevance) >= _PRESENT_FROM
    # Its free text, with line breaks and commas, would look like damage to the usual reader.
    table = pd.read_csv(
        folder.table("openmic-2018-metadata.csv"), usecols=_FACTS, dtype=str, keep_default_na=False
    )
    facts = {key: rest for key, *rest in table[_FACTS].itertuples(index=False)}
    listing = Listing(task="multilabel")
    for side in _SIDES:
        for key in read_text(folder.table(f"split01_{side}.csv")).split():
            path = f"openmic-2018/audio/{key[:3]}/{key}.ogg"
            artist, name, album, licence = facts.get(key, [""] * 4)
            if not artist and folder.find(path):
                listing.problems.append(Exclusion(path, "no artist_id in the metadata table"))
                continue
            listing.entries.append(
                Entry(
                    path=path,
                    labels=tuple(sorted(k for k, present in judged[key].items() if present)),
                    absent=tuple(sorted(k for k, present in judged[key].items() if not present)),
                    group=f"artist {artist.removesuffix('.0')}",
                    cut_from=f"track {key.partition('_')[0]}",
                    holdout=side,
                    license=licence,
                    credit=name,
                    attributes={"artist": name, "album": album},
                )
            )
    listing.account = {
        "labels": f"present from a relevance of {_PRESENT_FROM}; with no row, unobserved",
        "groups": "artist_id",
        "splits": "holdout is the official split01",
        "attributes": "artist, album",
    }
    return listing
