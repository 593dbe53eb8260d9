"""Finds credentials labelled by structure: XML elements, YAML blocks, and name and value pairs."""

import re
from collections.abc import Iterator

from memories.rules.redaction.names import is_secret, is_stand_in, kind_of, looks_random
from memories.rules.redaction.patterns import NEWLINE, Q, Scan, Span, placeholder, quoted_at

_SPACE = rf"(?:(?:{NEWLINE}|[ \t]|\\t){{0,64}}+)"
_CONTENT = (
    rf"{_SPACE}(?:<!\[CDATA\[(?P<data>[^\n]{{1,512}}?)\]\]>|(?P<value>[^\s<][^<\n]{{0,512}}?)){_SPACE}<\\?/"
)
_NAME_KEY = rf"(?:name|key|field|type|variable){Q}?[ ]?[:=][ ]{{0,16}}{Q}?[\w.:/-]{{0,80}}"
_VALUE_KEY = rf"{Q}?(?:parameter|default)?value{Q}?[ ]{{0,8}}[:=][ ]{{0,8}}"
_SCALAR = r"(?P<value>[^\s\"'\\,}][^\s\"'\\]{0,512}?)(?=[\s\"'\\]|[,}]+(?:[\s\"'\\]|$)|$)"
_OTHER_ATTRIBUTES = rf"(?:[ ][\w:-]{{1,32}}={Q}[^\"'<>\\]{{0,200}}+{Q}){{0,4}}?"

# Pairs of patterns: the text before a name, and the text from the name to its value. If the second has no
# group, the value is the quoted string that follows it.
_FORMS = [
    # <password>x</password>
    (r"<[\w:.-]{0,80}", rf"{_OTHER_ATTRIBUTES}>{_CONTENT}"),
    (r"&lt;[\w:.-]{0,80}", r"&gt;(?P<value>[^\s&]{1,512}+)&lt;/"),
    # <property name="password">x</property>
    (rf"(?:name|key)={Q}[\w.:-]{{0,80}}", rf"{Q}>(?:{_SPACE}<value>)?{_CONTENT}"),
    # <name>password</name><value>x</value>
    (r"(?:name|key)>[\w.:-]{0,80}", rf"<\\?/[\w-]{{1,24}}>{_SPACE}<(?:[\w-]{{0,16}}value|string)>{_CONTENT}"),
    # `name: password` and then `value: x`, in YAML, JSON, HCL or attributes
    (_NAME_KEY, rf"{Q}?{_OTHER_ATTRIBUTES},?{_SPACE}{_VALUE_KEY}(?:(?={Q})|{_SCALAR})"),
    # `password: |` and then x, in YAML
    (r"", rf":[ ][|>][+-]?{NEWLINE}[ ]{{1,64}}(?P<value>[^\s\\]{{1,512}}+)(?={NEWLINE}|{Q}|$)"),
    # "--password", "x" in a list of arguments, and the same in YAML
    (rf"{Q}-[\w-]{{0,40}}", rf"{Q},{_SPACE}(?={Q}[^-])"),
    (rf"-[ ]{Q}?--[\w-]{{0,40}}", rf"{Q}?{NEWLINE}[ ]{{0,64}}-[ ](?!{Q}?-)(?:(?={Q})|{_SCALAR})"),
    # define("DB_PASSWORD", "x") and setPassword("x")
    (rf"(?:define|put|set\w{{0,12}}|fill|type)\([ ]?{Q}[\w.#-]{{0,80}}", rf"{Q},[ ]?(?={Q})"),
    (r"\.(?:set|with)\w{0,32}", rf"\((?={Q})"),
]
_COMPILED = [(re.compile(rf"(?:{before})$", re.I), re.compile(after, re.I)) for before, after in _FORMS]
_VALUE_FIRST = re.compile(
    rf"(?:-[ ]|[{{<](?:\w{{1,24}}[ ])?{_SPACE}){_VALUE_KEY}"
    rf"(?P<quote>{Q}?)(?P<value>[^\s\"'\\]{{1,128}}?)(?P=quote)"
    rf",?{_SPACE}{Q}?{_NAME_KEY}$",
    re.IGNORECASE,
)
_LOOK_BACK = 300

_SECRET_KIND = re.compile(rf"kind{Q}?: {Q}?Secret\b")
_LINE = re.compile(rf"(?:^|{NEWLINE})(?P<indent> *+)(?P<rest>(?:[^\r\n\\]|\\++(?![rn]))*+)")
_DATA = re.compile(rf"{Q}?(?:data|stringData){Q}?:(?: {{)?")
_ENTRY = re.compile(rf"{Q}?[\w.-]++{Q}?: ++{Q}?(?P<value>[^\"'\\]++)")


def paired_secret(text: str, name: str, start: int, end: int) -> Span | None:
    """The credential that belongs to the name whose last word lies between `start` and `end`."""
    floor = max(0, start - _LOOK_BACK)
    for before, after in _COMPILED:
        if (match := after.match(text, end)) and before.search(text, floor, start):
            group = match.lastgroup
            place = match.span(group) if group else quoted_at(text, match.end())
            return place and _span(text, name, *place)
    if text.find("alue", floor, start) >= 0 and (match := _VALUE_FIRST.search(text, floor, start)):
        return _span(text, name, *match.span("value"))
    return None


def _span(text: str, name: str, start: int, end: int) -> Span | None:
    value = text[start:end]
    # A form's caption stands where a value would: <string name="password">Password</string>.
    is_caption = value[:1].isupper() and kind_of(value[-64:]) and not looks_random(value)
    is_literal = value not in ("null", "true", "false", "None")
    return (
        (start, end, placeholder("secret"))
        if is_secret(name, value) and is_literal and not is_caption
        else None
    )


def kubernetes_secrets(scan: Scan) -> Iterator[Span]:
    """Finds every value in the data of a Kubernetes Secret, whatever its name."""
    if b"kind" not in scan.words or not _SECRET_KIND.search(scan.text):
        return
    start = 0
    for document in re.split(rf"(?={NEWLINE}---)", scan.text):
        if _SECRET_KIND.search(document):
            yield from ((start + a, start + b, placeholder("secret")) for a, b in _data_values(document))
        start += len(document)


def _data_values(document: str) -> Iterator[tuple[int, int]]:
    depth = None
    for line in _LINE.finditer(document):
        if depth is None or len(line["indent"]) <= depth:
            depth = len(line["indent"]) if _DATA.fullmatch(line["rest"]) else None
        elif (entry := _ENTRY.match(document, *line.span("rest"))) and not is_stand_in(entry["value"]):
            yield entry.span("value")
