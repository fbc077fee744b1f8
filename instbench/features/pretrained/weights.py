"""Which weights a model's name stands for: a commit on the Hub, or the files of a folder."""

from dataclasses import dataclass
from pathlib import Path

from instbench.errors import Unavailable
from instbench.features.extractor import fingerprint_of
from instbench.files import file_sha256

_CONFIG = "config.json"
_MODEL_SUFFIXES = (".json", ".safetensors", ".bin", ".py")


@dataclass(frozen=True)
class Weights:
    # As transformers takes them.
    place: str
    revision: str
    # Changes when the weights do.
    identity: str


def find_weights(start: Path, name: str, revision: str) -> Weights:
    if (folder := (start / Path(name).expanduser()).absolute()).is_dir():
        if not (folder / _CONFIG).is_file():
            raise Unavailable(f"{folder} has no {_CONFIG}. Save the model with `save_pretrained`.")
        files = sorted(file for file in folder.iterdir() if file.suffix in _MODEL_SUFFIXES)
        return Weights(str(folder), "main", fingerprint_of([file_sha256(file) for file in files]))
    commit = _commit(name, revision)
    return Weights(name, commit, f"{name} {commit}")


def _commit(name: str, revision: str) -> str:
    """A model that was downloaded stays at that commit, so results hold and need no network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, _CONFIG, revision=revision)
        if not isinstance(config, str):
            config = hf_hub_download(name, _CONFIG, revision=revision)
    except (OSError, ValueError) as error:
        raise Unavailable(
            f"{name} is not a folder here, and can't be had from the Hugging Face Hub "
            f"({first_line(error)}). Check the name and the network; a gated model needs "
            "`hf auth login`."
        ) from None
    return Path(config).parent.name


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
