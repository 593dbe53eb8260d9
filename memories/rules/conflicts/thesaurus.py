from collections import defaultdict

from memories.rules.conflicts.tokens import stem

PHRASES = {
    "in order to": "to",
    "so as to": "to",
    "prior to": "before",
    "ahead of": "before",
    "rather than": "instead of",
    "make sure to": "",
    "be sure to": "",
    "remember to": "",
    "make sure": "ensure",
    "turn on": "enable",
    "switch on": "enable",
    "turn off": "disable",
    "switch off": "disable",
    "right away": "immediately",
    "find out": "learn",
    "a lot of": "many",
    "lots of": "many",
    "as soon as": "once",
    "each time": "when",
    "every time": "when",
    "due to": "because of",
    "a few": "several",
    "such as": "like",
    "for instance": "for example",
    "a single": "one",
    "set up": "configure",
    "carry out": "perform",
    "look for": "search for",
    "get rid of": "remove",
    "led to": "caused",
    "leads to": "causes",
    "resulted in": "caused",
}

# `|` and line breaks separate the groups. A merge relies on these, so only close synonyms belong here.
_SYNONYMS = """
    put place | exact accurate | reliable dependable | stable steady | normal ordinary regular
    new fresh | completely wholly | constantly continually | silently quietly | often commonly
    delete erase | change adjust | gather collect
    amount quantity | method technique | result outcome | goal aim | part portion
    option choice | cost expense | staff personnel
    below beneath underneath | through via | although though | regarding concerning | among amongst
    reduce cut lower decrease shrink lessen | increase raise boost | check verify confirm validate
    begin start | finish complete | fix repair | choose pick | show display | need require | big large huge
    small tiny | quick fast rapid | quickly rapidly promptly | immediately instantly | wrong incorrect
    whole entire | each every | often frequently | usually typically normally | when whenever if
    because since | allow permit | keep retain preserve maintain | buy purchase | reply respond answer
    delete remove | get fetch retrieve obtain acquire | run execute | change modify alter | problem issue
    inspect examine | hide conceal | several multiple | about roughly approximately | short brief concise
    old older | help assist | tell inform notify | try attempt | mistake error | stop halt | inside within
    explain describe | provide supply | correct proper | simple easy | enough sufficient | extra additional
    use employ utilize | find locate | ensure guarantee | rarely seldom | finally eventually | almost nearly
    main primary | important crucial essential | useful helpful | costly expensive | hard difficult
    remain stay | contain include | store save | exact precise | prevent preclude | happen occur arise
    ask enquire inquire | shorten trim | attach enclose | send transmit | mention cite | monitor watch track
    detect spot notice | look seem appear | want wish | rely depend | combine consolidate | divide split
    reject refuse decline | handle treat | build construct | create generate produce | compute calculate
    replace substitute swap | limit cap restrict | real actual genuine | stale outdated | frequent common
    specific particular | relevant pertinent | identical same | distinct separate | suitable appropriate
    polite courteous | angry upset | slowly gradually | regularly routinely periodically
    completely fully entirely | afterwards afterward | beforehand upfront | on upon | toward towards
    customer buyer | document doc | database db | application app | information info
    ad advert advertisement | not never avoid | till until | prior earlier previous preceding
    repository repo | configuration config
"""
SYNONYMS = {
    stem(word): stem(group.split()[0])
    for group in _SYNONYMS.replace("\n", "|").split("|")
    for word in group.split()
}

# Each word on the left of a slash opposes each word on its right.
_OPPOSITES = """
    enable activate on / disable deactivate off
    allow permit accept approve grant / deny reject block refuse forbid decline
    increase more higher up grow maximize extend lengthen / decrease fewer less down minimize shorten
    include add keep retain / exclude remove drop delete discard omit strip ignore purge
    show expose reveal / hide mask | abort stop fail halt exit crash / continue proceed retry ignore resume
    open reopen / close | start resume / stop pause
    oldest earliest old older / newest latest new newer recent | first / last | early earlier / late later
    high higher highest / low lower lowest | large larger big bigger largest / small smaller smallest
    long longer detailed verbose / short shorter brief concise terse
    wide broad widen broaden / narrow exact | fast faster quick / slow slower | above over / below under
    top / bottom | left / right inner | inner / outer | minimum min / maximum max | ascending / descending
    true / false | with / without | inside / outside | public / private | internal / external
    local / remote global utc | client / server | static fixed / dynamic random
    sync synchronous synchronously blocking / async asynchronous asynchronously
    eager eagerly / lazy lazily | parallel concurrent concurrently / sequential sequentially serial serially
    manual manually / automatic automatically automated | required mandatory / optional
    strict tight tighten / lenient loose loosen relax permissive | hard / soft
    split separate separately individual individually / merge combine together single batch
    formal / casual | implicit implicitly / explicit explicitly | absolute / relative
    uppercase upper / lowercase | light / dark | push / pull | append / prepend overwrite
    upgrade / downgrade | encrypted / plaintext | mock fake stub / real | pin pinned / float floating
    commit / ignore gitignore | rebase / merge | tab / space | optimistic / pessimistic
    horizontal horizontally / vertical vertically | headless / headed | shared / dedicated isolated
    full / partial incremental | many / few | same / different | cheap cheapest / expensive
    best better / worst worse | succeed success / fail failure | improve help / hurt harm worsen degrade
    positive / negative | generic / specific | reuse / recreate fresh
"""


def _opposites() -> dict[str, set[str]]:
    table: dict[str, set[str]] = defaultdict(set)
    for group in filter(str.strip, _OPPOSITES.replace("\n", "|").split("|")):
        left, right = (
            {SYNONYMS.get(word, word) for word in map(stem, side.split())} for side in group.split("/")
        )
        for word in left:
            table[word] |= right
        for word in right:
            table[word] |= left
    return dict(table)


_OPPOSITES_OF = _opposites()
_NEGATIVE_PREFIXES = ("un", "in", "im", "ir", "dis", "de", "non", "non-")


def are_opposites(a: str, b: str) -> bool:
    """Whether two stems are listed as opposites, or one is the other with a prefix such as "un"."""
    if b in _OPPOSITES_OF.get(a, ()):
        return True
    short, long = (a, b) if len(a) < len(b) else (b, a)
    prefix = long.removesuffix(short)
    return len(short) > 2 and prefix != long and prefix in _NEGATIVE_PREFIXES
