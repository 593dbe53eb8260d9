import click

from reasoningbank.cli.working import progress_bar
from reasoningbank.runtime.startup import needs_database


@click.command()
@needs_database
def reembed() -> None:
    """Move every bank to the model in REASONINGBANK_EMBEDDER. Resumable; the server keeps serving."""
    from memories.embedding import backfill, spaces

    space, made = spaces.prepare(), 0
    with progress_bar() as progress:
        bar = progress.add_task("Embedding", total=backfill.count_missing(space))
        for count in backfill.move_to(space):
            progress.update(bar, completed=(made := made + count))
    click.echo(f"Serving {space.embedder}, with {len(space.probe)} dimensions. Vectors made: {made:,}.")
