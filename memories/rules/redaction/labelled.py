from collections.abc import Iterator

from memories.rules.redaction.assignments import assigned_secret
from memories.rules.redaction.markup import paired_secret
from memories.rules.redaction.names import HINTS, name_at
from memories.rules.redaction.patterns import Scan, Span


def labelled_secrets(scan: Scan) -> Iterator[Span]:
    done = 0
    for start in scan.find(HINTS):
        if start >= done and (found := name_at(scan.text, start)):
            name, end = found
            if span := paired_secret(scan.text, name, start, end) or assigned_secret(scan.text, name, end):
                done = span[1]
                yield span
