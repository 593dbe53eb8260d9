"""Running an ONNX model on one text's tokens."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


class Session:
    def __init__(self, model: Path | bytes, *, threads: int = 1) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is read on import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_mem_pattern = False  # it would keep a plan for every length of text
        # The second thread waits busily for the next text. By default it would go on for much longer.
        options.add_session_config_entry("session.intra_op.spin_duration_us", "10000")
        self._model = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._model.get_inputs()]

    def run(self, ids: Sequence[int]) -> NDArray[np.float32]:
        """A vector for each token, or the text's own if the model pools them."""
        given = {
            "input_ids": ids,
            "attention_mask": [1] * len(ids),
            "token_type_ids": [0] * len(ids),
            "position_ids": range(len(ids)),
        }
        batch = {name: np.array([given[name]], np.int64) for name in self._inputs}
        output: NDArray[np.float32] = self._model.run(None, batch)[0][0]
        return output
