"""Small transcripts, and the lessons that the rules draw from them."""

from collections import defaultdict

from memories.rules.lessons import Support, compose, find
from memories.transcript import Message, ToolCall, ToolResult, Transcript


def says(text):
    return [Message(role="user", text=text)]


def call(tool, text="ok", /, **arguments):
    return [ToolCall(name=tool, arguments=arguments), ToolResult(text=text)]


def sh(command, error=None):
    return call("bash", "Exit code 0" if error is None else f"Exit code 1\n{error}", command=command)


def run(*parts):
    return Transcript(steps=[step for part in parts for step in part])


def learn(*runs, failures=0, base_rate=0.5):
    """The lessons of these runs, each of its own task; the first `failures` of them failed."""
    groups = defaultdict(lambda: defaultdict(list))
    for index, transcript in enumerate(runs):
        for finding in find(transcript):
            groups[finding.kind, finding.signature][finding.variant].append(
                (finding.details, index < failures)
            )
    lessons = (
        compose(kind, [support(*item) for item in variants.items()], base_rate=base_rate)
        for (kind, _), variants in groups.items()
    )
    return [lesson for lesson in lessons if lesson]


def support(variant, rows):
    failures = sum(failed for _, failed in rows)
    repeated = sum(details.get("resent", False) for details, _ in rows)
    rejected = sum(details.get("rejected", False) for details, _ in rows)
    hazard = max(details["hazard"] for details, _ in rows)
    counts = len(rows), len(rows), len(rows) - failures, failures, repeated
    return Support(variant, *counts, rows[0][0], rejected, hazard)
