import httpx
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from tests.harness.server import eventually
from tests.memories.formats.traces import model, says, tool

TASK = "Run the test suite of the billing service"
MISSING = "Exit code 1\nModuleNotFoundError: No module named 'yaml'"
COMMANDS = [("pytest", MISSING), ("pip install pyyaml", "Successfully installed"), ("pytest", "4 passed")]


def test_the_official_exporter_closes_the_loop(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    server.run("bank", "create", "traced")
    headers = {"Authorization": f"Bearer {server.run('key', 'create', '--bank', 'traced').stdout.strip()}"}
    exporter = OTLPSpanExporter(f"{server.url}/v1/traces", headers=headers, compression=Compression.Gzip)
    provider = TracerProvider(resource=Resource({"reasoningbank.domain": "billing"}))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("agent")

    with httpx.Client(base_url=f"{server.url}/api/v1", headers=headers, trust_env=False, timeout=60) as api:

        def retrieve():
            return api.post("/retrieve", json={"query": TASK, "domain": "billing"}).json()

        receipt = retrieve()
        assert not receipt["memories"]
        with tracer.start_as_current_span("invoke_agent") as root:
            tracer.start_span("chat", attributes=model([says("user", TASK)])).end()
            for command, output in COMMANDS:
                tracer.start_span("execute_tool", attributes=tool("bash", output, command=command)).end()
            root.set_attribute("reasoningbank.retrieval_ids", [receipt["id"]])
            root.add_event("gen_ai.evaluation.result", {"gen_ai.evaluation.score.label": "pass"})
        provider.shutdown()

        (done,) = eventually(lambda: api.get("/trajectories", params={"status": "done"}).json()["items"])
        run = api.get(f"/trajectories/{done['id']}").json()
        assert (run["verdict"]["outcome"], run["verdict"]["source"]) == ("success", "reported")
        assert run["retrieval_ids"] == [receipt["id"]]
        assert "pip install pyyaml" in retrieve()["prompt"]
