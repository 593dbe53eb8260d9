"""Infers a run's task, when the caller gave none."""

import re
from itertools import takewhile

from memories.transcript import Message, ToolCall, Transcript

# Blocks that a harness or ReasoningBank adds to the user's turn.
_INJECTED = re.compile(
    r"<(reasoningbank|system[-_]reminder|environment_context|environment_details|env|user_instructions"
    r"|user_info|recommended_plugins|ide_opened_file|ide_selection|command-message"
    r"|local-command-(?:caveat|stdout|stderr))"
    r"(?:\s[^<>]{0,200})?>"
)
_PROJECT_RULES = re.compile(r"# AGENTS\.md instructions.*?</INSTRUCTIONS>", re.DOTALL)
_REQUEST_TAGS = ("user_query", "user_request", "task", "issue", "issue_description", "pr_description")

_MEDIA_MARKER = re.compile(r"\[(?:image|audio|video|file)\]")
_INTRODUCTION = re.compile(r"\b(?i:name is|name's|this is|i am|i'm|it's)(?: [A-Z][a-z][\w'-]*){1,3}")
_WORD = re.compile(r"[^\s,;:!?()\"。，！？、¡¿]+")
_ID = re.compile(r"[\w.#-]+|[\w.+-]+@[\w.-]+", re.ASCII)
_GREETINGS = (
    "hi hello hey hiya howdy yo greetings good morning afternoon evening day there dear team everyone "
    "hola buenos buenas días tardes bonjour salut hallo guten tag morgen ciao olá привет 你好 您好 こんにちは"
)
_COURTESIES = (
    "ok okay yes yeah sure thanks thank you please um uh oh well how are doing today can could "
    "i i'm i've am me my we a an some the and with need have help question quick is it it's this here here's"
)
_ID_LABELS = "name id user username customer account order number email e-mail address phone zip code"
_SMALL_TALK = frozenset(f"{_GREETINGS} {_COURTESIES} {_ID_LABELS}".split())


def infer_task(transcript: Transcript) -> str:
    """The first user request before any tool call, with injected blocks removed, or else ""."""
    for step in takewhile(lambda step: not isinstance(step, ToolCall), transcript.steps):
        if isinstance(step, Message) and step.role == "user":
            text = _unwrap(_without_injected(step.text).strip())
            if _is_request(text):
                return text
    return ""


def _without_injected(text: str) -> str:
    """Remove injected blocks. An unclosed tag was typed by the user, so it stays."""
    kept: list[str] = []
    unclosed: set[str] = set()
    position = 0
    for opening in _INJECTED.finditer(text):
        closing = f"</{opening[1]}>"
        if opening.start() < position or closing in unclosed:
            continue
        end = text.find(closing, opening.end())
        if end < 0:
            unclosed.add(closing)
        else:
            kept.append(text[position : opening.start()])
            position = end + len(closing)
    rest = ("".join(kept) + text[position:]).lstrip()
    rules = _PROJECT_RULES.match(rest)
    return rest[rules.end() :] if rules else rest


def _unwrap(text: str) -> str:
    """The request inside a harness's template, or a slash command as it was typed."""
    if not text.startswith("<"):
        return text
    if command := _inside(text, "command-name"):
        return f"{command} {_inside(text, 'command-args')}".strip()
    return next(filter(None, (_inside(text, tag) for tag in _REQUEST_TAGS)), text)


def _inside(text: str, tag: str) -> str:
    inner, closed, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
    return inner.strip() if closed else ""


def _is_request(text: str) -> bool:
    """Whether any word is left once greetings, introductions and ids are set aside."""
    text = _INTRODUCTION.sub(" ", _MEDIA_MARKER.sub(" ", text.replace("’", "'")))
    words = (match[0].strip(".…'*").lower() for match in _WORD.finditer(text))
    return any(any(map(str.isalnum, word)) and word not in _SMALL_TALK and not _is_id(word) for word in words)


def _is_id(word: str) -> bool:
    return bool(_ID.fullmatch(word)) and ("@" in word or any(map(str.isdigit, word)))
