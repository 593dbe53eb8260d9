"""Finds passwords in commands, written as shell lines or as lists of arguments."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, takewhile, zip_longest
from typing import NamedTuple

from memories.rules.redaction.names import is_secret, is_stand_in, looks_like_password
from memories.rules.redaction.patterns import (
    MAX_VALUE,
    NEWLINE,
    QUOTE,
    UNSPACED,
    WORD_START,
    Hints,
    Q,
    Scan,
    Span,
    closing_quote,
    placeholder,
)
from memories.rules.redaction.programs import MAX_ARGUMENTS, PROGRAMS, passwords_in

_HINTS = Hints(PROGRAMS)
_PROGRAM = re.compile(
    rf"{WORD_START}(?<![_.@-])(?:(?<!/)|(?<=bin/)|(?<=\./))(?P<name>[\w-]{{2,24}}+)(?:\.exe)?", re.ASCII
)
_SPACE = rf"(?:{NEWLINE}|[ \t]){{0,64}}+"
_ARGS = rf"{Q}?(?:args|arguments|argv){Q}?: ?"
# Argument separators: in a shell, in a JSON or Python list, and in a YAML list. In Markdown, a command may go
# on after a word or two: run `mysql` with `-u root`.
_GAPS = [
    re.compile(
        rf"(?:[ \t]|\\{{1,4}}{NEWLINE}){{1,64}}+|`(?:,| and| with| and without| without) `(?=-)|(?=[<>])"
    ),
    re.compile(rf"(?:\]?,?{_SPACE}{_ARGS}\[|,){_SPACE}(?={Q}|\d)"),
    re.compile(rf"(?:{_SPACE}{_ARGS})?{NEWLINE}[ ]{{0,64}}-[ ]"),
]
_BARE = re.compile(
    rf"[<>]{{0,3}}(?:\$\{{\{{[^}}]{{0,128}}\}}\}}|\{{\{{[^}}]{{0,128}}\}}\}}|[^\s\"'`\\|;&<>(){UNSPACED}]"
    rf"|[&()](?=\w)|\\{{1,4}}+(?![\s\"'nrt])){{0,{MAX_VALUE}}}+(?:(?<=\w)>(?!\S))?"
)
_OPENS_A_STRING = re.compile(rf"(?:(?<![\w\]}}])|(?<=[ `]-\w)){Q}(?![,;)}}\]]|\s*$|[ ]?\n)")
_NUMBER = re.compile(r"\d{1,16}")
# An argument, such as a host or user, may be another program's name. Reading past only this many such names
# keeps the work linear.
_OVERLAP = 4

_USER, _PASSWORD = r" -u [^\s]{1,64}+", rf" -p {Q}?([^\s\"'`\\]{{8,128}}+){Q}?"
_LOGIN = re.compile(f"{_USER}{_PASSWORD}|{_PASSWORD}{_USER}", re.IGNORECASE)

_STDIN_WORDS = frozenset({b"sudo", b"stdin", b"passwd", b"chpasswd", b"kinit"})
_READER = (
    r"(?:sudo(?: -\w+)*? -\w*S"
    r"|(?:sudo )?(?:kinit|passwd\b|[^|\n;&]{0,200}?(?:passw(?:or)?d[^|\n;&]{0,2}-stdin)))"
)
_TYPED = (
    rf"(?P<quote>{Q})?(?P<value>(?(quote)[^\"'\n]{{1,256}}?|[^\s\"'|]{{1,256}}+))(?:\\{{1,4}}n)?(?(quote){Q})"
)
_ECHO = rf"(?:echo(?: -[ne]+)?|printf(?: {Q}?%s(?:\\+n)?{Q}?)?) "
_PIPED = [
    re.compile(rf"{_ECHO}{_TYPED} ?\| ?{_READER}"),
    re.compile(rf"{_ECHO}{Q}?[\w.$-]{{1,64}}+:(?P<value>[^\s\"'|\\]{{1,256}}+){Q}? ?\| ?(?:sudo )?chpasswd"),
    re.compile(rf"(?:sudo -S|-stdin)[^|\n;&<]{{0,200}}+<<< ?{_TYPED}"),
]


class _Word(NamedTuple):
    """An argument: a bare part, and then a part in quotes. Either may be empty."""

    start: int
    bare: str
    quoted_start: int
    quoted: str

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Convert offsets within the argument to offsets in the whole text."""
        shift = self.quoted_start - len(self.bare)
        return (
            start + (self.start if start < len(self.bare) else shift),
            end + (self.start if end <= len(self.bare) else shift),
        )


def command_passwords(scan: Scan) -> Iterator[Span]:
    found = (_PROGRAM.match(scan.lowered, at) for at in scan.find(_HINTS))
    programs = [match for match in found if match and match["name"] in PROGRAMS]
    for program, later in zip_longest(programs, programs[_OVERLAP:]):
        words = _arguments(scan.text, program.end(), later.start() if later else len(scan.text))
        for index, start, end in passwords_in(program["name"], [word.bare + word.quoted for word in words]):
            yield *words[index].span(start, end), placeholder("password")


def login_passwords(scan: Scan) -> Iterator[Span]:
    """Passwords in `-u NAME -p PASSWORD`. `-p` can also be a port, so the value must look like a password."""
    for match in _LOGIN.finditer(scan.text) if " -p " in scan.lowered else ():
        value = match[match.lastindex or 0]
        if looks_like_password(value) and not is_stand_in(value):
            yield *match.span(match.lastindex or 0), placeholder("password")


def piped_passwords(scan: Scan) -> Iterator[Span]:
    """Passwords piped into a program that reads one from stdin, as `sudo -S` does."""
    for pattern in () if _STDIN_WORDS.isdisjoint(scan.words) else _PIPED:
        for match in pattern.finditer(scan.text):
            if not is_stand_in(match["value"]):
                yield *match.span("value"), placeholder("password")


def argument_passwords(arguments: Sequence[str]) -> Iterator[tuple[int, Span]]:
    """The passwords in a list of strings that may be a command, each with the index of its string."""
    for index, (argument, value) in enumerate(pairwise(arguments)):
        program = re.split(r"[/\\]", argument[-40:])[-1].lower().removesuffix(".exe")
        if index < MAX_ARGUMENTS and program in PROGRAMS:
            following = arguments[index + 1 : index + 1 + MAX_ARGUMENTS]
            for offset, start, end in passwords_in(program, following):
                yield index + 1 + offset, (start, end, placeholder("password"))
        elif argument[:1] == "-" and value[:1] != "-" and is_secret(argument, value):
            yield index + 1, (0, len(value), placeholder("secret"))


def _arguments(text: str, start: int, limit: int) -> list[_Word]:
    """The arguments after a program's name. The first separator tells shell, JSON and YAML syntax apart."""
    quote = QUOTE.match(text, start)
    start = quote.end() if quote else start
    for gap in _GAPS[1:] if quote else _GAPS:
        if gap.match(text, start):
            words = _words(text, start, gap)
            return list(islice(takewhile(lambda word: word.start < limit, words), MAX_ARGUMENTS))
    return []


def _words(text: str, position: int, gaps: re.Pattern[str]) -> Iterator[_Word]:
    while gap := gaps.match(text, position):
        bare = (_NUMBER if gaps is _GAPS[1] else _BARE).match(text, gap.end())
        word = _Word(gap.end(), bare[0] if bare else "", 0, "")
        position = word.start + len(word.bare)
        if quote := _OPENS_A_STRING.match(text, position):
            end = closing_quote(text, quote, limit=MAX_VALUE)
            if not text.startswith(quote[0], end):  # The string is cut off, or the quote ends an outer one.
                yield word._replace(
                    quoted_start=quote.end(), quoted=re.split(r"\s", text[quote.end() : end])[0]
                )
                return
            word = word._replace(quoted_start=quote.end(), quoted=text[quote.end() : end])
            position = end + len(quote[0])
        if position == word.start:
            return
        yield word
