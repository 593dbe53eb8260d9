"""Active memories for people to read: a spreadsheet, or Markdown."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from django.db.models import QuerySet

from memories.models import Bank, Memory

COLUMNS = (
    *("title", "content", "kind", "description", "context", "domain", "agent", "tags"),
    *("evidence", "origin", "confidence", "successes", "failures", "source_count", "created_at", "id"),
)

# A cell that could be read as a formula gets a ' prefix. So does a leading ', so that import can undo it.
_FORMULA = re.compile(r"[=+\-@\t\r']")
_MARKUP = re.compile(r"(?<!`)(`[^`\n]+`)(?!`)|([\\`<>\[\]*#|&])")


def active(bank: Bank) -> QuerySet[Memory]:
    return (
        Memory.of(bank)
        .filter(status=Memory.Status.ACTIVE)
        .order_by("domain", "-value", "-source_count", "id")
    )


def csv_lines(bank: Bank) -> Iterator[bytes]:
    yield b"\xef\xbb\xbf" + _csv_line(COLUMNS)  # without a BOM, Excel guesses the encoding
    for memory in active(bank).iterator():
        yield _csv_line(_cell(getattr(memory, column)) for column in COLUMNS)


def _cell(value: object) -> str:
    if isinstance(value, list):
        text = ", ".join(value)
    else:
        text = f"{value:.3f}" if isinstance(value, float) else str(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _csv_line(cells: Iterable[str]) -> bytes:
    line = io.StringIO()
    # All quoted: a spreadsheet that splits on semicolons would otherwise start a cell in mid-text.
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue().encode()


def markdown_lines(bank: Bank) -> Iterator[bytes]:
    yield f"# Lessons of {plain(bank.name)}\n".encode()
    for domain, memories in groupby(active(bank).iterator(), lambda memory: memory.domain):
        yield f"\n## {plain(domain) or 'Any domain'}\n".encode()
        for memory in memories:
            yield section(memory, level=3).encode()


def section(memory: Memory, *, level: int) -> str:
    record = f"{memory.kind.capitalize()}, confidence {memory.confidence:.2f}"
    if memory.usage_count:
        record += f"; {memory.successes} of {memory.usage_count} uses succeeded"
    paragraphs = [
        f"{'#' * level} {plain(memory.title)}",
        memory.context and f"Applies: {plain(memory.context)}",
        plain(f"{memory.content} {memory.evidence}"),
        f"({record}.)",
    ]
    return "".join(f"\n{paragraph}\n" for paragraph in paragraphs if paragraph)


def plain(text: str) -> str:
    """Escape text as one line of Markdown, keeping only its inline code as markup."""
    line = _MARKUP.sub(lambda found: found[1] or f"\\{found[2]}", " ".join(text.split()))
    return f"\\{line}" if line.startswith(("~", "-", "+", "=", "_")) else line
