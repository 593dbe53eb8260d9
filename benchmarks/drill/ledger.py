"""What a database holds, read with SQL so that no fault of the product's can hide another."""

from collections import Counter
from pathlib import Path
from typing import Any

import psycopg

from reasoningbank.home import socket_folder

_OF_RUN = "LEFT JOIN memories_trajectory run ON run.id ="
# Each is compared row by row. A heuristic verdict's outcome is left out: it depends on which labels
# had arrived when the run was screened.
BOOKS = {
    "runs": """
        SELECT external_id, task, step_count, tool_errors, status, verdict_source,
            verdict_source <> 'heuristic' AND outcome = 'success'
        FROM memories_trajectory""",
    "verdicts": f"""
        SELECT run.external_id, source, source <> 'heuristic' AND v.outcome = 'success'
        FROM memories_verdict v {_OF_RUN} v.trajectory_id""",
    "credits": f"""
        SELECT run.external_id, memory_id, success FROM memories_outcome o {_OF_RUN} o.trajectory_id""",
    "findings": f"SELECT run.external_id, signature FROM memories_finding f {_OF_RUN} f.trajectory_id",
    "examples": f"""
        SELECT run.external_id, m.content, m.status FROM memories_memory m {_OF_RUN} m.trajectory_id
        WHERE kind = 'example'""",
    "patterns": "SELECT domain, kind, tool, name, value FROM memories_pattern WHERE found",
    "their runs": f"""
        SELECT run.external_id, step FROM memories_sighting s {_OF_RUN} s.trajectory_id""",
    "audit lines": f"""
        SELECT run.external_id, action FROM memories_event e {_OF_RUN} e.target_id
        WHERE action LIKE 'run.%'""",
    "lessons' tallies": "SELECT id, successes, failures FROM memories_memory WHERE pinned",
}
JOBS = """
    SELECT status, count(*) FROM (
        SELECT status FROM memories_trajectory WHERE status <> 'done'
        UNION ALL SELECT status FROM memories_consolidation WHERE status <> 'done'
        UNION ALL SELECT status FROM memories_procedure WHERE status <> 'done'
        UNION ALL SELECT status FROM memories_mining WHERE status <> 'done'
    ) jobs GROUP BY status"""
MISCOUNTED = """
    SELECT count(*) FROM (
        SELECT FROM (
            SELECT domain, outcome, verdict_source, count FROM memories_runtally
            UNION ALL SELECT domain, outcome, verdict_source, -1 FROM memories_trajectory
        ) entries GROUP BY domain, outcome, verdict_source HAVING sum(count) <> 0
    ) wrong"""


class Ledger:
    def __init__(self, home: Path) -> None:
        self._host = str(socket_folder(home))

    def rows(self, statement: str) -> list[tuple[Any, ...]]:
        with psycopg.connect(host=self._host, port=5432, user="reasoningbank", dbname="reasoningbank") as db:
            return db.execute(statement).fetchall()

    def jobs(self) -> Counter[str]:
        """Those that are not done, by status."""
        return Counter(dict(self.rows(JOBS)))

    def waiting_runs(self) -> int:
        return len(self.rows("SELECT id FROM memories_trajectory WHERE status = 'queued'"))

    def erasures(self) -> int:
        return len(self.rows("SELECT id FROM memories_procedure WHERE status <> 'done'"))

    def unfinished(self) -> int:
        jobs = self.jobs()
        return jobs["queued"] + jobs["processing"]

    def books(self) -> dict[str, Counter[tuple[Any, ...]]]:
        return {name: Counter(self.rows(statement)) for name, statement in BOOKS.items()}

    def mishaps(self, acknowledged: dict[str, str]) -> dict[str, int]:
        stored = self.rows("SELECT external_id, id::text FROM memories_trajectory")
        return {
            "lost": len(acknowledged.items() - set(stored)),
            "not erased": len(dict(stored).keys() - acknowledged.keys()),
            "miscounted": self.rows(MISCOUNTED)[0][0],
            "stored twice": len(stored) - len(dict(stored)),
            "parked": self.jobs()["failed"],
        }
