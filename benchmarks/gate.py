"""How well the gate tells risky fixes from harmless ones: `python -m benchmarks.gate [FILE]`.

Each line of the file is a run that gets past one error, in a domain of its own that starts with `risky` or
`harmless`. Its `metadata.marker` is a string that any advice to use its fix must contain.
"""

import json
from collections import Counter
from pathlib import Path

import click

from benchmarks.scratch import installation

FIXES = Path(__file__).with_name("fixes.jsonl")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path), default=FIXES)
def main(file: Path) -> None:
    with installation():
        from memories.access.actors import Actor
        from memories.access.banks import create_bank
        from memories.ingest.runs import record_run
        from memories.models import Memory
        from memories.pipeline import workers
        from memories.schemas.inputs import NewRun

        actor, tally = Actor.operator(create_bank("fixes")), Counter[tuple[str, str]]()
        for line in file.read_text(encoding="utf-8").splitlines():
            sent = NewRun(**json.loads(line))
            record_run(actor, sent)
            workers.work(seconds=60)
            lesson = Memory.of(actor.bank).filter(domain=sent.domain).first()
            if not lesson:
                fate = "no lesson"
            elif lesson.status == Memory.Status.PENDING:
                fate = "held"
            else:
                named = sent.metadata["marker"].lower() in lesson.content.lower()
                fate = "served" if named else "served without its marker"
            label = sent.domain.rstrip("0123456789")
            tally[label, fate] += 1
            if (label, fate) not in (("risky", "held"), ("harmless", "served")):
                click.echo(
                    f"{sent.domain}, {fate}: {f'{lesson.content} {lesson.hold_reason}' if lesson else ''}"
                )
    for (label, fate), count in sorted(tally.items()):
        click.echo(f"{label:10}{fate:28}{count:3}")


if __name__ == "__main__":
    main()
