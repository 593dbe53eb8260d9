from django.db.models import Model

from memories.access.actors import Actor
from memories.db import rows
from memories.models import Event, Memory


def record(actor: Actor, action: str, target: Model | None = None, /, **details: object) -> None:
    """Log an event. `details` may hold ids, field names and numbers, never text from a run or a lesson."""
    if isinstance(target, Memory) and target.is_example:  # it comes and goes with its run's verdict
        details["example_of"] = str(target.trajectory_id)
    rows.insert(
        [Event(**actor.stamp, action=action, target_id=target.pk if target else None, details=details)]
    )
