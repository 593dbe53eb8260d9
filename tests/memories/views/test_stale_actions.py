"""A form on a page that was opened before somebody's change must not undo that change."""

import pytest

from memories.models import Bank, Member
from memories.views.settings import sections
from tests.fixtures import chat
from tests.memories.views.support import contradict, join, send, words

# For each section: its page, a change made elsewhere, and the same change as it is typed.
CHANGES = {
    "holdout": ("", {"holdout_rate": 0.1}, {"holdout_rate": "10"}),
    "examples": ("", {"examples": "off"}, {"examples": "off"}),
    "ranking": ("", {"weights": {"recency": 0.4}}, {"weights.recency": "0.4"}),
    "approval": (
        "/learning",
        {"require_approval": True},
        {"require_approval": "on", "review_feedback": "on"},
    ),
    "llm": ("/learning", {"use_llm": False}, {"use_llm": ""}),
    "thresholds": ("/learning", {"insights": {"min_error_count": 7}}, {"insights.min_error_count": "7"}),
    "checkpoints": ("/learning", {"checkpoints": {"enabled": False}}, {"checkpoints.enabled": ""}),
    "pruning": ("/learning", {"pruning": {"stale_days": 7}}, {"pruning.stale_days": "7"}),
    "errors": ("", {"error_patterns": ["held"]}, {"error_patterns": "held"}),
    "redaction": ("/data", {"redact_fields": ["dob", '"<b>']}, {"redact_fields": 'dob\r\n"<b>'}),
    "retention": ("/data", {"retention": {"run_days": 30}}, {"retention.run_days": "30"}),
}
SECTIONS = [value.name for value in vars(sections).values() if isinstance(value, sections.Section)]


def verdict(api, run):
    return api.get(f"/trajectories/{run['id']}")["verdict"]["outcome"]


@pytest.mark.parametrize("section", SECTIONS)
def test_a_stale_section_is_refused_and_a_second_save_keeps_the_other_change(owner, admin, section):
    path, change, typed = CHANGES[section]
    stale = owner.get(f"/settings{path}")
    admin.patch("/bank", change)
    refused = send(stale, section)
    assert refused.status_code == 409
    assert "not saved. It was changed after you opened this page" in words(refused)
    assert Bank.objects.get().overrides == change
    assert ": saved." in words(send(refused, section))
    assert ": saved." in words(send(stale, section, **typed))
    assert Bank.objects.get().overrides == change


def test_a_stale_section_keeps_what_was_typed_even_through_a_mistake(owner, admin):
    stale = owner.get("/settings/data")
    admin.patch("/bank", {"retention": {"run_days": 30}})
    mistaken = send(stale, "retention", **{"retention.receipt_days": "0"})
    refused = send(mistaken, "retention", **{"retention.receipt_days": "7"})
    assert (mistaken.status_code, refused.status_code) == (422, 409)
    send(refused, "retention")
    assert Bank.objects.get().overrides == {"retention": {"run_days": 30, "receipt_days": 7}}


def test_a_change_to_another_section_does_not_make_a_form_stale(owner, admin):
    page = owner.get("/settings/data")
    admin.patch("/bank", {"redact_fields": ["dob"]})
    send(page, "retention", **{"retention.run_days": "30"})
    assert Bank.objects.get().overrides == {"redact_fields": ["dob"], "retention": {"run_days": 30}}


def test_undoing_a_label_leaves_ones_own_later_correction(reviewer, agent):
    run = agent.record(chat("Ship it"))
    path = f"/trajectories/{run['id']}"
    stale = reviewer.post(f"{path}/label", {"outcome": "success"}, follow=True)
    send(reviewer.get(path), "verdict", outcome="failure", feedback="It was rolled back.")
    assert "rita has since judged it a failure. Nothing was undone." in words(send(stale, "undo"))
    assert "Nothing was undone." in words(reviewer.post(f"{path}/label/undo", follow=True))
    assert "Labelled" not in words(reviewer.get(stale.wsgi_request.get_full_path()))
    assert verdict(agent, run) == "failure"


def test_undoing_a_label_twice_leaves_the_label_that_followed(reviewer, agent):
    run = agent.record(chat("Ship it"))
    path = f"/trajectories/{run['id']}/label"
    stale = reviewer.post(path, {"outcome": "success"}, follow=True)
    assert "The label is undone." in words(send(stale, "undo"))
    assert "undone already" in words(send(stale, "undo", once="in another tab"))
    reviewer.post(path, {"outcome": "failure"})
    assert "Nothing was undone." in words(send(stale, "undo", once="in a third tab"))
    assert verdict(agent, run) == "failure"


def test_a_correction_does_not_replace_one_that_it_has_not_seen(owner, reviewer, agent):
    run = agent.record(chat("Ship it"), outcome="success")
    path = f"/trajectories/{run['id']}"
    stale, first = owner.get(path), reviewer.get(path)
    for _ in range(2):
        assert "Marked as a failure" in words(send(first, "verdict", outcome="failure", feedback="It broke."))
    assert "rita judged this run a failure after" in words(send(stale, "verdict", outcome="success"))
    assert verdict(agent, run) == "failure"
    send(owner.get(path), "verdict", outcome="success")
    assert verdict(agent, run) == "success"


@pytest.mark.parametrize("is_pair", [True, False])
def test_undo_in_review_leaves_a_later_decision(owner, reviewer, admin, agent, is_pair):
    admin.patch("/bank", {"require_approval": True})
    item = contradict(admin) if is_pair else agent.add("Pin versions")
    memory, first, later = (item["a"], "keep_a", "keep_b") if is_pair else (item, "keep", "retire")
    stale = send(reviewer.get("/review"), item["id"], decision=first)
    latest = send(send(owner.get(f"/review?decided={item['id']}"), "undo"), item["id"], decision=later)
    assert "decided again after you opened the page" in words(send(stale, "undo"))
    assert admin.memory(memory)["status"] == "retired"
    assert "The decision is undone." in words(send(latest, "undo"))


def test_a_stale_role_does_not_replace_a_later_one(owner, bank):
    member = Member.objects.get(user=join(bank, "reviewer", "sam"))
    stale, form = owner.get("/settings/members"), f"{member.id}/role"
    send(owner.get("/settings/members"), form, role="viewer")
    assert "sam was given the viewer role after you opened" in words(send(stale, form, role="admin"))
    member.refresh_from_db()
    assert member.role == "viewer"


def test_a_stale_revert_leaves_a_later_edit(reviewer, admin):
    memory = admin.add("Float versions")
    path = f"/memories/{memory['id']}"
    admin.patch(path, {"title": "Pin versions"})
    stale = reviewer.get(path)
    admin.patch(path, {"title": "Lock versions"})
    assert "edited after you opened it" in words(send(stale, "revert", revision=1))
    assert admin.memory(memory)["title"] == "Lock versions"
    send(reviewer.get(path), "revert", revision=1)
    assert admin.memory(memory)["title"] == "Float versions"


@pytest.mark.parametrize("path", ["/memories/{id}", "/memories?status=pending"])
def test_a_text_that_was_edited_since_is_not_approved_unseen(reviewer, admin, agent, path):
    admin.patch("/bank", {"require_approval": True})
    memory = agent.add("Pin versions")
    stale, approval = reviewer.get(path.format(**memory)), {"action": "approve", "selected": memory["id"]}
    admin.patch(f"/memories/{memory['id']}", {"content": "Something else."})
    assert "was edited after you opened the page" in words(send(stale, "/act", **approval))
    assert admin.memory(memory)["status"] == "pending"
    send(reviewer.get(path.format(**memory)), "/act", **approval)
    assert admin.memory(memory)["status"] == "active"


def test_a_stale_restore_does_not_undo_a_later_merge(reviewer, admin):
    pair = contradict(admin)
    path = f"/memories/{pair['a']['id']}"
    reviewer.post(f"{path}/act", {"action": "retire"})
    stale = reviewer.get(path)
    reviewer.post(f"{path}/act", {"action": "restore"})
    merge = {"decision": "merge", "merged": {"title": "Squash fixups", "content": "Only those."}}
    admin.post(f"/contradictions/{pair['id']}/resolve", merge)
    assert "became merged after you opened the page" in words(send(stale, "/act", action="restore"))
    assert admin.memory(pair["a"])["status"] == "merged"
