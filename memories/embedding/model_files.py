"""Finding an ONNX model in a folder, or fetching it from Hugging Face."""

from pathlib import Path
from textwrap import shorten
from typing import NamedTuple

from memories.errors import Unavailable

# The first file that exists is used. A quantized model is twice as fast, and finds the same lessons.
MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER, TOKENIZER_CONFIG, POOLING = "tokenizer.json", "tokenizer_config.json", "1_Pooling/config.json"


class Files(NamedTuple):
    folder: Path
    model: Path


def find_files(name: str, cache: Path, *, download: bool) -> Files:
    """Find the model in the folder `name`, else in the cache, else download it."""
    own, kept = Path(name).expanduser(), cache / name.replace("/", "--")
    if model := _model_in(own):
        return Files(own, model)
    if not (model := _model_in(kept)):
        if not download:
            raise Unavailable(f"The embedding model {name} is missing; `reasoningbank init` fetches it.")
        if name.startswith(("/", ".", "~")) or Path(name).exists():
            files = ", ".join(MODEL_FILES)
            raise Unavailable(f"The folder {name} must hold tokenizer files and one of: {files}.")
        model = _download(name, kept)
    return Files(kept, model)


def cause_of(error: Exception) -> str:
    """An exception's type and message on one line, to go inside a sentence."""
    return shorten(f"{type(error).__name__}: {error}", 400, placeholder=" ...").rstrip(".: ")


def _model_in(folder: Path) -> Path | None:
    """The folder's model, if its tokenizer is there too."""
    if not all((folder / file).is_file() for file in (TOKENIZER, TOKENIZER_CONFIG)):
        return None
    return next((folder / file for file in MODEL_FILES if (folder / file).is_file()), None)


def _download(name: str, folder: Path) -> Path:
    """Download a model. The ONNX file comes last, so that an interrupted download never looks complete."""
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        offered = list_repo_files(name)
        model = next((file for file in MODEL_FILES if file in offered), None)
        for file in (TOKENIZER, TOKENIZER_CONFIG, POOLING, f"{model}_data", model):
            if model and file in offered:
                hf_hub_download(name, file, local_dir=folder)
    except Exception as error:  # huggingface_hub's errors share no base class
        raise Unavailable(
            f"The embedding model {name} could not be downloaded ({cause_of(error)})."
        ) from error
    if not (found := _model_in(folder)):
        raise Unavailable(f"The embedding model {name} lacks an ONNX file or a tokenizer: choose another.")
    return found
