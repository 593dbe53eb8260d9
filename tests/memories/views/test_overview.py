from datetime import timedelta

import pytest
from django.utils import timezone

from memories.models import Trajectory
from tests.fixtures import chat, drain
from tests.memories.views.support import contradict, href, run_experiment, words


def report(api, outcome, *, days_ago=0, **fields):
    started = (timezone.now() - timedelta(days=days_ago)).isoformat()
    return api.post(
        "/trajectories", {"messages": chat("Ship"), "outcome": outcome, "started_at": started, **fields}
    )


def test_a_rate_shows_its_change_in_points_and_links_to_its_runs(viewer, agent):
    for outcome, days_ago in [("success", 1), ("success", 2), (None, 2), ("success", 9), ("failure", 9)]:
        report(agent, outcome, days_ago=days_ago)
    page = viewer.get("/?period=7d")
    assert "100% ↑ 50 pts 2 of 2 judged runs" in words(page)
    assert "1–2 of 2" in words(viewer.get(href(page, "2 of 2 judged runs")))
    assert "1–1 of 1" in words(viewer.get(href(page, "1 awaiting an outcome")))


def test_old_runs_that_were_just_imported_show_by_default(viewer, agent):
    report(agent, "success", days_ago=400)
    report(agent, "failure")
    assert "1 of 2 judged runs" in words(viewer.get("/"))


def test_a_missing_rate_is_not_zero(viewer, agent):
    report(agent, None)
    assert "Success rate – No judged runs" in words(viewer.get("/"))


def test_the_chart_leaves_a_gap_for_a_day_without_runs(viewer, agent):
    for days_ago in (0, 1, 6):
        report(agent, "success", days_ago=days_ago)
    chart = viewer.get("/?period=7d").context["chart"]
    assert (len(chart.series.readings), len(chart.points), len(chart.segments)) == (7, 3, 1)


@pytest.mark.parametrize(
    ("days", "unit"), [(0.02, "minute"), (0.3, "ten minutes"), (2, "hour"), (400, "week"), (2000, "month")]
)
def test_the_chart_spans_the_runs_however_long_ago_they_were(viewer, agent, days, unit):
    for part in (0, 0.5, 1):
        report(agent, "success", days_ago=500 + part * days)
    chart = viewer.get("/").context["chart"]
    assert (chart.series.buckets.unit.name, [point.x for point in chart.points[::2]]) == (unit, [0, 100])
    assert not chart.points[-1].unfinished


def test_runs_of_one_moment_get_a_sentence_in_place_of_a_dot(viewer, agent):
    report(agent, "success")
    page = viewer.get("/")
    assert "There is no course to draw yet" in words(page) and "<figure" not in page.text


def test_attention_is_asked_only_for_reviews_and_stalls(viewer, admin):
    report(admin, "success")
    assert "Still learning from 1 run" in words(viewer.get("/"))
    contradict(admin)
    Trajectory.objects.update(due_at=timezone.now() - timedelta(hours=1))
    assert "1 item awaits review . Processing has stalled" in words(viewer.get("/"))


def test_a_domain_shows_counts_below_ten_runs_and_links_to_itself_alone(viewer, agent):
    for _ in range(10):
        report(agent, "success", domain="support.air")
    report(agent, "failure", domain="support")
    page = viewer.get("/domains?sort=rate")
    assert "support.air 10 100% of 10" in words(page)
    assert "support 1 0 of 1 Too few runs" in words(page)
    assert "1–1 of 1" in words(viewer.get(href(page, "support<")))


def test_a_negative_lift_is_said_plainly(viewer, admin):
    run_experiment(admin, helps=False)
    assert "Hurting Tasks succeed 100 points less often with memory" in words(viewer.get("/"))


def test_without_a_holdout_the_invitation_says_how_long_an_answer_takes(viewer, agent):
    for number in range(30):
        report(agent, "success", task_id=number % 25)
    lift = agent.get("/analytics/lift")
    assert (lift["tasks_a_week"], lift["weeks_needed"]) == (25, 50)
    assert "takes about 1,227 more tasks: 50 weeks at this traffic" in words(viewer.get("/"))


def test_errors_are_called_rarer_only_when_chance_does_not_explain_it(viewer, agent):
    def pay(days_ago, result):
        report(agent, "success", days_ago=days_ago, messages=chat("Pay", ("pay", {}, result)))

    for days_ago, result in [(9, "Error: card declined"), (1, "Paid")] * 2:
        pay(days_ago, result)
    drain()
    assert "Recurring errors No clear change" in words(viewer.get("/"))
    for days_ago, result in [(9, "Error: card declined"), (1, "Paid")] * 8:
        pay(days_ago, result)
    drain()
    assert "Rarer 0% of the later half of runs met one, against 100%" in words(viewer.get("/"))


def test_a_page_of_errors_past_the_end_shows_the_last_one(viewer, agent):
    for days_ago in (1, 2):
        report(agent, "success", days_ago=days_ago, messages=chat("Pay", ("pay", {}, "Error: card declined")))
    drain()
    assert "card declined" in words(viewer.get("/errors?page=9"))


def test_a_crash_gets_a_page_that_gives_nothing_away(viewer, monkeypatch):
    monkeypatch.setattr("analytics.views.is_untouched", lambda bank: 1 / 0)
    viewer.raise_request_exception = False
    page = viewer.get("/")
    assert page.status_code == 500
    assert "The cause is in the server's log." in words(page)
    assert "ZeroDivisionError" not in page.text
    assert "default-src 'none'" in page["Content-Security-Policy"]
