import pytest

from memories.models import Memory

ALWAYS, NEVER = "Always squash commits before merging", "Never squash commits before merging"
QUERY = "Should I squash commits before merging?"
MERGED = {"title": "Squash fixup commits before merging", "content": "Keep the other commits when merging."}


@pytest.fixture
def pair(admin):
    admin.add(ALWAYS, domain="git")
    admin.add(NEVER, domain="git")
    assert admin.consolidate()["contradictions_found"] == 1
    [pair] = admin.get("/contradictions", status="open")["items"]
    return pair


def decide(admin, pair, decision, **fields):
    return admin.post(f"/contradictions/{pair['id']}/resolve", {"decision": decision, **fields})


def served(admin):
    return {memory["title"]: memory["disputed"] for memory in admin.retrieve(QUERY)["memories"]}


def test_a_pair_is_flagged_once_with_a_reason(admin, pair):
    assert admin.consolidate()["contradictions_found"] == 0
    assert admin.get("/contradictions")["count"] == 1
    assert "squash" in pair["reason"]


def test_only_the_older_of_an_open_pair_is_served(admin, pair):
    assert served(admin) == {ALWAYS: True}
    assert admin.titles(NEVER) == [ALWAYS]


def test_outcomes_and_then_a_pin_decide_which_is_served(admin, pair):
    admin.post(f"/memories/{pair['b']['id']}/outcomes", {"outcome": "success"})
    assert served(admin) == {NEVER: True}
    admin.patch(f"/memories/{pair['a']['id']}", {"pinned": True})
    assert served(admin) == {ALWAYS: True}


def test_a_conversation_is_not_shown_the_other_side_later(admin, pair):
    assert admin.titles(QUERY, external_id="chat") == [ALWAYS]
    assert admin.titles(NEVER, external_id="chat") == []


@pytest.mark.parametrize(
    ("decision", "fields", "titles"),
    [
        ("keep_a", {}, [ALWAYS]),
        ("keep_b", {}, [NEVER]),
        ("keep_both", {"context_a": "Feature branches", "context_b": "Release branches"}, [ALWAYS, NEVER]),
        ("merge", {"merged": MERGED}, [MERGED["title"]]),
        ("retire_both", {}, []),
    ],
)
def test_each_decision_can_be_undone_and_made_again(admin, pair, decision, fields, titles):
    for _ in range(2):
        assert decide(admin, pair, decision, **fields)["status"] == "resolved"
        assert admin.consolidate()["contradictions_found"] == 0
        assert served(admin) == dict.fromkeys(titles, False)
        reopened = admin.post(f"/contradictions/{pair['id']}/undo")
        assert (reopened["status"], reopened["a"]["context"], reopened["b"]["approved"]) == (
            "open",
            "",
            False,
        )
        assert served(admin) == {ALWAYS: True}


def test_a_second_decision_is_refused_and_names_the_first(admin, pair):
    decide(admin, pair, "keep_a")
    refusal = admin.post(f"/contradictions/{pair['id']}/resolve", {"decision": "keep_b"}, expect=409)
    assert admin.key.prefix in refusal["detail"]


def test_undo_is_refused_after_a_later_edit(admin, pair):
    merged = decide(admin, pair, "merge", merged=MERGED)["merged_id"]
    admin.patch(f"/memories/{merged}", {"content": "Something new."})
    admin.post(f"/contradictions/{pair['id']}/undo", expect=409)


def test_a_pair_that_was_kept_is_flagged_again_only_when_its_text_changes(admin, pair):
    decide(admin, pair, "keep_both", compatible=True)
    Memory.objects.update(examined=False)
    assert admin.consolidate()["contradictions_found"] == 0
    admin.patch(f"/memories/{pair['b']['id']}", {"content": f"{NEVER}, ever."})
    assert admin.consolidate()["contradictions_found"] == 1


def test_an_edit_that_ends_the_contradiction_clears_the_item(admin, pair):
    admin.patch(f"/memories/{pair['b']['id']}", {"title": "Water the plants", "content": "Weekly."})
    admin.consolidate()
    assert admin.get("/contradictions")["count"] == 0


def test_retiring_one_side_takes_the_pair_off_the_queue(admin, pair):
    admin.post(f"/memories/{pair['a']['id']}/retire")
    assert admin.get("/contradictions", status="open")["count"] == 0
    assert served(admin) == {NEVER: False}


def test_other_families_are_not_compared(admin):
    admin.add(ALWAYS, domain="web")
    admin.add(NEVER, domain="kernel")
    assert admin.consolidate()["contradictions_found"] == 0
