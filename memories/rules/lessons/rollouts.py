"""Lessons from several attempts at one task: what the successes share, and how failures differ."""

import re
from collections.abc import Iterator, Sequence

from memories.rules.lessons.phrases import code, listed, shortened
from memories.rules.lessons.records import Lesson
from memories.rules.traces import exchanges
from memories.rules.traces.tools import is_bookkeeping
from memories.transcript import Message, Transcript

_MOST_ACTIONS = 6
_SHORTEST_SENTENCE = 20


def consensus(successes: Sequence[Transcript], rollouts: int) -> Lesson | None:
    """A lesson from what all successes did, or else said. None unless at least two, and half, succeeded."""
    if len(successes) < max(2, rollouts / 2):
        return None
    description = f"Shared by the {len(successes)} of {rollouts} attempts at a task that succeeded."
    if shared := _in_common_order([_actions(success) for success in successes])[-_MOST_ACTIONS:]:
        title = f"Successful attempts use {' → '.join(shared)}"
        content = f"Every attempt that succeeded used {', then '.join(map(code, shared))}."
    elif said := _in_common_order([_sentences(success) for success in successes])[-3:]:
        title = f"Successful attempts agree: {said[0]}"
        content = f"Every attempt that succeeded said: “{' '.join(said)}”"
    else:
        return None
    return Lesson("strategy", shortened(title, 200), description, content, context="", evidence="")


def contrasts(successes: Sequence[Transcript], failures: Sequence[Transcript]) -> Iterator[Lesson]:
    """Lessons about actions that every success used and no failure did, or the reverse."""
    if not successes or not failures:
        return
    won, lost = [_actions(run) for run in successes], [_actions(run) for run in failures]
    description = f"From {len(won)} attempts at a task that succeeded and {len(lost)} that failed."
    if skipped := _only_in(won, lost):
        content = f"Use {listed(map(code, skipped))}: every attempt that succeeded did, and none that failed."
        yield Lesson(
            "strategy", shortened(f"Do not skip {listed(skipped)}", 200), description, content, "", ""
        )
    # A single failure differs from the successes in many harmless ways, so blame takes two.
    if len(lost) >= 2 and (blamed := _only_in(lost, won)):
        content = f"Every attempt that failed used {listed(map(code, blamed))}, and none that succeeded did."
        yield Lesson("guardrail", shortened(f"Avoid {listed(blamed)}", 200), description, content, "", "")


def _actions(transcript: Transcript) -> list[str]:
    """Each tool or program that worked, in the order of first use."""
    calls = (call for call in exchanges(transcript) if not call.failed and not is_bookkeeping(call.call.name))
    return list(dict.fromkeys(call.command.action if call.command else call.call.name for call in calls))


def _sentences(transcript: Transcript) -> list[str]:
    said = (step.text for step in transcript.steps if isinstance(step, Message) and step.role == "assistant")
    sentences = (" ".join(part.split()) for text in said for part in re.split(r"(?<=[.!?])\s|\n", text))
    return list(dict.fromkeys(part for part in sentences if _SHORTEST_SENTENCE <= len(part) <= 300))


def _in_common_order(lists: Sequence[list[str]]) -> list[str]:
    """The items that all lists share, skipping any whose order differs between the lists."""
    places = [{item: place for place, item in enumerate(items)} for items in lists]
    shared: list[str] = []
    for item in lists[0]:
        if all(item in place and (not shared or place[item] > place[shared[-1]]) for place in places):
            shared.append(item)
    return shared


def _only_in(these: Sequence[list[str]], others: Sequence[list[str]]) -> list[str]:
    everywhere = set(these[0]).intersection(*these).difference(*others)
    return [action for action in these[0] if action in everywhere][:3]
