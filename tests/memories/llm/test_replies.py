import json

import pytest

from memories.db import jobs
from memories.llm.prompting import prompt_file, render
from memories.models import LlmCall
from tests.fixtures import chat
from tests.harness.llm import LESSON, Fault, Text
from tests.memories.llm.helpers import fresh, later, lessons, memories, titles
from tests.stories import checkout

ONE = json.dumps(lessons({}))


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{ONE}\n```",
        f'Here is {{"one": "lesson"}}: {ONE} Hope it helps.',
        json.dumps([LESSON]),
        json.dumps(LESSON | {"description": None, "steps": "2, 4"}),
        'A draft: {"lessons": []}\n</think>\n' + ONE,
    ],
)
def test_a_wrapped_lesson_is_stored(agent, llm, reply):
    llm.script("distill", reply)
    agent.record(checkout(1), outcome="success")
    assert titles(agent) == [LESSON["title"]]


def test_a_verdict_is_found_between_a_greeting_and_a_note_with_braces(agent, llm):
    llm.script("judge", 'Hello!\n{"outcome": "Failure", "confidence": 0.7}\nNote: mind the {braces}.')
    verdict = agent.record(checkout(1))["verdict"]
    assert (verdict["outcome"], verdict["source"], verdict["confidence"]) == ("failure", "llm", 0.7)


def test_only_the_real_think_block_is_dropped(agent, each_llm):
    content = "Strip <think> and </think> from a reply before parsing it."
    each_llm.script("distill", '<think>{"lessons": []}</think>' + json.dumps(lessons({"content": content})))
    agent.record(checkout(1), outcome="success")
    assert [memory["content"] for memory in memories(agent)] == [content]


def test_a_reply_that_is_cut_off_is_asked_for_again_with_more_room(agent, each_llm):
    each_llm.script("distill", Text(ONE[:60], cut_off=True), ONE)
    assert agent.record(checkout(1), outcome="success")["memory_ids"]
    first, second = each_llm.calls("distill")
    assert second.reply_tokens > first.reply_tokens


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "empty"),
        (Text(ONE[:60], cut_off=True), "cut off"),
        ("I would rather not.", "no JSON"),
        ({"lessons": [{"title": "Only a title"}]}, "content"),
        (Fault(400, "Flagged by a filter.", "invalid_request_error"), "Flagged by a filter"),
    ],
)
def test_a_bad_reply_is_tried_again_and_then_fails_visibly(agent, each_llm, reply, cause):
    each_llm.script("distill", reply)
    run = agent.record(checkout(1), outcome="success")
    assert (run["status"], run["note"]) == ("queued", "") and cause in run["error"]
    for _ in range(jobs.MAX_ATTEMPTS):
        later()
    assert fresh(agent, run)["status"] == "failed"
    assert LlmCall.objects.count() == len(each_llm.requests)


def test_nothing_to_learn_is_no_error(agent, llm):
    llm.script("distill", {"lessons": [], "why_none": "It was routine."})
    run = agent.record(checkout(1), outcome="success")
    assert (run["status"], run["error"]) == ("done", None) and "It was routine." in run["note"]


def test_a_reply_is_cleaned_and_redacted(agent, llm):
    llm.script("judge", '{"outcome": "failure", "reasoning": "Bad\0 luck\\u0000 \\ud800"}')
    llm.script(
        "distill", lessons({"title": "Ask\0 first", "content": "Write to dana@shop.org about coupons."})
    )
    assert agent.record(checkout(1))["verdict"]["reasoning"].startswith("Bad luck")
    [memory] = memories(agent)
    assert memory["title"] == "Ask first" and "dana@" not in memory["content"]


def test_the_example_in_our_prompt_is_refused(agent, llm):
    example = json.loads(prompt_file("example.json"))
    example["lessons"][0]["title"] = "Mind the units"
    llm.script("distill", example)
    assert "example" in agent.record(checkout(1), outcome="success")["note"]
    assert not memories(agent)


def test_a_name_from_that_example_is_refused_unless_the_run_has_it(agent, llm):
    lesson = {
        "title": "Look first",
        "context": "Before a refund",
        "content": "Call `get_profile` for the tier.",
    }
    for tool, count in (("get_user", 0), ("get_profile", 1)):
        llm.script("distill", {"lessons": [lesson]})
        agent.record(chat("Refund it", (tool, {"id": "u1"}, "gold")), outcome="success")
        assert len(memories(agent)) == count


def test_a_missing_template_variable_raises():
    with pytest.raises(KeyError, match="steps"):
        render("judge", {"task": "a", "feedback": "b"}, tokens=2000)
