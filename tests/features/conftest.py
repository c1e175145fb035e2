import io
import json
from functools import partial

import numpy as np
import pytest
import soundfile
from huggingface_hub import cached_assets_path
from PIL import Image
from safetensors.numpy import save_file

from hatl.features import Featuriser, embed, plan

WIDTH = 16
TOKENS = ["[UNK]", "[CLS]", "[SEP]", "the", "cat", "dog", "sat", "ran", "red", "blue"]


@pytest.fixture
def featurise():
    """Fields to their fitted featuriser and vectors. The last rows are a source's if labels are given."""

    def run(*fields, encoder="tfidf", source_labels=()):
        recipe = plan(fields, encoder)
        embeddings = embed(recipe, fields)
        return Featuriser.fit(recipe, fields, embeddings, len(embeddings) - len(source_labels), source_labels)

    return run


@pytest.fixture
def nearest():
    """For each row of X, the nearest row of `among`, or the nearest other row."""

    def find(X, among=None):
        distances = ((X[:, None] - (X if among is None else among)) ** 2).sum(2)
        if among is None:
            np.fill_diagonal(distances, np.inf)
        return distances.argmin(1)

    return find


@pytest.fixture
def image_file():
    def write(picture, form="PNG", **options):
        file = io.BytesIO()
        (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(file, form, **options)
        return file.getvalue()

    return write


@pytest.fixture
def sound_file():
    def write(start, end, rate=16_000, seconds=0.5, channels=1, volume=0.5, form="WAV"):
        """A tone that glides from one pitch to another."""
        samples = volume * np.sin(2 * np.pi * np.cumsum(np.linspace(start, end, int(rate * seconds))) / rate)
        file = io.BytesIO()
        soundfile.write(file, np.tile(samples[:, None], channels), rate, format=form)
        return file.getvalue()

    return write


def write_model(folder, config, layers, arrays, wrapper=""):
    """Random weights: `layers` have a weight of the given shape and a bias, and `arrays` stand alone."""
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(size=shape) for name, shape in arrays.items()}
    for name, shape in layers.items():
        weights[f"{name}.weight"] = rng.normal(len(shape) == 1, 0.2, shape)
        weights[f"{name}.bias"] = rng.normal(0, 0.2, shape[0])
    folder.mkdir()
    save_file({wrapper + name: value.astype("f4") for name, value in weights.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def block(at, dense, norms):
    return {f"{at}.{name}": (WIDTH, WIDTH) for name in dense} | {f"{at}.{name}": (WIDTH,) for name in norms}


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "huggingface_hub.cached_assets_path", partial(cached_assets_path, assets_dir=tmp_path / "assets")
    )
    return tmp_path / "assets"


@pytest.fixture
def tiny_bert(tmp_path, own_cache):
    """A one-layer text model in a folder, with room for 12 tokens."""
    dense = ["attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"]
    dense += ["intermediate.dense", "output.dense"]
    layers = block("encoder.layer.0", dense, ["attention.output.LayerNorm", "output.LayerNorm"])
    tables = {"word": len(TOKENS), "position": 12, "token_type": 2}
    folder = write_model(
        tmp_path / "tiny-bert",
        {"model_type": "bert", "num_hidden_layers": 1, "num_attention_heads": 2, "layer_norm_eps": 1e-12},
        layers | {"embeddings.LayerNorm": (WIDTH,)},
        {f"embeddings.{name}_embeddings.weight": (rows, WIDTH) for name, rows in tables.items()},
        wrapper="bert.",
    )
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": None,
        "decoder": None,
        "truncation": {"max_length": 4, "stride": 0, "strategy": "LongestFirst", "direction": "Right"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: number for number, token in enumerate(TOKENS)},
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.fixture
def tiny_dino(tmp_path):
    dense = [f"attention.attention.{name}" for name in ("query", "key", "value")]
    layers = block("encoder.layer.0", [*dense, "attention.output.dense", "mlp.fc1", "mlp.fc2"], ["norm1", "norm2"])
    arrays = {"embeddings.cls_token": (1, 1, WIDTH), "embeddings.position_embeddings": (1, 26, WIDTH)}
    config = {"model_type": "dinov2", "num_hidden_layers": 1, "num_attention_heads": 2, "layer_norm_eps": 1e-6}
    return write_model(
        tmp_path / "tiny-dino",
        config | {"patch_size": 2},
        layers | {"embeddings.patch_embeddings.projection": (WIDTH, 3, 2, 2), "layernorm": (WIDTH,)},
        arrays | {f"encoder.layer.0.layer_scale{number}.lambda1": (WIDTH,) for number in (1, 2)},
    )


@pytest.fixture
def tiny_whisper(tmp_path):
    dense = [*(f"self_attn.{name}_proj" for name in ("q", "k", "v", "out")), "fc1", "fc2"]
    layers = block("layers.0", dense, ["self_attn_layer_norm", "final_layer_norm"])
    return write_model(
        tmp_path / "tiny-whisper",
        {"model_type": "whisper", "encoder_layers": 1, "encoder_attention_heads": 2, "num_mel_bins": 20},
        layers | {"conv1": (WIDTH, 20, 3), "conv2": (WIDTH, WIDTH, 3)},
        {"embed_positions.weight": (1500, WIDTH)},
        wrapper="model.encoder.",
    )
