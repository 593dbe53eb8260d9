"""What the user typed, and whether it asks for something new.

The answer rests on the text alone, so that an event and the transcript, read later, agree.
"""

import re

_ADDED = "reasoningbank|system-reminder|ide_opened_file|ide_selection|user-prompt-submit-hook|hook_context"
_NOT_TYPED = (
    "<local-command-",
    "<bash-",
    "<task-notification",
    "<teammate-message",
    "<channel ",
    "<user-memory-input",
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
)
_SESSION_COMMANDS = (
    "/clear /compact /config /context /cost /exit /help /hooks /login /logout /mcp /memory /model "
    "/permissions /resume /rewind /status /usage"
)
_ASSENT = (
    "y n yes yeah yep yup no nope ok okay k sure fine good great nice cool perfect right correct agreed "
    "approved lgtm thanks thank thx you please pls go on ahead continue proceed resume carry keep going do "
    "it that that's this so for with and then sounds looks works to me let's try again retry done stop wait "
    "the first second third last one option both all of them a b c hi hello hey very much where left off "
    "plan oui sí si ja nein non да нет 好 好的 是 继续 はい 続けて"
)
_TOPIC_WORDS = {"now", "next", "unrelated", "separately"}
_CORRECTION = (
    r"(?:no|wait|stop|wrong|sorry)\s*[,.!:;—–-]\s"
    r"|no (?:use|do|don'?t|not|i|that|it|just|please|the|you|keep|try)\b"
    r"|(?:yes|yeah|yep|nope|oops|instead|not (?:that|quite|like|there)|i meant?|i said|same error)\b"
    r"|(?:that|this|it)(?:'s| is| was)? (?:wrong|not|still|didn'?t|did not|doesn'?t|does not|fail\w*|broke)\b"
    r"|you (?:forgot|missed|broke|didn'?t)\b|(?:undo|revert) (?:that|it|this)\b"
)
_SHORT_CORRECTION = (
    r"(?:actually|but|still|don'?t|do not|try again|go ahead|go on)\b|(?:use|try) .*\b(?:instead|not)\b"
    r"|(?:\w+ ){1,3}still (?:fail|break|broken|doesn|does not|not)"
)
_SHORT_WORDS = 15


def typed(text: str) -> str:
    """The user's own words, or a slash command as it was typed. Empty for what the agent's program wrote."""
    if "<" in text:
        text = re.sub(rf"(?s)<({_ADDED})>(?:(?!<\1>).)*?</\1>", "", text)
        text = re.sub(r"</?pasted_content\b[^<>]*>", "", text)
    text = text.strip()
    if text.startswith("<command-"):
        text = f"{_inside(text, 'command-name')} {_inside(text, 'command-args')}".strip()
    if not text or text.startswith(_NOT_TYPED) or text.split(maxsplit=1)[0] in _SESSION_COMMANDS.split():
        return ""
    return text


def essence(text: str) -> str:
    """Less what differs between an event's prompt and the transcript's copy."""
    return " ".join((re.sub(r"\[Image #\d+\]", " ", text) if "[Image #" in text else text).split())


def opens_task(text: str, *, first: bool) -> bool:
    """Assent never opens a task. A correction does only when there is none to continue."""
    start = essence(text[:1000]).lower().replace("’", "'")
    if start.startswith("/"):
        return True
    words = re.findall(r"[\w']+", start)
    assent = set(_ASSENT.split())
    if all(word in assent or word.isdigit() for word in words):
        return False
    if first or (_TOPIC_WORDS.intersection(words[1:4]) and not {"it", "i"}.intersection(words[1:5])):
        return True
    is_short = len(words) <= _SHORT_WORDS
    return not (re.match(_CORRECTION, start) or (is_short and re.match(_SHORT_CORRECTION, start)))


def _inside(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
