"""Finding memories by their words, through a full-text index that needs no extension.

Text loses its case and accents, and is split into tokens at punctuation and at every character of a script
without spaces. The index matches each query token as a prefix. A "quoted phrase", or a word that was split,
must also occur as typed.
"""

import re
import unicodedata
from uuid import UUID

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
ACCENT = r"[\u0300-\u036f]"

_PHRASE_OR_WORD = re.compile(r'["“„]([^"“”]+)["”“]|(\S+)')
_START_OF_AN_ID = re.compile(r"[0-9a-f]{8,32}")


def _replaced(text: Func, pattern: str, replacement: str) -> Func:
    arguments = map(Value, (pattern, replacement, "g"))
    return Func(text, *arguments, function="regexp_replace", output_field=TextField())


def _normalized(text: Func, form: str) -> Func:
    return Func(text, template=f"normalize(%(expressions)s, {form})", output_field=TextField())


# An index cannot call array_to_string, which is not immutable.
_TAGS = Func("tags", template="array_to_tsvector(array_remove(%(expressions)s, ''))::text")
_JOINED: Func = Func(
    *("title", "description", "content", "context", _TAGS),
    arg_joiner=" || ' ' || ",
    function="",
    output_field=TextField(),
)
TEXT = _normalized(_replaced(_normalized(_JOINED, "NFD"), ACCENT, ""), "NFC")
PIECES = SearchVector(_replaced(_replaced(Lower(TEXT), SEPARATOR, " "), UNSPACED, r" \& "), config="simple")


def matching(search: str) -> Q:
    """The memories that have all of these words and phrases, or whose id starts so."""
    digits = search.replace("-", "").lower()
    if not _START_OF_AN_ID.fullmatch(digits):
        return _has_words(search)
    return _has_words(search) | Q(id__range=[UUID(digits.ljust(32, last)) for last in "0f"])


def _has_words(search: str) -> Q:
    search = unicodedata.normalize("NFC", re.sub(ACCENT, "", unicodedata.normalize("NFD", search)))
    cut = re.sub(UNSPACED, r" \g<0> ", re.sub(SEPARATOR, " ", search)).split()
    pieces = [piece for piece in dict.fromkeys(cut) if any(map(str.isalnum, piece))]
    typed = (" ".join(phrase.split()) or word for phrase, word in _PHRASE_OR_WORD.findall(search))
    spaced = _replaced(TEXT, r"\s+", " ")
    found = Q(*(IContains(spaced, Value(text)) for text in typed if text not in pieces))
    if not pieces:
        return found
    starts = Lower(Value(" & ".join(f"'{piece}':*" for piece in pieces)))
    return Q(SearchVectorExact(PIECES, SearchQuery(starts, config="simple", search_type="raw"))) & found
