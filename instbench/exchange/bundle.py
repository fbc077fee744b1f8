"""Writing a bundle: a ZIP file with a manifest, and optionally features, results and audio."""

import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from instbench.audio import MAX_RECORDING_BYTES
from instbench.data.dataset import Dataset
from instbench.data.ingest.tables import write_rows
from instbench.data.rows import Checksum
from instbench.data.storage.reading import find_sounds
from instbench.errors import InstbenchError
from instbench.features.table import FeatureTable
from instbench.files import atomic, sha256

FORMAT = 1
INDEX, MANIFEST, CREDITS = "bundle.json", "manifest.jsonl", "credits.csv"
AUDIO, FEATURES, RESULTS = "audio/", "features/", "results/"

MiB = 2**20
MAX_BUNDLE_BYTES = 200 * 1024 * MiB
MAX_DOCUMENTS = 2000
# How many times its own size a bundle may unpack to, once past a size that harms nobody.
MAX_EXPANSION, HARMLESS_BYTES = 50, 16 * MiB
_LARGEST_READ_AT_ONCE = 16 * MiB
# Every kind of member that a bundle may have, and the largest size of one.
_MEMBER_LIMITS = {
    re.compile(r"(?s)audio/.+"): MAX_RECORDING_BYTES,
    re.compile(r"bundle\.json"): MiB,
    re.compile(r"manifest\.jsonl|credits\.csv"): 512 * MiB,
    re.compile(r"features/[0-9a-f]{20}\.json"): 128 * MiB,
    re.compile(r"features/[0-9a-f]{20}\.npy"): 2048 * MiB,
    re.compile(r"results/\w[\w.+-]*\.json"): 1024 * MiB,
}


class Index(msgspec.Struct, frozen=True):
    format: int
    # Every member but the index and the audio, whose checksums are in the manifest.
    files: dict[str, Checksum]


def check_member(name: str, size: int) -> None:
    limit = next((n for kind, n in _MEMBER_LIMITS.items() if kind.fullmatch(name)), None)
    if limit is None:
        raise InstbenchError(f"{name!r} is not something that a bundle holds.")
    if size > limit:
        raise InstbenchError(
            f"{name} is too large for a bundle: its limit is {limit // MiB:,} MiB."
        )


def check_totals(documents: int, size: int) -> None:
    if documents > MAX_DOCUMENTS or size > MAX_BUNDLE_BYTES:
        raise InstbenchError(
            f"The bundle is too large, with {size:,} bytes and {documents:,} tables and results. "
            f"The limits are {MAX_BUNDLE_BYTES >> 30} GiB and {MAX_DOCUMENTS:,}."
        )


def write_bundle(
    dataset: Dataset,
    tables: Sequence[FeatureTable],
    path: Path,
    with_audio: bool,
    with_results: bool,
) -> None:
    """It keeps to the limits of `import`, so that nobody is sent one that they can't open."""
    clips = dataset.manifest.recordings if with_audio else []
    size = sum(clip.source.files[0].bytes for clip in clips)
    check_totals(0, size)
    sounds = find_sounds(dataset.workspace, dataset.manifest, clips, "Exporting with audio")
    checksums: dict[str, str] = {}
    with atomic(path, brief=not with_audio) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in _documents(dataset, tables, with_audio, with_results):
            checksums[name] = sha256(content)
            check_member(name, len(content))
            check_totals(len(checksums), size := size + len(content))
            archive.writestr(_member(name), content, _compression(name, content))
        archive.writestr(_member(INDEX), msgspec.json.encode(Index(FORMAT, checksums)))
        for sound in sounds:
            member = _member(AUDIO + (file := sound.source.files[0]).path)
            if file.bytes <= _LARGEST_READ_AT_ONCE:
                archive.writestr(member, sound.read(file))
                continue
            member.file_size = file.bytes
            with sound.path(file).open("rb") as source, archive.open(member, "w") as sink:
                shutil.copyfileobj(source, sink, MiB)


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
        from instbench.evaluation.leaderboard import stored_results

        results = [each.result for each in stored_results(dataset) if each.origin != "reference"]
        named = {f"{RESULTS}{result.unique_stem}.json": result for result in results}
        yield from ((name, named[name].encode()) for name in sorted(named))


def _member(name: str) -> zipfile.ZipInfo:
    """With no time, owner or system of its own, so that the same input gives the same bytes."""
    member = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
    member.create_system, member.external_attr = 3, 0o100644 << 16
    return member


def _compression(name: str, content: bytes) -> int:
    # Measured values don't compress, and take long to try.
    if name.endswith(".npy"):
        return zipfile.ZIP_STORED
    # Segments, or a baseline's answers, can shrink so far that the bundle would pass for a bomb.
    trial, least = zlib.compressobj(wbits=-15), len(content) / MAX_EXPANSION
    for start in range(0, len(content), MiB):
        if (least := least - len(trial.compress(content[start : start + MiB]))) <= 0:
            return zipfile.ZIP_DEFLATED
    return zipfile.ZIP_DEFLATED if len(trial.flush()) >= least else zipfile.ZIP_STORED
