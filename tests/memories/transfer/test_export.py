import csv
import io
import json
import re
import zipfile

from django.core.files.uploadedfile import SimpleUploadedFile

from memories.access.actors import Actor
from memories.access.banks import create_bank
from memories.access.removal import delete_bank
from memories.formats.records import Refused
from memories.models import Memory
from memories.transfer.importing import import_file
from tests.fixtures import Api, chat, drain
from tests.stories import ERROR, checkout, uneventful

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
LISTS = ["/memories", "/trajectories", "/contradictions", "/consolidations", "/analytics/high-value"]
FIGURES = ["/stats", "/analytics/domains", "/analytics/lift", "/analytics/errors", "/analytics/judges"]


def fill(api):
    """Some of everything that a bank can hold."""
    api.patch("/bank", {"holdout_rate": 0.3, "weights": {"recency": 0.1}})
    group = api.post("/matts", {"task": "Apply a coupon", "domain": "shop"})
    for order, outcome in enumerate(["success", "success", "failure"]):
        api.retrieve(ERROR, external_id=f"r{order}", task_id=f"t{order}", subject_id="ada", trigger="error")
        api.record(checkout(order), external_id=f"r{order}", outcome=outcome, matts_id=group["id"])
    api.post(f"/matts/{group['id']}/finish")
    always, never, twin = (
        api.add(f"{word} squash commits before merging", domain="git", tags=["vcs"])
        for word in ("Always", "Never", "always")
    )
    api.post(f"/memories/{twin['id']}/outcomes", {"outcome": "success", "description": "Tidy history."})
    api.post(f"/memories/{always['id']}/links", {"target_id": never["id"], "kind": "uses"})
    api.record(uneventful(), retrieval_ids=[api.retrieve(always["title"])["id"]], outcome="success")
    api.consolidate()
    pair = api.get("/contradictions")["items"][0]
    api.post(f"/contradictions/{pair['id']}/resolve", {"decision": "keep_a", "note": "House style."})
    api.post("/checkpoints", {"session_id": "s", "quality_score": 95, "summary": "Went well."})
    api.post("/verdicts", {"external_id": "not-yet", "outcome": "failure"})
    drain()


def portrait(api):
    shown = [api.get(path) for path in LISTS + FIGURES]
    for memory in shown[0]["items"]:
        shown += [api.get(f"/memories/{memory['id']}/{part}") for part in ("history", "links")]
    shown += [api.get(f"/trajectories/{run['id']}") for run in shown[1]["items"]]
    return json.dumps([*shown, api.get("/bank") | {"name": ""}], indent=0)


def by_order_of_appearance(text):
    numbers = {}
    return UUID.sub(lambda found: str(numbers.setdefault(found[0], len(numbers))), text)


def exported(api, form="jsonl"):
    return b"".join(api.client.get("/api/v1/export", {"format": form}).streaming_content)


def restore(data, name="copy"):
    api = Api(create_bank(name), "admin")
    results = list(import_file(Actor.for_key(api.key), "bank.jsonl", io.BytesIO(data)))
    return api, [result.reason for result in results if isinstance(result, Refused)]


def test_an_export_restores_beside_its_original_and_works(admin):
    fill(admin)
    data = exported(admin)
    copy, refused = restore(data)
    assert refused == []
    assert by_order_of_appearance(portrait(copy)) == by_order_of_appearance(portrait(admin))
    assert copy.titles(ERROR, preview=True) == admin.titles(ERROR, preview=True) != []
    assert (
        copy.post(f"/contradictions/{copy.get('/contradictions')['items'][0]['id']}/undo")["status"] == "open"
    )
    again = list(import_file(Actor.for_key(copy.key), "bank.jsonl", io.BytesIO(data)))
    assert again and not any(taken.changed for taken in again)


def test_on_another_server_the_ids_are_kept(admin):
    fill(admin)
    before, data = portrait(admin), exported(admin)
    delete_bank(admin.bank.name)
    assert portrait(restore(data)[0]) == before


def test_a_damaged_export_restores_nothing_and_says_why(admin, outsider):
    memory = admin.add("Pin dependency versions")
    data = exported(admin)
    foreign = outsider.add("Theirs")["id"].encode()
    damaged = {
        "cut off": data[:-20],
        "should have": data[: data.rindex(b'{"table"')],
        "status": data.replace(b'"status":"active"', b'"status":"shiny"'),
        "not in the export": data.replace(
            b'"memory_id":"' + memory["id"].encode(), b'"memory_id":"' + foreign
        ),
        "format_version": data.replace(b'"format_version":1', b'"format_version":99'),
    }
    for number, (cause, content) in enumerate(damaged.items()):
        copy, [reason] = restore(content, f"copy{number}")
        assert cause in reason and copy.get("/memories")["count"] == 0


def test_an_export_needs_an_empty_bank_and_an_admin(admin, agent, outsider):
    admin.add("One")
    outsider.add("Two")
    for api, cause in ((outsider, "empty bank"), (Api(create_bank("new"), "agent"), "may not")):
        [refused] = import_file(Actor.for_key(api.key), "bank.jsonl", io.BytesIO(exported(admin)))
        assert cause in refused.reason
    agent.get("/export", expect=403)


def test_csv_cells_never_become_formulas_and_come_back_as_they_were(admin):
    texts = ["=1+1", "+1", "-rf is dangerous", "@SUM(A1)", "'quoted", "a;=2\nsecond line, é"]
    for text in texts:
        admin.add(text, tags=["=a", "b"])
    data = exported(admin, "csv")
    cells = [cell for row in csv.reader(io.StringIO(data.decode("utf-8-sig"))) for cell in row]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    copy = Api(create_bank("copy"), "admin")
    list(import_file(Actor.for_key(copy.key), "lessons.csv", io.BytesIO(data)))
    assert {(m.content, *m.tags) for m in Memory.of(copy.bank)} == {(text, "=a", "b") for text in texts}


def test_markdown_keeps_users_text_as_text(admin):
    admin.add("# Title <img src=x>", "Use `a<b>`, not [this](http://x).\n## Heading", domain="web")
    text = exported(admin, "markdown").decode()
    assert r"### \# Title \<img src=x\>" in text
    assert r"Use `a<b>`, not \[this\](http://x). \#\# Heading" in text


def skills(api):
    with zipfile.ZipFile(io.BytesIO(exported(api, "skill"))) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def test_each_domain_gets_a_valid_skill(admin):
    domains = ["support.air", "support air", "../../etc", "日本語", "", "x" * 200]
    for domain in domains:
        admin.add('Say "no": --- <b>\n: yes', domain=domain)
    found = skills(admin)
    assert len(found) == len(domains)
    for path, text in found.items():
        name, description = re.match(r"---\nname: (.*)\ndescription: (.*)\n---\n", text).groups()
        assert (
            path == f"{name}/SKILL.md" and re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name) and len(name) <= 64
        )
        assert 1 <= len(json.loads(description)) <= 1024 and "---" not in description


def test_a_skill_holds_only_trusted_lessons_and_overflows_into_a_reference(admin, agent):
    admin.post("/memories/batch", {"items": [{"title": f"Rule {n}", "content": "Text."} for n in range(90)]})
    Memory.objects.update(examined=True)
    for title, outcome in (("Proven", "success"), ("Doubted", "failure")):
        agent.post(f"/memories/{agent.add(title)['id']}/outcomes", {"outcome": outcome})
    agent.add("Untried")
    for word in ("Always", "Never"):
        admin.add(f"{word} squash commits before merging")
    admin.consolidate()
    found = skills(admin)
    assert found["general-lessons/SKILL.md"].count("\n") < 500
    titles = set(re.findall(r"^## (\w+)", "".join(found.values()), re.MULTILINE))
    assert titles == {"Proven", "Rule", "More"} and "".join(found.values()).count("## Rule") == 90


def test_a_restore_keeps_the_stricter_safeguards_and_says_what_changed(admin, outsider):
    admin.patch("/bank", {"holdout_rate": 0.2, "redact_fields": ["dob"], "retention": {"receipt_days": 7}})
    admin.record(chat("Ship it", ("ship", {"address": "4 Mill Lane"}, "ok")))
    strict = {
        "use_llm": False,
        "redact_fields": ["address"],
        "retention": {"run_days": 30, "receipt_days": 90},
    }
    outsider.patch("/bank", strict)
    file = SimpleUploadedFile("bank.jsonl", exported(admin))
    reply = outsider.client.post("/api/v1/imports", {"file": file}).json()
    assert (reply["trajectories"], reply["memories"]) == (1, 0)
    assert reply["notes"] == [
        "holdout_rate was 0, and is now 0.2.",
        'redact_fields was ["address"], and is now ["address", "dob"].',
        "use_llm stays false, which is stricter than the export's true.",
        'retention was {"run_days": 30, "receipt_days": 90}, and is now {"run_days": 30, "receipt_days": 7}.',
    ]
    assert outsider.get("/bank")["use_llm"] is False
    assert b"Mill Lane" not in exported(outsider)
