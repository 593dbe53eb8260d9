"""HNSW indexes. Each covers one model's vectors, so models of any size share a table and never mix."""

import hashlib

from django.db import connection
from psycopg import sql

VECTOR_TABLES = ("memories_memoryvector", "memories_taskvector")

CREATE_INDEX = sql.SQL(
    "CREATE INDEX IF NOT EXISTS {name} ON {table} USING hnsw ((embedding::halfvec({size})) halfvec_ip_ops)"
    " WITH (m = 16, ef_construction = 64) WHERE model = {model}"
)


def create_indexes(model: str, size: int) -> None:
    with connection.cursor() as cursor:
        for table, name in _names(model).items():
            # Check first: CREATE INDEX IF NOT EXISTS blocks writers even when the index exists.
            cursor.execute("SELECT to_regclass(%s)", [name])
            if cursor.fetchone() == (None,):
                names = {"name": sql.Identifier(name), "table": sql.Identifier(table)}
                cursor.execute(CREATE_INDEX.format(**names, size=size, model=model).as_string())


def drop_indexes(model: str) -> None:
    with connection.cursor() as cursor:
        for name in _names(model).values():
            cursor.execute(f"DROP INDEX IF EXISTS {name}")


def _names(model: str) -> dict[str, str]:
    return {table: f"{table}_{hashlib.sha256(model.encode()).hexdigest()[:12]}" for table in VECTOR_TABLES}
