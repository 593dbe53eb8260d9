"""Why runs fail, by rules alone: patterns across a domain, and the contrast of a run with its twin."""

from memories.rules.failures.contrast import Contrast, contrast
from memories.rules.failures.facts import Fact, Facts, facts_of
from memories.rules.failures.mining import Pattern, mine
from memories.rules.failures.table import Run, Table

__all__ = ["Contrast", "Fact", "Facts", "Pattern", "Run", "Table", "contrast", "facts_of", "mine"]
