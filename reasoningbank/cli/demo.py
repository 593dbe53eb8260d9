import random

import click

from reasoningbank.runtime.startup import needs_database


@click.command()
@click.option("--tasks", type=click.IntRange(20, 5000), default=160, show_default=True)
@click.option("--seed", type=int, help="Repeat the tasks, arms and luck of an earlier run. Random otherwise.")
@click.option("--without-memory", is_flag=True, help="The control: every retrieval comes back empty.")
@click.option("--bank", default="demo", show_default=True, metavar="NAME", help="The bank to make.")
@click.option("--remove", is_flag=True, help="Delete the demo's bank, and run nothing.")
@needs_database
def demo(tasks: int, seed: int | None, without_memory: bool, bank: str, remove: bool) -> None:
    """Watch simulated agents learn, and measure the gain. Uses no LLM."""
    from reasoningbank.demo import hosting, show

    if remove:
        removed = hosting.remove_bank(bank)
        click.echo(f"Removed the bank {bank}." if removed else f"There is no bank named {bank}.", err=True)
        return
    seed = random.randrange(10_000) if seed is None else seed
    show.run_demo(name=bank, tasks=tasks, seed=seed, with_memory=not without_memory)
