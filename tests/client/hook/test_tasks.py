import json
import shutil

import pytest
from reasoningbank_client.hook.prompts import opens_task
from reasoningbank_client.hook.repository import domain_of


def texts(run):
    return [block["text"] for message in run["messages"] for block in message["content"] if "text" in block]


@pytest.mark.parametrize(
    "text",
    [
        "yes, go on",
        "OK",
        "👍",
        "option 2",
        "no, use pnpm",
        "That didn’t work",
        "use uv instead",
        "tests still fail",
    ],
)
def test_assent_and_corrections_continue_a_task(text):
    assert not opens_task(text, first=False)


@pytest.mark.parametrize(
    "text",
    [
        "fix it in CI",
        "No tests run; find out why",
        "ok, now add a footer",
        "Stop the server",
        "/init",
        "修复登录页面",
    ],
)
def test_a_request_opens_a_task(text):
    assert opens_task(text, first=False)


def test_only_what_the_user_typed_is_a_task(talk, bank):
    talk.write("user", "<command-name>/theme</command-name>")
    talk.write("user", "<local-command-stdout>Set to dark</local-command-stdout>")
    talk.fire("UserPromptSubmit", prompt="/review 12")
    talk.write("user", "<command-name>/review</command-name>\n<command-args>12</command-args>")
    talk.write("user", "You are an expert reviewer", isMeta=True)
    talk.bash("git diff", "+1")
    talk.write("user", "Search the code", isSidechain=True)
    talk.write("user", [{"type": "text", "text": "[Request interrupted by user]"}])
    talk.write("user", "The story so far", isCompactSummary=True)
    talk.write("user", "<reasoningbank>\nA lesson\n</reasoningbank>")
    talk.prompt("no, only the tests")
    talk.stop()
    [run], [query] = bank.runs, bank.queries
    assert texts(run) == ["/review 12", "no, only the tests", "Done."]
    assert (run["external_id"], run["task_id"]) == (query["external_id"], query["task_id"])


def test_the_same_words_later_are_another_task_even_when_state_is_lost(talk, bank):
    for _ in range(2):
        talk.prompt("Run the tests")
        shutil.rmtree(talk.machine.home / "state")
        talk.stop()
    asked = [query["external_id"] for query in bank.queries]
    assert len(set(asked)) == 2
    assert {run["external_id"] for run in bank.runs} == set(asked)


def test_a_replay_over_a_finished_transcript_joins_each_receipt_once(talk, bank):
    for task in ("Add a footer", "Fix the build"):
        talk.write("user", task)
        talk.write("assistant", f"Did: {task}")
    for task in ("Add a footer", "Fix the build") * 2:
        talk.fire("UserPromptSubmit", prompt=task)
        talk.fire("Stop", last_assistant_message=f"Did: {task}")
    assert len(bank.queries) == 2
    assert {run["external_id"]: texts(run) for run in bank.runs} == {
        query["external_id"]: [query["query"], f"Did: {query['query']}"] for query in bank.queries
    }


def test_an_interrupted_task_is_sent_with_the_next(talk, bank):
    talk.write("user", "Add a footer")
    talk.bash("ls", "index.html")
    talk.prompt("Fix the build")
    talk.stop()
    assert sorted(run["task"] for run in bank.runs) == ["Add a footer", "Fix the build"]


def test_a_transcript_that_lags_a_whole_turn_does_not_mix_tasks(talk, bank):
    talk.write("user", "Add a footer")
    talk.write("assistant", "Added.")
    talk.fire("UserPromptSubmit", prompt="Fix the build")
    talk.stop("Fixed.")
    assert sorted(map(texts, bank.runs)) == [["Add a footer", "Added."], ["Fix the build", "Fixed."]]


def test_a_huge_task_with_a_cut_off_line_keeps_its_start_and_end(talk, bank):
    talk.write("user", "Read the logs")
    for _ in range(200):
        talk.bash("cat log", "x" * 20_000)
    with talk.path.open("a") as file:
        file.write('{"type": "assistant", "message": {"con')
    talk.stop()
    assert texts(bank.runs[0]) == ["Read the logs", "Done."]
    assert len(json.dumps(bank.runs[0])) < 1_100_000


def test_long_context_loses_whole_lessons(talk, bank):
    bank.prompt = "<reasoningbank>\nNotes\n" + f"\n[Strategy] {'x' * 4000}.\n" * 3 + "</reasoningbank>"
    output = json.loads(talk.prompt("Add a footer"))["hookSpecificOutput"]
    assert output["hookEventName"] == "UserPromptSubmit"
    assert output["additionalContext"].count("[Strategy]") == 2
    assert output["additionalContext"].endswith("x.\n</reasoningbank>")


def test_a_session_starts_by_naming_the_domain_for_mcp(talk):
    assert '"shop"' in json.loads(talk.fire("SessionStart"))["hookSpecificOutput"]["additionalContext"]


def test_worktrees_and_subfolders_have_their_repositorys_domain(machine):
    main = machine.home / "Next.js"
    (main / "src").mkdir(parents=True)
    for command in ("init", "commit --allow-empty -m start", "worktree add ../feature"):
        machine.git("-C", main, *command.split())
    assert {domain_of(str(folder)) for folder in (main, main / "src", machine.home / "feature")} == {
        "next_js"
    }


def test_an_earlier_stop_repeated_does_not_change_the_ending(talk, bank):
    for said, reply in (("Add a footer", "Which colour?"), ("go on", "Added.")):
        talk.write("user", said)
        talk.write("assistant", reply)
    talk.fire("Stop", last_assistant_message="Which colour?")
    assert texts(bank.runs[0]) == ["Add a footer", "Which colour?", "go on", "Added."]


def test_what_is_typed_during_a_turn_stays_in_its_task(talk, bank):
    talk.prompt("Add a footer")
    talk.bash("ls", "index.html")
    talk.append({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Make it blue"}})
    talk.stop()
    assert [texts(run) for run in bank.runs] == [["Add a footer", "Make it blue", "Done."]]


@pytest.mark.parametrize(
    ("text", "source"),
    [("Check the deploy", "loop_wakeup"), ('<channel source="ci">Build 7 is red</channel>', None)],
)
def test_a_turn_that_no_person_began_is_in_no_task(talk, bank, text, source):
    talk.prompt("Add a footer")
    talk.stop("Which colour?")
    assert talk.prompt(text, source=source) == ""
    talk.bash("kubectl get pods", "Error: no cluster", fails=True)
    talk.stop("The deploy is down.")
    talk.prompt("the first one")
    talk.stop()
    assert len(bank.queries) == 1
    assert {run["task"] for run in bank.runs} == {"Add a footer"}
    assert texts(bank.runs[-1]) == ["Add a footer", "Which colour?", "the first one", "Done."]
    assert "kubectl" not in json.dumps(bank.runs)


def test_pasted_text_loses_its_tags(talk, bank):
    talk.prompt('Explain <pasted_content id="a1">KeyError: 7</pasted_content id="a1">')
    talk.stop()
    assert bank.queries[0]["query"] == bank.runs[0]["task"] == "Explain KeyError: 7"


def test_without_a_transcript_the_steps_come_from_the_events(talk, bank):
    talk.keeps_transcript = False
    talk.prompt("Install the dependencies")
    talk.bash("npm install", "Exit code 1", fails=True)
    talk.bash("pnpm install", "Done in 4s")
    for name, fields in list(talk.events):
        talk.fire(name, **fields)
    talk.stop()
    blocks = [block for message in bank.runs[-1]["messages"] for block in message["content"]]
    results = [(block["content"], block["is_error"]) for block in blocks if block["type"] == "tool_result"]
    assert results == [("Exit code 1", True), ("Done in 4s", False)]
    assert texts(bank.runs[-1]) == ["Install the dependencies", "Done."]
    talk.fire("SessionEnd")
    assert not list(talk.machine.home.glob("state/*/journals/*.jsonl"))


@pytest.mark.parametrize(
    ("name", "fields"), [("SessionStart", {"source": "compact"}), ("SubagentStart", {"agent_id": "a1"})]
)
def test_lessons_are_shown_again_to_who_has_not_seen_them(talk, bank, name, fields):
    bank.prompt = "Use pnpm."
    talk.prompt("Install the dependencies")
    assert "Use pnpm." in talk.fire(name, **fields)
    assert bank.queries[1] == bank.queries[0] | {"repeat": True}


@pytest.mark.parametrize("fields", [{"cursor_version": "3.1"}, {"timestamp": "2026-03-01T10:00:00Z"}])
def test_another_program_that_reads_claudes_settings_is_not_answered(talk, bank, fields):
    assert talk.fire("UserPromptSubmit", prompt="Add a footer", **fields) == ""
    assert bank.queries == []


def test_an_api_error_aborts_the_task_until_it_goes_on(talk, bank):
    talk.prompt("Add a footer")
    talk.fire("StopFailure", error="rate_limit", last_assistant_message="API Error: 429")
    talk.prompt("try again")
    talk.stop()
    assert [(run.get("aborted"), texts(run)[-1]) for run in bank.runs] == [
        (True, "Add a footer"),
        (None, "Done."),
    ]


def test_without_a_transcript_a_long_prompt_and_a_steer_keep_one_task(talk, bank):
    for text in (f"Explain this trace: {'x' * 9000}", "Look in the src folder too"):
        talk.fire("UserPromptSubmit", prompt=text, prompt_id="one turn")
    talk.fire("Stop", last_assistant_message="Done.")
    [query], [run] = bank.queries, bank.runs
    assert run["external_id"] == query["external_id"]
    assert texts(run)[1:] == ["Look in the src folder too", "Done."]
