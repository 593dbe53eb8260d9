"""Finds phone numbers, using the `phonenumbers` library's formats for each country.

Most runs of digits are valid somewhere, and ids and amounts must stay. So a number is redacted only if it has
a country code, is grouped as its country groups it, or follows a word such as "call".
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

import phonenumbers
from phonenumbers import PhoneMetadata, PhoneNumber, PhoneNumberFormat

from memories.rules.redaction.patterns import UNSPACED, Hints, Scan, Span, any_of, placeholder
from memories.rules.redaction.personal import END, START, follows_id_label
from memories.rules.text import wordset

# The countries whose numbers are known without a country code.
REGIONS = wordset(
    "US GB DE FR ES IT NL BE CH PL SE TR RU UA BR MX CN JP KR TW IN ID PH VN TH AU ZA NG EG SA IL"
)
# In these countries, people mostly omit the leading zero.
_ZERO_LEFT_OUT = {"BR", "CN", "IN"}

# A number right after one of these labels is a phone number, valid or not.
_LABELS = [
    *("phone", "telephone", "cellphone", "homephone", "workphone", "mobile", "tel", "fax", "whatsapp"),
    *("telefon", "telefonnummer", "handy", "handynummer", "rufnummer", "telefoon", "telefoonnummer"),
    *("téléphone", "tél", "teléfono", "telefono", "telefone", "móvil", "celular", "cellulare", "telepon"),
    *("телефон", "телефона", "тел", "هاتف", "फ़ोन", "फोन", "मोबाइल", "điện thoại", "โทร"),
    *("电话", "電話", "手机", "手機", "携帯", "전화", "휴대폰", "핸드폰", "연락처"),
]
# A number soon after one of these cues, or after a label, is redacted if it is valid in one of REGIONS.
_CUES = [
    *("call me", "call us", "call him", "call her", "call them", "call back", "please call", "text me"),
    *("reach me", "reached at", "reached on", "ring me", "contact me", "contact number", "my number"),
    *("my cell", "dial", "sms", "ruf", "rufen", "erreichbar", "meine nummer", "appelez", "appelle"),
    *("rappeler", "joindre", "portable", "mon numéro", "llame", "llámame", "llamar", "mi número", "ligue"),
    *("meu número", "chiamami", "звоните", "позвони", "мой номер", "联系", "聯絡", "致电", "拨打", "連絡"),
]
# These cues have other meanings too, so the number must be valid and follow at once.
_WEAK_CUES = ["call", "cell", "mob", "ph", "contact"]
_HINTS = Hints(_LABELS + _CUES + _WEAK_CUES, stems=["phone", "mobile"])
_LABELLED = re.compile(
    rf"(?<![a-z]){any_of(_LABELS)}(?:[ _]?{any_of(['number', 'no', '号码', '号', '番号', '번호'])})?"
    rf"(?: is|{any_of('是は는')})?(?:[\\\"':=. >]|{any_of('：')}){{0,8}}"
    rf"(?P<number>(?:%2B)?[+(]{{0,2}}[0-9](?:[ ()./-]{{0,2}}[0-9]){{6,14}}){END}",
    re.IGNORECASE,
)
_CUED = re.compile(
    rf"(?<![a-z])(?:{any_of(_LABELS + _CUES)}(?![a-z])[^\d\n\"{{}}$€£#]{{0,24}}?|{any_of(_WEAK_CUES)}[.:]? )"
    rf"(?<![A-Za-z_#-])(?P<number>\(?[0-9](?:[ ().-]{{0,2}}[0-9]){{7,14}}){END}",
    re.IGNORECASE,
)
_GROUPED = re.compile(
    rf"""(?=[0-9+(]){START}(?:
        \+[1-9]\d{{0,2}}(?:[ .-]?\(\d{{1,4}}\))?(?:[ .-]?\d){{6,12}}
      | (?:\d[ .-]?)?\(\d{{2,5}}\)[ -]?\d{{2,8}}(?:[ .-]\d{{2,4}}){{0,2}}
      | \d{{1,5}}(?P<mark>[.-])\d{{2,8}}(?:(?P=mark)\d{{2,8}}){{0,3}}
      | (?<![0-9][ ])\d{{1,6}}[ ]\d{{2,8}}(?:[ -]\d{{2,8}}){{0,3}}(?![ ]\d)
    ){END}""",
    re.ASCII | re.VERBOSE,
)
_RUN = re.compile(r"[0-9+(][0-9+() .-]{9,}")
# China, Japan and Korea write mobile numbers in one piece, and few ids look like them.
_EAST_ASIAN = re.compile(rf"(?<![0-9A-Za-z_./#-])(?P<number>(?:1[3-9]|0[1789])[0-9]{{9}}){END}")
_EAST_ASIAN_LETTER = re.compile(f"[{UNSPACED}]")
_OTHER_NUMBER = re.compile(
    r"\+?\d+\.\d+|\+?(?:19|20)\d\d([ ./-])[01]?\d\1[0-3]?\d(?!\d).*"
    r"|[0-3]?\d([./-])[0-3]?\d\2(?:19|20)\d\d(?!\d).*"
    r"|\+?\d{1,3}(?:\.\d{1,3}){3}|[1-9]\d{0,2}(?:[ .]\d{3})+"
)


def phone_numbers(scan: Scan) -> Iterator[Span]:
    text = scan.text
    for at in scan.find(_HINTS):
        if (match := _LABELLED.match(text, at)) and _could_be_one(match["number"]):
            yield *match.span("number"), placeholder("phone")
        elif match := _CUED.match(text, at):
            yield from _if_valid(match, REGIONS)
    if not scan.is_ascii:
        for match in _EAST_ASIAN.finditer(text):
            if _EAST_ASIAN_LETTER.search(text, max(0, match.start() - 3), match.end() + 2):
                yield from _if_valid(match, ["CN", "JP", "KR"])
    for run in _RUN.finditer(text):
        if not run[0].rstrip(" .").isdigit():
            yield from _grouped(text, run.start(), run.end() + 2)


def is_labelled_phone(key: str, value: str) -> bool:
    """Whether a whole JSON value is a phone number, going by its key."""
    match = _LABELLED.search(f"{key[-32:]}:{value}")
    return bool(match and match["number"] == value and _could_be_one(value))


def _could_be_one(number: str) -> bool:
    """Whether it may be a phone number: not a decimal, date, IP or amount. Spain's `612 345 678` passes."""
    return not _OTHER_NUMBER.fullmatch(number) or re.fullmatch(r"\d{3} \d{3} \d{3}", number) is not None


def _if_valid(match: re.Match[str], regions: Iterable[str]) -> Iterator[Span]:
    start, number = match.start("number"), match["number"]
    if (
        _could_be_one(number)
        and not follows_id_label(match.string, start)
        and any(_readings(number, regions))
    ):
        yield start, start + len(number), placeholder("phone")


def _grouped(text: str, position: int, end: int) -> Iterator[Span]:
    while match := _GROUPED.search(text, position, end):
        start, number = match.start(), match[0]
        # After a number in brackets, the last group may be the next thing in the sentence.
        lengths = [len(number), number.rfind(" ")] if ")" in number else [len(number)]
        length = next((length for length in lengths if _is_written_as_phone(number[:length])), 0)
        if length and not follows_id_label(text, start):
            yield start, start + length, placeholder("phone")
        position = start + (length or len(number.partition(" ")[0]))


@lru_cache(maxsize=1024)
def _is_written_as_phone(number: str) -> bool:
    groups = re.findall(r"\d+", number)
    digits = "".join(groups)
    if len(digits) < 9 or _OTHER_NUMBER.fullmatch(number):
        return False
    if number.startswith("+"):
        return len(digits) >= 10 or phonenumbers.is_possible_number_string(number, "ZZ")
    if number.startswith("00"):
        return _is_valid(f"+{digits[2:]}")
    # The North American 3-3-4 format is so distinct that even made-up numbers count: 555-123-4567.
    sizes = [len(group) for group in groups[groups[0] == "1" :]]
    if sizes == [3, 3, 4] and (" " not in number or "(" in number or groups[-3] >= "2"):
        return True
    # Two numbers side by side, or a range, are far more common than a phone number in two groups.
    if len(groups) == 2 and not number.startswith(("0", "(")):
        return False
    return any(_is_grouped_as(reading, groups) for reading in _readings(number, REGIONS))


def _is_valid(international: str) -> bool:
    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(international))
    except phonenumbers.NumberParseException:
        return False


def _is_grouped_as(reading: PhoneNumber, groups: list[str]) -> bool:
    """Whether the digits are grouped as the country does. After a 0 and the area code, grouping is free."""
    usual = re.findall(r"\d+", phonenumbers.format_number(reading, PhoneNumberFormat.NATIONAL))
    has_area_code = groups[0] == usual[0] and groups[0].startswith("0") and len(groups[0]) > 2
    return groups == usual or (has_area_code and len(groups) <= 3 and len("".join(groups)) >= 10)


def _readings(number: str, regions: Iterable[str]) -> Iterator[PhoneNumber]:
    """Yields the number as parsed for each of the `regions` whose numbering plan it fits."""
    digits = phonenumbers.normalize_digits_only(number)
    for region in regions:
        if match := _numbers_of(region).fullmatch(digits):
            national = match[match.lastindex or 0]
            yield PhoneNumber(
                phonenumbers.country_code_for_region(region),
                int(national),
                italian_leading_zero=national.startswith("0"),
            )


@cache
def _numbers_of(region: str) -> re.Pattern[str]:
    """One regex for a country's numbers, from `phonenumbers` data. It is many times quicker than parsing."""
    plan = PhoneMetadata.metadata_for_region(region)
    assert plan and plan.general_desc
    lines = "|".join(kind.national_number_pattern or "" for kind in (plan.mobile, plan.fixed_line) if kind)
    if plan.national_prefix != "0":
        return re.compile(f"(?:{plan.national_prefix or ''})?({lines})")
    # A leading zero is strong evidence, so the number need not be in an allocated range.
    with_zero = f"0({plan.general_desc.national_number_pattern})"
    return re.compile(f"{with_zero}|({lines})" if region in _ZERO_LEFT_OUT else with_zero)
