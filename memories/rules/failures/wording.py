"""A pattern in words: what happened, and a first draft of its guardrail."""

from memories.rules.failures.facts import Fact
from memories.rules.lessons.phrases import code, shortened

_CHECK = (
    "Stop and check that the rules and the request allow it. If they do not, leave the call out and say why."
)

# What happened; then the guardrail's title, when it applies, and what to do.
_WORDING = {
    "called": (
        "{tool} was called.",
        "Think twice before {tool}",
        "Before calling {tool}",
        f"Runs that called {{tool}} failed more often. {_CHECK}",
    ),
    "repeated": (
        "{tool} was called more than once.",
        "Get {tool} right in one call",
        "Before calling {tool}",
        "Runs that called {tool} again failed more often. Gather all that it needs first, and call it once.",
    ),
    "option": (
        "{tool} was used with {name}.",
        "Think twice before {tool} with {name}",
        "Before using {tool} with {name}",
        "Runs that used {tool} with {name} failed more often. Use {name} only if the task needs it.",
    ),
    "no_option": (
        "{tool} was used without {name}, unlike in other runs of such a task.",
        "Consider {name} with {tool}",
        "Before using {tool} without {name}",
        "Runs that used {tool} without {name} failed more often. Check whether the task needs {name}.",
    ),
    "argument": (
        "{tool} was called with {name} set to {value}.",
        "Check {name} in {tool}",
        "Before calling {tool} with {name} set to {value}",
        f"Runs that called {{tool}} with {{name}} set to {{value}} failed more often. {_CHECK}",
    ),
    "invented": (
        "{tool} was given a value of {name} that nothing earlier gave.",
        "Do not guess {name} for {tool}",
        "Before calling {tool}",
        "Take {name} for {tool} from the user or a tool's result. If you have neither, look it up or ask.",
    ),
    "record": (
        "{tool} was called on a record whose {name} is {value}.",
        "Check {name} before {tool}",
        "Before calling {tool} on a record whose {name} is {value}",
        f"Runs that called {{tool}} where {{name}} was {{value}} failed more often. {_CHECK}",
    ),
    "unprepared": (
        "{tool} was called without {name} before it.",
        "Call {name} before {tool}",
        "Before calling {tool}",
        "Runs that called {tool} without {name} first failed more often. Call {name}, and act on its result.",
    ),
    "omitted": (
        "No call to {tool} went through, unlike in other runs of such a task.",
        "Do not forget {tool}",
        "Before finishing a task that may need {tool}",
        "Runs that left out {tool} failed more often. Before you finish, check whether the request needs it.",
    ),
}


def describe(fact: Fact) -> str:
    return _filled(fact)[0]


def draft_guardrail(fact: Fact) -> dict[str, str]:
    return dict(zip(("title", "context", "content"), _filled(fact)[1:], strict=True))


def draft_against_error(tool: str, error: str) -> dict[str, str]:
    failure = f"{code(tool)} fails{error and f' with “{error}”'}"
    return {
        "title": shortened(f"{tool}: {error or 'fails with no message'}", 200),
        "context": f"When {failure}.",
        "content": f"If {failure}, do not send the same call again. Check what it needs first.",
    }


def _filled(fact: Fact) -> list[str]:
    names = {"tool": code(fact.tool), "name": code(fact.name), "value": code(fact.value)}
    return [text.format_map(names) for text in _WORDING[fact.kind]]
