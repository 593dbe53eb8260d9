"""How long a sent form is remembered."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from memories.models import Submission

ANSWER_SECONDS = 600


def forget_old() -> None:
    """Drop old answers. That a form was sent is known for as long as the session that sent it may last."""
    now, kept = timezone.now(), Submission.objects
    kept.filter(sent_at__lt=now - timedelta(seconds=settings.SESSION_COOKIE_AGE)).delete()
    kept.filter(sent_at__lt=now - timedelta(seconds=ANSWER_SECONDS), answer__gt=b"").update(answer=b"")
