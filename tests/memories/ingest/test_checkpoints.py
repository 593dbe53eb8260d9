import pytest

SUMMARY = "Split the parser into a lexer and a grammar, which made errors easier to place."


def report(api, score, **fields):
    return api.post(
        "/checkpoints", {"session_id": "s1", "quality_score": score, "summary": SUMMARY, **fields}
    )


@pytest.mark.parametrize(
    ("previous", "score", "fields", "reason"),
    [
        (50, 95, {"manual": True, "phase": "end"}, "manual_checkpoint"),
        (50, 95, {"phase": "end"}, "session_end"),
        (50, 90, {}, "exceptional_quality"),
        (85, 89.9, {}, "routine_skip"),
        (60.1, 70.1, {}, "quality_improvement"),
        (60, 69.9, {}, "routine_skip"),
        (60, 50, {}, "quality_degradation"),
        (60, 50.1, {}, "routine_skip"),
        (20, 70, {"session_id": "another"}, "routine_skip"),
    ],
)
def test_the_first_matching_rule_decides(agent, previous, score, fields, reason):
    report(agent, previous)
    reply = report(agent, score, **fields)
    assert (reply["reason"], reply["stored"]) == (reason, reason != "routine_skip")
    assert agent.get("/memories")["count"] == reply["stored"] == bool(reply["memory_id"])


@pytest.mark.parametrize(
    ("score", "grade"),
    [
        (90, ["high-quality"]),
        (89, ["good-quality"]),
        (75, ["good-quality"]),
        (74, []),
        (60, []),
        (59, ["needs-improvement"]),
    ],
)
def test_a_kept_summary_is_a_tagged_reflection(agent, score, grade):
    reply = report(agent, score, phase="end", project="Parser")
    assert reply["tags"] == ["checkpoint", "auto-stored", "session_end", "Parser", *grade, "session-summary"]
    [memory] = agent.retrieve(SUMMARY, domain="parser")["memories"]
    assert (memory["id"], memory["kind"], memory["tags"]) == (reply["memory_id"], "reflection", reply["tags"])


def test_the_message_gives_the_score_and_its_change(agent):
    report(agent, 80)
    reply = report(agent, 65)
    assert reply["message"] == "Quality 65/100 (-15): kept, as the quality fell."
    assert "quality-change" in reply["tags"]


def test_a_rule_or_the_whole_can_be_switched_off(admin):
    admin.patch("/bank", {"checkpoints": {"session_end": False}})
    assert report(admin, 95, phase="end")["reason"] == "exceptional_quality"
    admin.patch("/bank", {"checkpoints": {"enabled": False}})
    assert not report(admin, 95, manual=True)["stored"]
