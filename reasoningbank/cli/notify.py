import sys

import click

from reasoningbank.cli.options import bank_option, operator_of
from reasoningbank.runtime.startup import needs_database, public_url


@click.group()
def notify() -> None:
    """Where a bank's alerts go, as Apprise URLs."""


@notify.command()
@click.argument("url")
@bank_option
@needs_database
def add(url: str, bank: str) -> None:
    """Send the bank's alerts to URL too. Give - to read it from standard input, as it may hold a secret."""
    from analytics.alerts.channels import add_channel, short_id, shown_url

    url = sys.stdin.readline() if url == "-" else url
    channel, created = add_channel(operator_of(bank), url.strip())
    said = "now go" if created else "already go"
    click.echo(f"Alerts of {bank} {said} to {shown_url(channel)}. Try it with `notify test`.", err=True)
    click.echo(short_id(channel))


@notify.command("list")
@bank_option
@needs_database
def list_channels(bank: str) -> None:
    """Print each address's id, the address without its secrets, and why its last message failed."""
    from analytics.alerts.channels import channels_of, short_id, shown_url

    for channel in channels_of(operator_of(bank).bank):
        click.echo(f"{short_id(channel)}  {shown_url(channel)}  {channel.error}".strip())


@notify.command()
@click.argument("address", metavar="ID_OR_URL")
@bank_option
@needs_database
def remove(address: str, bank: str) -> None:
    """Stop sending to an address."""
    from analytics.alerts.channels import remove_channel

    remove_channel(operator_of(bank), address.strip())
    click.echo("Removed the address.", err=True)


@notify.command()
@bank_option
@needs_database
def test(bank: str) -> None:
    """Send a message to each of the bank's addresses. The exit status is 1 if any is not delivered."""
    from analytics.alerts.channels import channels_of, short_id, shown_url
    from analytics.alerts.sending import send_test

    errors = {channel: send_test(channel, public_url()) for channel in channels_of(operator_of(bank).bank)}
    if not errors:
        raise click.ClickException(f"The bank {bank} has no address. Give it one with `notify add URL`.")
    for channel, error in errors.items():
        click.echo(f"{short_id(channel)}  {shown_url(channel)}  {error or 'Delivered.'}")
    if any(errors.values()):
        raise SystemExit(1)
