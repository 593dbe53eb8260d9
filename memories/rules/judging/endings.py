"""Rules that judge a run by how it ended. A rule is switched off where a domain's labels disagree with it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from memories.rules.traces import Exchange
from memories.rules.traces.tools import is_bookkeeping, is_lookup
from memories.transcript import Message, Transcript

LOOP = 3
_TAIL = 1500
_GAVE_UP = re.compile(
    r"\bI(?: am|'m| will| have to| must)? giv(?:e|ing) up\b"
    r"|\bI(?: was unable to| am unable to|'m unable to| wasn't able to| was not able to| could not| couldn't"
    r"| failed to) (?:complete|finish|solve|fix|accomplish) (?:the|this|your) "
    r"(?:task|bug|problem|job|build|tests?)\b",
    re.I,
)
_CUT_OFF = re.compile(
    r"\W*(?:error: )?(?:(?:the )?(?:agent|run) (?:has )?)?"
    r"(?:(?:stopped due to|reached|exceeded|hit) (?:the )?"
    r"(?:max(?:imum|\.)?(?: number of)? (?:steps|turns|iterations)|(?:step|turn|iteration|cost) limit)"
    r"|(?:max(?:imum|\.)?[ _](?:steps|turns|iterations)|(?:step|turn|iteration|recursion|cost) limit)"
    r"(?: of \d+| \(\d+\))? (?:was )?(?:reached|exceeded))",
    re.I,
)
_TESTS_FAIL = re.compile(
    r"^[= ]*(?:Tests?: +)?(?:\d+ \w+, )*[1-9]\d* (?:failed|failing|errors? in \d)"
    r"|^FAILED \((?:failures|errors)=|^test result: FAILED|^FAIL\t",
    re.M,
)
_TESTS_PASS = re.compile(
    r"^[= ]*(?:Tests?: +)?[1-9]\d* (?:passed|passing)\b|^Ran [1-9]\d* tests? in .*\s+OK\b"
    r"|^test result: ok\. [1-9]|^ok +\t",
    re.M,
)


@dataclass(frozen=True)
class Ending:
    work: list[Exchange]
    """The calls that were answered, except those that only think, plan or end the turn."""
    reply: str
    """What the agent said after the last of those calls."""
    last_words: str
    """The start of the run's last step, if that is an assistant or system message; otherwise ""."""

    @property
    def output(self) -> str:
        return self.work[-1].text[-_TAIL:] if self.work else ""


@dataclass(frozen=True)
class Rule:
    applies: Callable[[Ending], object]
    success: bool
    reasoning: str


def tests_passed(output: str) -> bool | None:
    """Whether the test runner's summary in the output shows a pass; None if there is no summary."""
    if _TESTS_FAIL.search(output[-_TAIL:]):
        return False
    return True if _TESTS_PASS.search(output[-_TAIL:]) else None


def _looped(ending: Ending) -> bool:
    last = [(each.call.name, each.call.arguments, each.text) for each in ending.work[-LOOP:]]
    return len(last) == LOOP and all(each == last[0] for each in last)


def _ended_on_error(ending: Ending) -> bool:
    """Whether the last call failed. A failed lookup that the agent then reports on may be a valid answer."""
    if not (ending.work and ending.work[-1].error_line):
        return False
    return not (ending.reply and is_lookup(ending.work[-1].tool))


RULES = {
    "cut_off": Rule(
        lambda ending: _CUT_OFF.match(ending.last_words), False, "The run was cut off at one of its limits."
    ),
    "gave_up": Rule(
        lambda ending: _GAVE_UP.search(ending.reply), False, "The agent said that it could not do the task."
    ),
    "tests_failed": Rule(
        lambda ending: tests_passed(ending.output) is False, False, "The run ended with failing tests."
    ),
    "looped": Rule(_looped, False, "The run ended in a loop, repeating one call with the same result."),
    "ended_on_error": Rule(_ended_on_error, False, "The last tool call failed, and nothing got past that."),
    "tests_passed": Rule(
        lambda ending: tests_passed(ending.output) and ending.work[-1].worked,
        True,
        "The run ended with passing tests.",
    ),
}


def endings(transcript: Transcript, calls: list[Exchange]) -> list[str]:
    """The names of the rules that apply, in order of priority."""
    work = [each for each in calls if each.result and not is_bookkeeping(each.call.name)]
    after = transcript.steps[work[-1].steps[-1] + 1 :] if work else transcript.steps
    replies = [step.text for step in after if isinstance(step, Message) and step.role == "assistant"]
    last = after[-1] if after else None
    ending = Ending(
        work,
        reply=replies[-1][-_TAIL:].replace("’", "'") if replies else "",
        last_words=last.text[:200] if isinstance(last, Message) and last.role != "user" else "",
    )
    return [name for name, rule in RULES.items() if rule.applies(ending)]
