"""Finds credentials with a standard format or position: private keys, JWTs, HTTP headers and URLs."""

import re
from collections.abc import Iterator

from memories.rules.redaction.names import is_stand_in, looks_like_key, looks_random
from memories.rules.redaction.patterns import WORD_START, Q, Scan, Span, placeholder

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{0,50}-----"
    r"|(?:(?:\s|\\++[nr])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]++))*+)"  # cut short
)
_JWT = re.compile(
    rf"{WORD_START}eyJ[\w-]{{5,}}+(?P<signed>\.[\w-]{{2,}}+\.[\w-]*+(?:\.[\w-]{{16,}}+)*+)?", re.A
)
_SCHEME = re.compile(
    r"(?:[Bb]earer|BEARER|(?i:authorization)[\\\"']{0,4} ?[:=] ?[\\\"']{0,4}"
    r"(?i:bearer|basic|(?:api-?)?(?:token|key)|bot|ssws|splunk|ntlm|negotiate))"
    r" {1,4}(?P<token>[\w~+/-]++(?:\.[\w~+/-]++)*+=*+)",
    re.ASCII,
)
# The next word of a sentence, as in "Bearer authentication".
_NOT_A_TOKEN = re.compile(r"[A-Z]?[a-z]{1,15}(?:[_/-][a-z]{1,15})?|[A-Z_]{1,24}|.{0,5}")
_COOKIES = re.compile(rf"cookie{Q}?: ?{Q}?(?P<pairs>(?:[\w.-]{{1,64}}+=[^\s;\"'\\]*+(?:; ?)?)++)", re.I)
_BASIC_AUTH = re.compile(
    rf"(?:auth ?= ?|BasicAuth|\.login|\.auth)\({Q}[^\"'\n]{{1,128}}+{Q}, ?"
    rf"{Q}(?P<password>[^\"'\\\n]{{1,128}}+)"
)

_URL_PASSWORD = re.compile(
    r"://[^\s:/\"'\[\]]{0,128}+:(?![$<{*\[]|\d{1,5}[?#,])(?P<password>[^\s/\"]{1,256})(?=@[\w\[])"
)
_URL_TOKEN = re.compile(r"://(?P<token>[A-Za-z0-9]{20,128}+)@")
# Connection strings of Go's MySQL driver and Oracle's JDBC driver, and a line of .pgpass.
_OTHER_ADDRESSES = {
    "@tcp(": re.compile(r":(?P<password>[^\s:\"']{1,128})@tcp\("),
    ":thin:": re.compile(r":thin:\w{1,64}+/(?P<password>[^\s@\"']{1,128}+)@"),
    ":5432:": re.compile(r":5432:(?!\d)[\w*-]{1,64}+:[\w*.-]{1,64}+:(?P<password>[^\s\"'\\]{1,128}+)"),
}
_PARAMETER = re.compile(
    r"(?:[?&;]|\\u0026)(?:(?P<signature>(?:[\w-]{1,16}[_-])?(?:sig|signature|hmac))|key|code|jwt|ticket)="
    r"(?P<value>[\w%+/=.~-]{8,}+)",
    re.IGNORECASE | re.ASCII,
)
_PARAMETER_WORDS = frozenset({b"sig", b"signature", b"hmac", b"key", b"code", b"jwt", b"ticket"})


def tokens(scan: Scan) -> Iterator[Span]:
    text = scan.text
    if "PRIVATE KEY" in text:
        yield from ((*match.span(), placeholder("private_key")) for match in _PRIVATE_KEY.finditer(text))
    if "eyJ" in text:
        yield from ((*match.span(), placeholder("jwt")) for match in _JWT.finditer(text) if match["signed"])


def header_secrets(scan: Scan) -> Iterator[Span]:
    text = scan.text
    if "bearer " in scan.lowered or "authorization" in scan.lowered:
        for match in _SCHEME.finditer(text):
            if not _NOT_A_TOKEN.fullmatch(match["token"]):
                yield *match.span("token"), placeholder("token")
    if b"cookie" in scan.words:
        for header in _COOKIES.finditer(text):
            for pair in re.compile(r"=([^\s;]++)").finditer(text, *header.span("pairs")):
                if looks_like_key(pair[1].replace("%", "")):
                    yield *pair.span(1), placeholder("secret")
    if "(" in text and ("auth" in scan.lowered or ".login(" in text):
        yield from _passwords(_BASIC_AUTH, text)


def url_secrets(scan: Scan) -> Iterator[Span]:
    text = scan.text
    if "@" in text and "://" in text:
        yield from _passwords(_URL_PASSWORD, text)
        for match in _URL_TOKEN.finditer(text):
            if looks_like_key(match["token"]):
                yield *match.span("token"), placeholder("token")
    for sign, pattern in _OTHER_ADDRESSES.items() if ":" in text else ():
        if sign in text:
            yield from _passwords(pattern, text)
    if "=" in text and not _PARAMETER_WORDS.isdisjoint(scan.words):
        for match in _PARAMETER.finditer(text):
            value = match["value"]
            if looks_random(value) if match["signature"] else looks_like_key(value) and "." not in value[-5:]:
                yield *match.span("value"), placeholder("token")


def _passwords(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    for match in pattern.finditer(text):
        if not is_stand_in(match["password"]):
            yield *match.span("password"), placeholder("password")
