"""Embeddings as people usually get them: librosa, then transformers, a clip at a time on all cores.

python transformers_embeddings.py SPLITS.csv AUDIO_FOLDER MODEL LAYER OUTPUT.npy [onnx]
"""

import csv
import os
import sys
import tempfile

import librosa
import numpy as np
import torch
from transformers import AutoFeatureExtractor, AutoModel

table, folder, name, layer, output, *engine = sys.argv[1:]
preprocessor, model = AutoFeatureExtractor.from_pretrained(name), AutoModel.from_pretrained(name)


class Layer(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = model.encoder if model.config.model_type == "whisper" else model

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.encoder(inputs, output_hidden_states=True).hidden_states[int(layer)]


def inputs_of(samples: np.ndarray) -> torch.Tensor:
    return preprocessor(samples, sampling_rate=16_000, return_tensors="pt")[model.main_input_name]


def through_onnx(module: torch.nn.Module):
    """The export drops the layers above the one asked for."""
    import onnxruntime

    with tempfile.TemporaryDirectory() as scratch:
        path, example = os.path.join(scratch, "model.onnx"), inputs_of(np.zeros(16_000, "f"))
        axes = {"x": {1: "samples"}} if example.ndim == 2 else None
        torch.onnx.export(module, example, path, input_names=["x"], dynamic_axes=axes, dynamo=False)
        session = onnxruntime.InferenceSession(path)
    return lambda inputs: torch.from_numpy(session.run(None, {"x": inputs.numpy()})[0])


run = through_onnx(Layer().eval()) if engine else Layer().eval()
embeddings = []
with open(table, newline="") as file, torch.no_grad():
    for row in csv.DictReader(file):
        samples, _ = librosa.load(os.path.join(folder, row["path"]), sr=16_000)
        # Whisper pads to 30 s. Both models give a frame for every 320 samples.
        embeddings.append(run(inputs_of(samples))[0, : -(-len(samples) // 320)].mean(0).numpy())
np.save(output, embeddings)
