"""Finding memories by their words, through a full-text index that needs no extension.

Text is split into tokens at punctuation, and at every character of a script without spaces. The index
matches each query token as a prefix. Query words that were split must also occur exactly as typed.
"""

import re

from django.contrib.postgres.search import SearchQuery, SearchVector, SearchVectorExact
from django.db.models import Func, Q, TextField, Value
from django.db.models.functions import Lower
from django.db.models.lookups import IContains

from memories.rules import terms

# These patterns mean the same in Python and Postgres. The index uses them, so a change needs a migration.
SEPARATOR = (
    r"[\u0021-\u002f\u003a-\u0040\u005b-\u0060\u007b-\u00bf"
    r"\u2000-\u2bff\u3000-\u303f\uff01-\uff0f\uff1a-\uff20]"
)
UNSPACED = f"[{terms.UNSPACED}]"


def _replaced(text: Func, pattern: str, replacement: str) -> Func:
    arguments = map(Value, (pattern, replacement, "g"))
    return Func(text, *arguments, function="regexp_replace", output_field=TextField())


TEXT = Func("title", "description", "content", "context", arg_joiner=" || ' ' || ", function="")
PIECES = SearchVector(_replaced(_replaced(Lower(TEXT), SEPARATOR, " "), UNSPACED, r" \& "), config="simple")


def has_words(words: str) -> Q:
    """Memories with all of these words, in any case. A word may be the start of a longer one."""
    cut = re.sub(UNSPACED, r" \g<0> ", re.sub(SEPARATOR, " ", words)).split()
    pieces = [piece for piece in dict.fromkeys(cut) if any(map(str.isalnum, piece))]
    found = Q(*(IContains(TEXT, Value(word)) for word in words.split() if word not in pieces))
    if not pieces:
        return found
    starts = Lower(Value(" & ".join(f"'{piece}':*" for piece in pieces)))
    return Q(SearchVectorExact(PIECES, SearchQuery(starts, config="simple", search_type="raw"))) & found
