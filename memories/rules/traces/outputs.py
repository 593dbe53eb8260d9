"""Decides whether a tool's output is a failure, and finds the line that says why."""

import json
import re
from typing import Any

from memories.transcript import ToolResult

_EDGE = 6000
_EXIT_CODE = re.compile(
    r"<(?:returncode|exit_code)>(-?\d{1,9})</\w+>"
    r"|^\W{0,2}(?:Error: )?(?:(?:the )?(?:command|process) (?:exited|finished|failed|completed) with )?"
    r"(?:exit[ _]?(?:code|status)|return ?code|(?<=with )code)[:= ]+(-?\d{1,9})\b[.\])]*",
    re.I,
)
_EXIT_FIELDS = ("exit_code", "exitCode", "returncode", "return_code", "exit_status")
_WRAPPING = re.compile(r"\x1b\[[\d;]*[A-Za-z]|</?(?:output|stdout|stderr|error|tool_use_error|output_\w+)>")
_PREAMBLE = re.compile(r"(?:Output|Wall time|Chunk ID|Original token count|Observation):[\w .]*$", re.I)
_REFUSAL = re.compile(
    r"\buser (?:doesn't|does not|didn't|did not) (?:want to|allow|approve)"
    r"|\buser (?:has )?(?:rejected|denied|declined|refused|cancell?ed|aborted)\b"
    r"|(?:rejected|denied|declined|interrupted|cancell?ed|aborted) by (?:the )?user\b"
    r"|requested permissions? to .{0,200}granted|permission to use .{0,200}denied",
    re.I,
)
_TROUBLE = (
    r"not found|no such |cannot |can't |could not |couldn't |unable to |denied|not permitted|invalid "
    r"|illegal |unrecognized |unknown (?:option|predicate|command|flag)|missing |syntax error|unexpected "
    r"|failed|refused|timed out|requires an argument|is a directory|not a directory|file exists|must "
    r"|may not |extra operand|no module named|not specified|not known|unmatched |read error|no space left"
    r"|does not exist|is not a \w+ command"
)
_EXCEPTION = re.compile(
    r"(?:E {2,}|Uncaught |Caused by: )?(?:\w+\.)*"
    r"((?:[A-Z]\w*)?(?:Error|Exception)(?: \[\w+\])?(?:: .*|$)|(?<=\.)(?:[A-Z]\w+|error): .*)"
)
_LABELLED = re.compile(
    r"(?:(?:\w+ )?(?:error|fatal|exception|panic|failed|failure)(?:\[\w+\])?\s?:"
    r"(?!\s*(?:0|none|null|false)\b)"
    r"|\[(?:error|fatal)\]|npm (?:ERR!|error)|ERR_\w+|(?-i:E: |ERROR )"
    r"|error (?:executing|running|calling|invoking|while|occurred)\b|an error occurred|failed to "
    r"|(?:HTTP\S* (?:error )?)[45]\d\d\b"
    r"|[45]\d\d (?:bad|unauth|forbid|not |too many|internal|service|client))",
    re.I,
)
_DIAGNOSTIC = re.compile(rf"(?:/[\w./-]+/)?[a-z][\w+-]*(?:\d\.\d+)?: (?!warning).*?(?i:{_TROUBLE})")
_SHELL_SYNTAX = re.compile(r"(?:^|: )(?:-c|eval): line \d+: ((?:syntax error|unexpected EOF).*)")
_COMPILER = re.compile(r"\S+?[:(]\d+[\d:,)]* ?-? (?:fatal )?(error\b.*)")
_TESTS_FAILED = re.compile(
    r"(?:=+ |Tests?: +|test result: )?(?:[1-9]\d* (?:failed|failing)\b|FAILED\b)|--- FAIL"
)
_BARE = re.compile(
    r"(?:[\w'-]+ ){0,4}(?:not found|does not exist|(?:permission|access) denied|timed out|limit exceeded"
    r"|unauthorized|forbidden|connection refused)\b[^\n]{0,80}",
    re.I,
)
TESTS_FAILED = "tests failed"


def failed(result: ToolResult) -> bool:
    """Whether the call failed, by `is_error`, else exit code, else text. A user's denial is no failure."""
    if result.is_error is False or refused(result.text):
        return False
    if result.is_error:
        return True
    code, lines = unwrap(result.text)
    return code != 0 if code is not None else _reads_as_failure(lines)


def refused(text: str) -> bool:
    return bool(_REFUSAL.search(text[:300].lstrip().partition("\n")[0]))


def unwrap(text: str) -> tuple[int | None, list[str]]:
    """The exit code, if the text has one, and the lines at both ends of what the tool itself printed."""
    code = None
    if text.lstrip().startswith("{") and (fields := _json_object(text)) is not None:
        code, text = _read_fields(fields)
    elif text.lstrip().startswith(("<tool_use_error>", "<error>")):
        code = 1
    if len(text) > 2 * _EDGE:
        text = text[:_EDGE].rpartition("\n")[0] + "\n" + text[-_EDGE:]
    lines = [line.rstrip()[:1000] for line in _WRAPPING.sub("", text).splitlines() if line.strip()]
    for index in [*range(min(len(lines), 4)), *([-1] if lines else [])]:
        if code is None and (match := _EXIT_CODE.search(lines[index])):
            code = int(match[1] or match[2])
            lines[index] = lines[index][match.end() :].lstrip(" :")
    return code, [line for line in lines if line and not _PREAMBLE.match(line)]


def error_line(text: str, *, known_failure: bool = False) -> str:
    """The line that best names the error. For a known failure with short output, it may be the first line."""
    code, lines = unwrap(text)
    if known_failure and not lines and (fields := _json_object(text)):
        by_field = list(errors.values()) if isinstance(errors := fields.get("errors"), dict) else []
        message = _message({name.lower(): value for name, value in fields.items()}) or _message(by_field)
        lines = message.splitlines()[:2]
    if lines and (wrapped := re.match(r"<exception>.*?(timed out.*?)?(?:</exception>|$)", lines[0])):
        return f"command {wrapped[1]}" if wrapped[1] else re.sub(r"</?exception>", "", lines[0])
    if line := _exception(lines) or _complaint(lines):
        return line
    if any(_TESTS_FAILED.match(line) for line in lines[-6:]):
        return TESTS_FAILED
    if not 0 < len(lines) <= 2:
        return ""
    troubled = (line for line in lines if re.search(_TROUBLE, line[:200].lower()) or _BARE.fullmatch(line))
    progress = re.match(r"[A-Za-z]+ing ", lines[0])
    return next(troubled, lines[0] if (known_failure or code) and not progress else "").strip()


def _exception(lines: list[str]) -> str:
    """The last exception in the lines, or "". In a traceback, that is the unhandled one."""
    for line in reversed(lines):
        if (match := _EXCEPTION.fullmatch(line)) and not match[1].startswith("Error"):
            return match[1]
    return ""


def _complaint(lines: list[str]) -> str:
    for line in lines:
        if match := _SHELL_SYNTAX.search(line) or _COMPILER.match(line):
            return match[1]
        if re.match(r"npm (?:ERR!|error) (?:code|errno|syscall|path)\b|\S+ ?\S*:$", line) and len(lines) > 1:
            continue
        if _LABELLED.match(line.lstrip()) or _DIAGNOSTIC.match(line):
            return line.strip()
    return ""


def _reads_as_failure(lines: list[str]) -> bool:
    """Whether the output looks like a failure. Only its ends count, as a printed file may say anything."""
    if not lines:
        return False
    first = lines[0]
    if _LABELLED.match(first) or _EXCEPTION.fullmatch(first) or first.startswith("<exception>"):
        return True
    if len(lines) == 1 and _BARE.fullmatch(first) and not re.match(r"(?:no|0) ", first, re.I):
        return True
    traced = any(line.startswith(("Traceback (most recent", "    at ", "\tat ")) for line in lines)
    if traced and any(_EXCEPTION.fullmatch(line) for line in lines[-15:]):
        return True
    ends = [*lines[:2], *lines[-2:]]
    return any(
        _DIAGNOSTIC.match(line)
        or _SHELL_SYNTAX.search(line)
        or _TESTS_FAILED.match(line)
        or _COMPILER.match(line)
        or line.startswith(("npm ERR!", "npm error", "fatal: ", "E: "))
        for line in ends
    )


def _json_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _read_fields(fields: dict[str, Any]) -> tuple[int | None, str]:
    """The exit code and output of a JSON result. `"status": "failed"` is data, as in a looked-up payment."""
    metadata = fields.get("metadata")
    flat = {**metadata, **fields} if isinstance(metadata, dict) else fields
    printed = "\n".join(flat[k] for k in ("stdout", "output", "stderr") if isinstance(flat.get(k), str))
    error = _message(fields.get("error") or fields.get("errors"))
    for name in _EXIT_FIELDS:
        if isinstance(flat.get(name), int):
            return flat[name], printed or error
    statuses = [fields.get(name) for name in ("status", "status_code", "statusCode")]
    if (
        error
        or any(fields.get(name) is False for name in ("success", "ok"))
        or any(fields.get(name) is True for name in ("isError", "is_error", "error"))
        or any(status == "error" or (isinstance(status, int) and 400 <= status < 600) for status in statuses)
    ):
        reason = error or _message(fields)
        return 1, printed or (f"Error: {reason}" if reason else "")
    return None, printed


def _message(value: Any) -> str:
    for _ in range(4):
        if isinstance(value, list) and value:
            value = value[0]
        elif isinstance(value, dict):
            names = ("message", "msg", "detail", "reason", "text", "content", "code", "type")
            value = next((value[name] for name in names if value.get(name)), "")
    return value if isinstance(value, str) and value.lower() not in {"none", "null"} else ""
