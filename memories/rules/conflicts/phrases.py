"""Find the parts of a clause: its terms, its scope, its reason, what it chooses and what comes first."""

from itertools import pairwise

from memories.rules.conflicts import lexicon, thesaurus
from memories.rules.conflicts.tokens import Word, stem

Terms = frozenset[str]

_CONDITION_OPENERS = lexicon.SCOPE_MARKERS | {"before", "after", "once", "with", "to"}


def term(word: Word) -> str:
    return thesaurus.SYNONYMS.get(word.stem, word.stem)


def terms_of(words: list[Word]) -> Terms:
    # A capital "A" inside a sentence is a name, as in "plan A".
    return frozenset(
        term(word) for at, word in enumerate(words) if is_term(word) or (at and word.text == "A")
    )


def is_term(word: Word) -> bool:
    return word.plain not in lexicon.GRAMMAR and term(word) not in lexicon.LIGHT_VERBS


def is_particle(words: list[Word], at: int) -> bool:
    """Whether the word is the "on" of "turn on" or "leave it on", and not the preposition."""
    return words[at].plain == "on" and (at == len(words) - 1 or words[at - 1].stem in ("turn", "switch"))


def reason_start(words: list[Word]) -> int:
    """The index at which the clause's reason starts, or its length if it gives no reason."""
    takes_infinitive = False
    for at in range(2, len(words) - 1):
        word, follows_pause = words[at].plain, words[at - 1].plain == ","
        takes_infinitive |= words[at - 1].stem in lexicon.CONTROL_VERBS and words[at].plain == "to"
        takes_infinitive |= words[at - 2].stem in lexicon.CONTROL_VERBS - {"not", stem("set")}
        if (
            word == "because"
            or (word in ("since", "which") and follows_pause)
            or (word == "so" and not _draws_a_conclusion(words, at))
            or (word == "to" and words[at + 1].stem in lexicon.PURPOSE_VERBS and not takes_infinitive)
        ):
            return at
    return len(words)


def _draws_a_conclusion(words: list[Word], at: int) -> bool:
    """Whether the "so" at `at` leads to the advice, as in "the API is flaky, so retry"."""
    return is_report(words[:at]) or (
        words[at - 1].plain == "," and words[at + 1].plain not in lexicon.SUBJECTS
    )


def scope_positions(words: list[Word]) -> set[int]:
    """The positions of the words in phrases such as "on timeout" and "when the disk is full"."""
    positions, marker = set(), ""
    chosen = choice_positions(words)
    for at, word in enumerate(words):
        if word.plain == "at" and any(
            following.plain in ("least", "most") for following in words[at + 1 : at + 2]
        ):
            continue
        if word.plain in lexicon.SCOPE_MARKERS and marker not in lexicon.CONDITIONS:
            marker = "" if at + 1 in chosen or is_particle(words, at) else word.plain
        elif word.plain == "," or (
            word.plain in lexicon.OTHER_PREPOSITIONS and marker not in lexicon.CONDITIONS
        ):
            marker = ""
        elif marker:
            positions.add(at)
    return positions


def choice_positions(words: list[Word]) -> set[int]:
    positions, is_choice, markers = set(), False, set(lexicon.CHOICE_MARKERS)
    for at, word in enumerate(words):
        if word.plain in markers or word.stem in lexicon.CHOICE_VERBS:
            is_choice = True
            markers -= {"in", "to"}
        elif word.plain in lexicon.SCOPE_MARKERS | lexicon.OTHER_PREPOSITIONS | {",", "and"}:
            is_choice = False
        elif is_choice:
            positions.add(at)
        elif word.stem in lexicon.PLACING_VERBS:
            markers.add("in")
        elif word.stem in lexicon.SETTING_VERBS:
            markers.add("to")
    return positions


def step_order(words: list[Word]) -> tuple[Terms, Terms]:
    """The terms of what comes first and of what follows; both empty if no order is stated."""
    plain = [word.plain for word in words]
    for at, marker in enumerate(plain):
        if marker not in ("before", "after", "once", "then", "and"):
            continue
        left, right = terms_of(words[:at]), terms_of(words[at + 1 :])
        if at == 0 and marker in ("before", "after", "once") and "," in plain:
            comma = plain.index(",")
            left, right = terms_of(words[comma:]), terms_of(words[:comma])
        if left and right and marker in ("before", "then"):
            return left, right
        if left and right and marker in ("after", "once"):
            return right, left
        if left and right and marker == "and" and ("first" in plain[:at] or "afterwards" in plain[at:]):
            return left, right
    return frozenset(), frozenset()


def main_clause_start(words: list[Word]) -> int:
    plain = [word.plain for word in words]
    opens_with_condition = plain and plain[0] in _CONDITION_OPENERS
    return plain.index(",") + 1 if opens_with_condition and "," in plain else 0


def reporting_verb(words: list[Word], head: int) -> Word | None:
    """The verb that makes the clause a report of what happened; None for an imperative."""
    main = words[head:]
    if not main or any(word.plain in ("should", "must", "always", "never") for word in main):
        return None
    opener = main[0].plain
    if opener == "it" and any(word.plain == "to" for word in main[3:5]):  # "It is safe to ..."
        return None
    has_subject = is_gerund(main[0]) or opener in lexicon.SUBJECTS or _is_plural(main[0])
    if not has_subject and opener != "successfully":
        return None
    for before, word in pairwise(main):
        is_past = (
            word.plain.endswith("ed") and before.plain not in ("the", "a", "an", "to") and before != main[0]
        )
        if (
            is_past
            or word.plain in lexicon.IRREGULAR_PAST | lexicon.AUXILIARIES
            or word.stem in lexicon.HARM_VERBS
        ):
            return word
    return main[-1] if opener in lexicon.SUBJECTS or opener == "successfully" else None


def is_report(words: list[Word]) -> bool:
    """Whether the clause tells what happens, where advice would tell what to do."""
    head = main_clause_start(words)
    return reporting_verb(words, head) is not None or any(is_gerund(word) for word in words[head : head + 1])


def _is_plural(word: Word) -> bool:
    return word.plain.endswith("s") and word.stem != word.plain and word.plain not in lexicon.GRAMMAR


def is_gerund(word: Word) -> bool:
    return word.plain.endswith("ing") and word.stem != word.plain
