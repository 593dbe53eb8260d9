import re
from collections.abc import Iterator

from stdnum import iban, luhn

from memories.rules.redaction.patterns import WORD_START, Scan, Span, any_of, placeholder

# The letters of an email address. Scripts without spaces are left out: they would match a whole sentence.
_LETTER = "A-Za-z0-9\u00c0-\u024f\u0370-\u052f"
# In a URL the at sign is %40, and %2540 where one URL is inside another.
_DOMAIN = re.compile(
    rf"(?:@|%(?:25)?40)(?:[{_LETTER}-]{{1,63}}+\.){{1,8}}(?P<top>[A-Za-z]{{2,24}}+)(?![0-9_(])"
)
# In JSON text, an accented letter may be written as an escape.
_MAILBOX_BACKWARDS = re.compile(rf"(?:[0-9a-f][c-f]00u\\|[{_LETTER}_.%+-]){{1,64}}+(?:'[ODod](?![\w]))?")
_LINE_PREFIX = re.compile(r"(?:.*-)?\d+-")
_ESCAPE = re.compile(r"[nrt]|u[0-9a-f]{4}")
_FILE_TYPES = frozenset(
    {"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "service", "socket", "timer"}
)
# Matches up to the last percent-escape that cannot be part of a mailbox (any except + - . _).
_URL_BEFORE_MAILBOX = re.compile(r".*%(?:25)?+(?!2[BDE]|5F)[0-7][0-9A-F]", re.IGNORECASE)
_REMOTE_PATH = re.compile(r":[~/]|:[\w.-]{1,64}/")

_NUMBER_HINT = re.compile(r"[0-9](?:[0-9]{12}|[0-9][ -][0-9]{4})")
# Boundaries that keep a number from matching inside a longer id, path or decimal.
START = rf"{WORD_START}(?<![_/])(?<![0-9][.,:-])(?<![A-Za-z]-)"
END = r"(?![A-Za-z0-9_]|[.:-][0-9]|-[A-Za-z])"
_NUMBER = re.compile(
    rf"""(?=[0-9]){START}(?:
        (?P<card>[2-6]\d{{12,18}}
            | [2-6]\d{{3}}(?P<gap>[ -])(?:\d{{4}}(?P=gap)\d{{4}}(?P=gap)\d{{4}}|\d{{6}}(?P=gap)\d{{4,5}}))
      | (?P<ssn>\d{{3}}-\d\d-\d{{4}})
    ){END}""",
    re.ASCII | re.VERBOSE,
)
_LABELLED_SSN = re.compile(
    r"(?:ssn|social security)(?:[ _]?(?:number|no))?(?: is)?[\\\"':=. ]{1,8}"
    rf"(?P<number>\d(?:[ .-]?\d){{6,14}}){END}",
    re.ASCII | re.IGNORECASE,
)
_ID_LABEL = re.compile(
    r"(?:(?:order|item|product|tracking|invoice|trace|ticket|serial|isbn|sku)[ _-]?(?:ids?|number|no)?"
    rf"|{any_of(['订单', '订单号', '单号', '编号', '注文番号', '주문번호'])}[是为は는]?)\W{{0,6}}$",
    re.IGNORECASE,
)
_ISSUER = re.compile(
    r"4(?:\d{15}|\d{18}|\d{12})|(?:5[0-8]|2[2-7]|35)\d{14}|3[47]\d{13}|3[0689]\d{12}|6\d{15,18}"
)

_IBAN_HINT = re.compile(r"[A-Z][A-Z][0-9][0-9] ?[A-Z0-9]{4}")
_IBAN = re.compile(rf"{WORD_START}[A-Z]{{2}}\d\d(?: ?[A-Z0-9]{{4}}){{2,7}}(?: ?[A-Z0-9]{{1,3}})?\b", re.ASCII)


def emails(scan: Scan) -> Iterator[Span]:
    """Yield email addresses. Reading back from each domain is far quicker than trying every word."""
    text, done = scan.text, 0
    for domain in _DOMAIN.finditer(text) if "@" in text or "%40" in text or "%2540" in text else ():
        start = _mailbox_start(text, at=domain.start(), floor=done)
        mailbox = text[start : domain.start()]
        is_host = mailbox == "git" or text.endswith("://", 0, start) or _REMOTE_PATH.match(text, domain.end())
        if mailbox and not is_host and domain["top"] not in _FILE_TYPES:
            done = domain.end()
            yield start, done, placeholder("email")


def account_numbers(scan: Scan) -> Iterator[Span]:
    text = scan.text
    for match in _IBAN.finditer(text) if _IBAN_HINT.search(text) else ():
        if length := _iban_length(match[0]):
            yield match.start(), match.start() + length, placeholder("iban")
    for match in _NUMBER.finditer(text) if _NUMBER_HINT.search(text) else ():
        if (match["ssn"] or _is_card(match[0])) and not follows_id_label(text, match.start()):
            yield *match.span(), placeholder("ssn" if match["ssn"] else "card")
    if "ssn" in scan.lowered or b"social" in scan.words:
        yield from ((*match.span("number"), placeholder("ssn")) for match in _LABELLED_SSN.finditer(text))


def account_number_kind(key: str, value: str) -> str | None:
    """Classifies a JSON value as "card", "ssn" or None, using its key as context."""
    if value.isascii() and value.isdigit() and _is_card(value) and not follows_id_label(key, len(key)):
        return "card"
    match = _LABELLED_SSN.search(f"{key[-32:]}:{value}")
    return "ssn" if match and match["number"] == value else None


def follows_id_label(text: str, at: int) -> bool:
    return _ID_LABEL.search(text, max(0, at - 24), at) is not None


def _is_card(number: str) -> bool:
    """Whether the number is in a card issuer's range and passes Luhn, which alone admits one id in ten."""
    digits = re.sub("[ -]", "", number)
    return bool(_ISSUER.fullmatch(digits) and luhn.is_valid(digits))


def _mailbox_start(text: str, *, at: int, floor: int) -> int:
    backwards = _MAILBOX_BACKWARDS.match(text[max(floor, at - 66) : at][::-1])
    start = at - (backwards.end() if backwards else 0)
    if text.endswith("\\", 0, start) and (escape := _ESCAPE.match(text, start, at)):
        start = escape.end()
    if text[at] == "%" and (before := _URL_BEFORE_MAILBOX.match(text, start, at)):
        start = before.end()
    # A decorator has no mailbox, though a diff puts "+" before it and grep puts "22-".
    return at if _LINE_PREFIX.fullmatch(text, start, at) else at - len(text[start:at].lstrip("+-.%"))


def _iban_length(candidate: str) -> int:
    """The length of the valid IBAN at the start, or 0. The candidate may end in a stray upper-case word."""
    groups = candidate.split(" ")
    readings = (" ".join(groups[:count]) for count in range(len(groups), 0, -1))
    return next((len(reading) for reading in readings if iban.is_valid(reading, check_country=False)), 0)
