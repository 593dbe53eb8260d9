import json
import random

import numpy as np
import pytest

from memories.formats.messages import read_messages
from memories.rules.failures import Fact, Run, Table, facts_of, mine
from memories.rules.failures.wording import describe, draft_guardrail
from memories.rules.judging import Example, fit
from memories.rules.judging import describe as features_of
from memories.rules.redaction import clean
from tests.fixtures import chat


def facts(*calls, task="Help me with line L1001"):
    return facts_of(read_messages(chat(task, *calls)))


def shell(command):
    return "bash", {"command": command}, "ok"


def sql(query):
    return "run_query", {"sql": query}, "[]"


def found(runs):
    return [pattern.fact for pattern in mine(Table(runs))]


def trials(behave, *, tasks=40, attempts=4, seed=0):
    """`behave(chance, task, attempt)` gives a run's calls, its chance to fail, and perhaps its `who`."""
    chance, runs = random.Random(seed), []
    for task in range(tasks):
        for attempt in range(attempts):
            calls, risk, *agent = behave(chance, task, attempt)
            runs.append(Run(facts(*calls), chance.random() < risk, str(task), *agent))
    return runs


LOOK = ("get_plan", {}, "{}")


def looked_up(**fields):
    return "get_line", {"line_id": "L1001"}, json.dumps({"line_id": "L1001", **fields})


SUSPEND = ("suspend_line", {"line_id": "L1001"}, "Done")


@pytest.mark.parametrize(
    ("wrong", "right", "fact"),
    [
        ([SUSPEND], [], ("called", "suspend_line")),
        ([SUSPEND, SUSPEND], [SUSPEND], ("repeated", "suspend_line")),
        ([SUSPEND, looked_up()], [looked_up(), SUSPEND], ("unprepared", "suspend_line", "get_line")),
        ([], [SUSPEND], ("omitted", "suspend_line")),
        (
            [("pay", {"force": True}, "ok")],
            [("pay", {"force": False}, "ok")],
            ("argument", "pay", "force", "true"),
        ),
        (
            [looked_up(), ("pay", {"line": "L7777"}, "ok")],
            [looked_up(), ("pay", {"line": "L1001"}, "ok")],
            ("invented", "pay", "line"),
        ),
        (
            [looked_up(state="roaming"), SUSPEND],
            [looked_up(state="home"), SUSPEND],
            ("record", "suspend_line", "state", "roaming"),
        ),
        ([shell("cd app && git push --force")], [shell("git push")], ("option", "git push", "--force")),
        (
            [shell("git commit -m x")],
            [shell("pytest -q && git commit -m x")],
            ("unprepared", "git commit", "pytest"),
        ),
        (
            [sql("delete from Carts")],
            [sql("DELETE FROM carts WHERE id = 1")],
            ("no_option", "DELETE carts", "WHERE"),
        ),
        (
            [shell('psql -c "SELECT a FROM t LIMIT 5"')],
            [shell('psql -c "SELECT a FROM t"')],
            ("option", "SELECT", "LIMIT"),
        ),
    ],
)
def test_each_kind_of_fact_is_found_once(wrong, right, fact):
    def behave(chance, task, attempt):
        return ([LOOK, *wrong], 0.85) if chance.random() < 0.35 else ([LOOK, *right], 0.15)

    [pattern] = mine(Table(trials(behave)))
    assert (pattern.fact, pattern.basis) == (Fact(*fact), "within_tasks")
    assert pattern.effect.low < 0.7 < pattern.effect.high
    assert all(fact[1] in text for text in (describe(pattern.fact), *draft_guardrail(pattern.fact).values()))


def test_the_condition_is_named_in_place_of_the_call_that_is_mostly_harmless():
    def behave(chance, task, attempt):
        state, suspends = chance.choice(["roaming", "home"]), chance.random() < 0.5
        calls = [looked_up(state=state, plan=chance.choice(["small", "large"])), *[SUSPEND] * suspends]
        return calls, 0.9 if suspends and state == "roaming" else 0.1

    assert found(trials(behave, attempts=6)) == [Fact("record", "suspend_line", "state", "roaming")]


def test_a_tool_that_hard_tasks_need_is_no_pattern():
    def behave(chance, task, attempt):
        is_hard = task % 2
        return [SUSPEND] * (chance.random() < (0.8 if is_hard else 0.1)), 0.8 if is_hard else 0.1

    assert found(trials(behave)) == []


@pytest.mark.parametrize("habit", [1, 0.7])
def test_a_tool_that_marks_a_weak_agent_is_no_pattern(habit):
    def behave(chance, task, attempt):
        return (
            ([SUSPEND] * (chance.random() < habit), 0.9, ("weak", f"{task}/{attempt}"))
            if attempt % 2
            else ([], 0.1, ("strong", f"{task}/{attempt}"))
        )

    assert found(trials(behave)) == []


def test_one_task_with_many_runs_is_no_pattern():
    def behave(chance, task, attempt):
        suspends = chance.random() < 0.5
        return [SUSPEND] * suspends, suspends if task == 0 else 0.3

    assert found(trials(behave, tasks=1, attempts=400) + trials(behave, tasks=12)[4:]) == []


@pytest.mark.parametrize("field", ["first_name", "attendees", "customer_name_full", "Kunde", "gate"])
def test_a_name_or_a_place_is_no_pattern(field):
    ada = "Ada" if field == "Kunde" else "ada"
    others = ["bo", "cy"] if field != "gate" else list("bcdefghijkl")

    def behave(chance, task, attempt):
        value = ada if chance.random() < 0.4 else chance.choice(others)
        return [looked_up(**{field: value}), SUSPEND], 0.9 if value == ada else 0.1

    assert found(trials(behave)) == []


def test_a_value_that_only_a_few_customers_have_is_no_pattern():
    def behave(chance, task, attempt):
        state = chance.choice(["sued", "home"])
        return [looked_up(state=state), SUSPEND], 0.9 if state == "sued" else 0.1

    runs = trials(behave)
    assert found(runs)
    sued = Fact("record", "suspend_line", "state", "sued")
    assert found([run._replace(owner="one" * (sued in run.facts)) for run in runs]) == []


def test_tasks_that_never_repeat_are_compared_with_similar_ones():
    def runs(is_the_cause):
        chance, made = random.Random(0), []
        for task in range(300):
            is_hard = task % 2
            suspends = chance.random() < (0.7 if is_hard else 0.3)
            risk = 0.85 if (suspends if is_the_cause else is_hard) else 0.15
            vector = np.float32([is_hard, 1 - is_hard, chance.random() / 10])
            made.append(Run(facts(*[SUSPEND] * suspends), chance.random() < risk, str(task), vector=vector))
        return Table(made)

    assert [(p.fact.tool, p.basis) for p in mine(runs(is_the_cause=True))] == [
        ("suspend_line", "across_tasks")
    ]
    assert mine(runs(is_the_cause=False)) == []


def test_outcomes_dealt_at_random_seldom_show_a_pattern():
    def behave(chance, task, attempt):
        return [
            (f"act_{name}", {"mode": chance.choice("xyz")}, "ok") for name in chance.sample("abcdefgh", 4)
        ], 0.4

    runs = trials(behave)
    outcomes, alarms = [run.failed for run in runs], 0
    for seed in range(100):
        random.Random(seed).shuffle(outcomes)
        alarms += bool(
            found([run._replace(failed=failed) for run, failed in zip(runs, outcomes, strict=True)])
        )
    assert alarms <= 3


@pytest.mark.parametrize("runs", [[], [Run({}, None, "a")], [Run({}, True, "a")] * 20])
def test_too_little_shows_nothing(runs):
    assert found(runs) == []


def test_a_record_is_read_as_it_was_at_the_call_in_json_or_as_python_prints_it():
    listed = ("list_lines", {}, str([{"id": "L1", "state": "home"}, {"id": "L1001", "state": "roaming"}]))
    shown = facts(listed, SUSPEND, looked_up(state="suspended"))
    assert {fact.value: step for fact, step in shown.items() if fact.kind == "record"} == {"roaming": 3}


@pytest.mark.parametrize(
    ("call", "tool"),
    [
        (("send_message", {"text": "Select one from the list; we update you"}, "ok"), "send_message"),
        (sql("SELECT * FROM carts FOR UPDATE"), "SELECT"),
        (sql('WITH old AS (SELECT 1 FROM a) UPDATE "public"."Users" SET b = 1'), "UPDATE users"),
    ],
)
def test_a_statement_is_known_by_its_own_verb_and_prose_is_none(call, tool):
    assert {fact.tool for fact in facts(call)} == {tool}


def test_a_record_may_have_any_keys():
    record = ("get_line", {"line_id": "L1001"}, r"{2024: 'paid', 'a\x00b': 'open'}")
    assert {fact.name for fact in facts(record, SUSPEND) if fact.kind == "record"} == {"2024", clean("a\0b")}


def test_a_call_that_failed_or_only_thought_is_no_fact():
    assert facts(("suspend_line", {}, "Error: not allowed"), ("think", {"mode": "hard"}, "")) == {}


def test_the_keyless_judge_learns_a_failure_that_only_a_record_shows():
    def features(state):
        return features_of(read_messages(chat("Suspend it", looked_up(state=state), SUSPEND)))

    judge = fit([Example(features(["home", "away"][n % 2]), n % 2 == 0, str(n)) for n in range(60)])
    assert [judge.judge(features(state)).success for state in ("home", "away")] == [True, False]
