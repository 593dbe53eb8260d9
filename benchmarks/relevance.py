"""Whether retrieval finds a right lesson, and stays silent off topic: `python -m benchmarks.relevance DATA`.

A hit is a lesson in the top 3 that came from one of the query's listed source tasks. The queries fall in two
halves by a hash of their source task. Tune on the first, and read the second only to report it.
"""

import hashlib
import json
from pathlib import Path
from statistics import fmean
from typing import Any

import click
import numpy as np

from benchmarks.corpus import records
from benchmarks.scratch import installation

OFF_TOPIC = ("support.retail", "coding.python")


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--home", type=click.Path(path_type=Path), help="Keep the bank here.")
def main(data_folder: Path, home: Path | None) -> None:
    lessons = [record.body for record in records(data_folder / "lessons" / "lessons.jsonl")]
    queries = [
        json.loads(line) for line in (data_folder / "lessons" / "queries.jsonl").read_text().splitlines()
    ]
    with installation(home):
        from memories.access.actors import Actor
        from memories.access.banks import find_bank
        from memories.embedding.spaces import embed
        from memories.lessons.adding import add_memories
        from memories.retrieve.stage import retrieve
        from memories.schemas.inputs import NewMemory, Query

        actor = Actor.operator(find_bank("default"))
        ids = [added.memory.id for added in add_memories(actor, [NewMemory(**lesson) for lesson in lessons])]
        vectors = np.array(embed([f"{lesson['title']}\n{lesson['content']}" for lesson in lessons]))

        def served(text: str) -> set[Any]:
            return {item.memory.id for item in retrieve(actor, Query(query=text, preview=True)).served}

        for half, name in enumerate(("Tuning half", "Measuring half")):
            rows = []
            for query in (query for query in queries if _half(query) == half):
                tasks = query["relevant_source_tasks"]
                right = {
                    pk for pk, lesson in zip(ids, lessons, strict=True) if lesson["source_task"] in tasks
                }
                alike = {ids[n] for n in np.argsort(vectors @ embed([query["query"]])[0])[-3:]}
                ours = served(query["query"])
                rows.append((bool(ours & right), bool(alike & right), bool(ours)))
            hit, baseline, answered = (fmean(column) for column in zip(*rows, strict=True))
            click.echo(
                f"{name}, {len(rows)} queries: hit {hit:.3f}; "
                f"lesson vectors alone {baseline:.3f}; answered {answered:.3f}"
            )
        for domain in OFF_TOPIC:
            texts = {record.body["task"] for record in records(data_folder / "runs" / f"{domain}.jsonl.gz")}
            click.echo(
                f"{domain}, {len(texts)} tasks: silent {fmean(not served(text) for text in texts):.3f}"
            )


def _half(query: dict[str, Any]) -> int:
    return hashlib.sha256(min(query["relevant_source_tasks"]).encode()).digest()[0] % 2


if __name__ == "__main__":
    main()
