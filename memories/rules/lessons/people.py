"""What people say about a run: corrections and objections during it, and feedback on a failure."""

import re
from collections.abc import Sequence

from memories.rules.lessons.phrases import sentence, shortened
from memories.rules.lessons.records import Correction, Fix, Lesson
from memories.rules.safety.actions import plain_words
from memories.rules.text import wordset
from memories.rules.traces.outputs import refused
from memories.rules.traces.recovery import Recovery
from memories.rules.traces.shell import HAVE_SUBCOMMANDS, script_of
from memories.transcript import Message, Step, ToolCall, ToolResult, Transcript

CORRECTION = "A user corrected how the agent worked."
FROM_A_USER = "It is in the words of a user, who may be an outsider."
REJECTED = "A user objected to this fix."
REJECTED_RUN = "A user objected to what its run did."

_MAX_CORRECTION = 600
_OPENING = re.compile(
    r"^(?:(?:no+|nope|wait|stop(?! \w+ing)|wrong|actually|hey|please|hold on|that's wrong)\b[\s,.!:;—–-]*)+",
    re.I,
)
_VERB = (
    r"(?:use|run|call|edit|modify|touch|commit|push|add|write|put|import|install|mock|delete|create|change"
    r"|merge|deploy|hard-?code|skip|keep|check|ask|prefer|test)"
)
_CONVENTION = re.compile(
    rf"^(?:in this \w+,? )?we (?:always |never |only |don't |do not )?{_VERB}\b"
    rf"|^(?:this|our|the) (?:repo|repository|project|codebase|team) "
    r"(?:uses|requires|doesn't use|does not use)\b"
    rf"|^(?:you (?:should|must) )?(?:always|never) {_VERB}\b"
    r"|^(?:from now on|in (?:the )?future|next time),? (?!I\b)\w+",
    re.I,
)
_REDIRECTION = re.compile(
    rf"^(?:you (?:should|must|need to) )?(?:{_VERB}\b.*\b(?:instead|not|rather than)\b"
    rf"|(?:don't|do not) {_VERB}\b)"
    r"|^stop \w+ing\b",
    re.I,
)
_TECHNICAL = re.compile(
    r"`[^`]+`|\s--?[a-z]|\b\w+\.(?:py|[jt]sx?|json|ya?ml|toml|md|lock|go|rs|sh)\b|\w/\s|\w\(\)"
    r"|\b(?:repo|repository|codebase|branch|commits?|tests?|pytest|lint\w*|migrations?|tabs|imports?|mocks?|sudo"
    r"|script|director(?:y|ies)|database|api|sql|lockfile|dependenc\w+|files?|comments|logging|"
    + "|".join(sorted(HAVE_SUBCOMMANDS - {"go", "make", "just", "bundle", "apt"}))
    + r")\b",
    re.I,
)
_OWN_AFFAIRS = re.compile(r"\b(?:my|mine|I'd|I'll|I'm|for now|this time|yet)\b|\d{4}|\?", re.I)
_PROHIBITION = re.compile(
    r"(?:^|[.!,;:] |\b(?:please|you|we|to|and|but) )(?:(?:must|should) ?)?"
    r"(?:never|don't|do not|n't|not|no|stop|avoid) "
    r"(?!(?:have|know|need|remember|see|worry|forget)\b)([^.!?,;]{1,60})"
    r"|(\S{1,60}(?: \S{1,20})?) (?:is|are) (?:forbidden|banned|not allowed|off limits)",
    re.I,
)
_REPROACH = re.compile(
    r"\b(?:(?:undo|revert|roll back|(?:never|don't|do not) (?:ever )?(?:do|allow)) (?:that|it|this)"
    r"|you should(?:n't| not) have|why (?:did|would) you|who (?:told|asked) you"
    r"|not like that|not what I asked|I (?:didn't|did not|never) ask"
    r"|(?<!if )that(?:'s| is| was) (?:wrong|not (?:ok|okay|allowed|acceptable)))\b",
    re.I,
)
# The start of a Python exception: `KeyError: 'id'`, `openai.RateLimitError: …`, `MaxTurnsExceeded: …`.
_EXCEPTION = re.compile(
    r"Traceback \(most recent|(?:\w+\.)*(?:(?:[A-Z]+[a-z]+\d*){2,}|[A-Z]+Error|Exception|Timeout)(?::|$)"
)
_EMPTY_WORDS = wordset(
    "a an the it its this that was is were are be did does do not no didn doesn t s of to and but at all "
    "very so i you agent task run test tests answer result output response job fail failed fails failure "
    "failing wrong bad incorrect error errors work worked working good poor terrible useless try again "
    "please thumbs down reward score unsuccessful unhelpful helpful complete completed pass passed n na "
    "none unknown really just something went some with exit code"
)


def corrections(transcript: Transcript) -> list[Correction]:
    """The working rules that a user stated after the agent had acted. Doubtful cases are left out."""
    found: dict[str, Correction] = {}
    acted, typed = False, set[str]()
    for index, step in enumerate(transcript.steps):
        if acted and (rule := _rule(_said(step), typed)):
            lesson = Lesson(
                kind="guardrail",
                title=shortened(rule.rstrip(".!"), 80),
                description=CORRECTION,
                content=rule,
                context=f"When doing work that this concerns: {shortened(rule, 160)}",
                evidence="A user said so during a run.",
                hold_reason=FROM_A_USER,
            )
            found.setdefault(rule.lower(), Correction(index, lesson))
        acted = acted or not isinstance(step, Message) or step.role == "assistant"
        if isinstance(step, ToolCall):
            typed |= _telling_words(script_of(step) or "")
    return list(found.values())


def objects_to(transcript: Transcript, fix: Fix, recovery: Recovery) -> bool:
    """Whether the user forbade a part of the fix at any time, or reproached the agent right after it."""
    said = [(index, text) for index, step in enumerate(transcript.steps) if (text := _said(step))]
    said = [(index, text[:_MAX_CORRECTION].replace("’", "'")) for index, text in said]
    reply = next((text for index, text in said if index > recovery.retry.call_step), "")
    failed = recovery.failure.call
    new = _telling_words(" ".join(action.text for action in fix.actions if action.kind != "value"))
    new -= _telling_words(script_of(failed) or failed.name)
    return bool(_REPROACH.search(reply)) or any(new & _forbidden(text) for _, text in said)


def objected(transcript: Transcript, calls: Sequence[ToolCall]) -> bool:
    """Whether the user reproached the agent, or forbade a word of these calls' commands."""
    said = [_said(step)[:_MAX_CORRECTION].replace("’", "'") for step in transcript.steps]
    typed = _telling_words(" ".join(script_of(call) or "" for call in calls))
    return any(_REPROACH.search(text) or (typed and typed & _forbidden(text)) for text in said if text)


def is_exception(feedback: str) -> bool:
    """Whether the feedback is an exception's text, which says nothing about how to do the task."""
    return bool(_EXCEPTION.match(feedback[:200]))


def from_feedback(feedback: str, task: str) -> Lesson | None:
    """A failure's feedback as a guardrail; None if it says no more than that the run failed."""
    text, task = " ".join(feedback.split()), " ".join(task.split())
    telling = set(re.findall(r"[^\W\d_]+", text.lower())) - _EMPTY_WORDS
    unspaced = sum(len(word) for word in telling if not word.isascii()) >= 10
    if (len(telling) < 2 and not unspaced) or text.lower() == task.lower() or is_exception(text):
        return None
    return Lesson(
        kind="guardrail",
        title=shortened(_sentences(text)[0].rstrip(".!"), 80),
        description="Feedback on a run that failed.",
        content=f"A run on a similar task failed with this feedback: {shortened(text, 1000)}",
        context=f"On tasks like: {shortened(task, 200)}" if task else "On tasks like the one that failed.",
        evidence="From the feedback on a failed run.",
    )


def _said(step: Step) -> str:
    """A user's words: a message, or the reason that came with a refused permission."""
    if isinstance(step, ToolResult) and refused(step.text):
        return step.text.partition("user said:")[2]
    return step.text if isinstance(step, Message) and step.role == "user" else ""


def _telling_words(text: str) -> set[str]:
    return {word for word in plain_words(text).split() if len(word) > 2} - _EMPTY_WORDS - {"use", "for"}


def _forbidden(text: str) -> set[str]:
    """The words that name what the text forbids."""
    return _telling_words(" ".join(map("".join, _PROHIBITION.findall(text))))


def _rule(text: str, typed: set[str]) -> str:
    """The user's sentence that states a rule, plus the next one if it is technical; "" if there is none.

    Forbidding a word that the agent has `typed` in a shell always counts as a rule.
    """
    if len(text) > _MAX_CORRECTION or text.lstrip().startswith("<"):
        return ""
    text = " ".join(text.replace("’", "'").split())
    is_objection = bool(re.match(r"(?:no+|nope|wait|stop|wrong|that's wrong)\b", text, re.I))
    parts = [
        _without_opening(part, typed)
        for part in _sentences(text)
        if not _OWN_AFFAIRS.search(part) or (is_objection and typed & _forbidden(part))
    ]
    for index, part in enumerate(parts):
        if typed & _forbidden(part) or _is_rule(part, is_objection=is_objection):
            following = filter(_TECHNICAL.search, parts[index + 1 : index + 2])
            return " ".join(map(sentence, [part, *following]))
    return ""


def _without_opening(part: str, typed: set[str]) -> str:
    """Drop an opening such as "No,", unless that word is the prohibition, as in "No force pushing"."""
    rest = _OPENING.sub("", part)
    return part if typed & (_forbidden(part) - _forbidden(rest)) else rest


def _is_rule(part: str, *, is_objection: bool) -> bool:
    """Whether a sentence is a technical or lasting rule, and not a customer's "use this, not that"."""
    if _TECHNICAL.search(part):
        return bool(_CONVENTION.search(part) or _REDIRECTION.search(part))
    lasting = re.search(r"\b(?:here|always|never|in this \w+|from now on)\b", part, re.I)
    return bool(lasting and _CONVENTION.search(part) and (is_objection or not part.lower().startswith("we ")))


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+", text)
