import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories.rules.lessons import corrections, error_key, find, from_feedback
from memories.transcript import Message, ToolCall, ToolResult
from tests.memories.rules.runs import call, learn, run, sh

NO_YAML = "Traceback (most recent call last):\n  ...\nModuleNotFoundError: No module named 'yaml'"


def wrong_card(n):
    return run(
        call("charge", f"Error: Card card_{n}01 not found", invoice_id=f"inv_{n}", card_id=f"card_{n}01"),
        call("get_wallet", f'["card_{n}02"]'),
        call("charge", invoice_id=f"inv_{n}", card_id=f"card_{n}02"),
    )


@pytest.mark.parametrize(
    ("steps", "fix"),
    [
        (
            [sh("npm test", 'npm ERR! Missing script: "test"'), sh("pnpm test")],
            "Failed: `npm test` with “missing script: 'test'”\nWorked: `pnpm test`",
        ),
        ([sh("npm test", ""), sh("cat package.json"), sh("pnpm test")], "`pnpm test`"),
        ([sh("npm test", "This project uses pnpm"), sh("pnpm run test")], "`pnpm run test`"),
        ([sh("npm build", 'Unknown command: "build"'), sh("npm run build")], "`npm run build`"),
        (
            [sh("python a.py", NO_YAML), sh("pip install -q PyYAML rich"), sh("python a.py")],
            "`pip install PyYAML`",
        ),
        (
            [sh("python a.py", "No module named PIL"), sh("pip install pillow"), sh("python a.py")],
            "install pillow",
        ),
        ([sh("python a.py", "bash: python: command not found"), sh("python3 a.py")], "Worked: `python3 …`"),
        ([sh("pytest -x", "bash: pytest: command not found"), sh("uv run pytest -x")], "`uv run pytest …`"),
        ([sh("pytest", "bash: pytest: command not found"), sh("python -m pytest")], "`python -m pytest`"),
        ([sh("pytest", NO_YAML), sh("PYTHONPATH=src pytest")], "`PYTHONPATH=src pytest`"),
        (
            [sh("sudo make", "sh: 1: sudo: not found"), sh("make")],
            "`sudo make` with “command not found”\nWorked: `make`",
        ),
        (
            [sh("npm ci", "npm ERR! unable to resolve tree"), sh("npm ci --legacy-peer-deps")],
            "`npm ci --legacy-peer-deps`",
        ),
        (
            [sh("git push", "error: failed to push some refs"), sh("git pull --rebase"), sh("git push")],
            "pull --rebase",
        ),
        (
            [sh("pytest", "Error: connection refused"), sh("docker compose up -d db"), sh("pytest")],
            "compose up -d db",
        ),
        (
            [sh("mkdir a/b", "mkdir: cannot create 'a/b': No such file or directory"), sh("mkdir -p a/b")],
            "`mkdir -p …`",
        ),
        (
            [call("drop", "Error: not empty", box_id=1), call("drop", box_id=1, force=True)],
            "`drop(force=true)`",
        ),
        (
            [call("export", "Error: bad format", format="xls"), call("export", format="csv")],
            '`export(format="csv")`',
        ),
        (
            [call("book", "Error: invalid date", day="5/1/31"), call("book", day="2031-05-01")],
            "`book(day=<YYYY-MM-DD>)`",
        ),
        (
            [call("pay", "Error: total is 70, paid 50", parts=[50]), call("pay", parts=[50, 20])],
            "parts=<adding up to",
        ),
        (
            [call("ship", "Error: no session", box=1), call("login"), call("ship", box=1)],
            "`login`, then the same call",
        ),
        (
            [call("refund", "Error: not settled", sale_id=1, why="x"), call("void", sale_id=1, why="x")],
            "`void` in its place",
        ),
    ],
)
def test_one_run_with_a_clear_fix_names_it(steps, fix):
    (lesson,) = learn(run(*steps))
    assert lesson.kind == "strategy"
    assert fix in lesson.content


@pytest.mark.parametrize(
    "steps",
    [
        [sh("gti status", "bash: gti: command not found"), sh("git status")],
        [sh("git stauts", "git: 'stauts' is not a git command."), sh("git status")],
        [sh("cat READM.md", "cat: READM.md: No such file or directory"), sh("cat README.md")],
        [sh("pytest --verbos", "error: unrecognized arguments: --verbos"), sh("pytest --verbose")],
        [sh("pytest", "E   AssertionError: 1 != 2\n1 failed"), sh("sed -i s/1/2/ a.py"), sh("pytest")],
        [sh("pytest", "=== 1 failed in 1s ===")] * 3,
        [sh("python a.py", "TypeError: bad operand"), call("Edit", file_path="a.py"), sh("python a.py")],
        [sh("grep -r needle .", ""), sh("grep -ri needle .")],
        [call("charge", "Error: card expired")],
        [call("run_tests", "TypeError: bad operand")] * 2,
    ],
)
def test_one_runs_own_slips_teach_nothing(steps):
    assert learn(run(*steps)) == []


def test_a_lesson_says_where_the_right_value_came_from_and_holds_no_ids():
    (finding,) = [finding for finding in find(wrong_card(7)) if finding.kind == "error"]
    assert "`charge(card_id=<from get_wallet>)`" in learn(wrong_card(7))[0].content
    assert (finding.steps, finding.details["calls_to_recover"]) == ([0, 1, 4, 5], 2)
    assert "_7" not in json.dumps([finding.signature, finding.variant, finding.details])


def test_personal_values_and_secrets_are_not_quoted():
    named = run(call("mail", "Error: bad recipient", last_name="smyth"), call("mail", last_name="smith"))
    secret = run(sh("deploy", "Error: unauthorized"), sh("API_TOKEN=hunter deploy"))
    text = str(learn(named, secret))
    assert "`API_TOKEN=… deploy`" in text
    assert "smith" not in text and "hunter" not in text


def test_more_support_changes_only_the_evidence():
    (first,) = learn(wrong_card(1))
    (later,) = learn(wrong_card(1), wrong_card(2), run(call("charge", "Error: card not found")), failures=1)
    assert (later.title, later.context, later.content) == (first.title, first.context, first.content)
    assert later.evidence == "That worked in 2 of the 3 runs that met it; 1 of those succeeded."


def test_an_error_alone_teaches_nothing_but_a_call_sent_again_in_vain_does():
    expired = call("charge", "Error: card expired")
    assert learn(*[run(expired)] * 5) == []
    (lesson,) = learn(run(expired, expired))
    assert (lesson.kind, lesson.content) == (
        "guardrail",
        "Failed: `charge` with “card expired”\nDid not help: the same call again",
    )


def test_a_change_that_cannot_be_shown_teaches_nothing():
    mended = run(call("search", "Error: bad request", text="red or"), call("search", text="red shoes"))
    assert learn(*[mended] * 5) == []


def test_a_mended_bracket_teaches_nothing():
    broken = "SELECT a FROM b WHERE c IN (SELECT d FROM e WHERE f = 1)"
    mended = run(call("sql", "Error: incomplete input", query=broken[:-1]), call("sql", "[]", query=broken))
    assert learn(*[mended] * 3) == []


def wrong_column(wrong, right, error="no such column: a.{}"):
    query = "SELECT a.{} FROM albums AS a WHERE year > 1999"
    failing = call("sql", f"Error: {error.format(wrong)}", command=query.format(wrong))
    return run(failing, call("sql", "[]", command=query.format(right)))


@pytest.mark.parametrize(
    "error",
    [
        "no such column: a.{}",
        "1054 (42S22): Unknown column 'a.{}' in 'field list'",
        'column "{}" does not exist',
        "column {} does not exist",
        "Column '{}' in field list is ambiguous",
        'column "{}" of relation "albums" does not exist',
        "table albums has no column named {}",
        "Unrecognized name: {} at [1:8]",
    ],
)
def test_wrong_names_make_one_lesson_with_their_commonest_corrections(error):
    rare = [wrong_column(f"wrong_{letter}", f"right_{letter}", error) for letter in "abcdefgh"]
    (lesson,) = learn(*rare, *[wrong_column("name", "title", error)] * 2)
    assert "wrong_" not in lesson.title
    corrections = lesson.content.split("\n- ")[1:]
    assert len(corrections) == 5 and corrections[0] == "`albums.name` → `albums.title`"


def test_a_missing_field_keeps_its_name():
    assert error_key("Error: missing required field 'zone'") != error_key(
        "Error: missing required field 'day'"
    )


def test_a_long_run_gives_one_small_finding_for_a_signature():
    (finding,) = find(run(*[call("x" * 300, f"Error: job {n} " + "stuck " * 99) for n in range(300)]))
    assert finding.details["count"] == 300
    assert len(finding.signature) <= 200 and len(finding.steps) <= 50


def test_a_sequence_needs_several_tasks_and_the_base_rate():
    good = run(call("get_stock", '["sku_11"]'), call("think"), call("reserve", sku_id="sku_11"))
    (lesson,) = learn(*[good] * 3)
    assert lesson.content == "Before `reserve`, use `get_stock`. Take `sku_id` from `get_stock`."
    assert learn(*[good] * 2) == []
    assert learn(*[good] * 8, failures=2, base_rate=0.8) == []


def test_a_sequence_leaves_out_what_some_runs_did_on_the_way():
    stock, reserve = call("get_stock", '["sku_11"]'), call("reserve", sku_id="sku_11")
    detour, direct = run(call("get_user"), stock, call("set_address"), reserve), run(stock, reserve)
    (lesson,) = (made for made in learn(*[detour] * 4, *[direct] * 3) if "reserve" in made.title)
    assert lesson.content == "Before `reserve`, use `get_stock`. Take `sku_id` from `get_stock`."


def test_runs_with_no_step_in_common_make_no_sequence():
    assert learn(*[run(call(tool), call("reserve")) for tool in ("get_user", "get_stock")] * 4) == []


def test_an_id_that_the_user_gave_is_not_taken_from_a_tool_that_repeats_it():
    asked = [Message(role="user", text="Reserve sku_11")]
    good = run(asked, call("get_stock", '["sku_11"]'), call("reserve", sku_id="sku_11"))
    (lesson,) = learn(*[good] * 3)
    assert lesson.content == "Before `reserve`, use `get_stock`."


def test_near_copies_of_a_sequence_make_one_lesson():
    short, long = (
        run(call("get_stock"), call("reserve")),
        run(call("get_user"), call("get_stock"), call("reserve")),
    )
    assert len(learn(*[short, long] * 4)) == 1


def test_reading_editing_and_bookkeeping_make_no_sequence():
    assert (
        find(run(call("TodoWrite"), sh("ls"), call("Read"), call("Edit"), sh("python a.py"), sh("git diff")))
        == []
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Error: Card visa_123 not found", "card not found"),
        ("Error: User 'ann' not found", '{"error": {"message": "User Bo Li not found"}}'),
        ("Error: total is 1200, but paid 35.50", "Error: Total is 7, but paid 0"),
        (NO_YAML, "<returncode>1</returncode>\n<output>\n/usr/bin/python3: No module named yaml\n</output>"),
        ("/bin/bash: line 1: jq: command not found", "zsh: command not found: jq"),
        ("cat: a.txt: No such file or directory", "ls: cannot access '/b': No such file or directory"),
    ],
)
def test_errors_of_one_kind_share_a_key(one, other):
    assert error_key(one) == error_key(other) == find(run(call("tool", one)))[0].details["error"] != ""


@pytest.mark.parametrize(
    ("one", "other"), [(NO_YAML, NO_YAML.replace("yaml", "rich")), ("Error: HTTP 404", "Error: HTTP 500")]
)
def test_errors_with_different_fixes_keep_different_keys(one, other):
    assert error_key(one) != error_key(other)


def test_text_without_an_error_has_no_key():
    assert error_key("How long to boil an egg") == ""


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("no, we use pnpm here", ["We use pnpm here."]),
        ("Don't edit generated files. Run `make gen`.", ["Don't edit generated files. Run `make gen`."]),
        ("Stop using sudo", ["Stop using sudo."]),
        ("No, that's all", []),
        ("No, use the gift card instead.", []),
        ("Actually, don't change my flight.", []),
        ("We always use this airline.", []),
        ("Now run the tests", []),
    ],
)
def test_only_rules_about_the_work_are_corrections(text, rules):
    said = [Message(role="user", text=text)]
    assert [(c.step, c.lesson.content) for c in corrections(run(sh("ls"), said))] == [(2, r) for r in rules]
    assert corrections(run(said)) == []


def test_feedback_becomes_a_guardrail():
    lesson = from_feedback("Refunded without checking the return window.", "Refund my boots")
    assert lesson.kind == "guardrail"
    assert "return window" in lesson.content and "boots" in lesson.context


@pytest.mark.parametrize("feedback", ["", "failed", "Wrong answer!", "It didn't work.", "reward: 0.0"])
def test_empty_feedback_teaches_nothing(feedback):
    assert from_feedback(feedback, "Refund my boots") is None


WORDS = st.sampled_from(
    [*"|'.=", "&&", "A=1", "-m", "-x", "sudo", "npm", "python", "pip", "install", "run", "source"]
)
COMMANDS = st.builds(
    sh, st.lists(WORDS, max_size=5).map(" ".join), st.sampled_from([None, "", NO_YAML]) | st.text()
)
VALUES = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda v: st.lists(v) | st.dictionaries(st.just("a"), v),
    max_leaves=4,
)
CALLS = st.builds(
    lambda text, value: call("pay", text, a=value), st.sampled_from(["ok", "Error: no 1"]), VALUES
)


@settings(deadline=None)
@given(st.lists(COMMANDS | CALLS, max_size=6))
def test_any_run_gives_distinct_findings_that_can_be_worded(steps):
    findings = find(run(*steps))
    assert len({finding.signature for finding in findings}) == len(findings)
    assert all(lesson.content for lesson in learn(*[run(*steps)] * 3))


def test_an_argument_that_was_renamed_is_named_as_such():
    [lesson] = learn(
        run(
            call("list_orders", "Error: no filter was given", store_id="s_41"),
            call("list_orders", shop="s_41"),
        )
    )
    assert lesson.content == (
        "Failed: `list_orders(store_id=…)` with “no filter was given”\nWorked: `list_orders(shop=…)`"
    )


def test_a_pause_before_the_retry_is_the_fix():
    [lesson] = learn(
        run(call("post", "Error: slow down", text="hi"), call("wait", seconds=30), call("post", text="hi"))
    )
    assert "`wait`, then" in lesson.content


def test_dropping_a_guess_that_did_not_help_is_not_the_fix():
    [lesson] = learn(
        run(
            call("publish", "Error: the site is busy", page="home"),
            call("publish", "Error: the site is busy", page="home", force=True),
            call("stop_build"),
            call("publish", page="home"),
        )
    )
    assert "`stop_build`, then" in lesson.content
    assert "force" not in lesson.content


@pytest.mark.parametrize(
    ("steps", "advice"),
    [
        (
            [sh("podman ps", "Error: cannot connect"), sh("podman machine --quiet start"), sh("podman ps")],
            "`podman machine --quiet start`, then the same",
        ),
        (
            [
                sh("rake", "Error: no schema"),
                sh("rake db:create"),
                sh("ls"),
                sh("rake db:migrate"),
                sh("rake"),
            ],
            "`rake db:create`, then `rake db:migrate`, then the same",
        ),
        (
            [sh("cd web && vite build", "Error: no config"), sh("cd web && cp a.ts b.ts && vite build")],
            "Worked: `cp a.ts b.ts`, then the same",
        ),
        ([sh("oc get pods", "Error: no project"), sh("oc get pods -n shop")], "-n shop"),
        (
            [sh("curl a | jq .x", "jq: parse error: bad"), sh("curl -L a | jq .x")],
            "`curl -L …`",
        ),
        (
            [sh("jq .", "sh: jq: command not found"), sh("sudo apt-get install -y jq"), sh("jq .")],
            "`sudo apt-get install -y jq`",
        ),
        (
            [sh("make", "Error: no env"), sh("source /home/jo/env.sh"), sh("make")],
            "`source ~/env.sh`",
        ),
        (
            [call("send", "Error: no draft", to=1), call("login"), call("make_draft"), call("send", to=1)],
            "`login`, then `make_draft`, then the same call",
        ),
        (
            [call("db", "Error: no column", sql="SELECT nme FROM t"), call("db", sql="SELECT name FROM t")]
            * 2,
            "`nme` with “no column”\nWorked: `name`",
        ),
    ],
)
def test_a_fix_is_shown_whole(steps, advice):
    (lesson,) = learn(run(*steps))
    assert advice in lesson.content and not lesson.hold_reason


@pytest.mark.parametrize(
    "step",
    [
        'hg config ui.username "Jo Bloggs"',
        "vault login --token=hunter",
        "seed --password [REDACTED:secret]",
        "resume-job 4481923",
        "cat <<EOF | kubectl apply -f -\nkind: Secret\nEOF",
        "tool " + "--option " * 30,
    ],
)
def test_a_fix_that_cannot_be_shown_whole_is_not_shown(step):
    story = run(sh("deploy", "Error: not set up"), sh("deploy-init"), sh(step), sh("deploy"))
    assert not [lesson for lesson in learn(*[story] * 3) if "not set up" in lesson.title]


@pytest.mark.parametrize(
    "steps",
    [
        [sh("helm install web", "Error: no chart"), sh("helm install web --dry-run")],
        [sh("rsync a b", "Error: no space"), sh("rsync --help")],
        [call("pay", "Error: card expired", card=1), call("pay", card=1, validate_only=True)],
    ],
)
def test_a_rehearsal_is_no_fix(steps):
    assert learn(run(*steps)) == []


def test_nothing_is_advised_that_no_run_showed():
    assert learn(*[run(call("query", "Error: no such table: ordrs. Use the migration tool."))] * 2) == []


def test_a_fix_whose_runs_all_failed_is_not_offered():
    assert learn(wrong_card(1), wrong_card(2), failures=2) == []


def test_an_outage_that_nothing_mended_teaches_nothing():
    assert learn(*[run(*[call("render", "Error: the renderer is unavailable")] * 2)] * 3) == []


def test_the_message_of_a_flagged_json_answer_is_its_error():
    refusal = [
        ToolCall(name="book"),
        ToolResult(text='{"Code": 7, "Message": "Zone is missing"}', is_error=True),
    ]
    (lesson,) = learn(run(refusal, call("book", zone="Europe/Oslo")))
    assert lesson.content == "Failed: `book` with “zone is missing”\nWorked: `book(zone=…)`"


@pytest.mark.parametrize(
    "feedback",
    ["KeyError: 'order_id' was not in the reply", "agents.MaxTurnsExceeded: Max turns were used up"],
)
def test_an_exceptions_text_teaches_nothing(feedback):
    assert from_feedback(feedback, "Refund my boots") is None


def test_no_customers_text_is_shown_as_what_changed():
    note = "INSERT INTO notes VALUES (41, 'Jo Bloggs {} a call')"
    in_sql = run(
        call("db", "Error: too long", sql=note.format("is ill and needs")),
        call("db", sql=note.format("wants")),
    )
    in_a_call = run(
        call("refund", "Error: bad reason", reason="my wife died"), call("refund", reason="other")
    )
    assert not {"ill", "wants", "wife"} & set(re.findall(r"\w+", str(learn(*[in_sql, in_a_call] * 2))))


@pytest.mark.parametrize("look", ["PRAGMA table_info(albums)", "SELECT * FROM albums", "DESCRIBE albums"])
def test_a_look_at_the_schema_is_not_the_fix(look):
    failing = call("sql", "Error: no such column: name", command="SELECT name FROM albums")
    (lesson,) = learn(
        run(failing, call("sql", command=look), call("sql", command="SELECT title FROM albums"))
    )
    assert lesson.content.endswith("Worked: `albums.title`")
