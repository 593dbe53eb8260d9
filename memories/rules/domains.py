"""Domains are dotted names, such as `support.billing`. The first segment is the family."""


def normalize(domain: str) -> str:
    return domain.strip().casefold()


def family(domain: str) -> str:
    return domain.partition(".")[0]


def lineage(domain: str) -> list[str]:
    """The domain and all that it lies under: "a.b" gives "", "a" and "a.b"."""
    parts = domain.split(".")
    return [".".join(parts[:length]) for length in range(len(parts) + 1)]
