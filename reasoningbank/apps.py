from importlib import import_module

from django.apps import AppConfig


class ProjectConfig(AppConfig):
    name = "reasoningbank"

    def ready(self) -> None:
        # This import binds Celery's shared tasks to our broker. In __init__.py it would slow `--help`.
        import_module("reasoningbank.celery")
