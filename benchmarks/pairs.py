"""Measure the rules that class pairs of lessons: `python -m benchmarks.pairs DATA_FOLDER`.

The folder holds labelled pairs in `pairs/pairs.jsonl` and unlabelled lessons in `lessons/lessons.jsonl`.
Alternate topics of the pairs form two halves. Work on the rules with the first, and keep the second unread.
"""

import json
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from memories.embedding.embedders import unit_vectors
from memories.embedding.local import LocalEmbedder
from memories.rules.conflicts import CANDIDATE_COSINE, Relation, Statement, classify

MODEL = "Xenova/all-MiniLM-L6-v2"
NEIGHBOURS = 10
TITLES: dict[str, Callable[[Statement], Statement]] = {
    "as written": lambda lesson: lesson,
    "generic": lambda lesson: replace(lesson, title="Lesson"),
    "the content": lambda lesson: replace(lesson, title=lesson.content),
}


@dataclass(frozen=True)
class Result:
    half: str
    label: str
    relation: Relation


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--cache", type=click.Path(path_type=Path), default=Path.home() / ".cache" / "reasoningbank")
def main(data_folder: Path, cache: Path) -> None:
    pairs = read_lines(data_folder / "pairs" / "pairs.jsonl")
    lessons = [statement(row) for row in read_lines(data_folder / "lessons" / "lessons.jsonl")]
    embedder = LocalEmbedder(MODEL, cache)
    click.echo(f"{'Titles':12} {'Half':9} Duplicates merged  Others merged  Precision  Recall    F1")
    for name, retitle in TITLES.items():
        results = class_pairs(pairs, retitle, embedder)
        for half in ("first", "second", "both"):
            click.echo(f"{name:12} {half:9} {figures([r for r in results if half in (r.half, 'both')])}")
    report_lessons(lessons, embedder)


def read_lines(path: Path) -> list[dict[str, Any]]:
    if not path.is_file():
        raise click.ClickException(f"{path} is missing.")
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def statement(row: dict[str, Any]) -> Statement:
    return Statement(row["title"], row["content"], row.get("context", ""), row["kind"], row.get("domain", ""))


def embed(lessons: list[Statement], embedder: LocalEmbedder) -> NDArray[np.float32]:
    return np.array(unit_vectors(embedder, [f"{lesson.title}\n{lesson.content}" for lesson in lessons]))


def class_pairs(
    pairs: list[dict[str, Any]], retitle: Callable[[Statement], Statement], embedder: LocalEmbedder
) -> list[Result]:
    topics = list(dict.fromkeys(pair["topic"] for pair in pairs))
    results = []
    for pair in pairs:
        a, b = retitle(statement(pair["a"])), retitle(statement(pair["b"]))
        x, y = embed([a, b], embedder)
        half = "second" if topics.index(pair["topic"]) % 2 else "first"
        results.append(Result(half, pair["label"], classify(a, b, cosine=float(x @ y)).relation))
    return results


def figures(results: list[Result]) -> str:
    labels = Counter(result.label for result in results)
    merged = Counter(result.label for result in results if result.relation is Relation.DUPLICATE)
    flagged = Counter(result.label for result in results if result.relation is Relation.CONTRADICTION)
    found, wanted = flagged["contradiction"], labels["contradiction"]
    return (
        f"{merged['duplicate']:11} of {labels['duplicate']:2}  {merged.total() - merged['duplicate']:13}  "
        f"{found / max(flagged.total(), 1):9.2f}  {found / max(wanted, 1):6.2f}  "
        f"{2 * found / max(flagged.total() + wanted, 1):4.2f}"
    )


def report_lessons(lessons: list[Statement], embedder: LocalEmbedder) -> None:
    vectors = embed(lessons, embedder)
    cosines = vectors @ vectors.T
    nearest = [set(row[: NEIGHBOURS + 1].tolist()) for row in np.argsort(-cosines)]
    nominated = [(i, j) for i, j in combinations(range(len(lessons)), 2) if cosines[i, j] >= CANDIDATE_COSINE]
    neighbours = [(i, j) for i, j in nominated if j in nearest[i] or i in nearest[j]]
    click.echo(f"\nAmong {len(lessons)} unlabelled lessons:")
    for name, pairs in (
        (f"{NEIGHBOURS} nearest neighbours", neighbours),
        ("every nominated pair", nominated),
    ):
        start = time.process_time()
        counts = Counter(
            classify(lessons[i], lessons[j], cosine=float(cosines[i, j])).relation for i, j in pairs
        )
        each = (time.process_time() - start) / max(len(pairs), 1)
        click.echo(
            f"{name}: {len(pairs)} pairs, {counts[Relation.CONTRADICTION]} flags, "
            f"{counts[Relation.DUPLICATE]} merges, "
            f"{counts[Relation.REFINES] + counts[Relation.ENTAILS]} links, "
            f"{each * 1e6:.0f} µs a pair"
        )


if __name__ == "__main__":
    main()
