"""Each figure on a page is the API's, and its link lists that many rows."""

import html
import re

import pytest

from memories.access.actors import Actor
from memories.privacy.withdrawal import withdraw_key
from memories.templatetags.ui import percent
from tests.fixtures import chat
from tests.memories.views.support import contradict, run_experiment, words

FAILING = ("pay", {"card": "old"}, "Error: card declined")
WORKING = ("pay", {"card": "new"}, "Paid")


@pytest.fixture
def busy(admin):
    contradict(admin)
    lesson = admin.add("Check the card before paying", domain="shop")
    admin.post(f"/memories/{lesson['id']}/outcomes", {"outcome": "success"})
    for number, outcome in enumerate(["success"] * 8 + ["failure"] * 3 + [None] * 2):
        receipts = [admin.retrieve(lesson["title"], domain="shop")["id"]] if number % 2 else []
        calls = [FAILING, WORKING] if number < 4 else [WORKING]
        admin.record(chat(f"Pay {number}", *calls), outcome=outcome, domain="shop", retrieval_ids=receipts)
    admin.record(chat("Refund"), outcome="failure", domain="shop.returns", agent="other")
    run_experiment(admin, helps=True)
    return admin.memory(lesson)


def counting_links(response):
    """The links whose text gives a count, each with it: in "3 of 5" and "60% of 5" that is 5."""
    main = response.text.partition("<main")[2]
    for address, inner in re.findall(r'<a [^>]*href="(/[^"]*)"[^>]*>(.*?)</a>', main, re.DOTALL):
        text = " ".join(re.sub(r"<[^>]+>", " ", inner).split())
        if found := re.fullmatch(r"(?:All |of |\d+% of |(\d+) of )?(\d+)(?: [a-z].*)?", text):
            # An error's "3 of 5" leads to the runs that met it.
            yield html.unescape(address), int(found[1] if "error=" in address else found[2])


def rows_at(client, address):
    context = client.get(address).context
    return context["total"] if address.startswith("/banks/acme/review") else context["page"].paginator.count


def test_every_count_links_to_that_many_rows(viewer, busy):
    pages = ["/", "/?agent=other&period=7d", "/domains", "/errors", "/memories", f"/memories/{busy['id']}"]
    for path in pages:
        links = dict(counting_links(viewer.get(path)))
        assert links, path
        assert {address: rows_at(viewer, address) for address in links} == links


def test_the_overview_shows_the_apis_figures(viewer, admin, busy):
    says, stats = words(viewer.get("/?period=all")), admin.get("/stats")
    domains, lift = admin.get("/analytics/domains")["items"], admin.get("/analytics/lift")
    errors = admin.get("/analytics/errors")
    won, lost = (sum(row[name] for row in domains) for name in ("successes", "failures"))
    expected = [
        f"Success rate {won / (won + lost):.0%} {won} of {won + lost} judged runs",
        f"Judged runs {won + lost} of {stats['trajectories']} runs",
        f"Active memories {stats['memories']} ",
        f"Retrievals {stats['retrievals']} ",
        f"{stats['open_contradictions']} item awaits review",
        f"{100 * lift['lift']:.0f} points more often with memory than without "
        f"(95% interval {100 * lift['low']:+.0f} to {100 * lift['high']:+.0f})",
        f"Held out {lift['holdout']['success_rate']:.0%} of {lift['holdout']['tasks']} tasks",
        f"{errors['course']['lately']['share']:.0%} of the later half of runs met one, "
        f"against {errors['course']['earlier']['share']:.0%}",
        f"shop {domains[0]['unknown']} {domains[0]['success_rate']:.0%} of 11",
        *(
            f"{row['title']} {row['effectiveness']['successes']} of {row['usage_count']} {row['value']:.2f}"
            for row in admin.get("/analytics/high-value")["items"]
        ),
    ]
    assert [text for text in expected if text not in says] == []

    shop, [web], [error] = domains[0], lift["domains"], errors["items"]
    says = words(viewer.get("/domains?period=all"))
    assert f"{shop['success_rate']:.0%} of 11 {shop['low']:.0%}–{shop['high']:.0%}" in says
    assert f"web Helping {100 * web['lift']:+.0f} pts {100 * web['low']:+.0f} to" in says
    shares = f"{error['earlier']['share']:.0%} → {error['lately']['share']:.0%}"
    assert f"{error['runs']} of {error['domain_runs']} {shares}" in words(viewer.get("/errors?period=all"))


def test_a_run_is_with_memory_for_as_long_as_it_has_a_receipt_that_showed_one(viewer, admin, agent):
    lesson = "Run the migrations before the tests"
    admin.add(lesson)
    named, _, empty = (
        agent.retrieve(query, external_id=name)["id"]
        for query, name in ((lesson, ""), (lesson, "found by its id"), ("Bake a lemon cake", ""))
    )
    for fields in (
        {"retrieval_ids": [named]},
        {"external_id": "found by its id"},
        {"retrieval_ids": [empty]},
    ):
        admin.post("/trajectories", {"log": "Shipped.", "outcome": "success", **fields})

    def counts():
        [row] = viewer.get("/domains").context["page"]
        return row.with_memory.runs, row.without_memory.runs, rows_at(viewer, "/trajectories?aided=true")

    assert counts() == (2, 1, 2)
    withdraw_key(Actor.operator(admin.bank), agent.key.id)
    assert counts() == (0, 3, 0)


@pytest.mark.parametrize(("share", "text"), [(0.125, "13%"), (0.135, "14%"), (0.145, "15%"), (0.005, "1%")])
def test_a_half_rounds_up(share, text):
    assert percent(share) == text
