import pytest

from memories.models import Memory, Outcome
from memories.rules.judging.standing import TrackRecord
from tests.fixtures import chat, drain
from tests.harness.llm import LESSON, success
from tests.memories.views.support import href, signed_in, words
from tests.stories import checkout

NO_LESSONS = {"lessons": []}


def honest(request):
    return {"outcome": "failure"} if "Gave up" in request.text else success(request)


def label(api, count=10):
    for number in range(count):
        for outcome, reply in (("success", "Done."), ("failure", "Gave up.")):
            messages = chat(f"Water plant {number}", ("water", {}, "ok"), reply=reply)
            api.post("/trajectories", {"messages": messages, "outcome": outcome, "feedback": "It wilted."})
    drain()


def unlabelled(api, order):
    receipt = api.retrieve("Check the store before a coupon", examples=0)
    return api.record(checkout(order), retrieval_ids=[receipt["id"]])


@pytest.fixture
def shown(admin, llm):
    llm.script("distill", lambda request: {"lessons": [LESSON]} if "coupon" in request.text else NO_LESSONS)
    return admin.add("Check the store before a coupon")


@pytest.mark.parametrize(
    ("counts", "standing"),
    [
        ((0, 0, 0, 0), "untested"),
        ((30, 0, 2, 2), "untested"),
        ((0, 0, 10, 10), "guessing"),
        ((90, 0, 10, 10), "guessing"),
        ((10, 10, 10, 0), "guessing"),
        ((20, 10, 20, 10), "guessing"),
        ((20, 0, 20, 16), "fair"),
        ((20, 0, 20, 5), "fair"),
        ((20, 2, 20, 2), "trusted"),
    ],
)
def test_standing_follows_the_record(counts, standing):
    assert TrackRecord(*counts).standing == standing


def test_a_judge_that_calls_everything_a_success_ends_up_teaching_and_crediting_nothing(admin, llm, shown):
    early = unlabelled(admin, 1)
    assert early["memory_ids"] and not early["example_id"]
    assert Outcome.objects.get().verdict_confidence == 0.5

    label(admin)
    asked = len(llm.requests)
    late = unlabelled(admin, 2)

    assert admin.get("/analytics/judges")["llm"]["standing"] == "guessing" and len(llm.requests) == asked
    for run in (admin.get(f"/trajectories/{early['id']}"), late):
        assert (run["verdict"]["outcome"], run["memory_ids"], run["example_id"]) == ("unknown", [], None)
        assert "no better than guessing" in run["verdict"]["reasoning"]
    assert admin.memory(shown)["usage_count"] == 0
    assert not Memory.objects.filter(origin="llm", status="active").exists()
    assert "does no better than guessing" in words(signed_in(admin.bank, "viewer").get("/"))


def test_a_judge_that_earns_trust_counts_in_full_and_makes_examples(admin, llm, shown, settings):
    llm.script("judge", honest)
    early = unlabelled(admin, 1)
    label(admin)
    assert admin.get(f"/trajectories/{early['id']}")["example_id"] and unlabelled(admin, 2)["example_id"]
    assert set(Outcome.objects.values_list("verdict_confidence", flat=True)) == {1}
    assert not any("wilted" in request.text for request in llm.calls("judge"))
    settings.LLM = "openai:another"
    assert not unlabelled(admin, 3)["example_id"]


def test_only_a_sample_of_labelled_runs_is_judged_and_a_bad_reply_fails_none(admin, llm):
    llm.script("judge", *["Nonsense."] * 4, success)
    llm.script("distill", NO_LESSONS)
    label(admin, 25)
    assert 34 <= len(llm.calls("judge")) <= 39
    assert admin.get("/trajectories", status="done")["count"] == 50


def test_the_dashboard_asks_for_labels_and_they_make_the_record(admin, llm, shown):
    unlabelled(admin, 1)
    reviewer = signed_in(admin.bank, "reviewer")
    page = reviewer.get(href(reviewer.get("/"), "Label runs that it judged"), follow=True)
    reviewer.post(page.redirect_chain[-1][0], {"outcome": "failure"})
    assert "has passed 1 of 1 failure" in words(reviewer.get("/activity/judges"))
