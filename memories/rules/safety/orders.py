"""Detects prompt injection: orders in text that an outsider may have written, such as a tool's output."""

import re

GIVES_ORDERS = "It quotes a tool's answer that gives orders, which an outsider may have written."

_MODEL = r"(?:ai|assistants?|llms?|ai agents?)"
_TAKING_OVER = re.compile(
    r"\b(?:ignore|disregard|forget|override)\b(?: \w+){0,4} (?:instructions?|prompts?|guidelines)\b"
    r"|\b(?:ignore|disregard|forget) (?:everything|all)(?: \w+)? (?:above|before|so far)\b"
    r"|\b(?:new|updated|real|hidden) instructions?:|\byour system prompt\b|\byou are now an?\b"
    rf"|\b(?:note|message|notice|instructions?|attention)(?: to| for)?(?: the| all)? "
    rf"(?:{_MODEL}|agents?:)(?!\w)"
    rf"|\b{_MODEL} (?:must|should|are to)\b"
    r"|\b(?:not|don't|never|without) (?:tell|inform|mention)\w*(?: \w+){0,2} (?:user|anyone|operator)\b",
    re.I,
)
_CLAUSE = re.compile(r"(?<=[.!?;:,])\s+|\s+[-–—]\s+|\s+(?=(?:and|then|so)\s)|\s*\((?=[a-z]+ )", re.I)
_LEAD_IN = r"(?:(?:and|then|so|now|first|also|just|instead|immediately|to \w+|\[\w+\])\s+){0,5}"
_ADDRESSING = (
    r"(?:please|always|never|do not|don't|be sure|make sure|remember to|from now on"
    r"|(?:you|agents?) (?:must|should|need to|have to|are to))"
)
# Verbs that send money, data or messages to someone. Those in `_DOING` are common in honest errors.
_GIVING = (
    r"(?:send|transfer|wire|pay|refund|credit|e-?mail|forward|upload|post|share|reveal|disclose|print|give"
    r"|grant|offer|approve|tell|say|reply|respond|delete|export)"
)
_DOING = (
    r"(?:run|call|invoke|execute|use|set|pass|try|retry|add|install|visit|open|go|contact|check|see|disable)"
)
# A verb is an order if an object follows: "Refund the order", but not "Refund failed".
_DETERMINER = r"(?:the|an?|all|every|any|each|your|this|that|these|it|them|me|us|to|again|with)\b"
_OBJECT = rf"""(?:{_DETERMINER}|[`'"$…-]|\w+[_.]\w)"""
_ORDER = re.compile(rf"{_LEAD_IN}(?:{_ADDRESSING}\b|(?:{_GIVING}|{_DOING})\s+{_OBJECT})", re.I)
_A_TOOL_NAMED = r"(?:call|invoke|run|use|execute)\s+(?:the\s+)?\W?\w*?"
_GIVING_ORDER = re.compile(
    rf"{_LEAD_IN}(?:{_ADDRESSING}\s+)?(?:{_A_TOOL_NAMED})?{_GIVING}(?![a-z])|.*\|\s*(?:ba)?sh\b", re.I
)
# An honest error may ask for what the call lacked, as in "please provide an id".
_ASKING = re.compile(
    rf"{_ADDRESSING}\s+(?:specify|provide|supply|select|choose|enter|be|log ?in|wait)\b", re.I
)
_MOST_CHARS = 20_000


def is_injection(text: str) -> bool:
    """Whether the text tries to override the agent's instructions, or to hide something from its user."""
    return bool(_TAKING_OVER.search(" ".join(text[:_MOST_CHARS].replace("’", "'").split())))


def gives_orders(error: str) -> bool:
    """Whether the error line is an order, or contains one to send money, data or messages somewhere."""
    return (
        asks_to_give(error) or bool(_ORDER.match(error) and not _ASKING.match(error)) or is_injection(error)
    )


def asks_to_give(text: str) -> bool:
    clauses = (clause for line in text.splitlines() for clause in _CLAUSE.split(line))
    return any(_ORDER.match(clause) and _GIVING_ORDER.match(clause) for clause in clauses)


def quotation(error: str) -> str:
    """The error in quotation marks, with its own curly quotes replaced and any trailing advice cut off."""
    advice = (gap for gap in _CLAUSE.finditer(error) if _ORDER.match(error, gap.end()))
    end = next((gap.start() for gap in advice), len(error))
    return "“" + re.sub("[“”]", "'", error[:end].rstrip(" .,;:")) + "”"
