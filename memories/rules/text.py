import hashlib


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:40]


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def abridge(text: str, limit: int) -> str:
    """Shorten a long text to its start and end, where the request and the error usually are."""
    if len(text) <= limit:
        return text
    gap = "\n[…]\n"
    head = (limit - len(gap)) * 2 // 3
    return text[:head] + gap + text[len(text) - (limit - len(gap) - head) :]


def wordset(text: str) -> frozenset[str]:
    return frozenset(text.split())
