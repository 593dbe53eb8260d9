"""Generated requests against the OpenAPI document. For a longer run: FUZZ_EXAMPLES=100 FUZZ_SEED=7 pytest."""

import os

import pytest
import schemathesis
from django.core import signals
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.memories.api.world import furnish, undone

EXAMPLES, SEED = int(os.environ.get("FUZZ_EXAMPLES", 4)), int(os.environ.get("FUZZ_SEED", 0))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
KINDS = {
    "memories": "Memory",
    "trajectories": "Trajectory",
    "retrievals": "Retrieval",
    "matts": "Matts",
    "contradictions": "Contradiction",
    "consolidations": "Consolidation",
    "keys": "ApiKey",
}


@pytest.fixture
def rows(admin):
    return furnish(admin)


@pytest.fixture
def application(rows):
    """Requests must leave the test's transaction open. Django's test client undoes this, so it goes first."""
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield get_wsgi_application()
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def fuzz(operation, row, headers):
    cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases)
    def check(case):
        if row and "id" in (case.path_parameters or ()):
            case.path_parameters["id"] = row
        with undone():
            case.validate_response(case.call(headers=headers), checks=CHECKS)

    check()


def test_no_request_gets_a_5xx_or_a_reply_outside_the_schema(admin, rows, application, subtests):
    headers = {"Authorization": f"Bearer {admin.token}"}
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", application, headers=headers)
    for found in schema.get_all_operations():
        operation = found.ok()
        with subtests.test(operation.label):
            fuzz(operation, rows.get(KINDS.get(operation.path.split("/")[3])), headers)


def test_what_the_framework_refuses_is_json_too(agent, settings):
    response = agent.client.put("/api/v1/retrieve")
    assert (response.status_code, response["Allow"]) == (405, "POST")
    assert response.json()["code"] == "method_not_allowed"
    settings.ALLOWED_HOSTS = ["bank.example"]
    assert agent.get("/stats", expect=400)["code"] == "bad_request"
