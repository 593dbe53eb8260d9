import time

import click

from reasoningbank.cli.options import bank_option, json_option, operator_of
from reasoningbank.cli.working import IDLE_SECONDS, work_off
from reasoningbank.runtime.startup import needs_database


@click.command()
@click.argument("query")
@bank_option
@click.option("--domain", default="")
@click.option("--trigger", type=click.Choice(["task", "error"]), default="task", show_default=True)
@click.option("-k", "--k", "k", type=int, default=3, show_default=True, help="The most memories to show.")
@json_option
@needs_database
def retrieve(query: str, bank: str, domain: str, trigger: str, k: int, as_json: bool) -> None:
    """Print what an agent would be told. A preview: it leaves no receipt."""
    from memories.embedding import spaces
    from memories.retrieve import stage
    from memories.schemas.inputs import Query, parse

    asked = parse(Query, {"query": query, "domain": domain, "trigger": trigger, "k": k, "preview": True})
    spaces.prepare()
    answer = stage.retrieve(operator_of(bank), asked)
    if as_json:
        click.echo(answer.show().model_dump_json())
    else:
        click.echo(answer.prompt or "No memory is relevant enough.", err=not answer.prompt)


@click.command()
@bank_option
@json_option
@needs_database
def consolidate(bank: str, as_json: bool) -> None:
    """Merge duplicates, flag contradictions and prune, now."""
    from memories.consolidate import stage
    from memories.db import jobs
    from memories.lessons import schedule
    from memories.models import Status
    from memories.schemas.outputs import ConsolidationOut

    run = schedule.request_consolidation(operator_of(bank))
    while run.status not in (Status.DONE, Status.FAILED):
        if claimed := jobs.claim(schedule.runnable_consolidations().filter(bank=run.bank)):
            jobs.perform(claimed, stage.consolidate)
        else:
            time.sleep(IDLE_SECONDS)
        run.refresh_from_db()
        if run.error:
            raise click.ClickException(f"The consolidation is {run.status}: {run.error}")
    click.echo(
        ConsolidationOut.of(run).model_dump_json()
        if as_json
        else f"Examined: {run.memories_examined:,}. Duplicates merged: {run.duplicates_merged:,}. "
        f"Contradictions found: {run.contradictions_found:,}. Pruned: {run.memories_pruned:,}."
    )


@click.command()
@bank_option
@click.option("--domain", default="", help="Only this domain and those under it.")
@click.option("--since", metavar="TIME", help="Only runs that started at or after this ISO 8601 time.")
@click.option("--failed", is_flag=True, help="Only runs that are parked as failed.")
@click.option("--wait", is_flag=True, help="Return when they are digested, and help with that.")
@needs_database
def relearn(bank: str, domain: str, since: str | None, failed: bool, wait: bool) -> None:
    """Judge and distill stored runs again. With an LLM, each costs tokens."""
    from memories.runs import management
    from memories.schemas.filters import RunFilter
    from memories.schemas.inputs import parse

    actor = operator_of(bank)
    only = parse(RunFilter, {"domain": domain, "since": since, "status": "failed" if failed else ""})
    click.echo(f"Runs queued: {management.relearn(actor, only.runs(actor.bank)):,}.")
    if wait:
        work_off(actor.bank)


@click.command()
@bank_option
@json_option
@needs_database
def status(bank: str, as_json: bool) -> None:
    """Print a bank's counts, and what is waiting."""
    from analytics.stats import bank_stats

    stats = bank_stats(operator_of(bank).bank)
    if as_json:
        click.echo(stats.model_dump_json())
        return
    for name, value in stats:
        shown = "-" if value is None else f"{value:.2f}" if isinstance(value, float) else f"{value:,}"
        click.echo(f"{name.replace('_', ' ').capitalize():<22}{shown:>9}")
