"""Each architecture's way from a window of audio to the frames of its hidden states.

The frames are transformers' own for that window alone, without those that stand for padding. Any
model works as an `Encoder`; the subclasses know where the padding is, and what need not be run.
"""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn.utils import parametrize

from instbench.arrays import Floats
from instbench.errors import InstbenchError, Unavailable, UsageError, some
from instbench.features.adapters import best_device
from instbench.features.pretrained import Options
from instbench.features.pretrained.weights import Weights, first_line

# Used only in training, and absent from some checkpoints.
_UNUSED_WEIGHTS = ("masked_spec_embed", "num_batches_tracked")


class Encoder:
    loader: Any = transformers.AutoModel
    # Whether the model pads or cuts every input to `window` samples.
    fixed_window = False
    # The output that `pooling = "own"` stands for.
    own_output = ""

    def __init__(self, model: Any, preprocessor: Any, options: Options) -> None:
        self.model, self.preprocessor, self.device = model, preprocessor, best_device()
        self.rate: int = preprocessor.sampling_rate
        self.window, self.depth = 10 * self.rate, 0
        self.own = options.pooling == "own"
        self.set_up()
        self.depth = self.depth or model.config.num_hidden_layers
        if self.own and not self.own_output:
            raise UsageError(f"{options.name} has no embedding of its own. Choose another pooling.")
        for layer in (n for n in options.layers if not -self.depth - 1 <= n <= self.depth):
            raise UsageError(f"{options.name} has layers 0 to {self.depth}, and no layer {layer}.")
        self.layers = [layer % (self.depth + 1) for layer in options.layers]
        self.model.to(self.device)

    def set_up(self) -> None:
        pass

    def frames(self, windows: Sequence[Floats]) -> Iterator[list[Tensor]]:
        """For each window, shortest first, each layer's frames by values."""
        for window in windows:
            inputs = self.inputs(window)
            if self.own:
                yield [self.own_embedding(inputs)]
            else:
                yield [self.heard(state[0], len(window)) for state in self.states(inputs)]

    def inputs(self, window: Floats) -> Any:
        # Less than a few frames would leave the model nothing to give.
        samples = np.pad(window, (0, max(0, self.rate // 20 - len(window))))
        inputs = self.preprocessor(samples, sampling_rate=self.rate, return_tensors="pt")
        return inputs.to(device=self.device, dtype=torch.float32)

    def states(self, inputs: Any) -> list[Tensor]:
        states = self.model(**inputs, output_hidden_states=True).hidden_states
        return [states[layer] for layer in self.layers]

    def heard(self, state: Tensor, samples: int) -> Tensor:
        return state

    def own_embedding(self, inputs: Any) -> Tensor:
        return self.model(**inputs)[self.own_output]


class _Reached(Exception):
    """The highest layer that is wanted has been computed."""


class Stack(Encoder):
    """A model whose hidden state n is the input of block n, so that it can stop there."""

    def __init__(self, model: Any, preprocessor: Any, options: Options) -> None:
        super().__init__(model, preprocessor, options)
        self.blocks = next(
            module
            for name, module in self.model.named_modules()
            if isinstance(module, nn.ModuleList) and name.rpartition(".")[2] in ("layer", "layers")
        )
        if self.device == "cpu" and torch.backends.mkl.is_available():
            for linear in (each for each in self.blocks.modules() if type(each) is nn.Linear):
                linear.forward = partial(_linear_by_onednn, linear.weight, linear.bias)
        self._run = threading.local()
        for number, block in enumerate(() if self.own else self.blocks):
            block.register_forward_pre_hook(partial(self._note, number))

    def states(self, inputs: Any) -> list[Tensor]:
        states = self.states_up_to(max(self.layers), inputs)
        return [states[layer] for layer in self.layers]

    def states_up_to(self, top: int, inputs: Any) -> list[Tensor]:
        states: list[Tensor] = []
        self._run.top, self._run.states = top, states
        with suppress(_Reached):
            states.append(self.model(**inputs, output_hidden_states=True).hidden_states[-1])
        del self._run.states
        return states

    def _note(self, number: int, _block: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        self._run.states.append(arguments[0])
        if number == self._run.top:
            raise _Reached


def _linear_by_onednn(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    """Still float32, and a third faster than MKL, PyTorch's default, on AMD processors."""
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


class Whisper(Stack):
    fixed_window = True

    def set_up(self) -> None:
        self.model = self.model.get_encoder()
        self.window, self.depth = self.preprocessor.n_samples, self.model.config.encoder_layers

    def frames(self, windows: Sequence[Floats]) -> Iterator[list[Tensor]]:
        top = max(self.layers)
        for window in windows:
            count = max(1, ceil(len(window) / (2 * self.preprocessor.hop_length)))
            states = self.states_up_to(max(0, top - 1), self.inputs(window))
            if top:
                states.append(self._top_state(top, states[-1], count))
            yield [states[layer][0, :count] for layer in self.layers]

    def _top_state(self, top: int, below: Tensor, count: int) -> Tensor:
        """The clip's frames attend to all 30 s, but no block above needs the padding's own."""
        block = self.blocks[top - 1]
        normal = block.self_attn_layer_norm(below)
        state = below[:, :count] + block.self_attn(normal[:, :count], key_value_states=normal)[0]
        state = state + block.fc2(block.activation_fn(block.fc1(block.final_layer_norm(state))))
        return self.model.layer_norm(state) if top == self.depth else state


class Wav2Vec2(Stack):
    """The convolutions normalise over time, so padding would change them: each window passes them
    alone. The transformer masks padding exactly, and takes batches."""

    frames_at_once = 800

    def set_up(self) -> None:
        self.convolutions = self.model.feature_extractor.to(self.device)
        self.model.feature_extractor = nn.Identity()
        # Otherwise a large kernel is normalised again for every batch.
        for module in [m for m in self.model.modules() if parametrize.is_parametrized(m, "weight")]:
            parametrize.remove_parametrizations(module, "weight")

    def frames(self, windows: Sequence[Floats]) -> Iterator[list[Tensor]]:
        batch: list[tuple[Tensor, int]] = []
        for window in windows:
            samples = self.inputs(window)["input_values"]
            frames = self.convolutions(samples)[0].T
            # Past a quarter more than the shortest, padding costs more than the batch saves.
            if batch and (
                len(frames) * (len(batch) + 1) > self.frames_at_once
                or len(frames) > 1.25 * len(batch[0][0]) + 8
            ):
                yield from self._together(batch)
                batch = []
            batch.append((frames, samples.shape[1]))
        yield from self._together(batch)

    def _together(self, batch: list[tuple[Tensor, int]]) -> Iterator[list[Tensor]]:
        padded = nn.utils.rnn.pad_sequence([frames for frames, _ in batch], batch_first=True)
        lengths = torch.tensor([samples for _, samples in batch], device=self.device)
        mask = torch.arange(int(lengths.max()), device=self.device) < lengths[:, None]
        states = self.states({"input_values": padded.mT, "attention_mask": mask.long()})
        for row, (frames, _) in enumerate(batch):
            yield [state[row, : len(frames)] for state in states]


class Spectrogram(Stack):
    """AST: two class tokens, then patches by frequency and time, of frames every 10 ms."""

    fixed_window, own_output = True, "pooler_output"

    def set_up(self) -> None:
        self.window = (self.preprocessor.max_length + 1) * self.rate // 100 + self.rate // 200

    def heard(self, state: Tensor, samples: int) -> Tensor:
        config = self.model.config
        columns = (config.max_length - config.patch_size) // config.time_stride + 1
        patches = state[2:].unflatten(0, (-1, columns))
        return patches[:, : max(1, ceil(100 * samples / self.rate / config.time_stride))].flatten(
            0, 1
        )


class Clap(Encoder):
    """It repeats a short clip to fill its window, so every position counts."""

    loader = transformers.ClapAudioModelWithProjection
    fixed_window, own_output = True, "audio_embeds"

    def set_up(self) -> None:
        self.window, self.depth = self.preprocessor.nb_max_samples, len(self.model.config.depths)

    def heard(self, state: Tensor, samples: int) -> Tensor:
        return state.flatten(1).T

    def own_embedding(self, inputs: Any) -> Tensor:
        return nn.functional.normalize(super().own_embedding(inputs))


_BY_MODEL_TYPE: dict[str, type[Encoder]] = {
    "whisper": Whisper,
    "audio-spectrogram-transformer": Spectrogram,
    **dict.fromkeys(("wav2vec2", "hubert", "wavlm"), Wav2Vec2),
    **dict.fromkeys(("clap", "clap_audio_model"), Clap),
}


def load_encoder(weights: Weights, options: Options) -> Encoder:
    where = {"revision": weights.revision, "trust_remote_code": options.trust_remote_code}
    # Two remarks on transformers' own code, about which a user can do nothing.
    warnings.filterwarnings("ignore", "At least one mel filter|Support for mismatched key_padding")
    with _loading(options):
        config = transformers.AutoConfig.from_pretrained(weights.place, **where)
        kind = _BY_MODEL_TYPE.get(config.model_type, Encoder)
        # A model's own code, or a batch norm over padded frames, rules the short cuts out.
        own_code = options.trust_remote_code and hasattr(config, "auto_map")
        if own_code or getattr(config, "conv_pos_batch_norm", False):
            kind = Encoder
        preprocessor = transformers.AutoFeatureExtractor.from_pretrained(weights.place, **where)
        model, report = kind.loader.from_pretrained(
            weights.place, dtype=torch.float32, output_loading_info=True, **where
        )
    if absent := sorted(key for key in report["missing_keys"] if not key.endswith(_UNUSED_WEIGHTS)):
        raise InstbenchError(
            f"{options.name} lacks weights that its architecture needs ({some(absent, 3)}), so "
            "its embeddings would be random. Use a complete checkpoint."
        )
    return kind(model.eval(), preprocessor, options)


@contextmanager
def _loading(options: Options) -> Iterator[None]:
    """Without transformers' report on the heads that are left out, which alarms for nothing."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    except (OSError, ValueError) as error:
        if "trust_remote_code" in str(error) and not options.trust_remote_code:
            raise UsageError(
                f"{options.name} comes with its own code, which was not run. If you trust it, add "
                "trust_remote_code = true under [feature_params]."
            ) from None
        raise Unavailable(
            f"Can't load {options.name} as an audio model: {first_line(error)}. It needs its "
            "config.json, its preprocessor_config.json and its weights."
        ) from None
    finally:
        transformers.logging.set_verbosity(verbosity)
