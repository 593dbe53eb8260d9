"""What happened in a run, read from its transcript by rules alone."""

from memories.rules.traces.failing import failed, with_patterns
from memories.rules.traces.insights import Insight, Thresholds, analyze
from memories.rules.traces.pairing import Exchange, ToolCounts, count_tools, exchanges, failed_steps

__all__ = [
    "Exchange",
    "Insight",
    "Thresholds",
    "ToolCounts",
    "analyze",
    "count_tools",
    "exchanges",
    "failed",
    "failed_steps",
    "with_patterns",
]
