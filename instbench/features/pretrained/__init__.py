"""The feature set `pretrained`: a Hugging Face audio model's hidden states, pooled over a clip.

PyTorch is imported only to compute, so a run on stored values doesn't wait for it.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from instbench.errors import Unavailable, UsageError, require_neural, unknown_name
from instbench.features.extractor import Extractor, Transform, fingerprint_of
from instbench.features.pretrained.weights import Weights, find_weights

NAME = "pretrained"
VERSION = 1
LIBRARIES = ("torch", "transformers")


class Options(msgspec.Struct, frozen=True):
    """See docs/neural.md for each."""

    name: Annotated[str, Meta(min_length=1)]
    layer: int | Annotated[tuple[int, ...], Meta(min_length=1)] = -1
    pooling: Literal["mean", "max", "mean_std", "own"] = "mean"
    window: Annotated[float, Meta(ge=0.1, le=60)] | None = None
    revision: str = "main"
    trust_remote_code: bool = False

    @property
    def layers(self) -> tuple[int, ...]:
        return (self.layer,) if isinstance(self.layer, int) else tuple(dict.fromkeys(self.layer))


PARAMETERS = Options.__struct_fields__


def pretrained_extractor(folder: Path, params: Mapping[str, Any], trusted: bool) -> Extractor:
    """`folder` is where a relative path starts. `trusted` says that the user wrote the recipe."""
    options = _checked(params)
    if options.trust_remote_code and not trusted:
        raise Unavailable(
            f"It would run code from {options.name}, and its recipe is not one of yours. If you "
            "trust that code, copy the recipe into recipes/."
        )
    require_neural("A pretrained model", LIBRARIES)
    weights = find_weights(folder, options.name, options.revision)
    settings = options.layers, options.pooling, options.window, options.trust_remote_code
    fingerprint = fingerprint_of(NAME, VERSION, weights.identity, settings)
    return Extractor(
        NAME,
        fingerprint,
        partial(_load, weights, options),
        dict(params),
        batch_size=16,
        # PyTorch releases the GIL, so one copy of the model serves every core.
        runs_on="threads",
        libraries=None if options.trust_remote_code else LIBRARIES,
        ticket=fingerprint,
    )


def layer_label(layer: int) -> str:
    """How the names of that layer's columns start."""
    return "last_" if layer == -1 else f"layer{layer}_"


def _checked(params: Mapping[str, Any]) -> Options:
    for unknown in sorted(set(params) - set(PARAMETERS)):
        raise UsageError(unknown_name(f"parameter of {NAME}", unknown, PARAMETERS))
    if "name" not in params:
        raise UsageError(
            f'{NAME} needs the name of a model, or a folder: name = "openai/whisper-tiny" under '
            "[feature_params], or --param name=openai/whisper-tiny."
        )
    try:
        options = msgspec.convert(dict(params), Options)
    except msgspec.ValidationError as error:
        poolings = " Choose mean, max, mean_std or own." * ("pooling" in str(error))
        raise UsageError(f"The parameters of {NAME}: {error}.{poolings}") from None
    if options.pooling == "own" and options.layers != (-1,):
        raise UsageError('With pooling = "own", the model chooses the layer. Leave `layer` out.')
    return options


def _load(weights: Weights, options: Options) -> Transform:
    from instbench.features.pretrained.embedding import Embedder

    return Embedder(weights, options)
