"""Record what a release promises: `python -m tests.promises.record`. A recorded release is never changed."""

import gzip
import json
import subprocess
from importlib.metadata import version
from pathlib import Path

from benchmarks.scratch import installation
from tests.harness.server import COMMAND

RELEASES = Path(__file__).with_name("releases")
KEY, USER, PASSWORD = "rb_dummy-key-of-a-recorded-release", "ada", "dummy-password"
LISTS = ("/memories", "/trajectories", "/contradictions", "/consolidations", "/analytics/domains")


def replies(api):
    """What the API says of the bank, by path."""
    shown = {path: api.get(path) for path in (*LISTS, "/stats", "/bank")}
    paths = [f"/trajectories/{run['id']}" for run in shown["/trajectories"]["items"]]
    for memory in shown["/memories"]["items"]:
        paths += [f"/memories/{memory['id']}/{part}" for part in ("history", "links", "sources")]
    return shown | {path: api.get(path) for path in paths}


def record(folder):
    from memories.access.actors import Actor
    from memories.access.banks import create_bank
    from memories.access.keys import hash_token
    from memories.access.members import create_user
    from memories.transfer.whole_bank import export_lines
    from tests.fixtures import Api
    from tests.memories.transfer.test_export import fill
    from tests.promises.interface import describe

    api = Api(create_bank("released"), "admin")
    fill(api)
    create_user(Actor.operator(api.bank), name=USER, role="reviewer", password=PASSWORD)
    folder.mkdir(parents=True)
    (folder / "interface.json").write_text(
        json.dumps(describe(), separators=(",", ":"), sort_keys=True) + "\n"
    )
    (folder / "replies.json.gz").write_bytes(gzip.compress(json.dumps(replies(api)).encode()))
    (folder / "export.jsonl.gz").write_bytes(gzip.compress(b"".join(export_lines(api.bank))))
    api.key.digest = hash_token(KEY)
    api.key.save()
    subprocess.run([COMMAND, "backup", folder / "backup.zip"], check=True)


if __name__ == "__main__":
    with installation(REASONINGBANK_SECRET_KEY="dummy-secret-of-a-recorded-release"):
        record(RELEASES / version("reasoningbank"))
