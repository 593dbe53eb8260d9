"""Takes a tool's output out of its wrapping, and finds the line that says what went wrong."""

import json
import re
from typing import Any

from memories.rules.text import wordset
from memories.rules.traces.phrases import is_refusal, reports_failure

_EDGE = 6000
_EXIT_CODE = re.compile(
    r"<(?:returncode|exit_code)>(-?\d{1,9})</\w+>"
    r"|^\W{0,2}(?:Error: )?(?:(?:the )?(?:command|process) (?:exited|finished|failed|completed) with )?"
    r"(?:exit[ _]?(?:code|status)|(?:exit|rc)(?=[=:])|return ?code|(?<=with )code)[:= ]+(-?\d{1,9})\b[.\])]*",
    re.I,
)
_EXIT_FIELDS = ("exit_code", "exitCode", "returncode", "return_code", "exit_status")
_WRAPPING = re.compile(
    r"\x1b\[[\d;]*[A-Za-z]|</?(?:output|stdout|stderr|error|tool_use_error|output_\w+)>|^[│╷╵] ?"
    r"|<untrusted_context>\s*(?:Output: )?|</untrusted_context>|^Process Group PGID: \d+$",
    re.M,
)
_XML_FAULT = re.compile(
    r"<(?:[\w-]+:)?(?:(?:Fault|Error|ErrorResponse|Errors)(?: [^<>]*)?(?<!/)>(?!\s*(?:</|0<|false<))"
    r"|(?i:\w*(?:ack|status|result|severity)>(?:fail(?:ure|ed)?|error)<|title>[45]\d\d ))"
)
_XML_MESSAGE = re.compile(r"<(?:[\w-]+:)?(?:faultstring|\w*Message|Text|title)(?: [^<>]*)?>([^<>]+)", re.I)
_MESSAGE_FIELDS = (
    *("message", "msg", "errormessage", "errmsg", "detail", "reason", "faultstring", "text", "content"),
    *("title", "code", "type"),
)
_FAILED_STATE = re.compile(
    r"(?:\w+_)?(?:error|fail|failure|err|nok|ko|denied|refused)|invalid_\w+", re.IGNORECASE
)
_STATE_FIELDS = ("status", "statuscode", "resultcode", "result")
_ERROR_HOLDERS = ("error", "errors", "errormessages", "fault")
_OK_CODES = {"", "0", "200", "ok", "success", "none", "noerror", "no_error"}
# The fields of an API's error body. An object with few others is an error, and not a record that has one.
_ERROR_FIELDS = wordset(
    "code message msg detail details title type status statuscode errorcode errcode errmsg errormessage "
    "errortype errordescription error errors reason instance requestid traceid documentationurl moreinfo "
    "timestamp path data result fields success ok jsonrpc id param help description"
)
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
SHELL_SYNTAX = re.compile(r"(?:^|: )(?:-c|eval): line \d+: ((?:syntax error|unexpected EOF).*)")
_COMPILER = re.compile(r"\S+?[:(]\d+[\d:,)]* ?-? (?:fatal )?(error\b.*)")
_TESTS_FAILED = re.compile(
    r"(?:=+ |Tests?: +|test result: )?(?:[1-9]\d* (?:failed|failing)\b|FAILED\b)|--- FAIL"
)
TESTS_FAILED = "tests failed"


def refused(text: str) -> bool:
    line = text[:300].lstrip().partition("\n")[0].lower()
    return ("user" in line or "permission" in line) and bool(_REFUSAL.search(line))  # `in` is far quicker


def unwrap(text: str, *, may_be_record: bool = True) -> tuple[int | None, list[str]]:
    """The exit code, if the text has one, and the lines at both ends of what the tool itself printed.

    A record that was looked up may hold an error of its own. The answer to an action is never one.
    """
    code = None
    if text.lstrip().startswith(("{", "[{")) and (fields := _json_object(text)) is not None:
        code, text = _read_fields(fields, may_be_record)
    elif text.lstrip().startswith(("<tool_use_error>", "<error>")):
        code = 1
    elif text.lstrip().startswith("<") and _XML_FAULT.search(text[:400]):
        code, text = 1, f"Error: {found[1]}" if (found := _XML_MESSAGE.search(text[:_EDGE])) else text
    if len(text) > 2 * _EDGE:
        text = text[:_EDGE].rpartition("\n")[0] + "\n" + text[-_EDGE:]
    lines = [line.rstrip()[:1000] for line in _WRAPPING.sub("", text).splitlines() if line.strip()]
    for index in [*range(min(len(lines), 4)), *([-1] if lines else [])]:
        if code is None and (match := _EXIT_CODE.search(lines[index])):
            code = int(match[1] or match[2])
            lines[index] = lines[index][match.end() :].lstrip(" :")
    return code, [line for line in lines if line and not _PREAMBLE.match(line)]


def has_exit_field(text: str) -> bool:
    """Whether the text is the JSON in which a harness wraps a command's output."""
    fields = _json_object(text) or {}
    return not fields.keys().isdisjoint((*_EXIT_FIELDS, "stdout", "output"))


def error_line(text: str, *, known_failure: bool = False) -> str:
    """The line that best names the error. For a known failure with short output, it may be the first line."""
    code, lines = unwrap(text, may_be_record=not known_failure)
    if known_failure and not lines and (fields := _json_object(text)):
        lines = _message({name.lower(): value for name, value in fields.items()}).splitlines()[:2]
    if lines and (wrapped := re.match(r"<exception>.*?(timed out.*?)?(?:</exception>|$)", lines[0])):
        return f"command {wrapped[1]}" if wrapped[1] else re.sub(r"</?exception>", "", lines[0])
    if line := _exception(lines) or _complaint(lines):
        return line
    if any(_TESTS_FAILED.match(line) for line in lines[-6:]):
        return TESTS_FAILED
    if not 0 < len(lines) <= 2:
        return next(filter(reports_failure, lines), "").strip() if known_failure else ""
    troubled = (
        line
        for line in lines
        if re.search(_TROUBLE, line[:200].lower()) or (known_failure and is_refusal(line))
    )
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
        if match := SHELL_SYNTAX.search(line) or _COMPILER.match(line):
            return match[1]
        if re.match(r"npm (?:ERR!|error) (?:code|errno|syscall|path)\b|\S+ ?\S*:$", line) and len(lines) > 1:
            continue
        if _LABELLED.match(line.lstrip()) or _DIAGNOSTIC.match(line):
            return line.strip()
    return ""


def complains(line: str) -> bool:
    """Whether the line is a program's, a compiler's or a test runner's report of a failure."""
    found = _DIAGNOSTIC.match(line) or _COMPILER.match(line) or _TESTS_FAILED.match(line)
    return bool(found or SHELL_SYNTAX.search(line))


def is_labelled(line: str) -> bool:
    """Whether the line calls itself an error, or is an exception."""
    return bool(_LABELLED.match(line) or _EXCEPTION.fullmatch(line) or line.startswith("<exception>"))


def ends_in_traceback(lines: list[str]) -> bool:
    traced = any(line.startswith(("Traceback (most recent", "    at ", "\tat ")) for line in lines)
    return traced and any(_EXCEPTION.fullmatch(line) for line in lines[-15:])


def _json_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict) and "errorCode" in value[0]:
        value = value[0]
    return value if isinstance(value, dict) else None


def _read_fields(fields: dict[str, Any], may_be_record: bool) -> tuple[int | None, str]:
    """The exit code and output of a JSON result. `"status": "failed"` is data, as in a looked-up payment."""
    metadata = fields.get("metadata")
    flat = {**metadata, **fields} if isinstance(metadata, dict) else fields
    printed = "\n".join(flat[k] for k in ("stdout", "output", "stderr") if isinstance(flat.get(k), str))
    named = {re.sub(r"[\W_]", "", name.lower()): value for name, value in fields.items()}
    error = (
        _message(next(filter(None, map(named.get, _ERROR_HOLDERS)), ""))
        or _field_error(named.get("errors"))
        or _mutation_error(fields)
    )
    for name in _EXIT_FIELDS:
        if isinstance(flat.get(name), int):
            return flat[name], printed or error
    if any(named.get(name) is True for name in ("success", "ok")):
        return 0, printed
    is_record = may_be_record and _is_record(named)
    if _is_flagged(named, is_record) or (not is_record and (error or _is_error_body(named))):
        reason = error or _message(named)
        return 1, printed or (f"Error: {reason}" if reason else "")
    return None, printed


def _is_record(named: dict[str, Any]) -> bool:
    """Whether the object is something that was looked up, such as a job, which has an error of its own."""
    has_id = any(name.endswith("id") and name not in ("requestid", "traceid") for name in named)
    return (
        has_id and "jsonrpc" not in named and not named.keys().isdisjoint({"status", "state", "conclusion"})
    )


def _is_flagged(named: dict[str, Any], is_record: bool) -> bool:
    if any(named.get(name) is True for name in ("iserror", "error")):
        return True
    if any(named.get(name) is False for name in ("success", "ok")):
        return True
    says_so = any(_FAILED_STATE.fullmatch(str(named.get(name))) for name in _STATE_FIELDS)
    is_http = any(re.fullmatch(r"[45]\d\d", str(named.get(name))) for name in ("status", "statuscode"))
    return (says_so or is_http) and not (is_record and len(named) > 3)


def _field_error(errors: Any) -> str:
    """The first complaint, where they are listed under the names of the fields at fault."""
    return _message(list(errors.values())) if isinstance(errors, dict) else ""


def _mutation_error(fields: dict[str, Any]) -> str:
    """GraphQL's mutations report a refusal inside `data`, under a name such as `userErrors`."""
    data = fields.get("data")
    payloads = [each for each in data.values() if isinstance(each, dict)] if isinstance(data, dict) else []
    errors = (each[name] for each in payloads for name in each if name.lower().endswith("errors"))
    return next(filter(None, map(_message, errors)), "")


def _is_error_body(named: dict[str, Any]) -> bool:
    """Whether it is little more than a code and a message, of which either says that the call failed."""
    if len(named.keys() - _ERROR_FIELDS) > 1 or named.get("data") or "id" in named:
        return False
    message = _message({name: value for name, value in named.items() if name not in ("code", "type")})
    codes = [str(named[name] or "").lower() for name in ("errorcode", "errcode") if name in named]
    is_status = re.fullmatch(r"[45]\d\d+|-\d+", str(named.get("code")))
    coded = bool(message) and (bool(is_status) or not _OK_CODES.issuperset(codes))
    return coded or is_refusal(message) or is_refusal(str(named.get("code") or "").replace("_", " "))


def _message(value: Any) -> str:
    for _ in range(4):
        if isinstance(value, list) and value:
            value = value[0]
        elif isinstance(value, dict):
            value = next(filter(None, map(value.get, _MESSAGE_FIELDS)), "")
    return value if isinstance(value, str) and value.lower() not in {"none", "null"} else ""
