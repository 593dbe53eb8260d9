"""Embeddings made in this process by an ONNX model."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

from memories.embedding.model_files import POOLING, TOKENIZER, TOKENIZER_CONFIG, cause_of, find_files
from memories.errors import Unavailable

FEWEST_FOR_THREADS = 16
MOST_TOKENS = 512


class Session:
    def __init__(self, model: Path, *, threads: int = 1) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # onnxruntime reads it on import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_mem_pattern = False  # it would cache a memory plan for every text length
        # The second thread busy-waits for the next text. Cap that at 10 ms; the default is much longer.
        options.add_session_config_entry("session.intra_op.spin_duration_us", "10000")
        self._model = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._model.get_inputs()]

    def run(self, ids: Sequence[int]) -> NDArray[np.float32]:
        """A vector for each token, or one for the whole text if the model pools them."""
        given = {
            "input_ids": ids,
            "attention_mask": [1] * len(ids),
            "token_type_ids": [0] * len(ids),
            "position_ids": range(len(ids)),
        }
        batch = {name: np.array([given[name]], np.int64) for name in self._inputs}
        output: NDArray[np.float32] = self._model.run(None, batch)[0][0]
        return output


class LocalEmbedder:
    def __init__(self, name: str, cache: Path, *, download: bool = True) -> None:
        folder, self._file = find_files(name, cache, download=download)
        try:
            self._tokenizer, self._pooled = _tokenizer(folder), _pooled_tokens(folder)
            self._session = self._for_one = Session(self._file)
            self.embed(["A first text shows whether it runs."])
        except Exception as error:  # onnxruntime and tokenizers raise plain Exceptions
            raise Unavailable(
                f"The embedding model {name} could not be loaded from {folder} ({cause_of(error)})."
            ) from error

    def use_two_threads(self) -> None:
        """Use two cores per text in small batches from now on. That costs more CPU but is a third faster."""
        if self._for_one is self._session and (os.cpu_count() or 1) > 1:
            self._for_one = Session(self._file, threads=2)

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        """Embed each text separately, since a quantized model's vectors depend on the rest of the batch.

        Long lists are spread over all cores.
        """
        if len(texts) < FEWEST_FOR_THREADS:
            return np.array([self._run(self._for_one, text) for text in texts], dtype=np.float32)
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            return np.array(list(threads.map(partial(self._run, self._session), texts)), dtype=np.float32)

    def _run(self, session: Session, text: str) -> Any:
        output = session.run(self._tokenizer.encode(text).ids)
        return output if output.ndim == 1 else output[self._pooled].sum(axis=0)


def _tokenizer(folder: Path) -> CompiledTokenizer:
    config = json.loads((folder / TOKENIZER_CONFIG).read_bytes())
    tokenizer = Tokenizer.from_file(folder / TOKENIZER)
    tokenizer.padding = None
    tokenizer.truncation = Truncation(min(config.get("model_max_length") or MOST_TOKENS, MOST_TOKENS))
    return tokenizer.compile()


def _pooled_tokens(folder: Path) -> slice:
    """Which tokens' vectors are summed into the text's vector: the last, the first (CLS) or all."""
    config = json.loads((folder / POOLING).read_bytes()) if (folder / POOLING).is_file() else {}
    if config.get("pooling_mode_lasttoken"):
        return slice(-1, None)
    return slice(1) if config.get("pooling_mode_cls_token") else slice(None)
