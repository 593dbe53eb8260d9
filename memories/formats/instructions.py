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

_OWN_NAMES = ("agents.md", "claude.md", "claude.local.md", "gemini.md", "skill.md", ".cursorrules")
_OF_CURSOR = {"globs", "alwaysApply"}
_NAME = re.compile(r"agents?\b|claude|gemini|skill|rules|instructions")
# Cursor writes `globs: *.ts`, and skills have descriptions with colons. Neither is YAML, so lines are read.
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?:[ \t]|- ).*)*)", re.MULTILINE)
_COMMENT = re.compile(r"\s*<!--(?:(?!-->).)*-->\s*", re.DOTALL)
_INCLUSION = re.compile(r"(?:@\S+\s*)+")


class Block(NamedTuple):
    line: int
    text: str
    is_item: bool = False


class Section(NamedTuple):
    headings: dict[str, str]
    """By tag, outermost first."""
    line: int
    blocks: list[Block]


def is_named_so(source: Source) -> bool:
    path = path_of(source)
    return path.suffix == ".mdc" or path.name in _OWN_NAMES


def _detect(source: Source) -> bool:
    path = path_of(source)
    is_named = _NAME.search(path.name) or path.parent.name in ("rules", "references")
    return is_named_so(source) or bool(
        (path.suffix == ".md" and is_named) or front_fields(source) & _OF_CURSOR
    )


def _read(source: Source, limits: Limits) -> Iterator[Record | Refused | Note]:
    try:
        document = read_document(source, limits)
    except Invalid as error:
        yield Refused(source.name, str(error))
        return
    front = {name: _value(value) for name, value in _FIELD.findall(document.front)}
    sections = _sections(document.body)
    titles = [each.headings["h1"] for each in sections if list(each.headings) == ["h1"]]
    seen: Counter[str] = Counter()
    for headings, _, blocks in sections:
        for block in [block for block in blocks if _INCLUSION.fullmatch(block.text)]:
            blocks.remove(block)
            yield Note(
                f"{source.name} includes {shorten(block.text, 200)}, which was not read: import that too."
            )
        # The file's one title is left out of its sections' own. It may say where they apply.
        is_under_title = len(titles) == 1 and "h1" in headings and len(headings) > 1
        scope = titles[0] if is_under_title and not _NAME.search(titles[0].lower()) else ""
        anchor = ": ".join(filter(None, [front.get("name"), *list(headings.values())[is_under_title:]]))
        for part in _parts(blocks):
            seen[anchor] += 1
            opening = part.text.lstrip("-*+ ").split("\n")[0]
            title = shorten(anchor or front.get("description") or opening, TITLE_CHARS)
            body = {
                "title": title if seen[anchor] == 1 else f"{title} ({seen[anchor]})",
                "content": part.text,
                "anchor": f"{anchor} {seen[anchor]}",
                **_conditions(front, scope),
            }
            yield Record("lesson", body, f"{source.name}:{document.body_line + part.line}")


def _value(written: str) -> str:
    """A field's value on one line, without the quotes, brackets or dashes that YAML puts around it."""
    text = re.sub(r"\A(?:[>|][+-]?(?=\n)|- )|\A\[(.*)\]\Z", r"\1", written.strip(), flags=re.DOTALL)
    text = re.sub(r"\n\s*- ", ", ", text).strip()
    return " ".join(re.sub(r"""(^|, ?)\s*(["'])(.*?)\2(?=,|$)""", r"\1\3", text, flags=re.DOTALL).split())


def _conditions(front: dict[str, str], scope: str) -> dict[str, Any]:
    about, files = (
        front.get("description", ""),
        front.get("globs") or front.get("paths") or front.get("applyTo"),
    )
    always = front.get("alwaysApply", "").lower().startswith("true")
    context = [shorten(about or scope, CONDITION_CHARS), files and f"In files that match {files}"]
    given = {"description": about, "context": "" if always else " ".join(filter(None, context))}
    return given | {"skill": front.get("name", "")} | ({"always": always} if "alwaysApply" in front else {})


def _sections(body: str) -> list[Section]:
    lines, tokens = body.split("\n"), MarkdownIt("commonmark").disable("inline").parse(body)
    starts = [(token.map[0], n) for n, token in enumerate(tokens) if token.map and _starts_a_block(token)]
    sections = [Section({}, 0, [])]
    for (start, n), (end, _) in pairwise([(0, -1), *starts, (len(lines), -1)]):
        token = tokens[n] if n >= 0 else Token("", "", 0)
        if token.map and token.type == "heading_open":
            above = {tag: text for tag, text in sections[-1].headings.items() if tag < token.tag}
            sections.append(Section(above | {token.tag: tokens[n + 1].content}, start, []))
            start = token.map[1]
        text = "\n".join(lines[start:end])
        if text.strip() and token.type != "hr" and not _COMMENT.fullmatch(text):
            sections[-1].blocks.append(Block(start, text, token.type == "list_item_open"))
    for (headings, line, blocks), following in pairwise([*sections, Section({}, 0, [])]):
        if (
            headings and not blocks and len(following.headings) <= len(headings)
        ):  # a rule written as a heading
            blocks.append(Block(line, list(headings.values())[-1]))
    return sections


def _starts_a_block(token: Token) -> bool:
    is_item = token.type == "list_item_open" and token.level == 1
    return is_item or (token.level == 0 and not token.type.endswith("list_open"))


def _parts(blocks: list[Block]) -> list[Block]:
    """What leads into a list, such as "Never do these", stands before its items in every part."""
    parts: list[Block] = []
    lead = ""
    for block in blocks:
        if parts and (
            len(parts[-1].text + block.text) <= PART_CHARS or parts[-1].text.rstrip().endswith(":")
        ):
            parts[-1] = Block(parts[-1].line, f"{parts[-1].text}\n{block.text}")
        else:
            parts.append(Block(block.line, f"{lead}\n{block.text}" if lead and block.is_item else block.text))
        lead = lead if block.is_item else block.text
    return parts


READER = Reader("AGENTS.md, CLAUDE.md, Cursor rules or SKILL.md", _detect, _read)
