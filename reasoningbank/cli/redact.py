import json

import click

from reasoningbank.cli.options import bank_option, json_option, operator_of
from reasoningbank.runtime.startup import needs_database


@click.command()
@bank_option
@json_option
@needs_database
def redact(bank: str, as_json: bool) -> None:
    """Redact a bank's stored data by the current rules. The server keeps serving. There is no undo."""
    from memories.embedding import spaces
    from memories.privacy.redaction import redact_bank

    actor = operator_of(bank)
    spaces.prepare()
    counts = redact_bank(actor)
    if as_json:
        click.echo(json.dumps({"rows": counts.total(), "tables": counts}))
        return
    click.echo(f"Rows redacted: {counts.total():,}.")
    for table, count in counts.items():
        click.echo(f"  {table:<16}{count:>9,}")
