"""Embeddings from OpenAI, or from any server that has its `/embeddings` route."""

import logging
import re
from urllib.parse import parse_qsl

import httpx
import numpy as np
from numpy.typing import NDArray

from memories.errors import Unavailable, Unembeddable
from memories.rules.redaction import redact
from memories.rules.text import shorten

OPENAI = "https://api.openai.com/v1"
BATCH = 64
SHORTEST_CHARS = 64

# llama.cpp says so with a 500.
_TOO_LARGE = re.compile(r"too (?:large|long)", re.IGNORECASE)

log = logging.getLogger(__name__)


class RemoteEmbedder:
    def __init__(self, model: str, base_url: str, api_key: str) -> None:
        address, _, query = (base_url or OPENAI).partition("?")
        self._model, self._key, self._batch = model, api_key, BATCH
        self._http = httpx.Client(
            base_url=address,
            params=dict(parse_qsl(query)),
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            timeout=httpx.Timeout(30, connect=5),
        )

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        rows: list[list[float]] = []
        try:
            while len(rows) < len(texts):
                rows += self._fitted(texts[len(rows) : len(rows) + self._batch])
            return np.array(rows, dtype=np.float32).reshape(len(texts), -1)
        except httpx.HTTPError as error:
            raise Unavailable(
                f"The embedding server could not be reached ({type(error).__name__})."
            ) from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Unavailable("The embedding server did not answer with one vector for each text.") from None

    def _fitted(self, texts: list[str]) -> list[list[float]]:
        """Embed the texts. If the server refuses, split the batch, and then shorten the text."""
        try:
            return self._ask(texts)
        except Unembeddable as refusal:
            half = len(texts) // 2
            if half:
                if "batch" in str(refusal).lower() and not _TOO_LARGE.search(str(refusal)):
                    self._batch = min(self._batch, len(texts) - half)
                return self._fitted(texts[:half]) + self._fitted(texts[half:])
            if len(texts[0]) > SHORTEST_CHARS:
                log.warning("A text is cut in half to embed it: %s", refusal)
                return self._fitted([texts[0][: len(texts[0]) // 2]])
            self._require_working()
            raise

    def _require_working(self) -> None:
        """A server that refuses any text is set up wrongly, and work should wait until that is mended."""
        try:
            self._ask(["test"])
        except Unembeddable as refusal:
            raise Unavailable(str(refusal)) from None

    def _ask(self, texts: list[str]) -> list[list[float]]:
        body = {"model": self._model, "input": [text or " " for text in texts], "encoding_format": "float"}
        response = self._http.post("embeddings", json=body)
        if not response.is_success:
            said = shorten(redact(response.text.replace(self._key, "…") if self._key else response.text), 300)
            is_about_the_texts = response.status_code in (400, 413, 422) or (
                response.status_code == 500 and _TOO_LARGE.search(said)
            )
            kind = Unembeddable if is_about_the_texts else Unavailable
            raise kind(f"The embedding server answered {response.status_code}: {said}")
        ordered = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
        return [item["embedding"] for item, _ in zip(ordered, texts, strict=True)]
