"""An Agent Skill for each domain, from its trusted lessons."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from django.db.models import Q

from memories.lessons.contradictions import disputes
from memories.models import Bank, Memory
from memories.rules.prompt import count_tokens
from memories.rules.text import digest, shorten, slug
from memories.transfer.documents import active, plain, section

# The Agent Skills specification advises under 500 lines and 5,000 tokens. The rest goes in OVERFLOW.
MOST_LINES, MOST_TOKENS = 450, 4500
OVERFLOW = "references/more-lessons.md"
NO_SKILL = (
    "No lesson is trusted yet, so there is no skill. One is trusted once a person has written, approved or "
    "pinned it, it has helped a run to succeed, or two runs have taught it."
)

_BACKED = Q(successes__gt=0) | Q(source_count__gte=2) | Q(origin=Memory.Origin.PERSON)
_TRUSTED = Q(pinned=True) | Q(approved=True) | (_BACKED & Q(confidence__gte=0.5, harmful=False))


def skill_files(bank: Bank) -> Iterator[tuple[str, str]]:
    """Yield each file's path and text. Lessons in dispute are left out."""
    lessons = active(bank).filter(_TRUSTED).exclude(kind=Memory.Kind.REFLECTION)
    pairs = disputes(bank, lessons.values("id"))
    lessons = lessons.exclude(id__in=[side for pair in pairs for side in (pair.a_id, pair.b_id)])
    taken: set[str] = set()
    for domain, memories in groupby(lessons.iterator(), lambda memory: memory.domain):
        taken.add(name := _name(domain, taken))
        for path, text in _skill(name, domain, list(memories)):
            yield f"{name}/{path}", text


def _name(domain: str, taken: set[str]) -> str:
    start = slug(domain or "general", 46)
    name = f"{start}-lessons"
    return name if start and name not in taken else f"{name}-{digest(domain)[:8]}".lstrip("-")


def _skill(name: str, domain: str, memories: Sequence[Memory]) -> Iterator[tuple[str, str]]:
    subject = f"tasks in {domain}" if domain else "any task"
    topics = "; ".join(shorten(memory.title, 90) for memory in memories[:5])
    description = (
        f"Lessons learned from earlier agent runs. Use before starting on {subject}, "
        f"and after a tool error there. Covers: {topics}"
    )
    # A JSON string is valid YAML. Some parsers end the front matter at any three dashes, or refuse <tags>.
    printable = "".join(char if char.isprintable() and char not in "<>" else " " for char in description)
    quoted = json.dumps(shorten(re.sub("-{3,}", "-", printable), 1024), ensure_ascii=False)
    text = f"---\nname: {name}\ndescription: {quoted}\n---\n\n# Lessons for {plain(subject)}\n"
    sections = [section(memory, level=2) for memory in memories]
    while sections and _fits(text + sections[0]):
        text += sections.pop(0)
    if sections:
        text += f"\n## More\n\n{len(sections)} more lessons are in [{OVERFLOW}]({OVERFLOW}).\n"
        yield OVERFLOW, f"# More lessons for {plain(subject)}\n{''.join(sections)}"
    yield "SKILL.md", text


def _fits(text: str) -> bool:
    return text.count("\n") <= MOST_LINES and count_tokens(text) <= MOST_TOKENS
