"""The files of a pretrained model, from a local folder or the Hugging Face hub. What is cached is never asked for."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from hatl.errors import HatlError

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read when huggingface_hub is first imported

WEIGHTS = "model.safetensors"


def model_file(model: str, name: str) -> Path:
    """One of the model's files. A model that is an absolute path is a folder."""
    if Path(model).is_absolute():
        if not Path(model, name).is_file():
            raise unusable(model, f"there is no {name} in that folder")
        return Path(model, name)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, name))
    except Exception as error:  # the client's own, its HTTP library's or the disk's
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:120]
        raise unusable(model, f"it is no folder, and its {name} could not be fetched from the hub ({cause})") from error


def unusable(model: str, cause: str) -> HatlError:
    return HatlError(
        f"The encoder {model} cannot be used: {cause}. "
        "Give --encoder a model's name or folder, or use --encoder tfidf, which needs no download."
    )


def settings(model: str, name: str = "config.json") -> dict[str, Any]:
    path = model_file(model, name)
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise unusable(model, f"{path} is damaged") from error


def optional_settings(model: str, name: str) -> dict[str, Any]:
    try:
        return settings(model, name)
    except HatlError:
        return {}


def weights(model: str, first: str) -> dict[str, np.ndarray]:
    """The model's weights as float32, named so that one is called `first`, whatever wraps the part that holds it."""
    from safetensors import safe_open

    with safe_open(model_file(model, WEIGHTS), "numpy") as stored:
        names = stored.keys()
        wrapper = next((name.removesuffix(first) for name in names if name.endswith(first)), "")
        return {
            name.removeprefix(wrapper): stored.get_tensor(name).astype(np.float32, copy=False)
            for name in names
            if name.startswith(wrapper)
        }


def converted(model: str, convert: Callable[[str, Path], None]) -> Path:
    """The folder that `convert` fills from the model. It is made once, and appears whole or not at all."""
    from filelock import FileLock
    from huggingface_hub import cached_assets_path

    version = model
    if Path(model).is_absolute():
        version += str([(path.name, path.stat().st_mtime_ns) for path in sorted(Path(model).glob("*.*"))])
    home = cached_assets_path("hatl", convert.__name__)
    folder = home / f"{Path(model).name}-{hashlib.sha256(version.encode()).hexdigest()[:12]}"
    if not folder.is_dir():
        with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=home) as workshop:
            if not folder.is_dir():
                draft = Path(workshop, "draft")
                draft.mkdir()
                convert(model, draft)
                draft.rename(folder)
    return folder
