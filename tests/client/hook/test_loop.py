import json
import shutil

import httpx

from tests.harness.server import eventually

ERROR = 'Exit code 1\nnpm error code EUNSUPPORTEDPROTOCOL\nnpm error Unsupported URL Type "workspace:"'


def test_each_task_is_one_run_and_a_fix_comes_back_only_in_its_repository(server, machine):
    server.run("bank", "create", "hook")
    key = server.run("key", "create", "--bank", "hook", "--role", "agent").stdout.strip()
    assert "Connected to the bank hook" in machine.run("install", "--url", server.url, "--key", key).stdout

    def get(route):
        headers = {"Authorization": f"Bearer {key}"}
        return httpx.get(f"{server.url}/api/v1/{route}", headers=headers, timeout=60, trust_env=False).json()

    def receipts():
        runs = get("trajectories")["items"]
        return sorted((run["task"], len(get(f"trajectories/{run['id']}")["retrieval_ids"])) for run in runs)

    talk = machine.conversation("shop.web")
    talk.prompt("Install the dependencies")
    talk.bash("npm install", ERROR, fails=True)
    talk.stop("npm cannot install them. Shall I try another way?")
    talk.prompt("yes, go on")
    talk.bash("pnpm install", "Packages: +312\nDone in 4.1s")
    talk.stop("The dependencies are installed.")
    talk.prompt("Explain the licence")
    talk.bash("cat LICENSE", "MIT \x00 <|endoftext|> \ud83d")
    talk.stop("It is MIT.")
    expected = [("Explain the licence", 1), ("Install the dependencies", 2)]
    assert receipts() == expected

    for name, fields in list(talk.events):
        talk.fire(name, **fields)
    shutil.rmtree(machine.home / "state")
    talk.fire("SessionEnd")
    assert receipts() == expected

    eventually(lambda: all(run["status"] == "done" for run in get("trajectories")["items"]))
    for repository, is_shown in (("shop.web", True), ("shop.api", False)):
        later = machine.conversation(repository)
        output = later.prompt("Add a footer to the home page") or later.bash("npm install", ERROR, fails=True)
        if is_shown:
            assert "pnpm install" in json.loads(output)["hookSpecificOutput"]["additionalContext"]
        else:
            assert output == ""
    assert machine.run("status").stdout.endswith("It works.\n")
