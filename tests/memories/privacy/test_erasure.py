import pytest

from memories.embedding import spaces
from memories.models import Span
from tests.fixtures import chat, drain
from tests.harness.llm import LESSON
from tests.memories.formats.traces import model, root, says, span
from tests.memories.ingest.test_spans import send, wait
from tests.memories.privacy.support import found, pg_dump, stored
from tests.memories.views.support import words
from tests.stories import ERROR, checkout

PRIVATE = ["quillfeather", "marzipan", "zanzibar", "okapi", "vellichor", "tamarind", "gondola", "nebuchad"]
TASK = "Apply the coupon of Quillfeather to the marzipan order"


def theirs():
    messages = checkout(1)
    messages[0]["content"] = TASK
    messages[2]["content"] = f"{ERROR}. Try the branch in Zanzibar instead."
    return messages


def serve_two_customers(admin):
    admin.add("Read the coupon's terms before applying it to an order", domain="shop", source_task=TASK)
    about = {"subject_id": "ann", "domain": "shop"}
    group = admin.post("/matts", {"task": TASK, "domain": "shop"})
    [shown, *_] = admin.retrieve(TASK, external_id="okapi-1", **about)["memories"]
    own = {"title": "Coupons for Quillfeather come by gondola", "content": "Ask Quillfeather for the coupon."}
    admin.record(
        theirs(), external_id="okapi-1", outcome="success", lessons=[own], matts_id=group["id"], **about
    )
    admin.post(f"/matts/{group['id']}/finish")
    admin.record(chat("Find my okapi"), outcome="failure", feedback="It lost the tamarind parcel", **about)

    admin.retrieve("Where is the vellichor coupon order?", external_id="okapi-2", **about)
    admin.retrieve("And the nebuchad one?", external_id="okapi-2", domain="shop")
    admin.post("/verdicts", {"external_id": "okapi-2", "outcome": "failure", "feedback": "No vellichor"})
    note = {"outcome": "success", "external_id": "okapi-1", "description": "Quillfeather was glad"}
    admin.post(f"/memories/{admin.add('Greet people', domain='shop')['id']}/outcomes", note)
    send(
        admin,
        [span(2, model([says("user", "I am Nebuchad")], says("assistant", "Hi"))), root(subject_id="ann")],
    )

    admin.record(checkout(2), subject_id="bob", domain="shop", outcome="success")
    prompt = admin.retrieve("Coupons come by gondola?", preview=True, domain="shop", k=10)["prompt"]
    assert "Quillfeather" in prompt
    told = [{"role": "system", "content": prompt}, *chat("Say hello")]
    admin.record(told, subject_id="bob", domain="shop")
    return shown


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("with_llm", [False, True])
def test_a_dump_holds_no_word_that_only_the_customer_had(admin, request, with_llm):
    spaces.prepare()  # a test that commits leaves every table empty
    if with_llm:
        quoting = LESSON | {"description": "As Quillfeather found in Zanzibar"}
        llm = request.getfixturevalue("llm")
        llm.script("distill", {"lessons": [quoting]}, {"lessons": []}, {"lessons": [LESSON]}, {"lessons": []})
    written = serve_two_customers(admin)
    [shared] = [memory for memory in admin.get("/memories")["items"] if memory["source_count"] == 2]
    assert found(PRIVATE, pg_dump()) == PRIVATE

    erased = admin.post("/erasures", {"subject_id": "ann"})

    assert found(PRIVATE, pg_dump()) == []
    assert erased | {"trajectories": 2, "retrievals": 3, "spans": 2, "verdicts": 1} == erased
    drain()
    assert admin.get("/trajectories")["count"] == 2
    assert (admin.memory(shared)["status"], admin.memory(shared)["source_count"]) == ("active", 1)
    assert shared["title"] in admin.titles(shared["title"], domain="shop", trigger="error")
    assert admin.memory(written)["usage_count"] == 0


def test_an_approved_lesson_and_its_reviews_lose_only_the_customers_words(admin):
    run = admin.record(theirs(), subject_id="ann")
    admin.record(checkout(2), subject_id="bob")
    lesson = {"id": run["memory_ids"][0]}
    admin.patch(f"/memories/{lesson['id']}", {"title": "Coupon trouble, as Quillfeather had"})
    other = admin.add("Never list anything")
    admin.post(f"/memories/{other['id']}/links", {"target_id": lesson["id"], "kind": "contradicts"})
    [pair] = admin.get("/contradictions")["items"]
    admin.post(
        f"/contradictions/{pair['id']}/resolve", {"decision": "keep_a", "note": "See the marzipan case"}
    )

    assert admin.post("/erasures", {"subject_id": "ann"})["memories_reworded"] == 1

    assert found(PRIVATE, stored()) == []
    assert admin.titles("Coupon trouble", trigger="error") == ["Coupon trouble, as [erased] had"]


def test_a_run_is_the_customers_if_only_its_receipt_says_so(admin):
    receipt = admin.retrieve(TASK, subject_id="ann")
    admin.record(theirs(), retrieval_ids=[receipt["id"]])
    assert admin.post("/erasures", {"subject_id": "ann"})["trajectories"] == 1
    assert found(PRIVATE, stored()) == []


def test_an_assembled_trace_goes_with_its_spans(admin):
    send(admin, [span(2, model([says("user", TASK)], says("assistant", "Hi"))), root(subject_id="ann")])
    wait(seconds=3)
    assert admin.post("/erasures", {"subject_id": "ann"})["trajectories"] == 1
    assert not Span.objects.exists()


def test_other_banks_and_runs_without_a_subject_stay(admin, agent, outsider):
    admin.record(checkout(1))
    outsider.record(checkout(1), subject_id="ann")
    assert not any(admin.post("/erasures", {"subject_id": "ann"}).values())
    admin.post("/erasures", {"subject_id": ""}, expect=422)
    agent.post("/erasures", {"subject_id": "ann"}, expect=403)
    assert admin.get("/trajectories")["count"] == outsider.get("/trajectories")["count"] == 1


def test_the_data_page_erases_and_says_when_it_found_nothing(owner, admin):
    admin.record(theirs(), subject_id="ann")
    said = [words(owner.post("/settings/data/erase", {"subject_id": "ann"}, follow=True)) for _ in range(2)]
    assert "Erased trajectories: 1" in said[0]
    assert "holds nothing under that subject id" in said[1]
