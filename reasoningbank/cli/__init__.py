"""The `reasoningbank` command. Standard output carries a command's result and nothing else."""

import sys

import click

from reasoningbank.cli import (
    accounts,
    backup,
    benchmark,
    demo,
    doctor,
    exporting,
    importing,
    loop,
    notify,
    redact,
    reembed,
    roles,
)
from reasoningbank.runtime.startup import runtime


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="reasoningbank")
def main() -> None:
    """A self-hosted server through which AI agents learn from their own runs."""


main.add_command(roles.serve)
main.add_command(roles.init)
main.add_command(roles.web)
main.add_command(roles.worker)
main.add_command(roles.beat)
main.add_command(accounts.bank)
main.add_command(accounts.key)
main.add_command(accounts.user)
main.add_command(importing.import_files)
main.add_command(exporting.export)
main.add_command(loop.retrieve)
main.add_command(loop.consolidate)
main.add_command(loop.relearn)
main.add_command(loop.status)
main.add_command(benchmark.benchmark)
main.add_command(reembed.reembed)
main.add_command(redact.redact)
main.add_command(notify.notify)
main.add_command(demo.demo)
main.add_command(doctor.doctor)
main.add_command(backup.backup)
main.add_command(backup.restore)


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def _django(arguments: tuple[str, ...]) -> None:
    with runtime(apps=False):
        from django.core.management import execute_from_command_line

        execute_from_command_line(["manage.py", *arguments])


def manage() -> None:
    """Run one of our commands, or else Django's of that name."""
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    (main if name in main.commands or name.startswith("-") else _django)()
