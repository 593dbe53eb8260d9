"""The life of `serve`. The tests share one home, and a running server where they can."""

import os
import signal
import subprocess
from urllib.parse import urlsplit

import pytest

from tests.harness.server import Server, eventually


def living():
    """Each living process's parent and command line, by pid."""
    table = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,stat=,args="], text=True)
    rows = (line.split(None, 3) for line in table.splitlines())
    return {int(pid): (int(parent), command) for pid, parent, state, command in rows if state[0] != "Z"}


def descendants(ancestor, table):
    children = {pid for pid, (parent, _) in table.items() if parent == ancestor}
    return children.union(*(descendants(child, table) for child in children))


def roles(server):
    children = [(pid, line) for pid, (parent, line) in living().items() if parent == server.process.pid]
    return {
        line.split(" --supervised")[0].split()[-1]: pid for pid, line in children if "--supervised" in line
    }


def service_pids(server):
    return {int(path.read_text()) for path in server.home.glob("run/*.pid")}


def all_pids(server):
    table = living()
    roots = {server.process.pid, *service_pids(server)}
    return roots.union(*(descendants(root, table) for root in roots))


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("serve") / "a home") as server:
        yield server


@pytest.fixture
def running(installation):
    is_up = installation.process and installation.process.poll() is None
    return installation if is_up else installation.start()


def test_the_first_start_prints_a_sign_in_link_and_runs_every_role(running):
    assert running.sign_in_link.startswith(f"{running.url}/")
    assert roles(running).keys() == {"web", "worker", "beat"}


def test_what_dies_is_restarted(running):
    victims = {roles(running)["web"], *service_pids(running)}
    for pid in victims:
        os.kill(pid, signal.SIGKILL)

    eventually(lambda: not victims & living().keys())
    assert eventually(running.is_ready)


def test_after_kill_9_the_next_start_finds_the_data(running):
    running.run("bank", "create", "kept")
    orphans = set(roles(running).values())
    running.stop(signal.SIGKILL)

    running.start(port=urlsplit(running.url).port)

    assert running.run("key", "create", "--bank", "kept").stdout.strip()
    assert eventually(lambda: not orphans & living().keys())


def test_ctrl_c_leaves_no_process(running):
    pids = all_pids(running)

    assert running.stop(signal.SIGINT) == 0
    assert not pids & living().keys()
    assert "Traceback" not in running.output, running.output


def test_a_command_without_a_server_stops_what_it_started(installation):
    installation.stop()

    installation.run("init")

    assert not service_pids(installation) & living().keys()
