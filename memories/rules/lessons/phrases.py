from collections.abc import Iterable

MAX_CODE_CHARS = 200


def code(text: str) -> str:
    return "`" + " ".join(text.replace("`", "'").split())[:MAX_CODE_CHARS] + "`"


def listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def sentence(clause: str) -> str:
    return clause[:1].upper() + clause[1:] + ("" if clause.endswith((".", "!", "?")) else ".")


def shortened(text: str, length: int) -> str:
    return (
        text if len(text) <= length else (text[: length - 1].rpartition(" ")[0] or text[: length - 1]) + "…"
    )
