import json
import re
from datetime import timedelta

from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from memories.models import Trajectory
from tests.fixtures import chat
from tests.harness.environment import CHECKOUT


def samples(api):
    response = api.client.get("/metrics")
    assert response["Content-Type"].startswith("text/plain; version=0.0.4")
    families = text_string_to_metric_families(response.content.decode())
    return [sample for family in families for sample in family.samples]


def value(api, name, **labels):
    wanted = (f"reasoningbank_{name}", {"bank": api.bank.name, **labels})
    [found] = [sample.value for sample in samples(api) if (sample.name, sample.labels) == wanted]
    return found


def test_metrics_need_a_key(client, db):
    assert client.get("/metrics").status_code == 401


def test_metrics_count_the_keys_own_bank_alone(agent, reader, outsider):
    agent.add("Pin the lock file before installing")
    agent.retrieve("Pin the lock file before installing")
    agent.record(chat("Install the packages"), outcome="success")
    agent.post("/trajectories", {"messages": chat("Build the site")})

    assert value(reader, "runs", outcome="success") == value(reader, "runs", outcome="unknown") == 1
    assert value(reader, "recent_runs") == 2
    assert value(reader, "recent_retrievals", result="answered") == 1
    assert value(reader, "waiting_jobs", kind="runs") == 1
    assert value(reader, "memories", status="active") == reader.get("/stats")["memories"] > 0
    assert {(sample.labels["bank"], sample.value) for sample in samples(outsider)} == {("elsewhere", 0)}


def test_work_that_nobody_takes_shows_as_stalled(agent):
    agent.post("/trajectories", {"messages": chat("Build the site")})
    Trajectory.objects.update(due_at=timezone.now() - timedelta(hours=1))

    assert value(agent, "stalled") == 1
    assert value(agent, "overdue_seconds", kind="runs") >= 3600


def test_the_dashboard_asks_for_every_metric_and_only_for_labels_that_exist(reader):
    dashboard = json.loads((CHECKOUT / "docs/grafana.json").read_text())
    served, asked = samples(reader), set()

    for target in (target for panel in dashboard["panels"] for target in panel["targets"]):
        selectors = re.findall(r"(\w+)\{(.*?)\}", target["expr"])
        grouped = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", target["expr"])))
        assert selectors
        assert set(re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])) <= set(grouped)
        for name, matchers in selectors:
            pairs = {pair for sample in served if sample.name == name for pair in sample.labels.items()}
            assert set(grouped) <= {label for label, _ in pairs}
            assert set(re.findall(r'(\w+)(?:=~|!=|=)"(.*?)"', matchers.replace("$bank", "acme"))) <= pairs
            asked.add(name)

    assert asked == {sample.name for sample in served}
