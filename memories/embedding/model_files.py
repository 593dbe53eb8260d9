"""Finding an ONNX model in a folder, or fetching it from Hugging Face."""

from pathlib import Path

from memories.errors import Unavailable

# The first that exists is used. Quantized is twice as fast, and finds the same lessons.
MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER, TOKENIZER_CONFIG, POOLING = "tokenizer.json", "tokenizer_config.json", "1_Pooling/config.json"


def find_folder(name: str, cache: Path, *, download: bool) -> Path:
    """A folder of that name, or an earlier download. Only a model that is neither needs the network."""
    kept = cache / name.replace("/", "--")
    if found := next(filter(_is_complete, (Path(name).expanduser(), kept)), None):
        return found
    if not download:
        raise Unavailable(f"The embedding model {name} is missing; `reasoningbank init` fetches it.")
    if name.startswith(("/", ".", "~")) or Path(name).exists():
        files = ", ".join(MODEL_FILES)
        raise Unavailable(f"The folder {name} must hold tokenizer files and one of: {files}.")
    _download(name, kept)
    return kept


def model_file(folder: Path) -> Path | None:
    return next((folder / file for file in MODEL_FILES if (folder / file).is_file()), None)


def _is_complete(folder: Path) -> bool:
    return bool(model_file(folder)) and all(
        (folder / file).is_file() for file in (TOKENIZER, TOKENIZER_CONFIG)
    )


def _download(name: str, folder: Path) -> None:
    """The model's own file comes last, so that a download that was cut short never looks complete."""
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        offered = list_repo_files(name)
        model = next((file for file in MODEL_FILES if file in offered), None)
        for file in (TOKENIZER, TOKENIZER_CONFIG, POOLING, f"{model}_data", model):
            if model and file in offered:
                hf_hub_download(name, file, local_dir=folder)
    except Exception as error:  # the hub's errors share no base
        cause = type(error).__name__
        raise Unavailable(f"The embedding model {name} could not be downloaded ({cause}).") from error
    if not _is_complete(folder):
        raise Unavailable(f"The embedding model {name} lacks an ONNX file or a tokenizer: choose another.")
