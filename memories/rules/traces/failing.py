"""Decides whether a tool call failed. This is the one meaning of "error", in lessons, figures and pages.

A bank's own patterns decide first, then the format's flag, then an exit code. Without those the text is
read, in the light of the call: an error in a log that was printed is not the failure of the call that
printed it.
"""

import re
from collections.abc import Sequence

from memories.rules.text import wordset
from memories.rules.traces import shell
from memories.rules.traces.outputs import (
    SHELL_SYNTAX,
    complains,
    ends_in_traceback,
    has_exit_field,
    is_labelled,
    refused,
    unwrap,
)
from memories.rules.traces.phrases import (
    is_breakdown,
    is_http_error,
    is_refusal,
    reports_failure,
    reports_success,
)
from memories.rules.traces.tools import is_lookup, name_words
from memories.transcript import ToolCall, ToolResult, Transcript

# Programs whose exit code 1 is an answer: nothing found, or not the same.
_ANSWERING = wordset("grep egrep fgrep rg ag ack diff cmp test [ [[ pgrep")
_PRINTING = (shell.READERS - {"xargs"}) | wordset(
    "echo printf journalctl dmesg zcat zgrep bat history strings get-content select-string findstr jq yq"
)
_PRINTING_SUBCOMMANDS = wordset("log logs diff show blame grep view describe events tail status history list")
_OF_DOCUMENTS = wordset("read cat view open tail grep search log logs file document doc page comments")
# Tools that give people's words, which may be a complaint of their own.
_OF_PROSE = wordset("description body transcript note notes review reviews")
_REWRITING = wordset("translate summarize summarise transcribe")
_REPORTING = wordset("get fetch list status details info track poll wait http request api describe")
# "The card has been blocked" is the success of `block_card`.
_FORBIDDING = wordset("block lock reject decline refuse")
_OF_PAGES = wordset("browser browse navigate goto fetch scrape crawl web visit snapshot")
_ASKING = wordset("check availability available eligibility eligible is can has exists verify validate")
_RUNNING = wordset("python ipython repl interpreter cell code test tests build compile deploy lint")
_SHELLS = ("bash", "sh", "zsh", "sudo")
# git repeats the subject of a commit or a stash, which may be about an error.
_ECHOED_SUBJECT = re.compile(r"\[.+ [0-9a-f]{7,}\] |stash@\{|HEAD is now at ")
_FEW_LINES, _LAST_LINES = 3, 12


def failed(result: ToolResult, call: ToolCall | None = None) -> bool:
    """A call that a user denied did not fail, and nor did a search that found nothing."""
    if result.pattern:
        return True
    if result.is_error is False or refused(result.text):
        return False
    script = shell.script_of(call) if call else None
    if not result.is_error and _shows_document(result.text, call, script):
        return False
    name = call.name if call else ""
    code, lines = unwrap(result.text, may_be_record=script is not None or not _acts(name))
    if result.is_error or code is not None:
        is_answer = script is not None and code in (1, None) and _answers_no(shell.parse(script), lines)
        return bool(result.is_error or code) and not is_answer
    if not lines:
        return False
    if script is not None:
        return _command_failed(shell.parse(script), lines)
    if not (name and _RUNNING.isdisjoint(name_words(name))) and not is_lookup(name):
        return _ran_badly(lines) or (len(lines) == 1 and is_refusal(lines[0]))
    return _service_refused(name, lines)


def with_patterns(transcript: Transcript, phrases: Sequence[str]) -> Transcript:
    """Mark each result with the first of a bank's `error_patterns` that it holds, whatever their case."""

    def marked(result: ToolResult) -> ToolResult:
        text = result.text.casefold() if phrases else ""
        pattern = next((phrase for phrase in phrases if phrase.casefold() in text), "")
        return result if pattern == result.pattern else result.model_copy(update={"pattern": pattern})

    steps = [marked(step) if isinstance(step, ToolResult) else step for step in transcript.steps]
    return transcript.model_copy(update={"steps": steps})


def _acts(name: str) -> bool:
    words = name_words(name)
    return bool(words) and not is_lookup(name) and _REPORTING.isdisjoint(words)


def _shows_document(text: str, call: ToolCall | None, script: str | None) -> bool:
    """Whether the text is a JSON or XML file that the call printed, and not a body that reports on it."""
    if not call or not text.lstrip().startswith(("{", "[", "<?xml")) or has_exit_field(text):
        return False
    if script is None:
        return name_words(call.name)[-1:] == ["file"] and is_lookup(call.name) and "\n" in text.strip()
    commands = shell.parse(script)
    return bool(commands) and all(map(_only_prints, commands))


def _answers_no(commands: Sequence[shell.Command], lines: list[str]) -> bool:
    """Whether the exit code is that of a search or a comparison that ran as it should."""
    last = commands[-1] if commands else None
    if not last or not (last.program in _ANSWERING or last.action in ("git grep", "git diff")):
        return False
    if not lines:
        return True
    return all(map(_only_prints, commands)) and not _printer_complains(commands, lines)


def _command_failed(commands: Sequence[shell.Command], lines: list[str]) -> bool:
    if commands and all(map(_only_prints, commands)):
        return _printer_complains(commands, lines)
    lines = [line for line in lines if not _ECHOED_SUBJECT.match(line)] or [""]
    return _ran_badly(lines) or (len(lines) <= _FEW_LINES and is_refusal(lines[0]) and not _ends_well(lines))


def _only_prints(command: shell.Command) -> bool:
    """Whether all that the command outputs is something that was there before, such as a file or a log."""
    program = command.program.lower()
    if "--help" in command.arguments or command.words[-2:] == ("git", "branch"):
        return True
    if program in _PRINTING | _ANSWERING | {"cd"}:
        return not any(word.startswith("-exec") for word in command.arguments)
    return program in shell.HAVE_SUBCOMMANDS and not _PRINTING_SUBCOMMANDS.isdisjoint(command.operands[:3])


def _printer_complains(commands: Sequence[shell.Command], lines: list[str]) -> bool:
    """A program that prints files signs its own complaints, in any language. A larger one labels them."""
    speakers = [*_SHELLS, *(command.program for command in commands)]
    signed = re.compile(rf"(?:/[\w./-]+/)?(?:{'|'.join(map(re.escape, speakers))}) ?: (?!warning)")
    if any(signed.match(line) or SHELL_SYNTAX.search(line) for line in (*lines[:2], *lines[-2:])):
        return True
    is_large = any(command.program in shell.HAVE_SUBCOMMANDS for command in commands)
    is_harness = lines[0].startswith(("<exception>", "Error executing"))
    shows_usage = any(line.lower().startswith("usage:") for line in lines[1:3])
    is_own = is_large and len(lines) <= _FEW_LINES and lines[0].lower().startswith(("error", "fatal:"))
    return is_harness or is_own or (shows_usage and is_labelled(lines[0]))


def _ran_badly(lines: list[str]) -> bool:
    """Whether a program's output reports a failure, and does not end by saying that all went well."""
    ends = [*lines[:2], *lines[-2:]]
    troubled = is_labelled(lines[0].lstrip()) or any(map(complains, ends)) or ends_in_traceback(lines)
    reported = any(map(reports_failure, [*lines[:2], *lines[-_LAST_LINES:]]))
    return (troubled or reported) and not _ends_well(lines)


def _ends_well(lines: list[str]) -> bool:
    """Whether the last line that gives a verdict gives a good one, and no count of failures is near it."""
    for line in reversed(lines[-_LAST_LINES:]):
        if reports_failure(line) or complains(line) or is_labelled(line):
            return False
        if reports_success(line):
            return not any(re.search(r"\b[1-9]\d* fail|^FAIL|BUILD FAIL", near) for near in lines[-6:])
    return False


def _service_refused(name: str, lines: list[str]) -> bool:
    """A service's error comes first and is brief. A document may begin with any words."""
    words = name_words(name)
    if not _REWRITING.isdisjoint(words) or (is_lookup(name) and not _OF_PROSE.isdisjoint(words)):
        return len(lines) == 1 and is_labelled(lines[0])
    if is_lookup(name) and not _OF_DOCUMENTS.isdisjoint(words):
        return len(lines) == 1 and (is_labelled(lines[0]) or complains(lines[0]) or is_refusal(lines[0]))
    if not _OF_PAGES.isdisjoint(words) and len(lines) > _FEW_LINES:
        return is_http_error(lines[0]) or lines[0].startswith("Error: ")
    if is_labelled(lines[0]) or lines[0].startswith("Traceback (most"):
        return True
    if not _ASKING.isdisjoint(words):  # "no" answers the question
        return is_breakdown(lines[0])
    if words and words[0] in _FORBIDDING:
        lines = [re.sub(rf"(?i)(?<!not )\b{words[0]}e?d\b", "done", line) for line in lines]
    is_data = lines[0].startswith(("{", "[", "|")) or (is_lookup(name) and len(lines) > 1)
    return (
        not is_data
        and len(lines) <= 2 * _FEW_LINES
        and (is_refusal(lines[0]) or any(map(reports_failure, lines)))
    )
