"""Gets an embedding model's files onto the disk."""

import sys
from pathlib import Path

from gateway.errors import UserError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
ONNX_WEIGHTS = "onnx/model.onnx"
TOKENIZER = "tokenizer.json"

_TORCH_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]
_PICKLED_WEIGHTS = "*pytorch_model.bin"


def fetch_model(model: str) -> Path:
    """The folder that holds `model`, a Hugging Face name or a folder. Downloads only what is not cached."""
    if Path(model).is_dir():
        return Path(model)

    from huggingface_hub import constants

    # The hub client takes 20 MB and half a second to import, which a cached model need not pay.
    cache = Path(constants.HF_HUB_CACHE) / f"models--{model.replace('/', '--')}"
    reference = cache / "refs" / "main"
    try:
        if reference.is_file():
            folder = cache / "snapshots" / reference.read_text().strip()
            if _is_complete(model, folder):
                return folder
        return _download(model)
    except Exception as error:  # the hub client raises its HTTP library's errors, which vary by version
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UserError(
            f"cannot download the embedding model {model} ({cause}); check the name and the connection to "
            "Hugging Face, or set --embedding-model to a folder that holds the model"
        ) from error


def _is_complete(model: str, folder: Path) -> bool:
    if model == DEFAULT_MODEL:
        return (folder / ONNX_WEIGHTS).is_file() and (folder / TOKENIZER).is_file()
    return (folder / "config.json").is_file() and _has_torch_weights(folder)


def _has_torch_weights(folder: Path) -> bool:
    return any(folder.glob("*.safetensors")) or any(folder.glob(_PICKLED_WEIGHTS))


def _download(model: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    if not sys.stderr.isatty():
        disable_progress_bars()
    if model == DEFAULT_MODEL:
        return Path(snapshot_download(model, allow_patterns=[ONNX_WEIGHTS, TOKENIZER]))
    folder = Path(snapshot_download(model, allow_patterns=_TORCH_FILES))
    if not _has_torch_weights(folder):
        snapshot_download(model, allow_patterns=[_PICKLED_WEIGHTS])
    return folder
