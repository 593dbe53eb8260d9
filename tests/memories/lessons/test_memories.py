def test_a_new_memory_is_retrievable_at_once_with_neutral_figures(agent):
    memory = agent.post("/memories", {"title": "Back up first", "content": "Dump the database."}, expect=201)
    assert (memory["status"], memory["origin"], memory["confidence"]) == ("active", "agent", 0.5)
    assert (memory["usage_count"], memory["source_count"], memory["effectiveness"]["score"]) == (0, 1, 0.5)
    assert agent.titles("Back up the database") == ["Back up first"]


def test_the_same_text_in_a_domain_is_one_memory(agent):
    body = {"title": "Back up first", "content": "Dump the database.", "domain": "ops"}
    first = agent.post("/memories", body | {"source_task": "Upgrade Postgres"}, expect=201)
    again = agent.post("/memories", body | {"source_task": "Drop a table"}, expect=200)
    assert (again["id"], again["source_count"]) == (first["id"], 2)
    assert agent.post("/memories", body, expect=200)["source_count"] == 2
    agent.post("/memories", body | {"domain": "dev"}, expect=201)


def test_a_batch_comes_back_in_order(agent):
    items = [{"title": title, "content": "Text"} for title in ("b", "a", "b")]
    shown = agent.post("/memories/batch", {"items": items})["items"]
    assert [memory["title"] for memory in shown] == ["b", "a", "b"]
    assert shown[0]["id"] == shown[2]["id"]


def test_edits_are_kept_and_can_be_reverted(admin):
    memory = admin.add("Rotate logs weekly")
    path = f"/memories/{memory['id']}"
    admin.patch(path, {"title": "Water the plants", "content": "Water the plants", "revision": 1})
    assert admin.titles("Rotate logs weekly") == []
    admin.patch(path, {"content": "Twice."})
    admin.patch(path, {"content": "Stale.", "revision": 2}, expect=409)
    reverted = admin.post(f"{path}/revert", {"revision": 1})
    assert (reverted["revision"], reverted["created_at"]) == (4, memory["created_at"])
    assert admin.titles("Rotate logs weekly") == ["Rotate logs weekly"]
    history = admin.get(f"{path}/history")["items"]
    assert [entry["content"] for entry in history][1:3] == ["Water the plants", "Twice."]


def test_an_edit_cannot_make_a_twin(admin):
    admin.add("One")
    admin.patch(f"/memories/{admin.add('Two')['id']}", {"title": "One", "content": "One"}, expect=409)


def test_a_retired_memory_is_absent_until_restored(admin):
    memory = admin.add("Set E_QUOTA_17 before uploading")
    assert (
        admin.post(f"/memories/{memory['id']}/retire", {"reason": "Outdated"})["retired_reason"] == "Outdated"
    )
    assert admin.titles("Set E_QUOTA_17 before uploading") == admin.titles("E_QUOTA_17") == []
    assert admin.add("Set E_QUOTA_17 before uploading")["status"] == "retired"
    admin.post(f"/memories/{memory['id']}/restore")
    assert admin.titles("Set E_QUOTA_17 before uploading") == [memory["title"]]


def test_retiring_needs_no_body(admin):
    assert admin.post(f"/memories/{admin.add('One')['id']}/retire")["status"] == "retired"


def test_with_approval_on_only_an_admins_memory_starts_active(admin, agent):
    admin.patch("/bank", {"require_approval": True})
    pending = agent.add("Skip the flaky tests")
    assert (pending["status"], admin.add("Water the plants")["status"]) == ("pending", "active")
    assert agent.titles("Skip the flaky tests") == []
    admin.post(f"/memories/{pending['id']}/approve")
    assert agent.titles("Skip the flaky tests") == ["Skip the flaky tests"]


def test_memories_are_listed_by_filter(agent):
    agent.add("Quote 100% of paths", domain="shell.bash", tags=["posix"], kind="guardrail")
    agent.add("Something else", domain="web")
    for only in ({"domain": "shell"}, {"tag": "posix"}, {"kind": "guardrail"}, {"q": "PATHS 100%"}):
        assert [memory["domain"] for memory in agent.get("/memories", **only)["items"]] == ["shell.bash"]


def test_settings_change_one_member_of_a_group_at_a_time(admin):
    admin.patch("/bank", {"weights": {"recency": 0.05}})
    settings = admin.patch("/bank", {"weights": {"confidence": 0.3}})
    assert settings["weights"] == {"relevance": 0.65, "recency": 0.05, "confidence": 0.3}
    assert "holdout_rate" in admin.patch("/bank", {"holdout_rate": 2}, expect=422)["detail"]
