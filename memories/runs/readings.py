"""Keeping what is read from runs in step with them: their words for search, and their facts for mining.

All but `read` need the bank's write lock.
"""

from collections.abc import Iterable
from typing import NamedTuple

from memories.db.sql import as_json, fetch
from memories.lessons.schedule import request_mining
from memories.models import Pattern, Reading, Sighting, Trajectory
from memories.rules import search
from memories.rules.echoes import without_echoes
from memories.rules.failures import Facts, facts_of
from memories.transcript import Transcript

STORE = """
    INSERT INTO memories_reading (trajectory_id, words, facts)
    VALUES (%(run)s, array_to_tsvector(ARRAY(SELECT jsonb_array_elements_text(%(words)s))), %(facts)s)
    ON CONFLICT (trajectory_id) DO UPDATE SET words = excluded.words, facts = excluded.facts RETURNING 1
"""


class Read(NamedTuple):
    words: list[str]
    facts: Facts


def read(run: Trajectory, transcript: Transcript | None = None) -> Read:
    """Read a run. Pass its transcript without echoes if that is at hand."""
    transcript = transcript or without_echoes(run.recording.transcript)
    return Read(search.lexemes(run.task, transcript), facts_of(transcript))


def store(run: Trajectory, found: Read) -> None:
    facts = [[*fact, step] for fact, step in found.facts.items()]
    fetch(STORE, {"run": run.id, "words": as_json(found.words), "facts": as_json(facts)})


def forget(runs: Iterable[Trajectory]) -> None:
    """Drop all that was read from runs whose text is going, or has changed."""
    runs = list(runs)
    ids = [run.id for run in runs]
    Reading.objects.filter(trajectory__in=ids).delete()
    Sighting.objects.filter(trajectory__in=ids).delete()
    for bank_id, domain in {(run.bank_id, run.domain) for run in runs}:
        diagnosed = Pattern.objects.filter(bank=bank_id, domain=domain, diagnosed_from__overlap=ids)
        diagnosed.update(diagnosis={}, diagnosed_from=[])
        request_mining(bank_id, domain)
