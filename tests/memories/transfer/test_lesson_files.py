import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from memories.access.actors import Actor
from memories.models import Event, Memory
from memories.transfer.folders import write_lessons
from memories.transfer.importing import File, import_files
from memories.transfer.reports import ImportOptions, ImportOut
from tests.fixtures import chat

PIN = {"title": "Pin versions", "content": "Pin each version in the lock file.", "domain": "build"}
CACHE = {"title": "Cache wheels", "content": "Keep built wheels between jobs.", "domain": "build.ci"}
AGENTS = """# Shop

A small web shop.

## Testing

Run this before each commit:

```sh
# not a heading
make test
```

## Style

- Use tabs.
- Name things in English.
"""


def export(api, folder):
    told = list(write_lessons(api.bank, folder))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.md")}, told


def take(api, folder, **options):
    paths = sorted(folder.rglob("*.md"))
    files = [File(p.name, p.relative_to(folder).as_posix(), io.BytesIO(p.read_bytes())) for p in paths]
    report = ImportOut()
    for result in import_files(Actor.for_key(api.key), folder.name, files, ImportOptions(**options)):
        report.add(result)
    return report


def upload(api, name, text, *, expect=200, **options):
    file = SimpleUploadedFile(name, text.encode() if isinstance(text, str) else text)
    response = api.client.post("/api/v1/imports", {"file": file, **options})
    assert response.status_code == expect, response.content
    return response.json()


def edit(folder, name, old, new):
    [path] = folder.rglob(f"{name}*")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return path


def active(api):
    return {memory["title"]: memory for memory in api.get("/memories", status="active")["items"]}


@pytest.fixture
def folder(admin, tmp_path):
    admin.add(**PIN, source_task="Make the build repeatable")
    admin.add(**CACHE)
    export(admin, tmp_path / "lessons")
    return tmp_path / "lessons"


@pytest.mark.parametrize(
    "text",
    ["no", "1e3", "a: b # c", "“Été” 東京", "---\nkey\n---", "- [x] 'y'", "one\n\n  two", "null", "@x *y"],
)
def test_any_text_comes_back_as_it_was(admin, outsider, tmp_path, text):
    fields = {"title": text, "content": text, "context": text, "description": text, "tags": [text]}
    lesson = admin.add(**fields, kind="guardrail", domain="a.b", agent="bot", always=True, source_task=text)
    admin.patch(f"/memories/{lesson['id']}", {"pinned": True})
    files, _ = export(admin, tmp_path / "first")

    assert not take(outsider, tmp_path / "first").refused
    [copy] = active(outsider).values()
    assert copy.items() >= (fields | {"kind": "guardrail", "always": True, "pinned": True}).items()
    assert export(outsider, tmp_path / "second")[0] == files
    assert not take(admin, tmp_path / "first", update=True).changes


def test_use_changes_no_file(admin, tmp_path):
    def run(number):
        failing = ("bash", {"command": "pytest"}, "ModuleNotFoundError: No module named 'yaml'")
        fixed = [
            ("bash", {"command": "pip install pyyaml"}, "Done"),
            ("bash", {"command": "pytest"}, "3 passed"),
        ]
        task = f"Mend the parser of format {number}"
        receipt = admin.retrieve(task, domain="build")
        admin.record(
            chat(task, failing, *fixed), domain="build", outcome="success", retrieval_ids=[receipt["id"]]
        )

    admin.add(**PIN)
    run(0)
    before, _ = export(admin, tmp_path)
    for number in range(1, 4):
        run(number)
    for lesson in active(admin).values():
        admin.post(f"/memories/{lesson['id']}/outcomes", {"outcome": "success"})
    admin.consolidate()

    assert any(b"Mend the parser of format 0" in text for text in before.values())
    assert export(admin, tmp_path)[0].items() >= before.items()


@pytest.mark.parametrize("bank_of", ["admin", "outsider"])
def test_an_edited_file_revises_one_lesson(request, folder, bank_of):
    api = request.getfixturevalue(bank_of)
    take(api, folder)
    before = active(api)
    edit(folder, "pin", "title: Pin versions", "title: Pin every version")
    edit(folder, "pin", "Make the build repeatable", "Water the ferns on the balcony")

    assert "left as it is" in take(api, folder).notes[0]
    assert active(api) == before
    report = take(api, folder, update=True)
    assert list(map(str, report.changes)) == ["revised: Pin every version (title, source_tasks)"]
    after = active(api)
    assert (after["Pin every version"]["id"], after["Pin every version"]["revision"]) == (
        before[PIN["title"]]["id"],
        2,
    )
    assert after[CACHE["title"]] == before[CACHE["title"]]
    assert api.titles("Water the ferns on the balcony") == ["Pin every version"]
    assert not take(api, folder, update=True).changes


def test_an_untouched_file_undoes_nothing_that_happened_in_the_bank(admin, folder):
    lessons = active(admin)
    admin.patch(f"/memories/{lessons[PIN['title']]['id']}", {"content": "Pin by hash."})
    admin.post(f"/memories/{lessons[CACHE['title']]['id']}/retire")

    report = take(admin, folder, update=True)
    assert not report.changes and len(report.notes) == 2
    assert [lesson["content"] for lesson in active(admin).values()] == ["Pin by hash."]
    files, told = export(admin, folder)
    assert len(files) == 1 and "its lesson is retired" in told[0]


def test_only_what_this_source_lost_is_retired_and_it_can_come_back(admin, folder):
    admin.add("Learned since the export")
    upload(admin, "AGENTS.md", AGENTS)
    before = set(active(admin))
    [path] = folder.rglob("cache*")
    text = path.read_text()
    path.unlink()

    assert take(admin, folder, update=True).retired == 0
    assert take(admin, folder, update=True, retire_missing=True).retired == 1
    assert before - set(active(admin)) == {CACHE["title"]}
    path.write_text(text)
    assert [change.action for change in take(admin, folder, update=True).changes] == ["restored"]
    assert set(active(admin)) == before


def test_a_file_that_cannot_be_read_is_not_missing(admin, folder):
    edit(folder, "cache", "title: Cache wheels", "title: Cache: wheels")
    report = take(admin, folder, update=True, retire_missing=True)
    assert "line 3 is not valid YAML" in report.refusals[0].reason
    assert len(active(admin)) == 2


def test_a_dry_run_changes_nothing_and_says_what_would(admin, folder):
    edit(folder, "pin", "lock file", "constraints file")
    next(folder.rglob("cache*")).unlink()
    (folder / "new.md").write_text("---\ntitle: Tag releases\n---\nTag each one.\n")
    (folder / "README.md").write_text("Our lessons.")
    events, options = Event.objects.count(), {"update": True, "retire_missing": True}

    planned = take(admin, folder, dry_run=True, **options)
    assert (Event.objects.count(), Memory.objects.count()) == (events, 2)
    done = take(admin, folder, **options)
    expected = ["revised: Pin versions (content)", "added: Tag releases", "retired: Cache wheels"]
    assert list(map(str, planned.changes)) == list(map(str, done.changes)) == expected


def test_a_dry_run_stores_no_run_and_no_row_of_a_table(admin):
    for name, text in (("a.csv", "title,content\nA,B\n"), ("a.jsonl", '{"log": "ok", "task": "Ship"}\n')):
        report = upload(admin, name, text, dry_run=True)
        assert (report["memories"] + report["trajectories"], report["unchanged"]) == (1, 0)
        assert upload(admin, name, text)["unchanged"] == 0
        assert upload(admin, name, text, dry_run=True)["unchanged"] == 1


def test_a_copied_file_revises_nothing(admin, folder):
    [path] = folder.rglob("pin*")
    (folder / "a-copy.md").write_text(path.read_text().replace("lock file", "wiki"))
    assert take(admin, folder, update=True).refused == 2
    assert active(admin)[PIN["title"]]["revision"] == 1


def test_an_export_keeps_renamed_files_and_edits_that_were_not_imported(admin, folder):
    next(folder.rglob("cache*")).rename(folder / "mine.md")
    path = edit(folder, "pin", "lock file", "wiki")
    files, told = export(admin, folder)
    assert len(files) == 2 and "mine.md" in files
    assert "wiki" in path.read_text() and "an edit that was not imported" in told[0]


def test_a_download_can_be_uploaded(admin, outsider, folder):
    first, second = (
        b"".join(admin.client.get("/api/v1/export?format=lessons").streaming_content) for _ in "12"
    )
    assert first == second and len(zipfile.ZipFile(io.BytesIO(first)).namelist()) == 2
    assert upload(outsider, "acme-lessons.zip", first)["memories"] == 2


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("---\nkey: a\ntitle: A\nB", "does not end"),
        ("---\nkey: a\ntitle: A\ntitle: B\n---\nC", "twice"),
        ("---\nkey: a\ntitle: See issue #12\n---\nC", "quote the value"),
        ("---\nkey: a\ntitle: A\ndomian: b\n---\nC", "domian: Unknown field"),
        ("---\nkey: a\ntitle: A\n---\n", "content"),
        ("---\nkey: a\ntitle: A\n---\n<<<<<<< HEAD\nB\n=======\nC\n>>>>>>> theirs\n", "merge conflict"),
        ("---\nkey: a\ntitle: A\n---\nB\n---\nkey: b\ntitle: C\n---\nD", "one lesson"),
        ("---\nkey: a\ntitle: Caf\xe9\n---\nB".encode("cp1252"), "UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(admin, text, reason):
    report = upload(admin, "a.md", text)
    assert reason in report["refusals"][0]["reason"] and not report["memories"]


def test_an_agents_key_only_adds(admin, agent):
    for option in ("update", "always"):
        upload(agent, "AGENTS.md", AGENTS, expect=403, **{option: True})
    assert upload(agent, "a.md", "---\ntitle: A\npinned: true\n---\nB")["refused"] == 1
    assert upload(agent, "AGENTS.md", AGENTS)["memories"] == 3


def test_each_section_of_an_instruction_file_is_a_lesson(admin):
    upload(admin, "AGENTS.md", AGENTS, domain="shop")
    lessons = active(admin)
    assert set(lessons) == {"Shop", "Testing", "Style"}
    assert lessons["Testing"]["content"].endswith("```sh\n# not a heading\nmake test\n```")
    assert admin.titles("How do I run the tests before a commit?", domain="shop")[0] == "Testing"

    edited = AGENTS.replace("Use tabs", "Use spaces").replace("A small web shop.", "")
    report = upload(admin, "AGENTS.md", edited, domain="shop", update=True, retire_missing=True)
    assert [(change["action"], change["title"]) for change in report["changes"]] == [
        ("revised", "Style"),
        ("retired", "Shop"),
    ]
    upload(admin, "AGENTS.md", edited, domain="shop", always=True)
    assert admin.titles("Water the ferns", domain="shop") == ["Testing", "Style"]


def test_a_long_section_is_cut_between_items_and_loses_nothing(admin):
    items = [f"- Rule {number}: keep the module of this number short and well named." for number in range(60)]
    upload(admin, "CLAUDE.md", "\n".join(["## Rules", *items]))
    parts = [lesson["content"] for lesson in active(admin).values()]
    assert len(parts) > 2 and sorted("\n".join(parts).split("\n")) == sorted(items)


@pytest.mark.parametrize(
    ("name", "front", "expected"),
    [
        (
            "ts.mdc",
            "description: Types: strict\nglobs: *.ts,*.tsx\nalwaysApply: false",
            {
                "title": "Types: strict",
                "context": "Types: strict In files that match *.ts,*.tsx",
                "always": False,
            },
        ),
        ("all.mdc", "description:\nglobs:\nalwaysApply: true", {"title": "Never use any.", "always": True}),
        (
            "c.mdc",
            "description: [Draft] C\nglobs: *.[ch]",
            {"context": "[Draft] C In files that match *.[ch]"},
        ),
        ("a.mdc", 'globs:\n  - "src/**"\n  - "lib/**"', {"context": "In files that match src/**, lib/**"}),
        (
            "SKILL.md",
            "name: typing\ndescription: >-\n  Use when writing\n  TypeScript.",
            {"title": "typing", "context": "Use when writing TypeScript."},
        ),
    ],
)
def test_front_matter_says_when_a_rule_applies(admin, name, front, expected):
    upload(admin, name, f"---\n{front}\n---\nNever use any.\n")
    [lesson] = active(admin).values()
    assert lesson.items() >= (expected | {"content": "Never use any."}).items()


def test_one_skill_does_not_retire_another(admin):
    for name in ("one", "two"):
        text = f"---\nname: {name}\ndescription: About {name}.\n---\nDo {name}.\n"
        upload(admin, "SKILL.md", text, update=True, retire_missing=True)
    assert set(active(admin)) == {"one", "two"}


def test_a_workbook_is_told_to_be_saved_as_csv(admin):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    assert "save the sheet as CSV" in upload(admin, "lessons.xlsx", data.getvalue())["refusals"][0]["reason"]


def test_only_the_edited_field_is_revised_whatever_was_exported_since(admin, folder, tmp_path):
    lesson = active(admin)[PIN["title"]]
    admin.patch(f"/memories/{lesson['id']}", {"content": "Pin by hash.", "pinned": True})
    export(admin, tmp_path / "other" / "lessons")
    edit(folder, "pin", "kind: strategy", "kind: guardrail")
    take(admin, folder, update=True)
    assert (
        admin.memory(lesson).items()
        >= {"content": "Pin by hash.", "pinned": True, "kind": "guardrail"}.items()
    )
    edit(folder, "pin", "kind: guardrail", "kind: strategy")
    assert take(admin, folder, update=True).revised == 1


def test_a_file_that_reads_back_trimmed_or_redacted_is_not_taken_for_edited(admin, tmp_path):
    lesson = admin.add("A title", source_task="word " * 300)
    Memory.objects.update(title="set_password: timeout")
    export(admin, tmp_path)
    assert len(export(admin, tmp_path)[1]) == 1
    assert not take(admin, tmp_path, update=True).changes
    assert admin.memory(lesson)["title"] == "set_password: timeout"


def test_a_file_does_not_bring_back_what_was_erased(admin, tmp_path):
    admin.record(
        chat("Refund Zorblatt"), subject_id="one", lessons=[{"title": "Ask", "content": "Ask first."}]
    )
    export(admin, tmp_path)
    admin.post("/erasures", {"subject_id": "one"})
    assert "is not added again" in take(admin, tmp_path, update=True).notes[0]
    assert not active(admin) and not export(admin, tmp_path)[0]


def test_an_export_leaves_a_file_that_it_cannot_read(admin, folder):
    path = edit(folder, "pin", "domain:", "domian:")
    assert "Mend it" in export(admin, folder)[1][0]
    assert "domian" in path.read_text()


def test_no_rule_is_lost_or_parted_from_its_never(admin):
    items = [f"- Run the script of number {number} against the production database." for number in range(40)]
    text = "\n".join(
        ["# Billing only", "## Never push to main", "## Data", "Never do any of these.", "", *items]
    )
    upload(admin, "AGENTS.md", text)
    lessons = active(admin)
    assert lessons.pop("Never push to main")["context"] == "Billing only"
    assert len(lessons) > 1 and all(lesson["content"].startswith("Never do") for lesson in lessons.values())
