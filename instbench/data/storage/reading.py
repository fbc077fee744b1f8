"""From a clip to its audio. A file is used only if it matches its checksum."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from instbench.audio import Audio, AudioError, decode, read_file
from instbench.audio.mixing import RENDERER_VERSION, render
from instbench.data.dataset import Dataset
from instbench.data.manifest import Clip
from instbench.data.storage.locations import Locator
from instbench.data.storage.verify import how_to_get_audio
from instbench.errors import DoesNotFit, InstbenchError, count, some
from instbench.files import sha256


class AudioMissing(DoesNotFit):
    pass


@dataclass(frozen=True, slots=True)
class Recording:
    """All that a worker needs to read one clip."""

    path: str
    sha256: str
    files: tuple[str, ...]

    def read(self) -> bytes:
        for file in self.files:
            try:
                content = read_file(Path(file))
            except (OSError, AudioError) as error:
                raise InstbenchError(f"{self.path}: can't read {file}: {error}.") from None
            if sha256(content) == self.sha256:
                return content
        raise InstbenchError(
            f"{self.path}: {self.files[0]} doesn't match its checksum. `instbench verify` lists "
            "all such files. Restore or fetch them, or build a new version if you changed them."
        )

    def audio(self) -> Audio:
        try:
            return decode(self.read())
        except AudioError as error:
            raise InstbenchError(f"{self.path}: {error}") from None


@dataclass(frozen=True, slots=True)
class Mixture:
    path: str
    sha256: str
    parents: tuple[Recording, ...]
    gains_db: tuple[float, ...]

    def audio(self) -> Audio:
        return render([parent.audio() for parent in self.parents], self.gains_db)


Sound = Recording | Mixture


def find_recordings(dataset: Dataset, clips: Sequence[Clip], purpose: str) -> list[Recording]:
    """The clips' files. If some are absent, say that `purpose` needs them, and how to get them."""
    locator = Locator.of(dataset.workspace, dataset.manifest.header)
    found = [Recording(clip.path, clip.sha256, tuple(locator.existing(clip))) for clip in clips]
    if missing := sorted(recording.path for recording in found if not recording.files):
        raise AudioMissing(
            f"{purpose} needs the audio of {dataset.manifest}, and {count(len(missing), 'clip')} "
            f"can't be found ({some(missing, 3)}). {how_to_get_audio(dataset.manifest)}"
        )
    return found


def find_sounds(dataset: Dataset, clips: Sequence[Clip], purpose: str) -> list[Sound]:
    """As `find_recordings`, for clips that may be mixtures."""
    parents = {parent.sha256 for clip in clips for parent in clip.parents}
    if not parents:
        return list(find_recordings(dataset, clips, purpose))
    derivation = dataset.manifest.header.derived_from
    if derivation and derivation.renderer != RENDERER_VERSION:
        raise InstbenchError(f"{dataset} needs mixture renderer {derivation.renderer}. Upgrade.")
    needed = parents | {clip.sha256 for clip in clips}
    rows = [clip for clip in dataset.manifest.recordings if clip.sha256 in needed]
    files = {found.sha256: found for found in find_recordings(dataset, rows, purpose)}
    return [
        Mixture(
            clip.path,
            clip.sha256,
            tuple(files[parent.sha256] for parent in clip.parents),
            tuple(parent.gain_db for parent in clip.parents),
        )
        if clip.parents
        else files[clip.sha256]
        for clip in clips
    ]
