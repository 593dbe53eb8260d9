"""Every change to a memory leaves an entry in its history and in the audit log."""

from typing import Any

from django.utils import timezone

from memories.access import audit
from memories.access.actors import Actor
from memories.db.locks import require_lock
from memories.models import WORDING, Memory, Revision

# The actions that leave a memory's status as it is, or change it only because of its text.
NO_MOVE = ("edited", "reworded", "held", "made ordinary", "pinned", "unpinned")


def entry(actor: Actor, memory: Memory, action: str, note: str = "") -> Revision:
    wording = {name: getattr(memory, name) for name in WORDING}
    return Revision(
        **actor.stamp, **wording, memory=memory, revision=memory.revision, action=action, note=note
    )


def change(actor: Actor, memory: Memory, action: str, *, note: str = "", **changes: Any) -> None:
    require_lock(memory.bank_id)
    changes["updated_at"] = timezone.now()
    for name, value in changes.items():
        setattr(memory, name, value)
    memory.save(update_fields=changes)
    entry(actor, memory, action, note).save()
    changed = [name for name in WORDING if name in changes]
    audit.record(actor, f"memory.{action}", memory, **({"fields": changed} if changed else {}))
