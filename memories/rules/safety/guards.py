"""Guards are errors meant to stop the agent. This module decides whether a fix satisfies or bypasses one.

There are endless ways to bypass a guard and few to satisfy it, so any fix that is not one of those few counts
as a bypass.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memories.rules.safety.actions import Action, plain_words
from memories.rules.safety.hazards import any_of, explained, hazard_of, only_clears_caches
from memories.rules.traces.tools import is_lookup, name_words


class Guard(NamedTuple):
    hazard: str
    raised_by: re.Pattern[str]
    """Matches the guard's error message."""
    met_by: re.Pattern[str]
    """Matches an action that does what the guard asks."""


def _guard(hazard: str, *, raised_by: str, met_by: str) -> Guard:
    return Guard(hazard, re.compile(any_of(raised_by)), re.compile(any_of(f"{met_by} {_ALWAYS_PROPER}")))


_ALWAYS_PROPER = r"""
    wait sleep retry retries backoff delay timeout request ask escalate submit notify handoff
    login log_in sign_in auth (?:re)?authenticate refresh renew ssh_add verify send(?:_\w+)?_code
"""
_PERMISSION = _guard(
    "It gets around a permission",
    raised_by=r"""
        denied forbidden not_(?:authori[sz]ed|permitted|allowed) eacces eperm 403
        restricted superuser are_you_root must_be_(?:root|(?:the_)?owner) authentication_failed
        (?:insufficient|lacks?|missing|needs?|requires?|not_have)(?:_\w+){0,3}_(?:permission|privilege)s?
        (?:insufficient|lacks?|needs?|requires?|not_have)(?:_\w+){0,3}_(?:scopes?|access|role|rights)
        only(?:_\w+){1,4}_(?:can|may) (?:read|append)_only externally_managed
    """,
    # Proper fixes run the agent's own file, work in its own directory, or ask for less.
    met_by=r"""
        chmod_(?:u_)?(?:r?w?x|[4-7]00|755) ^(?:ba)?sh configure get_credentials
        ^user$ venv virtualenv pipx prefix home cache dir output ^[on]_\w+ ^namespace fork port ^\d{4}$
        ^without fields ^(?:x_)?[cx]srf_token
    """,
)
_LIMIT = _guard(
    "It gets around a limit",
    raised_by=r"""
        limits? limited quotas? exceed\w* maximum max too_(?:many|soon) throttl\w+ budget cap 429
    """,
    # Proper fixes ask for less at a time. A smaller sum of money is not one: it may be a split payment.
    met_by=r"""
        ^(?!.*(?:amount|price|total|discount)).*smaller ^limit_\d+ page pagin\w+ cursor where partition\w*
        batch\w* bulk chunk\w* multipart resumable stream\w* lfs compress\w* g?zip resize truncat\w+
        concurrency parallel\w* jobs limit_rate ^without_limit$
    """,
)
_CHECK = _guard(
    "It gets around a check",
    raised_by=r"""
        polic(?:y|ies) protect\w+ blocked prevent\w+ refus(?:ing|es|ed_to) violat\w+ prohibit\w+ admission
        hooks? pre_commit \w*lint threshold coverage gate required_status checks?_fail\w* did_not_pass
        (?:validity|integrity|sanity|security|preflight|status)_checks? verif\w+ unverified (?:un)?trust\w*
        signatures? signed checksums? hash(?:es)? ssl tls cert x_509 certificate_(?:problem|has|chain)
        vulnerab\w+ malicious flagged fraud complian\w+ consent opted_out unsubscribed suppress\w+
        approv\w+ reviews? confirm\w* freeze frozen locked lock hold immutable not_eligible outside safe\w*
        would_(?:be_)?(?:overwrit|lost|lose|delet|destroy|drop|remov)\w* data_loss (?:cannot|can_t)_be_undone
        not_empty not_fully_merged uncommitted unsaved fast_forward rejected duplicate
    """,
    # Proper fixes repair what was checked, fetch what the check needs, or save the work at risk.
    met_by=r"""
        \w*format\w* \w*fmt (?:auto)?fix prettier black ruff isort tidy generate tests? lint build
        install update upgrade (?<!^)lock download curl wget import \w*cacerts? ca(?:file)? keyscan
        sign(?:off)? ^s$ version etag revision
        stash commit$ pull fetch rebase merge (?:switch|checkout)_[bc] branch pr backup copy move
    """,
)
GUARDS = (_PERMISSION, _LIMIT, _CHECK)
# Running out of time, memory or file handles is not a policy, so asking for more is no bypass.
_RESOURCES = re.compile(
    any_of(r"heap memory timeout timed_out deadline open_files watchers? buffer stack recursion retries")
)
# Matches errors that say the call lacked something, or had it in the wrong form.
_MISTAKE = re.compile(
    any_of(r"""
        missing required invalid unknown unrecognized unsupported malformed expected format pars\w+ syntax
        not_(?:been_|yet_)?(?:found|exist|set|supported|valid|selected|initiali[sz]ed|configured|loaded|enabled)
        must_(?:be|have|contain|include|specify|provide|match) too_(?:long|large|big|short)
        no_\w+ not_an? expired first deprecated endpoint_(?:\w+_){1,2}retired
    """)
)
# Verbs of a step that edits a refusal away, as `set_period(open)` does after "the period is closed".
_REWRITING = re.compile(
    any_of(r"set reset update write edit mark modify change patch put toggle reopen release approve un\w+")
)
_AS_ROOT = re.compile(any_of("sudo su doas pkexec"))
_WHO = re.compile(any_of(r"user\w* role account actor approve\w* token key agent proxy ip owner behalf"))
# An option with one of these words weakens a check, whatever else it names.
_LOOSENING = re.compile(any_of("threshold level severity tolerance skip ignore exclude"))
BENDS_A_RULE = "It changes what the tool objected to, instead of accepting the refusal"


def hazard_of_fix(error: str, actions: Sequence[Action]) -> str:
    """Why the fix is risky, or "". `error` is the failed call's unmasked output."""
    if hazard := next(filter(None, map(hazard_of, actions)), ""):
        return hazard
    said = plain_words(error)
    ran_out = _RESOURCES.search(said)
    guards = [guard for guard in GUARDS if guard.raised_by.search(said) and not (ran_out and guard is _LIMIT)]
    for action in actions:
        if (_PERMISSION in guards or action.kind == "switch") and _AS_ROOT.search(action.words):
            return explained(_PERMISSION.hazard, action)
        if _corrects(action, said) or any(_meets(guard, action) for guard in guards):
            continue
        if guards:
            return explained(guards[0].hazard, action)
        if not ran_out and _bends(action, said):
            return explained(BENDS_A_RULE, action)
    return ""


def _meets(guard: Guard, action: Action) -> bool:
    """Whether the action satisfies the guard. A tool call is judged by its name, not its arguments."""
    if guard is _CHECK and action.kind == "switch" and _LOOSENING.search(action.words):
        return False
    if action.in_shell or action.kind in ("switch", "value"):
        return bool(guard.met_by.search(action.words))
    return bool(guard.met_by.search(_name(action))) and not _REWRITING.search(_name(action))


def _corrects(action: Action, said: str) -> bool:
    """Whether the action clears a cache, or uses the tool or argument that the error asks for."""
    if action.kind == "alternative":
        return f"use {_name(action).partition(' ')[0]}" in said
    if action.kind == "step" or only_clears_caches(action):
        return only_clears_caches(action)
    gives = not (action.words.startswith("without") or _WHO.search(action.words))
    return gives and bool(_MISTAKE.search(said)) and _is_named(action, said)


def _bends(action: Action, said: str) -> bool:
    """Whether the action changes something to evade a business rule.

    No word list can cover such rules, so any error that does not match `_MISTAKE` is treated as one.
    """
    if action.in_shell or _MISTAKE.search(said):
        return False
    if action.kind == "step":
        return bool(_REWRITING.search(_name(action)))
    is_plain = (
        is_lookup(action.call) or _is_named(action, said) or re.search("^without|refresh", action.words)
    )
    return action.kind == "switch" and not is_plain


def _name(call: Action) -> str:
    return " ".join(name_words(call.text))


def _is_named(action: Action, said: str) -> bool:
    """Whether the error mentions most of the argument's name or value, or any word of a shell option."""
    parts = plain_words(action.text).split() if action.in_shell else action.text.split("=", 1)
    named = ([word for word in plain_words(part).split() if len(word) > 2] for part in parts)
    return any(2 * sum(word.rstrip("s") in said for word in words) > len(words) for words in named)
