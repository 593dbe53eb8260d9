import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.utils import timezone

from analytics.alerts.channels import add_channel, shown_url
from analytics.alerts.sending import send_due
from memories.access.actors import Actor
from memories.models import Channel, Memory, Trajectory
from tests.fixtures import chat, mine
from tests.harness.server import Server, eventually
from tests.memories.views.support import contradict, run_experiment, signed_in
from tests.stories import refunds

HOME = "http://bank.test/banks/acme/"


class Inbox(HTTPServer):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["message"]
            self.server.messages += [message] * (self.server.status == 200)
            self.send_response(self.server.status)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.messages, self.status, self.url = (
            [],
            200,
            f"json://me:hunter2@127.0.0.1:{self.server_port}/s3cret",
        )


@pytest.fixture
def inbox():
    with Inbox() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def news(bank, inbox):
    """Gives what is sent once the pause after the last message is over, or `at_once`."""
    add_channel(Actor.operator(bank), inbox.url)

    def sent(*, at_once=False):
        if not at_once:
            Channel.objects.update(due_at=timezone.now())
        inbox.messages.clear()
        send_due("http://bank.test")
        assert len(inbox.messages) <= 1
        return "".join(inbox.messages)

    return sent


def test_news_comes_in_one_message_with_links_and_no_text_of_runs(admin, outsider, news):
    contradict(outsider)
    assert news() == ""
    contradict(admin)
    for run in refunds():
        admin.post("/trajectories", run)
    mine()
    patterns, link, _, *review = news().splitlines()
    assert [patterns, *review] == [
        "1 new failure pattern has appeared.",
        "1 item awaits review.",
        f"{HOME}review",
    ]
    assert link.startswith(f"{HOME}failures") and "shop" not in link
    assert (
        signed_in(admin.bank, "viewer").get(link.removeprefix("http://bank.test")).context["choice"].domain
        == "shop"
    )
    assert news() == ""


def test_later_news_waits_for_the_pause_to_end(admin, news):
    contradict(admin)
    assert news()
    contradict(admin, "Always rebase", "Never rebase")
    assert news(at_once=True) == ""
    assert news().startswith("2 items await review.")


def test_a_stall_is_told_once_and_again_when_it_comes_back(agent, news):
    agent.post("/trajectories", {"messages": chat("Ship")})
    for minutes, expected in [(60, True), (60, False), (0, False), (60, True)]:
        Trajectory.objects.update(due_at=timezone.now() - timedelta(minutes=minutes))
        assert news() == f"Work has stalled, with 1 run waiting.\n{HOME}activity" * expected


@pytest.mark.parametrize(("later_failures", "is_told"), [(10, False), (32, True)])
def test_a_drop_in_success_is_told_unless_chance_explains_it(agent, news, later_failures, is_told):
    outcomes = ["failure"] * 6 + ["success"] * (74 - later_failures) + ["failure"] * later_failures
    for number, outcome in enumerate(outcomes):
        agent.post(
            "/trajectories",
            {"messages": chat("Ship"), "outcome": outcome, "task_id": number, "domain": "zanzibar"},
        )
    message = news()
    assert message.startswith("Success has dropped from 85% to 20% in one domain.") == is_told
    assert "zanzibar" not in message


def test_harm_is_told_of_one_memory_and_of_memory_as_a_whole(admin, news):
    admin.add("Skip the zanzibar tests")
    Memory.objects.update(harmful=True)
    run_experiment(admin, helps=False)
    message = news()
    assert "1 memory is doing harm" in message and "100 points less often with memory" in message
    assert "zanzibar" not in message


def test_what_was_not_delivered_is_sent_again(admin, news, inbox, caplog):
    contradict(admin)
    inbox.status = 500
    assert news() == ""
    assert "500" in Channel.objects.get().error and "s3cret" not in caplog.text
    inbox.status = 200
    assert "awaits review" in news()
    assert Channel.objects.get().error == ""


@pytest.mark.parametrize(
    "url",
    ["ntfy://s3cret", "jsons://s3cret@host/x", "mailtos://u:s3cret[/]@host", "https://host/s3cret?a=s3cret"],
)
def test_no_secret_of_an_address_is_shown(url):
    assert "s3cret" not in shown_url(Channel(url=url))


@pytest.mark.slow
def test_the_operator_adds_an_address_and_a_running_server_alerts_it(tmp_path, inbox):
    with Server(tmp_path / "home", REASONINGBANK_ALERT_SECONDS="1").start() as server:
        refused = server.run("notify", "add", "https://127.0.0.1/hunter2", check=False)
        assert refused.returncode == 1 and "Apprise" in refused.stderr and "hunter2" not in refused.stderr
        ids = {server.run("notify", "add", inbox.url).stdout.strip() for _ in range(2)}
        [listed] = server.run("notify", "list").stdout.splitlines()
        assert {listed.split()[0]} == ids and "hunter2" not in listed and "s3cret" not in listed
        assert "Delivered" in server.run("notify", "test").stdout

        with server.admin_client("default") as api:
            a, b = (
                api.post("/memories", json={"title": t, "content": t}).json()["id"] for t in ("Do", "Don't")
            )
            api.post(f"/memories/{a}/links", json={"target_id": b, "kind": "contradicts"}).raise_for_status()
        eventually(lambda: f"1 item awaits review.\n{server.url}/banks/default/review" in inbox.messages)

        inbox.status = 404
        assert server.run("notify", "test", check=False).returncode == 1
        server.run("notify", "remove", *ids)
        assert server.run("notify", "list").stdout == ""
