import shutil
from contextlib import contextmanager

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from memories.embedding.embedders import unit_vectors
from memories.embedding.local import LocalEmbedder
from memories.embedding.model_files import find_files

NAME, FOLDER = "Xenova/all-MiniLM-L6-v2", "Xenova--all-MiniLM-L6-v2"
TEXTS = ["Hi", "Dump the database before a migration", "Rename every playlist in my library. " * 25]


@pytest.fixture
def cache(db, settings, tmp_path):
    """With the default model as it was downloaded."""
    shutil.copytree(settings.MODEL_CACHE / FOLDER, tmp_path / FOLDER)
    return tmp_path


def vectors(cache):
    return np.array(unit_vectors(LocalEmbedder(NAME, cache, download=False), TEXTS))


def fused_and_plain_blocks(cache, name=NAME):
    nodes = onnx.load(find_files(name, cache, download=True).model).graph.node
    return [sum(node.op_type == operator for node in nodes) for operator in ("QAttention", "Softmax")]


@contextmanager
def changing(cache):
    model = onnx.load(file := find_files(NAME, cache, download=False).model)
    yield {node.name: node for node in model.graph.node}
    onnx.save(model, file)


def test_a_download_is_fused_and_gives_the_same_vectors(cache):
    before = vectors(cache)
    assert fused_and_plain_blocks(cache) == [6, 0]
    assert (before * vectors(cache)).sum(axis=1).min() > 0.995


def test_a_users_folder_is_left_alone(cache):
    assert fused_and_plain_blocks(cache, name=str(cache / FOLDER)) == [0, 6]


def test_a_block_that_is_unlike_berts_stays_as_it_is(cache):
    with changing(cache) as nodes:
        divisor = nodes["/encoder/layer.2/attention/self/Constant_12"].attribute[0].t
        divisor.CopyFrom(numpy_helper.from_array(np.float32(2)))
    assert fused_and_plain_blocks(cache) == [5, 1]


def test_a_fusion_that_gives_other_vectors_is_given_up_once_and_for_all(cache, caplog):
    with changing(cache) as nodes:
        nodes["/encoder/layer.2/attention/self/Softmax"].attribute[0].i = 1
    assert fused_and_plain_blocks(cache) == fused_and_plain_blocks(cache) == [0, 6]
    assert caplog.text.count("runs as it is") == 1
