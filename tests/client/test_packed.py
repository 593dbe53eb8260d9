"""Each client, packed and installed outside the checkout, runs its snippet to a first lesson."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.client.snippets import FRAMEWORKS, SNIPPETS, run_snippet
from tests.client.support import LiveBank
from tests.harness.environment import CHECKOUT

UV = [Path(sys.executable).with_name("uv"), "--system-certs", "--quiet"]
NPM = ["npm", "--no-audit", "--no-fund", "--no-update-notifier", "--silent"]


@pytest.fixture
def told(server, model, tmp_path):
    def told(name, command):
        bank = LiveBank(server)
        return run_snippet(
            name, command, url=bank.url, key=bank.keys["agent"], folder=tmp_path, model_url=model.url
        )

    return told


@pytest.mark.wheel
@pytest.mark.parametrize("name", FRAMEWORKS)
def test_the_python_client_with_an_extra(name, told, tmp_path):
    extra, *others = FRAMEWORKS[name]
    subprocess.run([*UV, "build", "--wheel", "--out-dir", tmp_path, CHECKOUT / "client"], check=True)
    subprocess.run([*UV, "venv", "--python", sys.executable, tmp_path / "venv"], check=True)
    [wheel] = tmp_path.glob("*.whl")
    subprocess.run(
        [*UV, "pip", "install", "--python", tmp_path / "venv", f"{wheel}[{extra}]", *others], check=True
    )
    assert "Failed: `apply_coupon" in told(name, [tmp_path / "venv/bin/python", "-"])


@pytest.mark.js
def test_the_npm_package(told, tmp_path):
    node = ["node", "--input-type=module"]
    subprocess.run([*NPM, "pack", "--pack-destination", tmp_path], cwd=CHECKOUT / "client-js", check=True)
    (tmp_path / "package.json").write_text("{}")
    subprocess.run([*NPM, "install", *tmp_path.glob("*.tgz")], cwd=tmp_path, check=True)
    assert [path.name for path in tmp_path.glob("node_modules/[!.]*")] == ["reasoningbank-client"]
    assert "pnpm test" in told("typescript.txt", node)

    more = ["ai", "zod", "@ai-sdk/openai-compatible", "@types/node"]
    subprocess.run([*NPM, "install", *more], cwd=tmp_path, check=True)
    assert "Failed: `apply_coupon" in told("vercel.txt", node)
    typed = [
        shutil.copy(SNIPPETS / f"{name}.txt", tmp_path / f"{name}.mts") for name in ("typescript", "vercel")
    ]
    options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext"]
    subprocess.run([CHECKOUT / "client-js/node_modules/.bin/tsc", *options, *typed], cwd=tmp_path, check=True)
