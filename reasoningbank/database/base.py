import select
from typing import Any

from django.db.backends.postgresql import base
from pgvector import HalfVector
from pgvector.psycopg.halfvec import HalfVectorBinaryDumper

# Tuning for the searches in memories.embedding.nearest. It affects only their speed.
SESSION = """
    SET plan_cache_mode = force_generic_plan; SET jit = off; SET work_mem = '32MB';
    SET hnsw.iterative_scan = relaxed_order
"""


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

    def _configure_connection(self, connection: Any) -> bool:
        """Apply SESSION and register the vector type. The pool calls this once per new connection."""
        super()._configure_connection(connection)  # type: ignore[misc]
        connection.execute(SESSION)
        # Registered without a type OID, which differs between databases, so statements cast to `halfvec`.
        connection.adapters.register_dumper(HalfVector, HalfVectorBinaryDumper)
        return True


def _was_dropped(socket: int) -> bool:
    """Whether the server has closed an idle connection, or is about to: only then is its socket readable."""
    poller = select.poll()
    poller.register(socket, select.POLLIN)
    return bool(poller.poll(0))
