"""Writing a bundle: a ZIP file with a manifest, and optionally features, results and audio."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from instbench.data.dataset import Dataset
from instbench.data.ingest.tables import write_rows
from instbench.data.rows import Checksum
from instbench.data.storage.reading import find_sounds
from instbench.evaluation.leaderboard import stored_results
from instbench.features.store import FeatureTable
from instbench.files import atomic, sha256

FORMAT = 1
INDEX, MANIFEST, CREDITS = "bundle.json", "manifest.jsonl", "credits.csv"
AUDIO, FEATURES, RESULTS = "audio/", "features/", "results/"


class Index(msgspec.Struct, frozen=True):
    format: int
    # Every member but the index and the audio, whose checksums are in the manifest.
    files: dict[str, Checksum]


def write_bundle(
    dataset: Dataset,
    tables: Sequence[FeatureTable],
    path: Path,
    with_audio: bool,
    with_results: bool,
) -> None:
    clips = dataset.manifest.recordings if with_audio else []
    recordings = find_sounds(dataset.workspace, dataset.manifest, clips, "Exporting with audio")
    checksums = {}
    with atomic(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, content in _documents(dataset, tables, with_audio, with_results):
            checksums[name] = sha256(content)
            # Measured values don't compress, and take long to try.
            _add(archive, name, content, compress=not name.endswith(".npy"))
        _add(archive, INDEX, msgspec.json.encode(Index(FORMAT, checksums)), compress=False)
        for recording in recordings:
            file = recording.source.files[0]
            _add(archive, AUDIO + file.path, recording.read(file), compress=False)


def _documents(
    dataset: Dataset, tables: Sequence[FeatureTable], with_audio: bool, with_results: bool
) -> Iterator[tuple[str, bytes]]:
    yield MANIFEST, dataset.manifest.encode()
    if with_audio:
        file = io.StringIO()
        rows = ((clip.path, clip.license, clip.credit) for clip in dataset.manifest.recordings)
        write_rows(file, [("path", "license", "credit"), *rows])
        yield CREDITS, file.getvalue().encode()
    for table in sorted(tables, key=lambda table: table.features.fingerprint):
        yield from ((FEATURES + n, content) for n, content in table.to_publish().encode().items())
    if with_results:
        results = [each.result for each in stored_results(dataset) if each.origin != "reference"]
        yield from sorted({f"{RESULTS}{r.unique_stem}.json": r.encode() for r in results}.items())


def _add(archive: zipfile.ZipFile, name: str, content: bytes, compress: bool) -> None:
    """With no time, owner or system of its own, so that the same input gives the same bytes."""
    member = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
    member.create_system, member.external_attr = 3, 0o100644 << 16
    archive.writestr(member, content, zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED)
