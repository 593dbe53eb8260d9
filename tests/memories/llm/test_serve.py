import threading

import httpx
import pytest

from tests.harness.llm import LESSON, Fault, MockLlm, success
from tests.harness.server import Server, eventually
from tests.stories import checkout

pytestmark = pytest.mark.slow


def test_runs_outlast_an_outage_and_are_screened_while_the_model_hangs(tmp_path):
    released = threading.Event()
    with MockLlm() as llm, Server(tmp_path / "home", **llm.variables("anthropic")) as server:
        llm.script("judge", Fault(503), lambda request: released.wait(120) and success(request))
        server.start()
        headers = {"Authorization": f"Bearer {server.run('key', 'create').stdout.strip()}"}
        with httpx.Client(base_url=f"{server.url}/api/v1", headers=headers, trust_env=False) as api:

            def post(order):
                return api.post("/trajectories", json={"messages": checkout(order)}).json()["id"]

            def read(run_id):
                return api.get(f"/trajectories/{run_id}").json()

            first = post(1)
            assert "HTTP 503" in eventually(lambda: read(first)["error"])
            runs = [first, post(2), post(3)]
            eventually(lambda: len(llm.calls("judge")) == 3)  # both of the slow worker's processes now hang
            runs.append(post(4))
            eventually(lambda: read(runs[-1])["insights"])
            released.set()
            eventually(lambda: all(read(run_id)["status"] == "done" for run_id in runs))
            found = api.post("/retrieve", json={"query": "Apply my discount coupon"}).json()["memories"]
            assert [memory["title"] for memory in found] == [LESSON["title"]]


@pytest.mark.parametrize("model", ["gpt-4o", "openai:"])
def test_a_malformed_model_stops_serve_with_one_sentence(tmp_path, model):
    result = Server(tmp_path / "home", REASONINGBANK_LLM=model).run("serve", "--port", 0, check=False)
    [sentence] = result.stderr.splitlines()
    assert result.returncode and "REASONINGBANK_LLM must be anthropic:MODEL or openai:MODEL" in sentence
