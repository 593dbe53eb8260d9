import random
import uuid
from contextlib import nullcontext
from itertools import product

import click

from reasoningbank.runtime.startup import needs_database

BATCH = 500
ACTIONS = (
    "Validate",
    "Back up",
    "Lock",
    "Paginate",
    "Cache",
    "Retry",
    "Sign",
    "Deduplicate",
    "Archive",
    "Audit",
)
THINGS = (
    *("invoices", "flight bookings", "database migrations", "TLS certificates", "refund requests"),
    *("container images", "calendar invites", "search indexes", "payroll exports", "support tickets"),
)
MOMENTS = (
    *("before a release", "after a timeout", "when the customer is new", "during a bulk import"),
    *("when quotas are low", "across time zones", "on a slow network", "when two writers race"),
)


@click.command()
@click.option("--url", help="A running server of this installation. By default, one is started.")
@click.option("--memories", type=click.IntRange(1), default=2000, show_default=True)
@click.option("--queries", type=click.IntRange(2), default=300, show_default=True)
@needs_database
def benchmark(url: str | None, memories: int, queries: int) -> None:
    """Time insertion and retrieval in a scratch bank, which is deleted afterwards. It uses no LLM."""
    from memories.access import banks, keys, removal
    from memories.access.actors import Actor
    from reasoningbank.runtime.private_server import private_server
    from reasoningbank.timing import Stopwatch, percentile

    actor = Actor.operator(banks.create_bank(f"benchmark-{uuid.uuid4().hex[:8]}"))
    try:
        banks.configure(actor, {"use_llm": False})
        with nullcontext(url) if url else private_server(with_worker=False) as address:
            watch = Stopwatch(address, keys.create_key(actor, role="agent")[1])
            inserting = sum(
                watch.post("/memories/batch", {"items": _lessons(range(start, min(start + BATCH, memories)))})
                for start in range(0, memories, BATCH)
            )
            click.echo(f"Insertion: {memories / inserting:,.0f} memories a second, {memories:,} in all")
            asked = [
                f"How should I handle {random.choice(THINGS)} {random.choice(MOMENTS)}?"
                for _ in range(queries)
            ]
            watch.retrievals(asked[:20])
            seconds = watch.retrievals(asked)
        median, slow = percentile(seconds, 50), percentile(seconds, 95)
        click.echo(
            f"Retrieval: median {median:.1f} ms, 95th percentile {slow:.1f} ms, over {queries:,} queries"
        )
    finally:
        removal.delete_bank(actor.bank.name)


def _lessons(numbers: range) -> list[dict[str, str]]:
    advice = [" ".join(words) for words in product(ACTIONS, THINGS, MOMENTS)]
    return [
        {"title": advice[n % len(advice)], "content": f"Case {n}. {'. '.join(random.sample(advice, 3))}."}
        for n in numbers
    ]
