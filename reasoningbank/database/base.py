import select
from typing import Any

import psycopg
from django.conf import settings
from django.db.backends.postgresql import base
from django.db.backends.utils import CursorWrapper
from pgvector import HalfVector
from pgvector.psycopg.halfvec import HalfVectorBinaryDumper

# All but the first are tuning for the searches in memories.embedding.nearest.
SESSION = {
    "lock_timeout": f"{settings.LOCK_SECONDS}s",
    "plan_cache_mode": "force_generic_plan",
    "jit": "off",
    "work_mem": "32MB",
    "hnsw.iterative_scan": "relaxed_order",
}


class DatabaseWrapper(base.DatabaseWrapper):
    """Skips pooled connections that the server has dropped, without the round trip of a health check."""

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        while self.pool and _was_dropped(connection.fileno()):
            connection.close()
            self.pool.putconn(connection)
            connection = super().get_new_connection(conn_params)
        return connection

    def close_if_dropped(self) -> None:
        """Close the connection if the server dropped it. For threads that keep theirs between calls."""
        if self.connection and _was_dropped(self.connection.fileno()):
            self.connection.close()
            self.close()

    def chunked_cursor(self) -> CursorWrapper:
        """Stream rows only inside a transaction. After one, a pooler gives the cursor's session away."""
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()

    def _configure_connection(self, connection: Any) -> bool:
        """Apply SESSION and register the vector type. The pool calls this once per new connection."""
        super()._configure_connection(connection)  # type: ignore[misc]
        if is_pooled(connection):
            connection.prepare_threshold = None  # the next transaction may be in another session
        connection.execute("; ".join(f"SET {name} = '{value}'" for name, value in SESSION.items()))
        # Registered without a type OID, which differs between databases, so statements cast to `halfvec`.
        connection.adapters.register_dumper(HalfVector, HalfVectorBinaryDumper)
        return True


def is_pooled(connection: psycopg.Connection) -> bool:
    """Whether a pooler such as PgBouncer answers. It greets a client with a process id of its own making."""
    return connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,)


def _was_dropped(socket: int) -> bool:
    """Whether the server has closed an idle connection, or is about to: only then is its socket readable."""
    poller = select.poll()
    poller.register(socket, select.POLLIN)
    return bool(poller.poll(0))
