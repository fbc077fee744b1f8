"""A folder of audio, labelled by the folders within it."""

from pathlib import Path

from instbench.audio import AUDIO_SUFFIXES
from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.paths import clip_path, gives_labels, official_sides
from instbench.data.storage.walking import visible_files
from instbench.errors import InstbenchError
from instbench.progress import log


def audio_files(root: Path) -> list[str]:
    suffixes = tuple(AUDIO_SUFFIXES)
    return [name for name in visible_files(root) if name.lower().endswith(suffixes)]


def list_folder(root: Path, options: BuildOptions) -> Listing:
    files: dict[str, str] = {}
    for name in audio_files(root):
        if (other := files.setdefault(clip_path(name), name)) != name:
            raise InstbenchError(f"{other!a} and {name!a} differ only in spelling. Rename one.")
    if not files:
        raise InstbenchError(f"{root} holds no audio files ({' '.join(sorted(AUDIO_SUFFIXES))}).")
    folders = {path: path.split("/")[:-1] for path in files}
    sides = official_sides({name for names in folders.values() for name in names})
    classes = {path: [n for n in names if n not in sides] for path, names in folders.items()}
    depth = _class_depth(list(classes.values()))
    if not gives_labels(options.pattern):
        _check_layout(root, classes, depth)
    clips = [
        Entry(
            path=path,
            labels=tuple(classes[path][depth : depth + 1]),
            holdout=next((sides[name] for name in names if name in sides), None),
        )
        for path, names in folders.items()
    ]
    return Listing(clips, root, files)


def _class_depth(folders: list[list[str]]) -> int:
    """Classes are the first level at which the folders differ; a lone folder only wraps them."""
    depth = 0
    while len({names[depth] for names in folders if len(names) > depth}) == 1:
        if not any(len(names) > depth + 1 for names in folders):
            break
        depth += 1
    return depth


def _check_layout(root: Path, classes: dict[str, list[str]], depth: int) -> None:
    if not any(classes.values()):
        raise InstbenchError(
            f"The layout of {root} gives no labels: its clips, such as {next(iter(classes))}, "
            "are not in class folders. Give labels in one of three ways:\n"
            "  a folder per class:  guitar/note1.wav, snare/hit1.wav\n"
            "  from the file names: --pattern '(?P<label>[a-z]+)[^/]*$'\n"
            "  a label table:       instbench build-manifest labels.csv (columns path, label)"
        )
    if deeper := next((path for path, names in classes.items() if len(names) > depth + 1), None):
        log.info(
            "The outer folder is the class: %s is %r. To take the class or the group from an "
            "inner folder, use --pattern.",
            deeper,
            classes[deeper][depth],
        )
