"""Runs the snippets of the Connect page, which the manual repeats."""

import os
import subprocess

from tests.harness.environment import CHECKOUT

SNIPPETS = CHECKOUT / "templates/connect/snippets"
# Each framework's snippet, with the extra and the other package that the page installs for it.
FRAMEWORKS = {
    "langchain.txt": ("langchain", "langchain-openai"),
    "openai_agents.txt": ("openai-agents",),
    "pydantic_ai.txt": ("pydantic-ai", "openai"),
}


def run_snippet(name, command, *, url, key, folder, model_url=""):
    """What it prints."""
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "REASONINGBANK_URL": url,
        "REASONINGBANK_API_KEY": key,
        "OPENAI_BASE_URL": model_url,
        "OPENAI_API_KEY": "dummy",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
    }
    source = (SNIPPETS / name).read_text()
    return subprocess.check_output(command, input=source, env=variables, cwd=folder, text=True, timeout=120)
