import json
import re
import subprocess
import sys

import pytest

from benchmarks.agent import sql
from benchmarks.agent.loop import Call, written_call
from benchmarks.agent.split import halves
from tests.harness.environment import CHECKOUT
from tests.harness.llm import MockLlm

STATES = ("held", "lost", "returned", "delivered")
WORDINGS = ("How many parcels are {}?", "Count the parcels that are {}.")
GOLD = "SELECT count(*) FROM parcels WHERE state = '{}'"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "sql").mkdir()
    rows = ", ".join(f"('{state}')" for number, state in enumerate(STATES, 1) for _ in range(number))
    (folder / "depot.sql").write_text(f"CREATE TABLE parcels (state); INSERT INTO parcels VALUES {rows}")
    tasks = (
        {"database": "depot", "group": state, "question": text.format(state), "gold": GOLD.format(state)}
        for state in STATES
        for text in WORDINGS
    )
    (folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    return folder


def imitator(request):
    """An agent that can count only when it has been shown how."""
    asked = request.body["messages"][1]["content"]
    return GOLD.format(re.findall(r"\w+", asked)[-1]) if "count(*)" in asked else "SELECT 0"


def test_rewordings_stay_on_one_side_whatever_their_order(folder):
    problems = sql.problems(folder)
    sides = [
        [[group[0].group for group in side] for side in halves(ordered, sql.stratum)]
        for ordered in (problems, problems[::-1])
    ]
    assert sides[0] == sides[1]
    assert sorted(sides[0][0] + sides[0][1]) == sorted(STATES)


@pytest.mark.parametrize(
    ("reply", "arguments"),
    [
        ('I will call find(name="Ada (ops)") now', {"name": "Ada (ops)"}),
        ("find('Ada', limit=2)", {"name": "Ada", "limit": 2}),
        ("find(name=<name>)", {"name": "<name>"}),
    ],
)
def test_a_written_call_is_read(reply, arguments):
    assert written_call(reply, {"find": lambda name, limit=1: None}) == Call("find", arguments)


@pytest.mark.slow
def test_the_gain_is_in_the_rows_that_show_a_solution_and_replies_are_asked_for_once(folder, tmp_path):
    with MockLlm() as mock:
        mock.script("agent", imitator)
        command = [sys.executable, "-m", "benchmarks.agent", tmp_path, "sql", "--url", f"{mock.url}/v1"]
        command += ["--replies", tmp_path / "replies"]
        done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    rows = re.findall(r"^(\w+): 2 tasks in 2 groups, success 0.0% to (\d+)", done.stdout, re.MULTILINE)
    assert {name: int(rate) for name, rate in rows} == {
        **dict.fromkeys(["both", "examples", "unrelated", "verbatim", "rewordings"], 100),
        **dict.fromkeys(["lessons", "own", "distilled"], 0),
    }
    asked = [request.text for request in mock.calls("agent")]
    assert len(asked) == len(set(asked))
