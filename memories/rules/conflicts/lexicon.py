from memories.rules.conflicts.tokens import stem
from memories.rules.text import wordset


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


# Words whose presence changes nothing in a piece of advice.
FILLERS = wordset(
    "a an the their its your our that you please always should must do does simply really very just also "
    "actually ever ,"
)
# Function words, which can be added to a lesson's reason or dropped without changing it.
GLUE = wordset(
    "it they them this these is are be was were will can would to of and then there own still up out"
)
GRAMMAR = FILLERS | wordset(
    "about across after afterwards against all also an and any are as at be been before being between by "
    "can could did during each ever every first for from had has have here i if in inside into is it just "
    "may might my of on once one onto or our own per so some still such than them then there these they "
    "this those through to until upon via was we were what when whenever where which while who will with "
    "within would immer siempre toujours sempre всегда"
)
# Adding or dropping SLIGHT_WORDS, or swapping one of PLACES for another, does not change the advice.
SLIGHT_WORDS = wordset("it them they this these is are be of own there any all each every")
PLACES = wordset("in on at into onto inside across")
SUBJECTS = wordset("the a an this that these it they i we")
LIGHT_VERBS = _stems(
    "use set add run keep make call put give get have try apply ensure sure prefer need let leave"
)
NEGATORS = wordset(
    "not never no avoid avoiding refrain forbidden prohibited unnecessary discouraged nicht nie niemals "
    "nunca jamais não никогда не"
)
# These words negate only at the start of a clause: "Stop polling", "Skip the linter".
LEADING_NEGATORS = wordset("stop skip omit quit")
# Verbs that cancel a negation: "Never forget to X" asks for X.
NEGATIVE_VERBS = wordset("forget fail neglect hesitate skip omit")
# A ban with one of these is conditional: "Never merge without a review" does not forbid merging.
QUALIFIERS = wordset(
    "without unless until except only solely alone blindly too more both twice again indefinitely forever"
)

CONDITIONS = wordset("when whenever if while during where unless")
SCOPE_MARKERS = CONDITIONS | wordset("for in on at under within inside among")
OTHER_PREPOSITIONS = wordset("to with by from as via using into before after then than without")
# After these words, "to do X" is part of the advice and not its purpose: "ask the user to confirm".
CONTROL_VERBS = _stems(
    "ask tell inform want need require allow instruct remind force configure set wait offer prefer try "
    "remember sure not forget fail neglect hesitate safe best better how"
)
PURPOSE_VERBS = _stems(
    "avoid prevent reduce cut lower save ensure keep speed improve see find catch make get protect minimize "
    "maximize shrink limit stop help confirm learn preserve spot detect guarantee eliminate boost stay "
    "decrease increase raise lessen retain maintain verify check know understand identify discover reveal "
    "simplify ease shorten recover reproduce diagnose isolate spare guard gain earn win encourage"
)
IMPERATIVES = (
    LIGHT_VERBS
    | _stems("avoid check verify confirm read write wait ask send show start pass retry remove")
    | _stems("delete create treat include exclude validate escalate enable disable choose store never do")
)
# These verbs introduce an exclusive choice, as in "use pnpm".
CHOICE_VERBS = _stems("use prefer choose pick adopt")
CHOICE_MARKERS = wordset("with using via as")
PLACING_VERBS = _stems("store keep put save write hold place host")
SETTING_VERBS = _stems("set default switch pin route send assign escalate")

AUXILIARIES = wordset("is are was were had has did")
IRREGULAR_PAST = wordset(
    "led broke made gave hid took left lost hung blew went came got sent kept ran threw fell"
)
HARM_VERBS = _stems(
    "fail break broke cause crash waste hurt leak corrupt delay slow hung hang hid mask confuse annoy lost "
    "lose overload exhaust degrade harm backfire frustrate inflate bloat flaky wrong bad worse harmful "
    "unsafe risky"
)
GENERIC_TITLES = _stems(
    "lesson tip note memory rule advice guideline strategy guardrail untitled title pair item"
)

# The word beside one of these is a name.
NAMED_THINGS = wordset(
    "table column field endpoint parameter variable function folder directory git npm docker"
)
