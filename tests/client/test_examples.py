"""The programs in examples/, and the snippets of the manual."""

import os
import re
import subprocess
import sys

import pytest

from tests.client.snippets import SNIPPETS
from tests.client.support import LiveBank
from tests.harness.environment import CHECKOUT

EXAMPLES, DOCS = CHECKOUT / "examples", CHECKOUT / "docs"


@pytest.fixture
def run(server, model, tmp_path):
    def run(*arguments):
        variables = {"REASONINGBANK_URL": run.bank.url, "REASONINGBANK_API_KEY": run.bank.keys["agent"]}
        variables |= {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "dummy"}
        variables |= {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        return subprocess.check_output([sys.executable, *arguments], env=variables, cwd=EXAMPLES, text=True)

    run.bank = LiveBank(server)
    return run


def test_the_example_agent_avoids_its_mistake_the_second_time(run):
    first, second = (run("tool_loop.py", "mock", order) for order in ("A1", "A2"))
    assert "in 3 calls" in first and "Used: []" in first
    assert "in 2 calls" in second


def test_the_support_guide_makes_one_run_with_its_outcome(run):
    programs = re.findall(r"```python\n(.*?)```", (DOCS / "support-agent.md").read_text(), re.DOTALL)
    run("-c", "\n".join(programs))
    [stored] = run.bank.get("/trajectories", subject_id="customer-42")["items"]
    assert (stored["refs"], stored["stats"]["tool_calls"]) == (["ticket-7"], 3)
    assert (stored["verdict"]["outcome"], stored["verdict"]["source"]) == ("success", "reported")


@pytest.mark.parametrize("snippet", sorted(SNIPPETS.iterdir()), ids=lambda path: path.name)
def test_the_manual_has_each_snippet_of_the_connect_page(snippet):
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    fixed_parts = map(re.escape, re.split(r"\{\{ \w+ \}\}", snippet.read_text()))
    assert re.search(".*".join(fixed_parts), manual)


def test_the_quickstart_is_the_python_snippet():
    assert (EXAMPLES / "quickstart.py").read_text() == (SNIPPETS / "python.txt").read_text()
