import pytest

from memories.access.actors import Actor
from memories.models import Bank
from memories.privacy.redaction import redact_bank
from tests.fixtures import chat

RUNS = {
    "refund": (
        chat(
            "Refund the lamp", ("get_order", {"order_id": "#W77"}, '{"coupon": "WELCOME_BACK"}'), reply="Café"
        ),
        {"subject_id": "ada", "refs": ["abc123", "PR-7"], "model": "small", "usage": {"input_tokens": 9}},
    ),
    "deploy": (
        chat("Deploy it", ("bash", {"command": "cd app && git push"}, "error: failed to push some refs")),
        {"model": "large", "version": 2, "usage": {"input_tokens": 5, "output_tokens": 50}},
    ),
    "greet": (chat("请取消我的订单 हिन्दी"), {}),
}


@pytest.fixture
def find(admin, outsider):
    outsider.record(RUNS["refund"][0], **RUNS["refund"][1])
    for name, (messages, fields) in RUNS.items():
        admin.record(messages, external_id=name, **fields)
    return lambda **query: [run["external_id"] for run in admin.get("/trajectories", **query)["items"]]


def test_runs_are_found_by_words_tool_errors_customer_ref_model_and_version(find):
    for query, wanted in [
        *(({"q": words}, ["refund"]) for words in ("LAMP refun", "#W77", "welcome", "get_order", "café")),
        ({"q": "failed to push"}, ["deploy"]),
        *(({"q": words}, ["greet"]) for words in ("取消", "हिन्दी")),
        *(({"q": words}, []) for words in ("lamp push", "消取", "दिन", "%", "' | !a:* \\", "x" * 300)),
        *(({"tool": tool}, ["deploy"]) for tool in ("bash", "git", "git push")),
        *(({"tool": tool}, []) for tool in ("get", "lamp", "it's \\")),
        ({"tool": "get_order", "q": "lamp"}, ["refund"]),
        ({"has_errors": True}, ["deploy"]),
        ({"has_errors": False}, ["greet", "refund"]),
        ({"subject_id": "ada"}, ["refund"]),
        ({"ref": "PR-7"}, ["refund"]),
        ({"ref": "PR"}, []),
        ({"model": "large"}, ["deploy"]),
        ({"version": "2"}, ["deploy"]),
    ]:
        assert find(**query) == wanted, query


def test_runs_are_sorted_with_those_that_lack_the_figure_last(find, admin):
    assert find(sort="-tokens") == ["deploy", "refund", "greet"]
    assert find(sort="tokens") == find(sort="started") == ["refund", "deploy", "greet"]
    assert "sort" in admin.get("/trajectories", sort="colour", expect=422)["detail"]


def test_search_forgets_what_was_replaced_or_redacted(find, admin):
    admin.record(chat("Roll it back"), external_id="deploy")
    assert (find(q="push"), find(q="roll")) == ([], ["deploy"])
    admin.patch("/bank", {"redact_fields": ["coupon"]})
    redact_bank(Actor.operator(Bank.objects.get(id=admin.bank.id)))
    assert (find(q="welcome"), find(q="lamp")) == ([], ["refund"])


def test_a_run_with_more_words_than_postgres_can_index_is_found_by_its_start(admin):
    run = admin.record(chat("Dump it", ("dump", {}, " ".join(f"word{n:020}" for n in range(60_000)))))
    assert run["status"] == "done"
    assert admin.get("/trajectories", q="dump")["count"] == 1
