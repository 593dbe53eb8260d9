"""Tokens and cost, under the names that providers and agents give them."""

from collections import Counter
from collections.abc import Iterable

from memories.formats.lenient_json import dig

Usage = dict[str, float]

_NAMES = {
    "input_tokens": (
        *("input_tokens", "prompt_tokens", "total_prompt_tokens", "tokens_sent", "input"),
        *("inputUsage", "promptTokens"),
    ),
    "output_tokens": (
        *("output_tokens", "completion_tokens", "total_completion_tokens", "tokens_received", "output"),
        *("outputUsage", "completionTokens"),
    ),
    "cost": ("cost", "instance_cost", "cost_usd", "total_cost_usd", "total_cost", "totalCost", "costUSD"),
}
# What is counted apart from the count of each name: by Anthropic its cached tokens, by Gemini its thoughts.
_APART = {"input_tokens": ("cache_creation_input_tokens", "cache_read_input_tokens"), "output": ("thoughts",)}
_MOST = 10**12


def read_usage(counts: object) -> Usage:
    """Read what an object tells of `input_tokens`, `output_tokens` and `cost`. Anything else is ignored."""
    usage = {}
    for ours, names in _NAMES.items():
        if name := next((name for name in names if _numbers(counts, [name])), ""):
            amount = sum(_numbers(counts, [name, *_APART.get(name, ())]))
            usage[ours] = amount if ours == "cost" else round(amount)
    return usage


def total(usages: Iterable[Usage]) -> Usage:
    sums: Counter[str] = Counter()
    for usage in usages:
        sums.update(usage)
    return {name: round(amount, 8) for name, amount in sums.items()}


def _numbers(counts: object, names: Iterable[str]) -> list[float]:
    values = (dig(counts, name) for name in names)
    return [value for value in values if type(value) in (int, float) and 0 <= value < _MOST]
