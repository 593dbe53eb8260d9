import json

from django.core.files.uploadedfile import SimpleUploadedFile

from memories.transfer.reports import MAX_REFUSALS
from tests.memories.formats.samples import LOGS, TASK, TEXTS, lines


def upload(api, text, expect=200, **fields):
    response = api.client.post("/api/v1/imports", {"file": SimpleUploadedFile("f", text.encode()), **fields})
    assert response.status_code == expect, response.content
    return response.json()


def test_an_agent_imports_a_session_into_a_domain(agent):
    report = upload(agent, TEXTS["claude-code"], domain="builds")
    run = agent.get(f"/trajectories/{report['trajectory_ids'][0]}")
    assert (report["trajectories"], report["refused"]) == (1, 0)
    assert (run["task"], run["domain"], run["agent"]) == (TASK, "builds", "claude-code")
    assert run["stats"]["tool_errors"] == 1


def test_a_session_that_has_grown_replaces_its_run(agent):
    first = upload(agent, lines(LOGS["codex"][:-1]))
    grown, again = upload(agent, TEXTS["codex"]), upload(agent, TEXTS["codex"])
    assert first["trajectory_ids"] == grown["trajectory_ids"] == again["trajectory_ids"]
    assert (grown["unchanged"], again["unchanged"]) == (0, 1)
    assert [run["stats"]["tool_results"] for run in agent.get("/trajectories")["items"]] == [1]


def test_attempts_that_share_a_session_id_stay_apart(agent):
    upload(agent, TEXTS["atif"])
    upload(agent, TEXTS["atif"].replace('"make"', '"make all"'))
    assert agent.get("/trajectories")["count"] == 2


def test_good_rows_are_kept_beside_a_bad_one(agent):
    report = upload(agent, "Title;Content\nRetry;Wait first\nEmpty;\n")
    assert [memory["id"] for memory in agent.get("/memories")["items"]] == report["memory_ids"] != []
    assert report["refusals"] == [{"place": "f:3", "reason": "content: Field required."}]


def test_memories_as_the_api_prints_them_import_into_another_bank(admin, outsider):
    admin.add("Retry", "Wait first", tags=["http"], kind="guardrail")
    assert upload(outsider, json.dumps(admin.get("/memories")))["memories"] == 1
    [copy] = outsider.get("/memories")["items"]
    assert (copy["title"], copy["tags"], copy["kind"]) == ("Retry", ["http"], "guardrail")


def test_an_unknown_file_is_refused_with_the_formats(agent):
    [refusal] = upload(agent, "Dear diary")["refusals"]
    assert "Claude Code" in refusal["reason"]


def test_refusals_are_all_counted_and_only_the_first_are_listed(agent):
    report = upload(agent, "{}\n" * (MAX_REFUSALS + 1))
    assert (report["refused"], len(report["refusals"])) == (MAX_REFUSALS + 1, MAX_REFUSALS)


def test_a_read_key_may_not_import(reader):
    assert upload(reader, TEXTS["codex"], expect=403)["code"] == "forbidden"


def test_a_request_without_a_file_names_the_field(agent):
    assert "file" in agent.post("/imports", {}, expect=422)["detail"]
