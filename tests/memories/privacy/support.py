import os
import subprocess

from django.apps import apps
from django.conf import settings
from django.db import connection

from reasoningbank.runtime.services import programs
from reasoningbank.runtime.services.postgres import major_version


def pg_dump():
    """What the real program finds committed, in lower case."""
    folder = programs.installed(cache=settings.CACHE, postgres_major=major_version(settings.HOME))
    info = connection.connection.info
    where = ["-h", info.host, "-p", str(info.port), "-U", info.user, info.dbname]
    environment = os.environ | {"PGPASSWORD": info.password}
    command = [folder / "pg_dump", "--data-only", *where]
    return subprocess.run(command, env=environment, capture_output=True, check=True, text=True).stdout.lower()


def stored(*, but=None):
    """The same for this transaction, without the cost of a commit."""
    models = apps.get_app_config("memories").get_models()
    return str([list(model.objects.values_list()) for model in models if model is not but]).lower()


def found(words, text):
    return [word for word in words if word in text]


def figures(api):
    """All that a bank says about its memories and runs, less ids and times."""
    names = ("title", "content", "status", "pinned", "confidence", "usage_count", "source_count")
    memories = [
        {name: round(m[name], 4) if name == "confidence" else m[name] for name in names}
        for m in api.get("/memories")["items"]
    ]
    stats = api.get("/stats")
    return {
        "memories": sorted(memories, key=lambda memory: memory["title"]),
        "stats": stats | {"avg_confidence": round(stats["avg_confidence"] or 0, 4)},
        "domains": api.get("/analytics/domains")["items"],
    }
