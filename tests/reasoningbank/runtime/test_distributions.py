"""The two distributions as a user installs them: from wheels, outside the checkout, with no constraints."""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement

from tests.harness import server as harness
from tests.harness.environment import CHECKOUT

PROJECTS = {"server": CHECKOUT, "client": CHECKOUT / "client"}
# Some libraries are imported only when a feature is first used.
IMPORT_EVERYTHING = """
import django, importlib, pkgutil
django.setup()
for name in ("reasoningbank", "memories", "analytics"):
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, name + "."):
        importlib.import_module(module.name)
"""


@pytest.mark.parametrize("project", PROJECTS)
def test_every_dependency_has_both_bounds(project):
    declared = tomllib.loads((PROJECTS[project] / "pyproject.toml").read_text())
    for line in [*declared["project"]["dependencies"], *declared["build-system"]["requires"]]:
        assert {bound.operator for bound in Requirement(line).specifier} >= {">=", "<"}, line


def uv(*arguments):
    subprocess.run([Path(sys.executable).with_name("uv"), "--system-certs", *arguments], check=True)


def install(source, folder, resolution):
    """The programs of a new environment that holds the wheel of `source`."""
    uv("build", "--wheel", "--out-dir", folder / "dist", source)
    uv("venv", "--python", sys.executable, folder / "venv")
    # The resolution applies to what is named here, so the dependencies are named beside the wheel.
    wanted = [*folder.glob("dist/*.whl"), "--requirements", source / "pyproject.toml"]
    uv("pip", "install", "--python", folder / "venv", "--resolution", resolution, "--refresh", *wanted)
    return folder / "venv/bin"


@pytest.fixture
def elsewhere(monkeypatch):
    """An empty working folder, through which root's services may pass to their programs."""
    for name in ("PYTHONPATH", "UV_CONSTRAINT"):
        monkeypatch.delenv(name, raising=False)
    with tempfile.TemporaryDirectory(prefix="reasoningbank-wheel-") as folder, monkeypatch.context() as patch:
        Path(folder).chmod(0o711)
        patch.chdir(folder)
        yield Path(folder)


@pytest.mark.wheel
@pytest.mark.parametrize("resolution", ["highest", "lowest-direct"])
def test_the_wheels_make_a_first_start_and_learn_from_a_run(elsewhere, monkeypatch, resolution):
    programs = {name: install(source, elsewhere / name, resolution) for name, source in PROJECTS.items()}
    monkeypatch.setattr(harness, "COMMAND", programs["server"] / "reasoningbank")
    variables = {"REASONINGBANK_CACHE": str(elsewhere / "cache"), "HF_HUB_DISABLE_TELEMETRY": "1"}

    with harness.Server(elsewhere / "home", **variables) as server:
        server.start()
        key = server.run("key", "create", "--bank", "default").stdout.strip()
        told = subprocess.check_output(
            [programs["client"] / "python", CHECKOUT / "examples/quickstart.py"],
            env={**os.environ, "REASONINGBANK_URL": server.url, "REASONINGBANK_API_KEY": key},
            text=True,
        )
        assert "pip install pyyaml" in told

        with httpx.Client(base_url=server.url, follow_redirects=True, timeout=60, trust_env=False) as http:
            assert "Overview" in http.get(server.sign_in_link).text
            assert http.get("/static/css/base.css").status_code == 200
            tools = http.post(
                "/mcp",
                json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
                headers={"Authorization": f"Bearer {key}", "Accept": "application/json"},
            )
            assert tools.json()["result"]["tools"]
        python = programs["server"] / "python"
        subprocess.run([python, "-c", IMPORT_EVERYTHING], env=server.environment, check=True)

    assert "WARNING" not in server.output and "ERROR" not in server.output, server.output
