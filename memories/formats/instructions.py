"""What people write for coding agents: AGENTS.md, CLAUDE.md, Cursor rules and SKILL.md.

Each section is a lesson, known again by its headings. A long one is cut between paragraphs or list items.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from memories.errors import Invalid
from memories.formats.markdown import front_fields, path_of, read_document
from memories.formats.records import Limits, Note, Reader, Record, Refused
from memories.formats.source import Source
from memories.rules.text import shorten

# Two lessons of this size fit in a retrieval's default budget.
PART_CHARS = 1200
TITLE_CHARS, CONDITION_CHARS = 150, 200

_NAME = re.compile(r"agents?\b|claude|gemini|skill|rules|instructions")
# Cursor writes `globs: *.ts`, and skills have descriptions with colons. Neither is YAML, so lines are read.
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?:[ \t]|- ).*)*)", re.MULTILINE)
_COMMENT = re.compile(r"\s*<!--(?:(?!-->).)*-->\s*", re.DOTALL)
_INCLUSION = re.compile(r"(?:@\S+\s*)+")


class Block(NamedTuple):
    line: int
    text: str


def _detect(source: Source) -> bool:
    path, fields = path_of(source), front_fields(source)
    if fields & {"globs", "alwaysApply"} or fields >= {"name", "description"}:
        return True
    named = _NAME.search(path.name) or path.parent.name in ("rules", "references")
    return path.suffix == ".mdc" or path.name == ".cursorrules" or bool(path.suffix == ".md" and named)


def _read(source: Source, limits: Limits) -> Iterator[Record | Refused | Note]:
    try:
        document = read_document(source, limits)
    except Invalid as error:
        yield Refused(source.name, str(error))
        return
    front = {name: _value(value) for name, value in _FIELD.findall(document.front)}
    seen: Counter[str] = Counter()
    for headings, blocks in _sections(document.body):
        for block in [block for block in blocks if _INCLUSION.fullmatch(block.text)]:
            blocks.remove(block)
            yield Note(
                f"{source.name} includes {shorten(block.text, 200)}, which was not read: import that too."
            )
        path = [*filter(None, [front.get("name")]), *headings]
        for part in _parts(blocks):
            seen[anchor := ": ".join(path)] += 1
            title = shorten(
                anchor or front.get("description") or part.text.lstrip("-*+ ").split("\n")[0], TITLE_CHARS
            )
            body = {
                "title": title if seen[anchor] == 1 or not anchor else f"{title} ({seen[anchor]})",
                "content": part.text,
                "anchor": f"{anchor} {seen[anchor]}",
                **_conditions(front),
            }
            yield Record("lesson", body, f"{source.name}:{document.body_line + part.line}")


def _value(written: str) -> str:
    """A field's value on one line, without the quotes, brackets or dashes that YAML puts around it."""
    text = re.sub(r"\n\s*- ", ", ", written.strip().lstrip(">|[").rstrip("]").removeprefix("-"))
    return " ".join(
        re.sub(r"""(^|, ?)\s*(["'])(.*?)\2(?=,|$)""", r"\1\3", text.strip(), flags=re.DOTALL).split()
    )


def _conditions(front: dict[str, str]) -> dict[str, Any]:
    about, files = (
        front.get("description", ""),
        front.get("globs") or front.get("paths") or front.get("applyTo"),
    )
    always = front.get("alwaysApply", "").lower() == "true"
    context = " ".join(
        filter(None, [shorten(about, CONDITION_CHARS), files and f"In files that match {files}"])
    )
    given = {"description": about, "context": "" if always else context, "skill": front.get("name", "")}
    return given | ({"always": always} if "alwaysApply" in front else {})


def _sections(body: str) -> Iterator[tuple[list[str], list[Block]]]:
    """Each section's headings, outermost first, and its blocks. The file's title heads only its opening."""
    lines, tokens = body.split("\n"), MarkdownIt("commonmark").disable("inline").parse(body)
    starts = [(token.map[0], n) for n, token in enumerate(tokens) if token.map and _starts_a_block(token)]
    has_title = sum(token.type == "heading_open" and token.tag == "h1" for token in tokens) == 1
    above: dict[str, str] = {}
    blocks: list[Block] = []

    def section() -> tuple[list[str], list[Block]]:
        return [
            text for tag, text in above.items() if not (has_title and tag == "h1" and len(above) > 1)
        ], blocks

    for (start, n), (end, _) in pairwise([(0, -1), *starts, (len(lines), -1)]):
        token = tokens[n] if n >= 0 else None
        if token and token.map and token.type == "heading_open":
            yield section()
            above = {tag: text for tag, text in above.items() if tag < token.tag} | {
                token.tag: tokens[n + 1].content
            }
            start, blocks = token.map[1], []
        text = "\n".join(lines[start:end])
        if text.strip() and not (token and token.type == "hr") and not _COMMENT.fullmatch(text):
            blocks.append(Block(start, text))
    yield section()


def _starts_a_block(token: Token) -> bool:
    is_item = token.type == "list_item_open" and token.level == 1
    return is_item or (token.level == 0 and not token.type.endswith("list_open"))


def _parts(blocks: list[Block]) -> list[Block]:
    parts: list[Block] = []
    for block in blocks:
        # A line such as "To test, run:" stays with what follows it.
        if parts and (
            len(parts[-1].text + block.text) <= PART_CHARS or parts[-1].text.rstrip().endswith(":")
        ):
            parts[-1] = Block(parts[-1].line, f"{parts[-1].text}\n{block.text}")
        else:
            parts.append(block)
    return parts


READER = Reader("AGENTS.md, CLAUDE.md, Cursor rules or SKILL.md", _detect, _read)
