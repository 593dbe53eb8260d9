"""One agent that writes many poor lessons neither hides a pinned one nor buries the reviewer."""

import pytest

from tests.fixtures import Api, drain

PINNED = "Never refund an order without checking its receipt"
QUERY = "Refund the customer's order today"


@pytest.fixture
def junk(admin, bank):
    admin.patch(f"/memories/{admin.add(PINNED)['id']}", {"pinned": True})
    assert admin.titles(QUERY) == [PINNED]
    key = Api(bank, "agent")
    reasons = [
        "cheap",
        "late",
        "broken",
        "gifted",
        "small",
        "large",
        "used",
        "sealed",
        "wet",
        "old",
        "new",
        "blue",
        "red",
        "heavy",
        "local",
    ]
    texts = [
        f"{word} refund the customer's order today if it is {why}"
        for why in reasons
        for word in ("Always", "Never")
    ]
    key.post("/memories/batch", {"items": [{"title": text, "content": text} for text in texts]})
    return key


@pytest.mark.parametrize("k", [1, 3])
def test_a_relevant_pinned_lesson_keeps_its_place(admin, junk, k):
    served = admin.titles(QUERY, k=k)
    assert PINNED in served and len(served) == k
    assert admin.titles("How long to boil an egg") == []


def test_review_holds_one_pair_at_most_for_each_doubted_lesson_and_withdrawal_clears_it(admin, junk):
    admin.consolidate()
    pairs = admin.get("/contradictions", status="open")["items"]
    doubted = [pair["b"]["id"] for pair in pairs]
    assert 0 < len(doubted) == len(set(doubted))
    admin.post(f"/keys/{junk.key.id}/withdraw")
    assert admin.get("/contradictions")["count"] == 0 and admin.titles(QUERY) == [PINNED]


def test_a_pair_that_was_put_off_is_flagged_once_the_first_is_decided(admin):
    for domain in ("git.web", "git.api"):
        admin.add("Always squash commits before merging", domain=domain)
    admin.consolidate()
    doubted = admin.add("Never squash commits before merging", domain="git.web")
    admin.consolidate()
    [first] = admin.get("/contradictions", status="open")["items"]
    admin.post(f"/contradictions/{first['id']}/resolve", {"decision": "keep_b"})
    drain()
    [second] = admin.get("/contradictions", status="open")["items"]
    assert first["b"]["id"] == second["b"]["id"] == doubted["id"] and first["a"] != second["a"]
