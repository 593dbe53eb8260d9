import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from typing import Any

from memories.rules.redaction.commands import (
    argument_passwords,
    command_passwords,
    login_passwords,
    piped_passwords,
)
from memories.rules.redaction.credentials import header_secrets, tokens, url_secrets
from memories.rules.redaction.json_keys import field_values
from memories.rules.redaction.keys import provider_keys
from memories.rules.redaction.known import KnownSecrets
from memories.rules.redaction.labelled import labelled_secrets
from memories.rules.redaction.markup import kubernetes_secrets
from memories.rules.redaction.names import is_secret
from memories.rules.redaction.patterns import PLACEHOLDER, Scan, Span, placeholder
from memories.rules.redaction.personal import account_number_kind, account_numbers, emails
from memories.rules.redaction.phones import is_labelled_phone, phone_numbers
from memories.rules.redaction.sql import sql_passwords

Rule = Callable[[Scan], Iterable[Span]]

# Each rule reads the text that earlier rules have redacted, so the more exact rules come first.
_RULES: list[Rule] = [
    tokens,
    provider_keys,
    url_secrets,
    header_secrets,
    command_passwords,
    login_passwords,
    piped_passwords,
    sql_passwords,
    kubernetes_secrets,
    labelled_secrets,
    emails,
]
_NUMBER_RULES: list[Rule] = [account_numbers, phone_numbers]
_DIGITS = re.compile(r"[0-9][0-9 ()./-]{6}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_PASSES = 8

# Keys by which one member of an object names another: {"name": "password", "value": "x"}.
_NAME_KEYS = ("name", "key", "field", "variable", "parameterkey", "selector", "element", "label")
_VALUE_KEYS = ("value", "parametervalue", "text")
_FORM_FIELD = re.compile(r"(?: (?:field|input|textbox|box))?[\"'\] ]*$", re.IGNORECASE)
_PROGRAM_KEYS = ("command", "cmd", "program", "executable")
_ARGUMENT_KEYS = ("args", "arguments", "argv")


def clean(text: str) -> str:
    """Make text storable in Postgres: drop NULs, and replace lone surrogates with U+FFFD."""
    text = text.replace("\0", "")
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Redactor:
    """Redacts text and JSON. With `known`, a credential found once is also removed wherever it recurs."""

    def __init__(self, fields: Collection[str] = (), *, known: KnownSecrets | None = None) -> None:
        self.fields, self.known = fields, known

    def text(self, text: str) -> str:
        scan = Scan(clean(text))
        # A placeholder can uncover a secret that was glued to the one it replaced, so go on until nothing
        # changes. Only crafted text needs many passes; dropping it keeps the work linear and leaks nothing.
        for _ in range(_MAX_PASSES):
            before = scan.text
            scan = self._pass(scan)
            if scan.text == before:
                return before
        return placeholder("text")

    def json(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return self._object({str(key): member for key, member in value.items()})
        if isinstance(value, list | tuple):
            return [self.json(item) for item in self._arguments(list(value))]
        if isinstance(value, float) and not math.isfinite(value):
            return None
        return value

    def without_known(self, text: str) -> str:
        return self.known.remove_from(text) if self.known else text

    def _pass(self, scan: Scan) -> Scan:
        for rule in _RULES + _NUMBER_RULES if _DIGITS.search(scan.text) else _RULES:
            if spans := list(rule(scan)):
                scan = Scan(self._splice(scan.text, spans))
        text = self._splice(scan.text, field_values(scan.text, self.fields)) if self.fields else scan.text
        text = self.without_known(text)
        return scan if text == scan.text else Scan(text)

    def _splice(self, text: str, spans: Iterable[Span]) -> str:
        """Replaces the spans in the text. Overlapping spans merge, and take the first one's replacement."""
        parts, done = [], 0
        for start, end, replacement in sorted(spans):
            if start == end or _cuts_placeholder(text, start) or _cuts_placeholder(text, end):
                continue
            if start >= done:
                parts += [text[done:start], replacement]
                if self.known:
                    self.known.note(text, (start, end, replacement))
            done = max(done, end)
        return "".join(parts) + text[done:]

    def _arguments(self, items: list[Any]) -> list[Any]:
        """The list with its passwords redacted, if it is a command."""
        if not any(isinstance(item, str) for item in items[:1]):
            return items
        words = [str(item) if isinstance(item, str | int) else "" for item in items]
        found = dict(argument_passwords(words))
        return [
            self._splice(words[at], [found[at]]) if at in found else item for at, item in enumerate(items)
        ]

    def _object(self, members: dict[str, Any]) -> dict[str, Any]:
        named = {field.casefold() for field in self.fields}
        members = members | dict(self._explained(members))
        result: dict[str, Any] = {}
        for position, (raw_key, value) in enumerate(members.items(), start=1):
            key = clean(raw_key)
            value = placeholder("field") if key.casefold() in named else self._member(key, value)
            key = _short_key(key) if len(key) <= 32 and not self.known else self.text(key)
            while key in result:
                key = f"{key} ({position})"
            result[key] = value
        return result

    def _explained(self, members: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        """Yields (key, redacted value) for each member that another member shows to hold a credential.

        An example is `value` in {"name": "password", "value": "x"}.
        """
        keys = {key.lower(): key for key in members}
        for key in (keys[name] for name in _VALUE_KEYS if name in keys):
            names = (members[keys[name]] for name in _NAME_KEYS if name in keys)
            labels = (_FORM_FIELD.sub("", name[-80:]) for name in names if isinstance(name, str))
            if any(is_secret(label, members[key]) for label in labels):
                yield key, self._whole(members[key])
        for key in (keys[name] for name in _ARGUMENT_KEYS if name in keys):
            program = next((members[keys[name]] for name in _PROGRAM_KEYS if name in keys), None)
            start = program.split() if isinstance(program, str) else program
            if isinstance(start, list) and isinstance(members[key], list):
                yield key, self._arguments(start + members[key])[len(start) :]
        for key in ("data", "stringData") if members.get("kind") == "Secret" else ():
            if isinstance(members.get(key), dict):
                yield key, {name: self._whole(value) for name, value in members[key].items()}

    def _member(self, key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self._member(key, item) for item in self._arguments(value)]
        if is_secret(key, value):
            return self._whole(value)
        if isinstance(value, str | int) and (kind := _number_kind(key, str(value))):
            return placeholder(kind)
        is_number = isinstance(value, str) and value.isdigit()  # judged above, with its key
        return value if is_number else self.json(value)

    def _whole(self, secret: object) -> str:
        return self._splice(str(secret), [(0, len(str(secret)), placeholder("secret"))])


def _number_kind(key: str, value: str) -> str | None:
    if len(value) > 24 or not _DIGITS.search(value):
        return None
    return "phone" if is_labelled_phone(key, value) else account_number_kind(key, value)


def _cuts_placeholder(text: str, at: int) -> bool:
    """Whether `at` is inside a placeholder. A rule that matched part of one would rewrite it forever."""
    return any(
        match.start() < at < match.end() for match in PLACEHOLDER.finditer(text, max(0, at - 24), at + 24)
    )


@lru_cache(maxsize=4096)
def _short_key(key: str) -> str:
    return Redactor().text(key)
