"""Loading an embedder by its name, and refusing zero, non-finite or oversized vectors."""

import math
import os
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from memories.embedding.local import LocalEmbedder
from memories.errors import Unavailable

Vector = NDArray[np.float32]

# The default model was trained on 128 to 256 tokens, and its cost grows with the square of the length.
MAX_CHARS = 1000
MAX_SIZE = 4000  # pgvector's limit for an index on halfvec


class Embedder(Protocol):
    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        """One vector per text, not normalized. Use `unit_vectors` to compare them."""


def open_embedder(name: str, base_url: str, *, download: bool) -> Embedder:
    match name.partition(":"):
        case "local", _, model if model:
            return LocalEmbedder(model, settings.MODEL_CACHE, download=download)
        case "openai", _, model if model:
            from memories.embedding.remote import RemoteEmbedder

            return RemoteEmbedder(model, base_url, _key_for(base_url))
    raise Unavailable(
        f"REASONINGBANK_EMBEDDER is {name!r}, but must be local:NAME_OR_FOLDER or openai:MODEL."
    )


def unit_vectors(embedder: Embedder, texts: Sequence[str]) -> list[Vector]:
    vectors = embedder.embed([text[:MAX_CHARS] for text in texts])
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not all(0 < length < math.inf for [length] in lengths.tolist()):
        raise Unavailable("The embedder gave a vector of zeros, or one that is not all numbers.")
    if vectors.shape[1] > MAX_SIZE:
        raise Unavailable(f"The embedder's vectors have {vectors.shape[1]} numbers; the most is {MAX_SIZE}.")
    return list(vectors / lengths)


def _key_for(base_url: str) -> str:
    """The API key for this server, or "". During a `reembed`, the old server must not get the new key."""
    if base_url == settings.EMBEDDER_BASE_URL and settings.EMBEDDER_API_KEY:
        return str(settings.EMBEDDER_API_KEY)
    return "" if base_url else os.environ.get("OPENAI_API_KEY", "")
