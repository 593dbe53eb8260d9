"""Real instrumentations export a conversation of three turns to the test's server."""

import os
import subprocess
import sys

import pytest

from tests.client.shop import REFUSAL
from tests.harness.environment import CHECKOUT
from tests.harness.server import eventually

REQUESTS = ["Hello", "Apply the spring coupon to order A1", "Thanks"]
PYTHON, NODE = [sys.executable, "-m", "tests.client.traced"], ["node", "client-js/test/traced.ts"]


def outline(step):
    if step["kind"] == "message":
        return f"{step['role']}: {step['text']}"
    return f"{step['name']} {step['arguments']}" if step["kind"] == "tool_call" else bool(step["is_error"])


@pytest.mark.parametrize(
    "library",
    [
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("openinference", "openllmetry", "langsmith")
        ),
        *(pytest.param(name, marks=pytest.mark.js) for name in ("vercel-6", "vercel-7")),
    ],
)
def test_a_conversation_is_one_right_run(library, live, model, domain, tmp_path):
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{live.url}/v1/traces",
        "OTEL_EXPORTER_OTLP_TRACES_HEADERS": f"Authorization=Bearer%20{live.keys['agent']}",
        "OTEL_RESOURCE_ATTRIBUTES": f"reasoningbank.domain={domain}",
        "CHAT": domain,
    }
    command = [*(NODE if "vercel" in library else PYTHON), library, model.url, *REQUESTS]
    subprocess.run(command, env=variables, cwd=CHECKOUT, check=True, timeout=120)

    def runs():
        stored = [live.get(f"/trajectories/{run['id']}") for run in live.runs(domain)]
        return stored if "Thanks" in str(stored) else None

    [run] = eventually(runs)
    steps = [step for step in run["transcript"]["steps"] if step.get("role") != "system"]
    assert list(map(outline, steps)) == [
        *("user: Hello", "assistant: Done in 0 calls.", f"user: {REQUESTS[1]}"),
        *("apply_coupon {'order_id': 'A1', 'coupon_id': 'SPRING'}", True, "list_coupons {}", False),
        *("apply_coupon {'order_id': 'A1', 'coupon_id': 'cpn_spring'}", False, "assistant: Done in 3 calls."),
        *("user: Thanks", "assistant: Done in 0 calls."),
    ]
    assert steps[4]["text"].endswith(REFUSAL) and steps[8]["text"].strip('"') == "applied"
    assert (run["task"], run["model"], run["usage"]["input_tokens"]) == (REQUESTS[1], "mock", 600)
