import socket
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from memories.models import Trajectory
from reasoningbank.doctor import data, safety, servers
from tests.fixtures import chat
from tests.harness.server import Server


def levels(output):
    return {line.split()[1]: line.split()[0] for line in output.splitlines()}


def test_a_sound_installation_passes(server):
    result = server.run("doctor")

    checked = "home database pgvector migrations redis embedder workers llm settings"
    assert levels(result.stdout).items() >= dict.fromkeys(checked.split(), "ok").items()


def test_each_broken_part_gets_a_line_without_its_password(tmp_path):
    (tmp_path / "home").touch()
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        result = Server(
            tmp_path / "home",
            REASONINGBANK_DATABASE_URL=f"postgres://me:dummy-password@{address}/bank",
            REASONINGBANK_REDIS_URL=f"redis://:dummy-password@{address}",
            REASONINGBANK_LLM="openai:model",
            REASONINGBANK_LLM_BASE_URL=f"http://{address}",
            REASONINGBANK_DEBUG="true",
        ).run("doctor", check=False)

    assert (result.returncode, result.stderr) == (1, "")
    failed = {name for name, level in levels(result.stdout).items() if level == "fail"}
    assert failed == {"home", "database", "redis", "llm", "settings"}
    assert "dummy-password" not in result.stdout


def test_a_setting_that_cannot_be_read_is_named(tmp_path):
    result = Server(tmp_path, REASONINGBANK_PUBLIC_URL="bank.example.com").run("doctor", check=False)

    assert result.returncode == 1
    assert result.stdout.startswith("fail  settings    REASONINGBANK_PUBLIC_URL must be")


def test_stalled_work_names_its_bank(agent):
    agent.post("/trajectories", {"messages": chat("Build the site")})
    assert data.workers().level == "ok"

    Trajectory.objects.update(due_at=timezone.now() - timedelta(hours=1))

    assert data.workers() == (
        "fail",
        "Runs have stalled in acme: start `serve`, or both `worker` and `beat`.",
    )


def test_a_pending_reembed_is_a_warning(bank, settings):
    settings.EMBEDDER = "local:another"

    level, text = data.embedder()

    assert (level, "reasoningbank reembed" in text) == ("warn", True)


def test_a_database_behind_or_ahead_of_the_code_fails(db):
    recorder = MigrationRecorder(connection)
    recorder.record_unapplied("sessions", "0001_initial")
    assert data.migrations() == ("fail", "1 not applied: run `reasoningbank init`.")

    recorder.record_applied("memories", "9999_later")
    assert "later release" in data.migrations().text


@pytest.mark.parametrize(("key", "level"), [("dummy-right", "ok"), ("dummy-wrong", "fail")])
def test_the_llms_key_is_tried_on_the_list_of_models_alone(settings, key, level):
    paths = []

    class Models(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(200 if self.headers["Authorization"] == "Bearer dummy-right" else 401)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Models) as provider:
        threading.Thread(target=provider.handle_request, daemon=True).start()
        settings.LLM, settings.LLM_API_KEY = "openai:model", key
        settings.LLM_BASE_URL = f"http://127.0.0.1:{provider.server_port}/v1"

        assert (servers.llm().level, paths) == (level, ["/v1/models"])


@pytest.mark.parametrize(
    ("name", "value"), [("PUBLIC_URL", "http://bank.example.com"), ("TRUSTED_PROXIES", ["*"])]
)
def test_an_unsafe_setting_is_named(settings, name, value):
    assert not list(safety.hazards())

    setattr(settings, name, value)

    assert any(name in finding.text for finding in safety.hazards())
