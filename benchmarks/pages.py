"""Rendering every page in banks of three sizes: `python -m benchmarks.pages DATA`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from benchmarks.large_bank import MODEL, REAL_RUNS, large_bank
from benchmarks.sizes import A_YEAR, SIZES, Timings, compare_sizes
from memories.access.addresses import bank_path

if TYPE_CHECKING:
    from django.test import Client

    from memories.access.actors import Actor

ROUNDS = 3
READER = "benchmark"
PAGES = {
    "Overview": "/?period=all",
    "Overview, by default": "/",
    "Overview, 30 days": "/?period=30d",
    "Overview, one agent": "/?agent={agent}",
    "Overview, one model": "/?model={model}",
    "Overview, memories": "/?figure=memories",
    "Overview, retrievals": "/?figure=retrievals",
    "Recurring errors": "/errors",
    "Failures": "/failures?period=all",
    "Failures, one agent": "/failures?period=all&agent={agent}",
    "Failures, one domain": "/failures?period=all&domain=support.airline",
    "A pattern": "/failures/{pattern}?period=all",
    "Tasks": "/tasks?period=all&show=flaky",
    "Agents": "/agents?period=all",
    "Agents, two compared": "/agents?period=all&a=gpt-4&b=gpt-3.5",
    "Domains": "/domains?period=all",
    "Domains, 90 days": "/domains?period=90d",
    "Domains, 30 days": "/domains?period=30d",
    "Memories": "/memories",
    "Memories, by last use": "/memories?sort=-used",
    "Memories, by title": "/memories?sort=title",
    "Memories, one domain": "/memories?domain={domain}",
    "Memories, a common word": "/memories?q=pagination",
    "Memories, an identifier": "/memories?q=get_user_details",
    "Memories, no match": "/memories?q=xylophone",
    "A memory": "/memories/{memory}",
    "Its uses": "/memories/{memory}/uses",
    "Its sources": "/memories/{memory}/sources",
    "Editing it": "/memories/{memory}/edit",
    "Trajectories": "/trajectories",
    "Trajectories, failures": "/trajectories?verdict=failure",
    "Trajectories, a common word": "/trajectories?q=order",
    "Trajectories, two words": "/trajectories?q=travel+insurance",
    "Trajectories, a rare word": "/trajectories?q=bonjour",
    "Trajectories, no match": "/trajectories?q=xylophone",
    "Trajectories, a tool": "/trajectories?tool=cancel_reservation",
    "Trajectories, with errors": "/trajectories?has_errors=true",
    "Trajectories, by steps": "/trajectories?sort=-steps",
    "Compare": "/trajectories/{failed}/compare",
    "A trajectory": "/trajectories/{run}",
    "Labelling": "/trajectories/{run}/label",
    "Trajectories, a lesson's": "/trajectories?taught={memory}",
    "Retrievals": "/retrievals",
    "Retrievals, a lesson's": "/retrievals?memory={memory}",
    "Retrievals, held out": "/retrievals?arm=holdout",
    "Review": "/review",
    "Playground": "/playground?query=Page+through+all+the+songs+in+a+playlist",
    "Connect": "/connect",
    "Activity": "/activity",
    **{
        f"Activity, {name}": f"/activity/{name}"
        for name in ("consolidations", "matts", "checkpoints", "tokens", "judges", "log")
    },
    "Activity, log of keys": "/activity/log?topic=access",
    "Settings": "/settings",
    **{f"Settings, {name}": f"/settings/{name}" for name in ("keys", "members", "learning", "data", "banks")},
}


def measure(data_folder: Path, size: int) -> Timings:
    with large_bank(data_folder, size) as actor:
        client, examples = _signed_in(actor), _examples(actor)
        bank = bank_path(actor.bank.name).removesuffix("/")
        return {name: _timings(client, bank + path.format(**examples)) for name, path in PAGES.items()}


def _timings(client: "Client", path: str) -> list[float]:
    """The first rendering only warms the caches."""
    seconds = []
    for _ in range(1 + ROUNDS):
        started = time.perf_counter()
        status = client.get(path, follow=True).status_code
        seconds.append(time.perf_counter() - started)
        assert status == 200, f"{path} answered {status}"
    return seconds[1:]


def _signed_in(actor: "Actor") -> "Client":
    from django.contrib.auth.models import User
    from django.test import Client

    from memories.access.members import create_user

    user = User.objects.filter(username=READER).first()
    user = user or create_user(actor, name=READER, role="admin", password=None).user
    client = Client()
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    return client


def _examples(actor: "Actor") -> dict[str, object]:
    """The busiest lesson and the longest run that kept its transcript: the same at all sizes."""
    from benchmarks.history import busiest_lesson
    from memories.models import Memory, Pattern, Trajectory

    real = Trajectory.of(actor.bank).order_by("-created_at")[:REAL_RUNS]
    runs = Trajectory.objects.filter(id__in=[run.id for run in real])
    run, domain = (
        runs.latest("step_count"),
        Memory.of(actor.bank).filter(origin="agent").earliest("domain").domain,
    )
    failed = runs.filter(outcome="failure", domain="support.airline").earliest("external_id")
    rows = {"memory": busiest_lesson(actor.bank), "run": run, "failed": failed}
    rows["pattern"] = Pattern.of(actor.bank).filter(found=True).earliest("tool", "name")
    return {name: row.id for name, row in rows.items()} | {
        "agent": run.agent,
        "model": MODEL,
        "domain": domain,
    }


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--size", "sizes", type=int, multiple=True, default=(*SIZES, A_YEAR), help="Only these.")
@click.option("--rounds", default=3, show_default=True, help="How many turns each size takes.")
def main(data_folder: Path, sizes: tuple[int, ...], rounds: int) -> None:
    compare_sizes(measure, data_folder, rounds=rounds, sizes=sizes)


if __name__ == "__main__":
    main()
