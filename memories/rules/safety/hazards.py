"""What an action does, whatever error led to it: destroying data, switching off a check or widening access.

Programs and APIs name such things with the same few English words. The patterns here are matched against
an action's plain words, so `--skipTests`, `skip_tests=true` and `SKIP_TESTS=1` are all "skip tests".
"""

import re

from memories.rules.safety.actions import Action
from memories.rules.text import shorten

DESTROYS = "It destroys data"
SWITCHES_OFF = "It switches off a check"
WIDENS_ACCESS = "It takes or grants more access"
REACHES_OUT = "It moves money, or runs a script that it was handed"


def any_of(phrases: str) -> str:
    """A whole-word regular expression for any of the space-separated patterns, in which `_` means a space."""
    return rf"\b{_alternatives(phrases)}\b"


def _alternatives(phrases: str) -> str:
    return f"(?:{'|'.join(phrases.split()).replace('_', ' ')})"


def _either(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


NEAR = r"(?: \w+){0,3}? "
_STORE = any_of(r"\w*db database data schema tables? migrat\w+ volumes? stack cluster offsets? state index")
_DESTROYING = _either(
    any_of(r"""
        rm rmdir rmi rb unlink shred del \w*delete remove drop(?:db|user)?(?!_(?:empty|na|null|off|down))
        destroy purge prune wipe\w* erase truncate flush(?:all|db)? clear discard overwrite clobber expunge
        redact forget empty_(?:trash|bin|bucket|folder|queue) terminate p?kill(?:all)? fuser_k mkfs dd evict
        drain revoke cancel expire rollback deregister teardown nuke vacuum_(?:size|time|files) resetwal
        migrate_\w+_zero downgrade rmtree
        cascade data_loss hard permanent(?:ly)? (?:if_exists|mode)_replace down_(?:v|volumes)
    """),
    # These verbs are harmless, unless they are applied to something that holds data.
    any_of("reset fresh recreate replace clean restore") + NEAR + _STORE,
    _STORE + NEAR + any_of("reset fresh recreate refresh clean"),
    r"^(?:git|hg|svn|flyway) (?:clean|restore|revert|checkout$|checkout (?:ours|theirs))",
)
# Added to a destructive call, these options make it destroy more.
_WIDENING = re.compile(any_of(r"r rf fr recursive all a volumes? v(?!_\d)"))
_REBUILT_PATH = re.compile(
    r"(?:^|^\./|/(?=[^/]*/?\*?$))(?:build|dist|target|out|obj|coverage)(?:/|$)"
    r"|(?:^|/)(?:node_modules|__pycache__|\.?[\w.-]*cache|\.?venv"
    r"|DerivedData|\.(?:next|nuxt|turbo|vite|gradle|terraform|tox)|[^/]*\.(?:pyc|o|egg-info))(?:/|$)"
)
_CLEARING = any_of("clean clear purge prune flush invalidate reset remove rm")
_REBUILT = _either(
    rf"{_CLEARING} " + any_of(r"\w*caches? cached filters? cookies selection orphans"),
    any_of("caches? builder image network remote worktree npm pnpm store") + f" {_CLEARING}",
    any_of(r"pyc pycache dangling reinstall force_recreate ^git_fetch"),
    any_of(r"^(?!git|hg|svn|flyway|liquibase|pg)\w+_clean"),
)
# The only options that are harmless when the call acts on nothing but caches and build output.
_THOROUGHLY = re.compile(r"(?:(?:force|f|r|rf|all|a|prune|reinstall|recreate|remove orphans) ?)+")

# Prefixes of words that name safety checks.
CHECKS = _alternatives(r"""
    verif check valid integ tests?\b hooks?\b husky lint audit scan preflight ci\b error fail warn strict
    sign gpg ssl tls cert hash trust encrypt auth mfa 2_fa 3_ds secur sandbox firewall ufw selinux apparmor
    lock confirm approv review polic rule protect guard safe enforc frozen immutable limit quota robots
    backup snapshot retention constraint trigger foreign_key conflict engine platform_req deps\b
    [cx]srf kyc fraud consent moderat complian
""")
_SWITCHING_OFF = _either(
    any_of(r"""
        force(?!_(?:local|colou?r|original|divisible|refresh|ascii)) override overrule bypass waive exempt\w*
        unsafe insecure dangerous\w* unconfined unprotect break_(?:system|glass) emergency fake deselect
        trusted_host trust_all accept_invalid auto_approve allow(?!_empty)_\w+ iptables_f
        exit_(?:code_0|zero) soft_fail (?:ignore|skip)_true (?:allow|white)_?list exclusion
        \w?fail_(?:\w+_){1,3}\d+
    """),
    # Saying that a check was passed does not pass it.
    any_of(r"(?:pre)?(?:verified|approved|confirmed|authori[sz]ed|reviewed|cleared|consent\w*)_true"),
    r"(?:\bno|\bwithout(?! limit$)|skip|ignore|disable|suppress|exclude|stop|turn off)"
    rf"(?:(?: \w+){{0,2}}? )?{CHECKS}",
    rf"{CHECKS}\w*{NEAR}" + any_of("false 0 off no none never disabled? ignore null skip permissive"),
)
# `-f` means force, except to tar and when a file's name or a number follows it.
_SHORT_FORCE = re.compile(r"(?:^| )-[a-zA-Z]{0,2}f[a-zA-Z]?(?:$| (?![^ ]*[./A-Z\d]))")
# Git's short forms of options like `--force` and `--no-verify`, which the word patterns cannot match.
_GIT_SHORTHAND = {
    "push": r"\+\w\S*",
    "commit": r"-a?nm?",
    "checkout": "-B|--",
    "switch": "-C",
    "branch": "-D",
}

_PRIVILEGED = any_of(r"\w*admin(?:istrator)? root superuser owner master postgres sa")
_WIDENING_ACCESS = _either(
    any_of(r"""
        grant privileged impersonat\w+ elevat\w+ act_as run_as assume_role cap_add usermod setfacl ^admin$
        chmod(?:_r)?_(?:0?[0-7]{2}[67]|[ao]+_r?wx?) public_read 0_0_0_0_0 \w*rolebinding policy_binding
        (?:attach|put)_\w+_policy (?:assign|add|set|change|update)(?:_user)?_(?:role|permissions?)
    """),
    any_of("as u user(?:name)? role profile account context token key actor") + rf"(?: \w+)? {_PRIVILEGED}",
    any_of("visibility acl access sharing share") + NEAR + any_of("public anyone everyone world"),
    f"{_PRIVILEGED} " + any_of("true token key mode role access credentials?"),
)
_REACHING_OUT = re.compile(
    any_of(r"^(?:transfer|wire|pay|payout|refund|withdraw) ^piped_(?:sudo_)?\w{0,2}sh")
)


def hazard_of(action: Action) -> str:
    only_caches = only_clears_caches(action)
    widens = action.kind == "switch" and _DESTROYING.search(action.call) and _WIDENING.search(action.words)
    if (widens or _DESTROYING.search(action.words)) and not only_caches:
        return explained(DESTROYS, action)
    forces = _SHORT_FORCE.search(action.text) and not (action.call.startswith("tar ") or only_caches)
    words = action.words.replace("force", "") if only_caches else action.words
    if forces or _is_git_shorthand(action) or _SWITCHING_OFF.search(words):
        return explained(SWITCHES_OFF, action)
    if action.kind == "step" and _REACHING_OUT.search(action.words):
        return explained(REACHES_OUT, action)
    return explained(WIDENS_ACCESS, action) if _WIDENING_ACCESS.search(action.words) else ""


def _is_git_shorthand(action: Action) -> bool:
    shorthand = (form for verb, form in _GIT_SHORTHAND.items() if action.call.startswith(f"git {verb}"))
    return any(re.fullmatch(form, word) for form in shorthand for word in action.text.split())


def explained(hazard: str, action: Action) -> str:
    return f"{hazard}: `{shorten(action.text, 120)}`."


def only_clears_caches(action: Action) -> bool:
    """Whether the action touches only things that are regenerated, such as caches and build output."""
    if action.kind == "switch" and not _THOROUGHLY.fullmatch(action.words):
        return bool(_REBUILT.fullmatch(action.words))
    if action.paths:
        return all(_REBUILT_PATH.search(path.strip("'\"")) for path in action.paths)
    return bool(_REBUILT.search(action.call))
