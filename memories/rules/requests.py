"""Where, in one conversation, the user turns to another task."""

import re

from memories.rules.remembering import remembered
from memories.rules.text import wordset
from memories.transcript import Message, ToolCall, Transcript

_ASKING = re.compile(r"[?？]|\b(?:please|let me know|confirm|provide)\b", re.IGNORECASE)
_OFFERING = re.compile(
    r"(?<![^.!?])[^.!?]*\b(?:(?:anything|something|what) else"
    r"|(?:more|other|further|any) (?:questions|help|assistance))\b"
    r"[^.!?]*[.!?]?",
    re.IGNORECASE,
)
_CONTINUING = re.compile(
    r"(?:yes|yeah|yep|no|nope|wait|stop|wrong|sorry|actually|but|still|instead|why|try again|same error"
    r"|that|this|it|you|i meant?|i said|don'?t|do not|undo|revert)\b|<",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"(?:(?:thanks?(?: you)?|ok(?:ay)?|great|good|perfect|nice|cool)\b\W*)*", re.IGNORECASE
)
_FILLERS = wordset(
    "a an the it that this them those and to of for in on so now again please can could would you i me my "
    "is are be do go ahead thanks thank all much very help your have great good day bye need"
)
_FEWEST_WORDS = 2


@remembered
def later_requests(transcript: Transcript) -> list[tuple[int, str]]:
    """Return the step and the text of each request after the first.

    The agent has used a tool and asked nothing, and the user's words are neither assent nor a correction.
    """
    worked, said, requests = False, "", []
    for index, step in enumerate(transcript.steps):
        if isinstance(step, ToolCall):
            worked, said = True, ""
        elif isinstance(step, Message) and step.role == "assistant":
            said = step.text
        elif isinstance(step, Message) and step.role == "user" and worked and _is_new(step.text, after=said):
            worked = False
            requests.append((index, step.text.strip()))
    return requests


def first_task_of(transcript: Transcript) -> Transcript:
    end = next((index for index, _ in later_requests(transcript)), None)
    return transcript.model_copy(update={"steps": transcript.steps[:end]})


def _is_new(text: str, *, after: str) -> bool:
    if not after or _ASKING.search(_OFFERING.sub("", after[-400:])):
        return False
    words = _COURTESY.sub("", text[:1000].strip().replace("’", "'"), count=1)
    telling = set(re.findall(r"[^\W\d_]+", words.lower())) - _FILLERS
    return not _CONTINUING.match(words) and (len(telling) >= _FEWEST_WORDS or not words.isascii())
