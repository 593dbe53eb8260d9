"""Lessons by the hundred thousand, spliced from real sentences, and their vectors, which are kept on disk."""

import json
import random
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.scratch import CACHE
from memories.embedding.embedders import unit_vectors
from memories.embedding.local import LocalEmbedder
from memories.formats.files import read_file
from memories.formats.folders import walk
from memories.formats.messages import read_messages
from memories.formats.records import Record
from memories.rules.text import digest
from memories.transcript import Message

MODEL = "Xenova/all-MiniLM-L6-v2"
CHUNK = 1000
LESSONS_PER_TASK = 10


@dataclass(frozen=True)
class Spliced:
    title: str
    content: str
    task: str
    domain: str


def records(path: Path) -> list[Record]:
    found = []
    for file in walk([path]):
        with file.open("rb") as data:
            found += [record for record in read_file(file.name, data) if isinstance(record, Record)]
    return found


def queries(data_folder: Path) -> list[str]:
    """Real requests, in a fixed random order."""
    lines = (data_folder / "lessons" / "queries.jsonl").read_text().splitlines()
    return [json.loads(line)["query"] for line in random.Random(0).sample(lines, len(lines))]


def splice(data_folder: Path, count: int) -> list[Spliced]:
    """Each joins two sentences of one real run's agent with one of a real lesson. A prefix is stable."""
    said, asked = _sentences_of_runs(data_folder / "runs")
    real = records(data_folder / "lessons" / "lessons.jsonl")
    advice = [sentence for record in real for sentence in _sentences(record.body["content"])]
    chance = random.Random(0)
    tasks: list[str] = []
    lessons: dict[tuple[str, str], Spliced] = {}
    while len(lessons) < count:
        number = len(lessons)
        if number // LESSONS_PER_TASK == len(tasks):
            tasks.append(" ".join(chance.sample(chance.choice(asked), 2)))
        title, body = chance.sample(chance.choice(said), 2)
        content = f"{body} {chance.choice(advice)}"
        lessons.setdefault((title, content), Spliced(title, content, tasks[-1], _domain(len(tasks))))
    return list(lessons.values())


def _domain(task_number: int) -> str:
    """One large family, and two that hold 1% and 0.1% of the lessons."""
    if task_number % 1000 == 501:
        return "rarest"
    return "rare" if task_number % 100 == 50 else f"work.area{task_number % 20}"


def vectors_of(texts: list[str]) -> dict[str, NDArray[np.float32]]:
    """Embeds only the chunks that no earlier call has, so it can be stopped and resumed."""
    folder = CACHE / "benchmarks" / "vectors"
    folder.mkdir(parents=True, exist_ok=True)
    embedder = LocalEmbedder(MODEL, CACHE / "models")
    vectors: dict[str, NDArray[np.float32]] = {}
    for start in range(0, len(texts), CHUNK):
        chunk = texts[start : start + CHUNK]
        file = folder / f"{digest(MODEL, *chunk)}.npy"
        if not file.exists():
            np.save(partial := file.with_suffix(".partial.npy"), np.float16(unit_vectors(embedder, chunk)))
            partial.rename(file)
        vectors.update(zip(chunk, np.load(file).astype(np.float32), strict=True))
    return vectors


def _sentences_of_runs(folder: Path) -> tuple[list[list[str]], list[list[str]]]:
    """For each run, what its agent said and what its user did."""
    by_role: dict[str, list[list[str]]] = {"assistant": [], "user": []}
    for record in records(folder):
        steps = read_messages(record.body["messages"]).steps
        for role, runs in by_role.items():
            texts = [step.text for step in steps if isinstance(step, Message) and step.role == role]
            sentences = list(dict.fromkeys(sentence for text in texts for sentence in _sentences(text)))
            if len(sentences) >= 6:
                runs.append(sentences)
    return by_role["assistant"], by_role["user"]


def _sentences(text: str) -> list[str]:
    parts = (" ".join(part.split()) for part in re.split(r"(?<=[.!?:])\s|\n", text))
    return [part for part in parts if 30 <= len(part) <= 160 and part[0].isalpha()]
