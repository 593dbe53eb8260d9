"""A bank with rows of every kind, and a valid body for any schema."""

from contextlib import contextmanager

from django.apps import apps
from django.db import connection, transaction

from memories.models.base import Record
from tests.memories.views.support import contradict, join, plant_pattern
from tests.stories import checkout

SECRET = "zanzibar"

# A value for each field that some body or form requires.
SAMPLES = {
    **dict.fromkeys(("query", "title", "content", "task", "summary", "session_id"), "Apply my coupon"),
    **dict.fromkeys(("external_id", "subject_id", "name"), "one"),
    "outcome": "failure",
    "decision": "keep_a",
    "kind": "uses",
    "revision": 1,
    "quality_score": 50,
    "items": [],
    "role": "read",
    "task_id": "one",
    **{arm: {"outcome": "success"} for arm in ("with_memory", "without_memory")},
}


def furnish(admin):
    """The id of one row of each kind that the bank now has."""
    contradict(admin, f"Always squash {SECRET} commits", f"Never squash {SECRET} commits")
    group = admin.post("/matts", {"task": SECRET})
    receipt = admin.retrieve(f"Squash {SECRET} commits")
    links = {"matts_id": group["id"], "retrieval_ids": [receipt["id"]]}
    run = admin.record(
        checkout(1), task=SECRET, outcome="success", external_id="one", subject_id="one", **links
    )
    admin.post("/checkpoints", {"session_id": "one", "quality_score": 99, "summary": SECRET})
    trial = {name: SAMPLES[name] for name in ("task_id", "with_memory", "without_memory")}
    admin.post("/evaluations", {"name": SECRET, "trials": [{"task": SECRET, **trial}]})
    admin.consolidate()
    plant_pattern(admin.bank, run, SECRET)
    join(admin.bank, "viewer", SECRET)
    rows = {model.__name__: model.of(admin.bank).order_by("created_at").first() for model in _kinds()}
    return {kind: str(row.id) for kind, row in rows.items() if row} | {"Bank": str(admin.bank.id)}


def _kinds():
    return [model for model in apps.get_models() if issubclass(model, Record)]


def contents(bank):
    """A checksum of each table's rows in this bank."""
    checksum = "(SELECT md5(string_agg(t::text, '' ORDER BY id)) FROM {} t WHERE {} = %(bank)s)"
    sums = [checksum.format(model._meta.db_table, "bank_id") for model in _kinds()]
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT {checksum.format('memories_bank', 'id')}, {', '.join(sums)}", {"bank": bank.id}
        )
        return cursor.fetchone()


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def id_fields(schema):
    return [name for name, field in schema.get("properties", {}).items() if "'uuid'" in str(field)]


def body_for(schema, ids=None):
    """The required fields, and `ids` in the shape that each field takes."""
    fields, ids = schema.get("properties", {}), ids or {}
    required = set(schema.get("required", ())) - set(ids)
    assert required <= set(SAMPLES), f"Add {required - set(SAMPLES)} to SAMPLES, for {schema['title']}."
    body = {name: SAMPLES[name] for name in required} | ({"log": "Done."} if "log" in fields else {})
    return body | {name: [row] if fields[name].get("type") == "array" else row for name, row in ids.items()}
