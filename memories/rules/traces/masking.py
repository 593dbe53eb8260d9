"""Masks what varies in an error message, so that occurrences of one error are equal."""

import re

from memories.rules.traces.outputs import error_line

MASK = "…"
_MAX_LENGTH = 130
_QUOTES = "\"'`"
_LABEL = re.compile(
    r"^(?:(?:tool )?(?:error|fatal|exception)(?: (?:executing|running|calling|invoking)[\w ]{0,40})?\s?:"
    r"|\[(?:error|fatal)\]|npm (?:ERR!|error)|E:|ERROR |(?:\S*/)?(?:ba|z|da)?sh:(?: line \d+:| ?\d+:)?|\s)+",
    re.I,
)
# A name after one of these words, as in "module 'yaml'", decides the fix, so it is not masked.
_VOCABULARY = re.compile(
    r"(?:module|named|attribute|import name|option|argument|parameter|field|property|column|table|script"
    r"|package|predicate|command|flag|header|scope|variable|fixture|target|use|run|mean|must be|one of)s?"
    r"\W{0,4}$",
    re.I,
)
# But there is no end of wrong names in queries and calls. Those are masked, to make one lesson of them all.
_OF_DATA = r"(?:column|table|relation|field|property|argument|parameter)"
_QUOTED_NAME = r"""["'`]?(?P<name>[A-Za-z_][\w.]*)["'`]?"""
_WRONG_NAME = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?:no such|unknown|ambiguous|invalid|unexpected|unrecognized|cannot query)(?: keyword)? {_OF_DATA}"
        rf"(?: name)?(?:: | (?=\W)){_QUOTED_NAME}",
        rf"{_OF_DATA}(?: reference)? {_QUOTED_NAME}(?: of relation \S+| in [\w ]{{1,20}})?"
        r" (?:does(?: not|n't) exist|not found|is ambiguous|must appear in)",
        rf"(?:entry for table|no column named|unrecognized name:) {_QUOTED_NAME}",
    )
]
_PART = re.compile(r"""(?<!\w)(?:`[^`']*[`']|'[^']*'|"[^"]*"|‘[^’]*’)(?!\w)|[^\s,;()\[\]{}]+""")
_NAME = re.compile(r"[@-]{0,2}[A-Za-z_][\w.:/-]{0,40}(?:\(\))?")
_CODE = re.compile(
    r"(?:TS|CS|E|ORA-|SQLSTATE)\d{3,5}|utf-?8|sha\d+|base64|(?:python|pip|sqlite|oauth|s|ipv)\d"
)
_FILE = re.compile(r"[\w*-]*\.(?:[a-z]{1,4})")
_ABSENT = r"(?:was |is )?(?:not (?:found|available)|does not exist|already exists)"
_OS_ERROR = re.compile(
    r"([a-z][\w-]*: )?.*?\b(no such file or directory|is a directory|not a directory|file exists)\b", re.I
)


def error_key(text: str) -> str:
    """The masked error in a raw tool output, the same for every tool; "" if there is no error line."""
    return mask(line) if (line := error_line(text)) else ""


def wrong_name(line: str) -> str:
    """The column, table or argument that the error says there is not; "" for any other error."""
    return found["name"] if (found := _find_wrong_name(line)) else ""


def _find_wrong_name(line: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.search(line[:500]) for pattern in _WRONG_NAME)), None)


def mask(line: str) -> str:
    if found := _find_wrong_name(line):
        line = (
            f"{line[: found.start('name')].rstrip(_QUOTES)}{MASK}{line[found.end('name') :].lstrip(_QUOTES)}"
        )
    message = _first_sentence(_canonical(_LABEL.sub("", line)))
    message = re.sub(rf"(?<=\w )(?:[A-Z][a-z]+ )+(?={_ABSENT})", "", message)
    message = _PART.sub(_mask_part, message)
    message = re.sub(rf"\s*\([^()]*{MASK}[^()]*\)|(?: (?:at|on|in))? (?:line|position) {MASK}:?", "", message)
    message = re.sub(rf"{MASK}(?:[\s,:]*{MASK})+", MASK, message)
    message = re.sub(rf"{MASK} (?={_ABSENT})|^{MASK}: |: {MASK}$", "", message)
    message = " ".join(message.split()).strip(" .:!")
    if len(message) > _MAX_LENGTH:
        message = f"{message[: _MAX_LENGTH - 2].rpartition(' ')[0]} {MASK}"
    return message if re.search(r"[^\W\d]{2}", message) else ""


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=[\w'`)]{2})\. +(?=[A-Z])", text, maxsplit=1)[0]


def _canonical(message: str) -> str:
    """Normalizes errors that runtimes word in several ways, or that embed a user's own text."""
    if match := re.search(r"No module named '?(\w[\w.]*)", message):
        return f"ModuleNotFoundError: no module named '{match[1]}'"
    if match := re.match(r"command not found: (\S+)|(\S+): (?:command )?not found$", message):
        return f"{(match[1] or match[2]).rsplit('/', 1)[-1]}: command not found"
    if not re.match(r"\w+Error", message) and (match := _OS_ERROR.match(message)):
        reason = match[2].lower()
        return reason if reason.startswith("no such") else f"{match[1] or ''}{reason}"
    if re.match(r"(?:Sorry: )?IndentationError", message):
        return "IndentationError"
    message = re.sub(r"\[Errno -?\d+\] |(?<=\w) at line \d+:.*", "", message)
    message = re.sub(r"\b(near|looking for matching|unexpected character) .*", rf"\1 {MASK}", message)
    return re.sub(r"\b[A-Z][A-Z_\d]+(?=, but )", MASK, re.sub(r"^/\S+/(?=[\w.-]+: )", "", message))


def _mask_part(match: re.Match[str]) -> str:
    part, before, after = match[0], match.string[: match.start()], match.string[match.end() :]
    named = bool(_VOCABULARY.search(before[-30:]))
    if len(part) > 1 and part[0] in "`'\"‘":
        name = part[1:-1]
        named = named or bool(re.search(r"(?:one of|must be) .*(?:,|or) $", before))
        named = named or name.startswith("-") or (before.endswith(" from ") and "import name" in before)
        named = named or part[0] == part[-1] == "`" or bool(re.match(r" is (?:a )?required", after))
        plain = _NAME.fullmatch(name) or (part[-1] == "`" and re.fullmatch(r"[a-z][a-z -]{1,40}", name))
        return f"'{name}'" if named and plain and not re.search(r"\d{3}", name) else MASK
    word = part.rstrip(".:!?")
    if after.startswith(" command not found") or not _varies(word, before, after, named=named):
        return part.lower() if re.fullmatch(r"[A-Z][a-z'-]*", word) else part
    return MASK + part[len(word) :]


def _varies(word: str, before: str, after: str, *, named: bool) -> bool:
    if re.fullmatch(r"[45]\d\d", word):
        after_label = re.search(r"(?:http\S*|status|code|error):? $", before, re.I)
        return not (after_label or (not before and re.match(r" [A-Z]", after)))
    if _CODE.fullmatch(word) or (named and _NAME.fullmatch(word) and not re.search(r"\d{3}|/", word)):
        return False
    if re.search(r"[\d/\\@$#=]", word) or _FILE.fullmatch(word) or word.startswith("__main__."):
        return True
    return bool(before and re.match(rf" {_ABSENT}", after) and re.search(r"[_.]|[A-Z]{4}", word))
