import re
from itertools import pairwise

COPIED_SHARE = 0.7


def copied_from(text: str, source: str) -> bool:
    """Whether most pairs of neighbouring words in the text are also in the source."""
    pairs = _word_pairs(text)
    return bool(pairs) and len(pairs & _word_pairs(source)) >= COPIED_SHARE * len(pairs)


def _word_pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(re.findall(r"\w+", text.casefold())))
