"""Pretrained models and HEAR modules, against transformers' own output."""

import json
import shutil

import numpy as np
import pytest

import instbench
from instbench.errors import InstbenchError, Unavailable
from instbench.features.loading import load_features
from instbench.workspace import Workspace

REASON = "needs the extra instbench[neural]"
torch = pytest.importorskip("torch", reason=REASON)
hf = pytest.importorskip("transformers", reason=REASON)

SMALL = {
    "hidden_size": 16,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 32,
}
WAVE = SMALL | {
    "conv_dim": [8] * 7,
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
}
STABLE = WAVE | {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}


def whisper():
    sizes = {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "decoder_layers": 1}
    sizes |= {"d_model": 16, "encoder_layers": 3, "encoder_ffn_dim": 32, "decoder_ffn_dim": 8}
    config = hf.WhisperConfig(max_source_positions=100, **sizes)
    return hf.WhisperModel(config), hf.WhisperFeatureExtractor(chunk_length=2)


def clap(fusion):
    audio = {"depths": [1] * 4, "num_attention_heads": [1] * 4, "patch_embeds_hidden_size": 8}
    audio |= {"hidden_size": 64, "enable_fusion": fusion}
    config = hf.ClapConfig(text_config=SMALL, audio_config=audio, projection_dim=6)
    truncation = "fusion" if fusion else "rand_trunc"
    return hf.ClapModel(config), hf.ClapFeatureExtractor(truncation=truncation, max_length_s=1)


def wave(model, config, sizes=WAVE):
    return lambda: (getattr(hf, model)(getattr(hf, config)(**sizes)), hf.Wav2Vec2FeatureExtractor())


TINY = {
    "whisper": whisper,
    "wav2vec2": wave("Wav2Vec2Model", "Wav2Vec2Config"),
    "wav2vec2-stable": wave("Wav2Vec2Model", "Wav2Vec2Config", STABLE),
    "hubert": wave("HubertModel", "HubertConfig"),
    "wavlm": wave("WavLMModel", "WavLMConfig"),
    "data2vec": wave("Data2VecAudioModel", "Data2VecAudioConfig"),
    "ast": lambda: (
        hf.ASTModel(hf.ASTConfig(max_length=96, **SMALL)),
        hf.ASTFeatureExtractor(max_length=96),
    ),
    "clap": lambda: clap(False),
    "clap-fused": lambda: clap(True),
}


def save(kind, folder, seed=0):
    torch.manual_seed(seed)
    model, preprocessor = TINY[kind]()
    with torch.no_grad():  # Far from zero, so that attention and every norm matter.
        for weights in model.parameters():
            weights += 0.1 * torch.randn_like(weights)
    model.eval().save_pretrained(folder)
    preprocessor.save_pretrained(folder)
    return model, preprocessor


def noise(rate, *seconds):
    rng = np.random.default_rng(0)
    return [(rng.normal(0, 0.1, round(s * rate)) ** 3 * 50).astype(np.float32) for s in seconds]


def their_frames(model, preprocessor, clip):
    """Each hidden state of one clip alone, without the frames that are only padding."""
    inputs = preprocessor(clip, sampling_rate=preprocessor.sampling_rate, return_tensors="pt")
    kind = model.config.model_type
    encoder = model.encoder if kind == "whisper" else getattr(model, "audio_model", model)
    with torch.no_grad():
        states = encoder(**inputs.to(torch.float32), output_hidden_states=True).hidden_states
    states = [state[0].numpy() for state in states]
    if kind == "whisper":
        return [state[: -(-len(clip) // 320)] for state in states]
    if kind == "clap":
        return [state.reshape(len(state), -1).T for state in states]
    if kind == "audio-spectrogram-transformer":
        heard = -(-len(clip) // 1600)
        return [state[2:].reshape(12, 9, -1)[:, :heard].reshape(-1, 16) for state in states]
    return states


def ours(clips, rate, **params):
    features = load_features(Workspace(), "pretrained", params)
    return np.array([row.values for row in features.transform([(clip, rate) for clip in clips])])


@pytest.mark.parametrize("kind", TINY)
def test_a_batch_gives_what_transformers_gives_each_clip_alone(bench, kind):
    model, preprocessor = save(kind, "model")
    clips = noise(rate := preprocessor.sampling_rate, 0.8, 0.31, 0.7, 0.9, 0.4)
    frames = [their_frames(model, preprocessor, clip) for clip in clips]
    for layers in ([0], [2], [-1], [3, 1]):
        expected = [np.concatenate([clip[n].mean(0) for n in layers]) for clip in frames]
        found = ours(clips, rate, name="model", layer=layers)
        np.testing.assert_allclose(found, expected, atol=1e-4)
    assert np.isfinite(ours(noise(8000, 0.004), 8000, name="model")).all()


@pytest.mark.parametrize("kind", ["ast", "clap"])
def test_a_models_own_embedding(bench, kind):
    model, preprocessor = save(kind, "model")
    (clip,) = noise(rate := preprocessor.sampling_rate, 0.5)
    inputs = preprocessor(clip, sampling_rate=rate, return_tensors="pt").to(torch.float32)
    expected = getattr(model, "get_audio_features", model)(**inputs).pooler_output.detach()
    np.testing.assert_allclose(ours([clip], rate, name="model", pooling="own"), expected, atol=1e-4)


def test_a_long_clip_is_pooled_over_all_its_windows(bench):
    model, preprocessor = save("whisper", "model")
    (clip,) = noise(16_000, 4.5)
    frames = np.vstack([their_frames(model, preprocessor, w)[-1] for w in np.split(clip, 3)])
    poolings = {"max": frames.max(0), "mean_std": [*frames.mean(0), *frames.std(0)]}
    for pooling, expected in poolings.items():
        found = ours([clip], 16_000, name="model", pooling=pooling)[0]
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("name", ["openai/whisper-tiny", "facebook/wav2vec2-base-960h"])
def test_a_real_model(bench, monkeypatch, name):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    clips = noise(16_000, 0.6, 0.5)
    try:
        found = ours(clips, 16_000, name=name, layer=[1, -1])
    except Unavailable as reason:
        pytest.skip(f"the Hub doesn't answer: {reason}")
    theirs = hf.AutoModel.from_pretrained(name), hf.AutoFeatureExtractor.from_pretrained(name)
    frames = [their_frames(*theirs, clip) for clip in clips]
    expected = [[*clip[1].mean(0), *clip[-1].mean(0)] for clip in frames]
    np.testing.assert_allclose(found, expected, atol=1e-3)


RECIPE = 'features = "pretrained"\nmodel = "knn"\n[feature_params]\nname = "model"\n'


def test_the_fingerprint_follows_the_weights_and_not_the_folder(bench):
    save("hubert", "model")
    save("hubert", "other", seed=1)
    shutil.copytree("model", "copy")
    model, copy, other = (
        load_features(Workspace(), "pretrained", {"name": name}).fingerprint
        for name in ("model", "copy", "other")
    )
    assert model == copy != other


def test_the_layer_is_searched_from_one_table(bench, notes):
    save("wav2vec2", "model")
    joined = RECIPE.replace('"pretrained"', '["peaks10", "pretrained"]')
    for name, recipe, others in (("alone", RECIPE, 0), ("joined", joined, 30)):
        bench.write(f"recipes/{name}.toml", recipe + "[grid]\nlayer = [0, 3]\nn_neighbors = [1, 3]")
        (result,) = instbench.run(name, "notes", "cv")
        for choice in result.result.choices:
            assert len(choice.features) == 16 + others
            assert f"layer{choice.params['layer']}_16" in choice.features[-1]
        tuned = bench.json(f"tune {name} -d notes --save {name}-chosen")
        assert instbench.run(f"{name}-chosen", "notes", "cv")[0].error == tuned["error"]
    assert len(bench.json("predict notes/low -d notes --recipe joined")) == 12


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("layer = 4", "has layers 0 to 3"),
        ("pooling = 'own'", "no embedding of its own"),
        ("pooling = 'avg'", "Choose mean"),
        ("window = 3", "hears 2.00 s"),
        ("layers = 1", "Did you mean 'layer'"),
    ],
)
def test_a_faulty_parameter_is_explained(bench, notes, line, message):
    save("whisper", "model")
    bench.write("recipes/mine.toml", RECIPE + line)
    assert message in bench("run recipe mine -d notes", status=2).err


def test_missing_weights_are_never_made_up(bench):
    save("hubert", "model")
    config = bench.root / "model/config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 4}))
    with pytest.raises(InstbenchError, match="lacks weights"):
        ours(noise(16_000, 0.1), 16_000, name="model")


def test_remote_code_runs_only_for_the_users_own_recipe(bench, colleague, notes, monkeypatch):
    monkeypatch.setattr(
        "transformers.dynamic_module_utils.HF_MODULES_CACHE", str(bench.root / "hf")
    )
    save("hubert", folder := bench.root / "model")
    ran = bench.root / "ran"
    code = f"""
        from pathlib import Path
        from transformers import HubertConfig, HubertModel
        Path({str(ran)!r}).touch()
        class Config(HubertConfig):
            model_type = "own"
        class Model(HubertModel):
            config_class = Config
    """
    bench.write("model/own.py", code)
    config = json.loads((folder / "config.json").read_text()) | {"model_type": "own"}
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    bench.write("model/config.json", json.dumps(config))
    recipe = RECIPE.replace('"model"', f"'{folder}'")
    bench.write("recipes/mine.toml", recipe)
    assert "trust_remote_code = true" in bench("run recipe mine -d notes", status=2).err
    assert not ran.exists()
    bench.write("recipes/mine.toml", recipe + "trust_remote_code = true\n[grid]\nn_neighbors = [1]")
    bench("run recipe mine -d notes --split cv")
    bench("export -d notes --with-features --with-results --with-audio -o b.zip")
    ran.unlink()
    monkeypatch.setattr("instbench.features.pretrained._load", lambda *_: ran.touch())
    colleague("import", bench.root / "b.zip")
    colleague("rerun mine -d notes")
    colleague("rerun mine -d notes --recompute", status=1)
    colleague("tune mine -d notes --save ours")
    assert "trust" not in (colleague.root / "recipes/ours.toml").read_text()
    assert not ran.exists()


HEAR = """
    import torch

    class Model(torch.nn.Dropout):
        sample_rate = 8000

    def load_model(model_file_path="", gain=1):
        model = Model()
        model.gain = gain
        return model

    def get_scene_embeddings(audio, model):
        return model.gain * torch.stack([model(audio).std(1), 0 * audio[:, 0] + audio.shape[1]], 1)
"""


@pytest.mark.parametrize(
    ("file", "name"), [("recipes/ear.py", "ear"), ("site/lab/ear.py", "lab.ear")]
)
def test_a_hear_module_is_a_feature_set(bench, monkeypatch, file, name):
    bench.write(file, HEAR)
    bench.write("site/lab/__init__.py", "")
    monkeypatch.syspath_prepend(bench.root / "site")
    clips = noise(8000, 0.5, 0.25, 0.5)
    features = load_features(Workspace(), name, {"gain": 2}, trusted=True)
    found = [row.values for row in features.transform([(clip, 8000) for clip in clips])]
    np.testing.assert_allclose(found, [[2 * c.std(ddof=1), 2 * len(c)] for c in clips], 1e-4)
