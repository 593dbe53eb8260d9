import re
from datetime import timedelta

from django.utils import timezone

from memories.access import submissions
from memories.models import ApiKey, Submission
from tests.fixtures import chat
from tests.memories.views.support import send, words


def secret(page):
    return re.search(r"rb_[\w-]{40,}", page.text)[0]


def test_a_form_sent_twice_makes_one_key_and_shows_it_twice(owner):
    page = owner.get("/connect")
    first, again = send(page, "/connect"), send(page, "/connect")
    assert secret(first) == secret(again)
    assert ApiKey.objects.count() == 1
    assert secret(first).encode() not in bytes(Submission.objects.get().answer)
    assert secret(send(owner.get("/connect"), "/connect")) != secret(first)


def test_a_repeated_erasure_says_what_it_erased(owner, admin):
    admin.record(chat("Refund it"), subject_id="one")
    page = owner.get("/settings/data")
    for _ in range(2):
        assert "Erased trajectories: 1" in words(send(page, "/erase", subject_id="one"))
    assert "holds nothing" in words(send(page, "/erase", subject_id="two"))


def test_a_refused_form_may_be_sent_again(owner):
    page = owner.get("/settings/keys")
    assert send(page, "/settings/keys", name="").status_code == 422
    assert not Submission.objects.exists()


def test_much_later_a_repeat_is_refused_and_does_nothing(owner):
    page = owner.get("/connect")
    send(page, "/connect")
    Submission.objects.update(sent_at=timezone.now() - timedelta(hours=1))
    submissions.forget_old()
    again = send(page, "/connect")
    assert again.status_code == 409 and "was sent before" in again.text
    assert ApiKey.objects.count() == 1
