"""One lesson as a Markdown file: its fields in YAML front matter, and its content as the body."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from memories.errors import Invalid
from memories.formats import instructions
from memories.formats.markdown import front_fields, read_document
from memories.formats.records import Limits, Reader, Record, Refused
from memories.formats.source import Source

# A file says all there is to say of its lesson, so a field that it leaves out is empty.
BLANK: dict[str, Any] = {
    "kind": "strategy",
    **dict.fromkeys(("description", "context", "domain"), ""),
    **dict.fromkeys(("always", "pinned"), False),
    **dict.fromkeys(("tags", "source_tasks"), ()),
}
_HEADING = re.compile(r"\A\s*#+ +(.+)\n")


def write(lesson: Mapping[str, Any]) -> str:
    front = {name: value for name, value in lesson.items() if value and name != "content"}
    fields = yaml.safe_dump(front, sort_keys=False, allow_unicode=True, width=float("inf"))
    return f"---\n{fields}---\n\n{lesson['content']}\n"


def _detect(source: Source) -> bool:
    fields = front_fields(source)
    is_ours = fields & {"title", "kind", "domain", "context"} and not fields & {
        "name",
        "globs",
        "alwaysApply",
    }
    return bool("key" in fields or is_ours) and not instructions.is_named_so(source)


def _read(source: Source, limits: Limits) -> Iterator[Record | Refused]:
    try:
        document = read_document(source, limits)
        fields, content = _fields(document.front), document.body
    except Invalid as error:
        yield Refused(source.name, str(error))
        return
    if "title" not in fields and (heading := _HEADING.match(content)):
        fields["title"], content = heading[1], content[heading.end() :]
    if isinstance(fields.get("tags"), str):
        fields["tags"] = fields["tags"].split(",")
    if "content" in fields or re.search(r"^---[ \t]*\nkey:", content, re.MULTILINE):
        yield Refused(source.name, "a file holds one lesson, whose content stands below the front matter")
    else:
        yield Record("lesson", BLANK | fields | {"content": content}, source.name)


def _fields(front: str) -> dict[str, Any]:
    """Every value is read as text, so that a title of `no` or a key of `1e3` stays as it is written."""
    try:
        node, fields = yaml.compose(front, yaml.BaseLoader), yaml.load(front, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Invalid(
            f"line {line} is not valid YAML ({error.problem}): quote a value that has ': '"
        ) from None
    except (yaml.YAMLError, RecursionError):
        raise Invalid("the front matter is not valid YAML") from None
    if not isinstance(node, yaml.MappingNode):
        raise Invalid("the front matter must be lines of `name: value`")
    if len(node.value) > len(fields):
        raise Invalid("the front matter gives a field twice")
    for name, value in node.value:
        if isinstance(value, yaml.ScalarNode) and value.value and not value.style and _is_cut(front, value):
            raise Invalid(f"{name.value}: YAML takes all from ' #' on for a comment, so quote the value")
    return {name: value for name, value in fields.items() if value != ""}


def _is_cut(front: str, value: yaml.ScalarNode) -> bool:
    """Whether a plain value is followed by what looks more like "issue #12" than a comment."""
    return bool(re.match(r"[ \t]+#\S", front[value.end_mark.index : value.end_mark.index + 10]))


READER = Reader("a lesson in Markdown, as `export --format lessons` writes it", _detect, _read)
