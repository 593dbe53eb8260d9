"""Commands for banks, keys and people."""

import sys
from datetime import UTC, datetime, timedelta

import click

from reasoningbank.cli.options import bank_option, operator_of
from reasoningbank.runtime.startup import needs_database, public_url

member_role = click.option("--role", type=click.Choice(["viewer", "reviewer", "admin"]), required=True)


@click.group()
def bank() -> None:
    """Banks keep teams' runs and memories apart."""


@bank.command("create")
@click.argument("name")
@needs_database
def create_bank(name: str) -> None:
    """Make a bank."""
    from memories.access import banks

    click.echo(f"Made the bank {banks.create_bank(name).name}.", err=True)


@bank.command("list")
@needs_database
def list_banks() -> None:
    """Print the banks' names."""
    from memories.models import Bank

    for name in Bank.objects.order_by("name").values_list("name", flat=True):
        click.echo(name)


@bank.command("delete")
@click.argument("name")
@click.option("--yes", is_flag=True, help="Confirm it: this cannot be undone.")
@needs_database
def delete_bank(name: str, yes: bool) -> None:
    """Delete a bank with all its runs, memories and keys."""
    from memories.access import removal

    if not yes:
        raise click.ClickException(f"This deletes all that {name} holds, for good. Add --yes to go ahead.")
    removal.delete_bank(name)
    click.echo(f"Deleted the bank {name}.", err=True)


@click.group()
def key() -> None:
    """API keys, for agents and scripts."""


@key.command("create")
@bank_option
@click.option("--role", type=click.Choice(["read", "agent", "admin"]), default="agent", show_default=True)
@click.option("--name", default="", help="What the key is for; shown in the audit log.")
@click.option("--expires-in", type=click.IntRange(1, 36_500), metavar="DAYS")
@needs_database
def create_key(bank: str, role: str, name: str, expires_in: int | None) -> None:
    """Create a key and print it. Only its hash is stored, so it cannot be shown again."""
    from memories.access import keys

    expires_at = datetime.now(UTC) + timedelta(days=expires_in) if expires_in else None
    click.echo(keys.create_key(operator_of(bank), role=role, name=name, expires_at=expires_at)[1])


@key.command("list")
@bank_option
@needs_database
def list_keys(bank: str) -> None:
    """Print each key's id, prefix, role, state and name."""
    from memories.models import ApiKey

    for row in ApiKey.of(operator_of(bank).bank).order_by("created_at"):
        click.echo(f"{row.id}\t{row.prefix}\t{row.role}\t{row.state}\t{row.name}")


@key.command("revoke")
@click.argument("key_id", metavar="ID")
@bank_option
@needs_database
def revoke_key(key_id: str, bank: str) -> None:
    """Refuse a key from now on."""
    from memories.access import keys

    click.echo(f"Revoked {keys.revoke_key(operator_of(bank), key_id).label}.", err=True)


@key.command("withdraw")
@click.argument("key_id", metavar="ID")
@bank_option
@click.option("--yes", is_flag=True, help="Confirm it: what is deleted cannot be brought back.")
@needs_database
def withdraw_key(key_id: str, bank: str, yes: bool) -> None:
    """Revoke a key, delete all that it wrote, and undo its edits."""
    from memories.privacy import withdrawal

    if not yes:
        raise click.ClickException("This deletes all that the key wrote, for good. Add --yes to go ahead.")
    withdrawn = withdrawal.withdraw_key(operator_of(bank), key_id)
    click.echo(f"Revoked the key, and withdrew {withdrawn.summary()}.", err=True)


@click.group()
def user() -> None:
    """People who sign in to the dashboard."""


@user.command("create")
@click.argument("name")
@bank_option
@member_role
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
@needs_database
def create_user(name: str, bank: str, role: str, password_stdin: bool) -> None:
    """Make a person's account."""
    from memories.access import members

    actor = operator_of(bank)
    if password_stdin:
        password = sys.stdin.readline().rstrip("\r\n")
    else:
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    members.create_user(actor, name=name, role=role, password=password)
    click.echo(f"Made {name}, with the {role} role in {bank}.", err=True)


@user.command("grant")
@click.argument("name")
@bank_option
@member_role
@needs_database
def grant_role(name: str, bank: str, role: str) -> None:
    """Give a person a role in a bank, or change their role."""
    from memories.access import members

    members.grant(operator_of(bank), user=members.find_user(name), role=role)
    click.echo(f"{name} has the {role} role in {bank}.", err=True)


@user.command("link")
@click.argument("name")
@needs_database
def print_link(name: str) -> None:
    """Print a one-time sign-in link, for a lost password."""
    from memories.access import members

    click.echo(public_url() + members.sign_in_path(members.find_user(name)))
