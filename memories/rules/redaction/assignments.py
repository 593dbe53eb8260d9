"""A credential that follows its name: `password=x`, `--password x`, or "the password is x"."""

import re

from memories.rules.redaction.names import is_secret, kind_of, looks_like_password, looks_random
from memories.rules.redaction.patterns import (
    MAX_VALUE,
    NEWLINE,
    PLACEHOLDER_START,
    QUOTE,
    UNSPACED,
    Q,
    Span,
    any_of,
    placeholder,
    quoted_at,
)

_IS = any_of(["is", "was", "ist", "lautet", "est", "es", "é", "è", "är", "er", "adalah", "là", "это", "هي"])
_IS_UNSPACED = any_of(["是", "为", "為", "は", "는", "은", "คือ"])
_FOR = any_of(["for", "of", "für", "pour", "du", "de", "del", "para", "do", "da", "voor", "для", "от"])
_COLON = rf"(?::(?!:)|{any_of(['：', '＝'])})"
_GAP = r"[ \t\xa0]{0,8}"
_SIGN = re.compile(
    rf"(?P<quote>{Q})?(?:\]|\*\*|`)?(?:"
    rf"(?P<below>(?: {_IS})?:?{_GAP}{NEWLINE}{{1,2}}[ \t]{{0,64}}+)"
    rf"|(?P<sign>:[ ](?:!!\w{{1,8}}|&\w{{1,32}})[ ]"
    rf"|{_GAP}(?::[ ]?str ?=|=>|:=|\?=|=(?!=)|%3D|{_COLON}(?:\*\*(?= ))?){_GAP})"
    rf"|(?P<verb> {_IS}(?: now)?(?: ?:)? | ?{_IS_UNSPACED}{_COLON}? ?)"
    rf"|(?P<aside> \([^()\n]{{1,24}}\) ?:{_GAP}| {_FOR} [^\n:=,;]{{1,40}}?(?: {_IS}:?| ?:) "
    rf"| (?:to|[-–—]) | {{1,16}}\| )"
    rf"|(?P<space>[ \t]{{1,8}}|(?<=[{UNSPACED}])))",
    re.IGNORECASE,
)
_PLAIN = rf"[^\s\"'`\\{UNSPACED}“”«»]"
_BARE = re.compile(
    rf"(?:(?![,;&)}}\]<]){_PLAIN}|[,;&](?=(?:(?!=){_PLAIN}){{1,32}}+(?!{_PLAIN})))++",
)
_MARKED = re.compile(r"(?:`|\*\*|[“«「] ?)(?P<value>[^\s`“”«»「」*]{1,128}+)(?:`|\*\*| ?[”»」])")
_FLAG = re.compile(r"(?<![\w-])(?:--[\w-]+|-[a-z]*pass[a-z]*|-Pass[a-z]+)$")
_TEST_RESULT = re.compile(r"(?<![\w-])PASS ?:")
_DIRECTIVE = re.compile(r"(?:requirepass|masterauth)$")
_EXPRESSION = re.compile(r"[\[({]|[A-Za-z_][\w.]*+[\[(]|[A-Za-z_]\w*+(?:\.[A-Za-z_]++)++$|[rbfuNE]$")
_VARIABLE = re.compile(
    r"(?i:\w*(?:password|passwd|pwd|secret|token|key))|_*[a-z]+(?:_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+"
)
_KEYWORD = re.compile(
    r"none|null|nil|undefined|true|false|yes|no|str|string|bytes|int|bool|any|optional|secretstr|required"
    r"|await|new|not|lambda|bearer|basic|[|>][+-]?",
    re.IGNORECASE,
)
# What follows a flag in a sentence about it, or in a program's help.
_ABOUT_A_FLAG = re.compile(
    r"options?|flags?|arguments?|parameters?|switch|value|text|prompts?|requires|takes|instead|without"
    r"|an?|and|are|as|but|can|for|from|has|if|in|is|must|on|or|so|the|to|was|when|which|will|with",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_]+(?:-[a-z]+)?:?")


def assigned_secret(text: str, name: str, end: int) -> Span | None:
    """The credential after the name that ends at `end`."""
    if not (sign := _SIGN.match(text, end)) or _TEST_RESULT.search(name + sign[0]):
        return None
    is_flag = bool(sign["space"] and not sign["quote"] and (_FLAG.search(name) or _DIRECTIVE.search(name)))
    marked = _MARKED.match(text, sign.end())
    inside = marked.span("value") if marked else quoted_at(text, sign.end())
    bare = None if inside else _BARE.match(text, sign.end(), sign.end() + MAX_VALUE)
    if not (place := inside or (bare and (bare.start(), bare.start() + len(bare[0].rstrip("."))))):
        return None
    value = text[place[0] : place[1]]
    if not is_secret(name, value) or not (
        sign["sign"] or sign["verb"] or is_flag or _stands_out(sign, name, value)
    ):
        return None
    if marked and not (looks_random(value) or _WORD.fullmatch(value)):
        return None
    if bare and _is_code_or_prose(value, sign, is_flag=is_flag, after=text[place[1] : place[1] + 2]):
        return None
    # A number in JSON becomes a string, so that the JSON stays valid.
    around = sign["quote"] if bare and sign["quote"] and ":" in (sign["sign"] or "") else ""
    return *place, around + placeholder("secret") + around


def _stands_out(sign: re.Match[str], name: str, value: str) -> bool:
    """Whether the value looks like a secret by itself, for when no `=` or `:` ties it to the name."""
    if sign["below"] and re.search(r"[:=]", value):  # The next line is another assignment.
        return False
    if kind_of(name) == "password":
        is_quoted = sign["space"] and not sign["quote"] and QUOTE.match(sign.string, sign.end())
        return looks_like_password(value) or bool(is_quoted and " " not in value and looks_random(value))
    return kind_of(name) == "credential" and len(value) >= 12 and looks_like_password(value.replace("/", ""))


def _is_code_or_prose(value: str, match: re.Match[str], *, is_flag: bool, after: str) -> bool:
    sign = match[0].removeprefix(match["quote"] or "").removeprefix("]")
    if _EXPRESSION.match(value) or _KEYWORD.fullmatch(value):
        return True
    # `password=db_password` is code inside a call, and a literal on a command line or in a settings file.
    is_setting = (is_flag or sign in ("=", ": ")) and not after.startswith((",", ")"))
    if _VARIABLE.fullmatch(value) and (not is_setting or value.isupper() or _is_a_name(value)):
        return True
    if value.startswith("-") or PLACEHOLDER_START in value:
        return True
    if not _WORD.fullmatch(value):
        return False
    if is_flag:
        return len(sign) > 1 or _ABOUT_A_FLAG.fullmatch(value) is not None
    if "=" in sign:
        return after[:1] in (")", ",") or (sign.endswith(" ") and after.startswith(" "))
    return bool(match["verb"] or not value.isascii() or re.match(r" [\w(]|[),]", after))


def _is_a_name(value: str) -> bool:
    return (
        re.fullmatch(r"(?i)password|passwd|pwd|secret|token|(?:api|access|secret|private)_?key", value)
        is not None
    )
