"""Which embedding model's vectors (which `Space`) are searched.

The database decides. REASONINGBANK_EMBEDDER only names the model to move to, and `reembed` makes the move,
so no process ever compares the vectors of two models.
"""

import logging
import threading
import time
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, transaction

from memories.db.locks import require_no_lock
from memories.db.sql import columns, fetch
from memories.embedding.calibration import PROBE, calibrate
from memories.embedding.embedders import Embedder, Vector, open_embedder, unit_vectors
from memories.embedding.indexes import create_indexes
from memories.embedding.local import LocalEmbedder
from memories.errors import Unavailable
from memories.models import MemoryVector, Space, TaskVector

# How long a process may keep using the old space after a switch.
NOTICE_SECONDS = 2
SAME_MODEL = 0.98

log = logging.getLogger(__name__)
_loading = threading.Lock()


def serving() -> Space:
    return _serving(int(time.monotonic() / NOTICE_SECONDS))


def embed(texts: Sequence[str], space: Space | None = None) -> list[Vector]:
    """One unit vector for each text. Raises Unavailable if the model cannot be used."""
    if not texts:
        return []
    require_no_lock()
    space = space or serving()
    with _loading:
        embedder = _load(space)
    vectors = unit_vectors(embedder, texts)
    if space.probe and len(vectors[0]) != len(space.probe):
        raise _changed(space)
    return vectors


def prepare() -> Space:
    """Fetch the configured model if needed and return its space, switching to it if no vectors exist."""
    space = _space_of(settings.EMBEDDER, settings.EMBEDDER_BASE_URL)
    if not space.serving and not (MemoryVector.objects.exists() or TaskVector.objects.exists()):
        switch_to(space)
    create_indexes(space.id, len(space.probe))
    if not space.serving:
        log.warning("%s", pending_switch())
    return space


def pending_switch() -> str:
    return (
        f"REASONINGBANK_EMBEDDER is {settings.EMBEDDER}, but the stored vectors are from "
        f"{serving().embedder}, which goes on serving. Run `reasoningbank reembed` to switch."
    )


@transaction.atomic
def switch_to(space: Space) -> None:
    Space.objects.update(serving=False)
    space.serving = True
    space.save(update_fields=["serving"])
    forget()


def forget() -> None:
    _serving.cache_clear()


def warm() -> None:
    """Preload the model in a web process. A remote model is probed only once, since calls cost money."""
    with _loading:
        if isinstance(embedder := _load(serving()), LocalEmbedder):
            embedder.use_two_threads()


@lru_cache(maxsize=1)
def _serving(_period: int) -> Space:
    unprepared = Space(id=settings.EMBEDDER, embedder=settings.EMBEDDER, base_url=settings.EMBEDDER_BASE_URL)
    rows = fetch(f"SELECT {columns(Space, 's')} FROM memories_space s WHERE serving", {})
    return Space.from_db(DEFAULT_DB_ALIAS, (), rows[0]) if rows else unprepared


@lru_cache(maxsize=1)
def _load(space: Space) -> Embedder:
    configured = space.embedder == settings.EMBEDDER
    base_url = settings.EMBEDDER_BASE_URL if configured else space.base_url
    embedder = open_embedder(space.embedder, base_url, download=False)
    if space.probe and not _is_same(space, unit_vectors(embedder, [PROBE])[0].tolist()):
        raise _changed(space)
    return embedder


def _space_of(name: str, base_url: str) -> Space:
    """Find or create the model's space. A different model under a known name gets a new space."""
    embedder = open_embedder(name, base_url, download=True)
    known = list(Space.objects.filter(embedder=name))
    probe = unit_vectors(embedder, [PROBE])[0].tolist()
    if same := next((space for space in known if _is_same(space, probe)), None):
        return same
    facts = {"embedder": name, "base_url": base_url, **calibrate(embedder)._asdict()}
    return Space.objects.get_or_create(id=f"{name}#{time.time_ns()}" if known else name, defaults=facts)[0]


def _is_same(space: Space, probe: list[float]) -> bool:
    return len(probe) == len(space.probe) and bool(np.dot(probe, space.probe) >= SAME_MODEL)


def _changed(space: Space) -> Unavailable:
    return Unavailable(
        f"{space.embedder} is no longer the model that made the stored vectors: run `reasoningbank reembed`."
    )
