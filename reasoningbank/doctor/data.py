"""Checks of the database, and of what is in it."""

import psycopg
from django import db
from django.conf import settings
from django.db.migrations.executor import MigrationExecutor

from memories import llm
from memories.embedding import spaces
from memories.errors import Unavailable
from memories.models import Bank
from memories.pipeline.queues import backlog
from reasoningbank.database import schema
from reasoningbank.doctor import Finding

FACTS = """
    SELECT current_setting('server_version'), pg_size_pretty(pg_database_size(current_database())),
           current_setting('transaction_read_only')::boolean
"""


def database() -> Finding:
    try:
        with schema.connect() as connection:
            [(version, size, read_only)] = connection.execute(FACTS)
    except psycopg.Error as error:
        embedded = f"read {settings.HOME}/logs/postgres.log"
        remedy = embedded if settings.EMBEDDED_POSTGRES else "check REASONINGBANK_DATABASE_URL and its server"
        return Finding("fail", f"Unreachable ({str(error).splitlines()[0]}): {remedy}.")
    if read_only:
        return Finding("fail", "It is read-only: point REASONINGBANK_DATABASE_URL at the primary.")
    return Finding("ok", f"Postgres {version}, holding {size}.")


def pgvector() -> Finding:
    with schema.connect() as connection:
        return Finding("ok", f"Version {schema.require_pgvector(connection)}.")


def migrations() -> Finding:
    executor = MigrationExecutor(db.connection)
    if schema.unknown_migrations(executor.loader.applied_migrations):
        return Finding("fail", "A later release has migrated this database: upgrade, or restore a backup.")
    if pending := executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return Finding("fail", f"{len(pending)} not applied: run `reasoningbank init`.")
    return Finding("ok", "All are applied.")


def embedder() -> Finding:
    try:
        [vector] = spaces.embed(["doctor"])
    except Unavailable as outage:
        return Finding("fail", f"{outage} Check REASONINGBANK_EMBEDDER, its base URL and its key.")
    if spaces.serving().embedder != settings.EMBEDDER:
        return Finding("warn", spaces.pending_switch())
    return Finding("ok", f"{settings.EMBEDDER}, with {len(vector)} dimensions.")


def workers() -> Finding:
    backlogs = {bank: backlog(bank) for bank in Bank.objects.order_by("name")}
    stalled = {bank: llm.pauses(bank) for bank, found in backlogs.items() if found.stalled}
    if unexplained := [bank.name for bank, pauses in stalled.items() if not pauses]:
        names = ", ".join(unexplained)
        return Finding("fail", f"Runs have stalled in {names}: start `serve`, or both `worker` and `beat`.")
    for bank, pauses in stalled.items():
        return Finding("warn", f"Runs in {bank.name} wait for the LLM. {pauses[0].reason} See Activity.")
    if failed := sum(found.failed for found in backlogs.values()):
        return Finding("warn", f"Failed runs: {failed:,}. Read why and retry them under Activity.")
    return Finding("ok", f"Nothing has stalled. Runs waiting: {sum(b.waiting for b in backlogs.values()):,}.")
