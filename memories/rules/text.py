import hashlib
import re
import unicodedata

ROW_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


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


def slug(text: str, limit: int) -> str:
    ascii_form = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", ascii_form))[:limit].strip("-")


def wordset(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These words tell nothing of a customer, even in a bank so small that only one has used them.
FUNCTION_WORDS = wordset(
    "a about after all an and any are as at be been before but by can could did do does for from had has "
    "have how i if in instead into is it its me my no not of on one only or our s should so t than that the "
    "their them then there these they this to up us was we were what when where which who why with would "
    "you your"
)
