import re
from collections.abc import Iterator

from memories.rules.redaction.names import is_secret, is_stand_in
from memories.rules.redaction.patterns import NEWLINE, Q, Scan, Span, placeholder

_GAP = rf"(?:{NEWLINE}|[ \t]){{1,64}}+"
# A shell or another SQL string may have turned one quote into several, as in '\''.
_LITERAL = r"[NE]?(?:[\\'\"]{0,7}'(?![\s,;)])(?P<single>(?:[^'\n\\]|''(?=\w)|\\(?![\\'])){1,256}+)[\\']"
_LITERAL += r"|\\{0,7}\"(?![\s,;)])(?P<double>[^\"\n\\]{1,256}+)\\{0,7}\")"
_ACCOUNT = r"[^\s;]{1,128}+"
_ROLE = rf"(?:user|role){_GAP}{_ACCOUNT}"
_GRANTEE = rf"(?:user|role|exists|to){_GAP}(?!is\b|be\b){_ACCOUNT}{_GAP}"
_CLAUSE = re.compile(
    rf"""(?:
        (?:(?:{_GRANTEE}identified|(?-i:IDENTIFIED))(?:{_GAP}(?:with|via){_GAP}{_ACCOUNT})?{_GAP}(?:by|as|using)(?:{_GAP}password)?{_GAP}
          | (?:with|encrypted|login|superuser|createdb|createrole|replication|set|{_ROLE})
            {_GAP}password(?:{_GAP}for{_GAP}{_ACCOUNT})?(?:[ ]?=[ ]?|{_GAP})
          | (?-i:PASSWORD)(?:{_GAP}|[ ]?=[ ]?(?=N)|(?=\())
          | password[ ]?=[ ]?(?=(?:password|crypt|md5|sha[12]?)\()
        )(?:\w{{0,8}}\()?{_LITERAL}
      | {_GRANTEE}identified{_GAP}by{_GAP}(?!(?:password|random|values|an?|the|its|their)\b)
        (?P<bare>[\w#$]{{1,128}}+)(?=[;\"'\\]|{_GAP}(?:default|account|quota|replace|profile|password)|\s*$)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_INSERT = re.compile(
    rf"into{_GAP}[^\s(]{{1,128}}+\s?\((?P<columns>[^()]{{1,1000}}+)\)(?:{_GAP})?values", re.I
)
_ROW_START = re.compile(rf",?(?:{_GAP})?\(")
_CELL = re.compile(
    rf"(?:{_GAP})?(?P<call>\w{{1,16}}\((?={Q}))?"
    rf"(?:N?(?P<quote>{Q})(?P<value>(?:''|(?!(?P=quote)).){{0,2000}}+)(?P=quote))?"
    r"(?(call)(?:[^()]|\([^()]{0,64}+\)){0,64}+\))(?:[^,()]|\([^()]{0,64}+\)){0,64}+[,)]"
)


def sql_passwords(scan: Scan) -> Iterator[Span]:
    if b"password" in scan.words or b"identified" in scan.words:
        for match in _CLAUSE.finditer(scan.text):
            group = match.lastgroup or 0
            if not is_stand_in(match[group]):
                yield *match.span(group), placeholder("password")
    if b"insert" in scan.words:
        for insert in _INSERT.finditer(scan.text):
            yield from _inserted(insert)


def _inserted(insert: re.Match[str]) -> Iterator[Span]:
    """The values in those columns of an INSERT that are named as credentials."""
    text, position = insert.string, insert.end()
    columns = [column.strip(" \n\\\"'`[]") for column in insert["columns"].split(",")]
    while row := _ROW_START.match(text, position):
        position = row.end()
        for column in columns:
            if not (cell := _CELL.match(text, position)):
                return
            position = cell.end()
            if is_secret(column, cell["value"]):
                yield *cell.span("value"), placeholder("password")
