"""The audit log."""

from django.db.models import Model

from memories.access.actors import Actor
from memories.models import Event


def record(actor: Actor, action: str, target: Model | None = None, /, **details: object) -> None:
    """`details` are ids, names of fields and figures: never text that came from a run or a lesson."""
    Event.objects.create(
        **actor.stamp, action=action, target_id=target.pk if target else None, details=details
    )
