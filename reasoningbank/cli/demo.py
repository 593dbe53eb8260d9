import random

import click

from reasoningbank.runtime.startup import needs_database


@click.command()
@click.option("--tasks", type=click.IntRange(20, 5000), default=160, show_default=True)
@click.option("--seed", type=int, help="Repeat the tasks, arms and luck of an earlier run. Random otherwise.")
@click.option("--without-memory", is_flag=True, help="The control: every retrieval comes back empty.")
@click.option("--llm", is_flag=True, help="Let REASONINGBANK_LLM do the tasks, in up to 8 calls each.")
@click.option("--bank", default="demo", show_default=True, metavar="NAME", help="The bank to make.")
@click.option("--remove", is_flag=True, help="Delete the demo's bank, and run nothing.")
@needs_database
def demo(
    tasks: int, seed: int | None, without_memory: bool, bank: str, remove: bool, llm: bool = False
) -> None:
    """Watch simulated agents learn, and measure the gain. Uses no LLM without --llm."""
    from django.conf import settings

    from reasoningbank.demo import hosting, show

    if remove:
        removed = hosting.remove_bank(bank)
        click.echo(f"Removed the bank {bank}." if removed else f"There is no bank named {bank}.", err=True)
        return
    if llm and not settings.LLM:
        raise click.ClickException("--llm needs a model: set REASONINGBANK_LLM.")
    seed = random.randrange(10_000) if seed is None else seed
    show.run_demo(name=bank, tasks=tasks, seed=seed, with_memory=not without_memory, with_llm=llm)
