"""Rewriting a quantized BERT's attention blocks as single operators, with the same weights.

On a text as short as a query, stepping through a block's many small operators is a good part of the time.
onnxruntime's own tools fuse them only before a model is quantized.
"""

import logging
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, helper, numpy_helper

from memories.embedding.local import Session

log = logging.getLogger(__name__)

DOMAIN = "com.microsoft"
TRIALS = [range(1000, 1000 + tokens) for tokens in (3, 20, 120)]
TOLERANCE = 0.1  # they can be equal to the bit, but quantizing would magnify any difference in rounding


class _Unlike(Exception):
    """This part of the graph is not what BERT exports, so it stays as it is."""


class _Projection(NamedTuple):
    """The queries, keys or values of one block."""

    source: NodeProto
    heads: int
    weight: NDArray[Any]
    bias: NDArray[Any]
    scale: NDArray[Any]
    zero: NDArray[Any]


class _Graph:
    """Reads a graph backwards, and raises `_Unlike` where it does not find what is asked for."""

    def __init__(self, graph: GraphProto) -> None:
        self._makers = {name: node for node in graph.node for name in node.output}
        self._constants = {tensor.name: tensor for tensor in graph.initializer} | {
            node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"
        }

    def maker(self, name: str, *operators: str) -> NodeProto:
        """The node that makes this value; with more operators, the one that makes its first input, etc."""
        node = self._makers.get(name)
        if node is None or node.op_type != operators[0]:
            raise _Unlike
        return self.maker(node.input[0], *operators[1:]) if operators[1:] else node

    def constant(self, name: str) -> NDArray[Any]:
        if name not in self._constants or not self._constants[name].data_type:
            raise _Unlike
        return numpy_helper.to_array(self._constants[name])


def fuse(file: Path, target: Path) -> None:
    """Write the fused model to `target`. That is left empty if there is none, so that nobody tries again."""
    try:
        fused = _fused(file)
        if fused and not _agree(Session(file), Session(fused)):
            raise ValueError("it would give other vectors")
    except Exception as error:  # any graph may come here, and onnxruntime's errors share no base
        log.warning("%s could not be made faster (%s), so it runs as it is.", file, error)
        fused = None
    with suppress(OSError):  # the original serves from a cache that is full or read-only
        draft = target.with_suffix(f".{os.getpid()}")
        draft.write_bytes(fused or b"")
        draft.replace(target)


def _agree(original: Session, fused: Session) -> bool:
    outputs = ((original.run(ids), fused.run(ids)) for ids in TRIALS)
    return all(np.linalg.norm(new - old) <= TOLERANCE * np.linalg.norm(old) for old, new in outputs)


def _fused(file: Path) -> bytes | None:
    """The model for texts without padding, or None if it has no such block."""
    model = onnx.load(file, load_external_data=False)
    if any(tensor.external_data for tensor in model.graph.initializer):
        return None
    graph, fused = _Graph(model.graph), False
    for node in model.graph.node:
        with suppress(_Unlike):
            attention, weights = _attention(graph, node)
            node.CopyFrom(attention)
            model.graph.initializer.extend(weights)
            fused = True
    if not fused:
        return None
    model.opset_import.append(helper.make_opsetid(DOMAIN, 1))
    _drop_unused(model.graph)
    return bytes(model.SerializeToString())


def _attention(graph: _Graph, last: NodeProto) -> tuple[NodeProto, list[onnx.TensorProto]]:
    """One node in place of the block that ends in `last`, and its weights."""
    mixing = graph.maker(last.output[0], "Reshape", "Transpose", "MatMul")
    masking = graph.maker(mixing.input[0], "Softmax", "Add")
    scaling = graph.maker(masking.input[0], "Div")
    scoring = graph.maker(scaling.input[0], "MatMul")
    parts = [_projection(graph, name) for name in (*scoring.input, mixing.input[1])]
    first = parts[0]

    # Only a mask for padding can be left out: no text here has any.
    inverted = graph.maker(masking.input[1], "Mul", "Sub")
    if graph.maker(inverted.input[1], "Cast", "Unsqueeze", "Unsqueeze").input[0] != "attention_mask":
        raise _Unlike
    if not np.allclose(graph.constant(scaling.input[1]), math.sqrt(len(first.bias) / first.heads)):
        raise _Unlike
    if any(part.source != first.source or part.weight.shape != first.weight.shape for part in parts):
        raise _Unlike

    weights = [
        numpy_helper.from_array(
            np.concatenate([getattr(part, field) for part in parts], axis=-1), f"{last.output[0]}/{field}"
        )
        for field in ("weight", "bias", "scale", "zero")
    ]
    weight, bias, scale, zero = (tensor.name for tensor in weights)
    text, text_scale, text_zero = first.source.output
    inputs = [text, weight, bias, text_scale, scale, "", text_zero, zero]
    return helper.make_node("QAttention", inputs, last.output, domain=DOMAIN, num_heads=first.heads), weights


def _projection(graph: _Graph, name: str) -> _Projection:
    splitting = graph.maker(name, "Transpose", "Reshape")
    *_, heads, _size = graph.maker(splitting.input[1], "Concat").input
    bias, product = graph.maker(splitting.input[0], "Add").input
    integers, scales = graph.maker(product, "Mul").input
    text, weight, _, zero = graph.maker(integers, "Cast", "MatMulInteger").input
    columns = graph.constant(bias).shape
    return _Projection(
        source=graph.maker(text, "DynamicQuantizeLinear"),
        heads=graph.constant(heads).item(),
        weight=graph.constant(weight),
        bias=graph.constant(bias),
        scale=np.broadcast_to(graph.constant(graph.maker(scales, "Mul").input[1]), columns),
        zero=np.broadcast_to(graph.constant(zero), columns),
    )


def _drop_unused(graph: GraphProto) -> None:
    used = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        if used.isdisjoint(graph.node[index].output):
            del graph.node[index]
        else:
            used.update(graph.node[index].input)
    for values in (graph.initializer, graph.input, graph.value_info):
        for index in reversed(range(len(values))):
            if values[index].name not in used:
                del values[index]
