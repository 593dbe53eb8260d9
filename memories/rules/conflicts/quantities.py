import math
import re
from dataclasses import dataclass

from memories.rules.conflicts.tokens import Word, stem

_NAMES = "zero one two three four five six seven eight nine ten eleven twelve"
_VALUES = {name: value for value, name in enumerate(_NAMES.split())} | {
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "fifty": 50,
    "sixty": 60,
    "hundred": 100,
}
_SCALES: dict[str, dict[str, float]] = {
    "time": {
        "ms millisecond": 0.001,
        "s sec second": 1,
        "min minute": 60,
        "h hour": 3600,
        "day": 86_400,
        "week": 604_800,
        "month": 2_592_000,
        "year": 31_536_000,
    },
    "size": {"byte": 1, "kb kib": 2**10, "mb mib": 2**20, "gb gib": 2**30, "tb tib": 2**40},
    "share": {"% percent": 1},
}
_UNITS = {
    stem(name): (measure, scale)
    for measure, units in _SCALES.items()
    for names, scale in units.items()
    for name in names.split()
}
_NUMBER = re.compile(r"(?P<name>[$€£v]|[\w-]+=)?(?P<digits>-?\d{1,15}(?:,\d{3})*(?:\.\d+)?)(?P<thousands>k)?")
_AT_LEAST = frozenset({"least", "minimum", "more", "above", "over", "exceed", "beyond", ">", ">="})
_AT_MOST = frozenset({"most", "maximum", "fewer", "less", "below", "under", "within", "up", "<", "<="})


@dataclass(frozen=True)
class Quantity:
    measure: str
    low: float
    high: float
    positions: range  # the indexes of the quantity's words in the clause

    @property
    def is_bound(self) -> bool:
        return math.isinf(self.low) != math.isinf(self.high)

    def excludes(self, other: "Quantity") -> bool:
        return self.measure == other.measure and (self.high < other.low or other.high < self.low)


def is_number(word: Word) -> bool:
    return word.plain in _VALUES or _NUMBER.fullmatch(word.plain) is not None


def read_quantities(words: list[Word], *, negated: bool) -> list[Quantity]:
    """The ranges that the numbers in a clause allow.

    Negation flips a bound ("never more than 5" is at most 5), and makes an exact number allow any value.
    """
    quantities = []
    for at, word in enumerate(words):
        if not is_number(word):
            continue
        measure, value, end = _read_value(words, at)
        before = {other.plain for other in words[max(0, at - 2) : at]}
        at_least, at_most = bool(before & _AT_LEAST), bool(before & _AT_MOST)
        if negated:
            at_least, at_most = not at_least, not at_most
        start = max(0, at - 2) if before & {"than", "at", "up"} and at_least != at_most else at
        low, high = -math.inf if at_most else value, math.inf if at_least else value
        quantities.append(Quantity(measure, low, high, range(start, end)))
    return quantities


def _read_value(words: list[Word], at: int) -> tuple[str, float, int]:
    measure, value = "", float(_VALUES.get(words[at].plain, 0))
    if match := _NUMBER.fullmatch(words[at].plain):
        measure = match["name"] or ""
        value = float(match["digits"].replace(",", "")) * (1000 if match["thousands"] else 1)
    if at + 1 < len(words) and (unit := _UNITS.get(words[at + 1].stem)):
        return unit[0], round(value * unit[1], 6), at + 2
    return measure, value, at + 1
