"""Which words the runs of more than one owner have. An owner is a subject or, for a run with none, a task.

Each word keeps a few runs as witnesses, and a witness goes with its run. So a word can only seem rarer than
it is, and no word of an erased customer stays behind.
"""

from collections.abc import Collection
from hashlib import blake2b
from uuid import UUID

from memories.db import rows
from memories.db.locks import require_lock
from memories.db.sql import as_json, fetch
from memories.models import Retrieval, Trajectory
from memories.rules.echoes import without_echoes
from memories.rules.examples.words import vocabulary

WITNESSES = 3

# psycopg sends a long list far quicker as JSON than as an array.
_WORDS = "SELECT jsonb_array_elements(%(words)s)::bigint"
WITNESS = f"""
    INSERT INTO memories_word (trajectory_id, word, owner)
    SELECT %(run)s, wanted, %(owner)s FROM ({_WORDS}) given(wanted)
    WHERE (SELECT count(*) FROM memories_word WHERE word = wanted) < {WITNESSES}
    ON CONFLICT DO NOTHING RETURNING id
"""
DROP_OTHERS = f"""
    DELETE FROM memories_word WHERE trajectory_id = %(run)s
        AND (owner <> %(owner)s OR word NOT IN ({_WORDS})) RETURNING id
"""
SHARED = """
    SELECT wanted FROM unnest(%(words)s::bigint[]) wanted
    WHERE (SELECT count(*) FROM memories_word WHERE word = wanted) > 1
"""


def subject_of(run: Trajectory) -> str:
    """Return the run's subject, which the caller may have named only when it retrieved."""
    return run.subject or next((each.subject for each in rows.of_run(Retrieval, run) if each.subject), "")


def witness(run: Trajectory) -> None:
    """Make the run a witness of its present words."""
    require_lock(run.bank_id)
    owner = _hash(run.bank_id, subject_of(run) or run.task_id or run.task)
    words = vocabulary(run.task, run.solution, without_echoes(run.recording.transcript))
    asked = {"run": run.id, "owner": owner, "words": as_json([_hash(run.bank_id, word) for word in words])}
    fetch(DROP_OTHERS, asked)
    fetch(WITNESS, asked)


def unshared(bank_id: UUID, words: Collection[str]) -> set[str]:
    hashes = {_hash(bank_id, word): word for word in words}
    shared = fetch(SHARED, {"words": list(hashes)}) if hashes else []
    return set(words) - {hashes[found] for (found,) in shared}


def _hash(bank_id: UUID, text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8, key=bank_id.bytes).digest(), signed=True)
