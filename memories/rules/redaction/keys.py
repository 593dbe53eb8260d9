import re
import string
from collections.abc import Iterator
from functools import cache

from memories.rules.redaction.patterns import WORD_START, Scan, Span, placeholder

# Space-separated key prefixes, and the regular expression for the rest of the key.
_PREFIXED = {
    "rb_": r"[\w-]{43,}+",  # our own
    "sk-": r"(?=[\w-]{0,80}[A-Z0-9])[\w-]{20,}+|(?:ant|proj)-[\w-]{12,}+|[a-z]{32,}+",  # OpenAI, Anthropic
    "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_": r"[A-Za-z0-9]{16,}+",  # Stripe
    "sm_aat_ sm_pat_ sm_sat_ NRAK- NRJS-": r"[A-Za-z0-9]{16,}+",  # SettleMint, New Relic
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_": r"\w{20,}+",
    "glpat- glrt- gldt- glptt- glcbt- glffct- glft- glimt- glagent- gloas- glsoat- GR1348941": (
        r"[\w-]{20,}+(?:(?:\.\w{2})?\.\w{9}\b)?"  # GitLab
    ),
    "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp- FLWSECK- FLWSECK_TEST-": r"[A-Za-z0-9-]{10,}+",
    "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/ "
    "discord.com/api/webhooks/ discordapp.com/api/webhooks/ webhook.office.com/webhookb2/": r"[\w/@-]{20,}+",
    "AKIA ASIA ABIA ACCA": r"[A-Z0-9]{16}(?![A-Za-z0-9])",  # AWS
    "A3T": r"[A-Z0-9]{17}(?![A-Za-z0-9])",  # AWS
    "LTAI": r"[A-Za-z0-9]{12,20}+(?![A-Za-z0-9])",  # Alibaba
    "API-": r"[A-Z0-9]{26,}+",  # Octopus
    "A3-": r"[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}",  # 1Password
    # Bedrock, 1Password, Fly.io, Grafana, Sentry, and a JWT in base64
    "ABSK bedrock-api-key- ops_eyJ fm1a_ fm1r_ fm2_ eyJrIjoi sntrys_ ZXlKaGJHY2lP ZXlKMGVYQWlP": (
        r"[\w+/=]{60,}+"
    ),
    "glc_": r"[A-Za-z0-9+/=]{32,}+",  # Grafana
    "AIza GOCSPX- ya29.": r"[\w-]{24,}+(?:\.[\w-]{10,}+)*+",  # Google
    "SG. dt0c01.": r"[\w-]{16,32}\.[\w-]{16,}+",  # SendGrid, Dynatrace
    "pat. sat.": r"[\w-]{22}\.\w{24}\.\w{20}",  # Harness
    "pat": r"[A-Za-z0-9]{14}\.[a-f0-9]{64}",  # Airtable
    "SK key-": r"[a-f0-9]{32}(?![A-Za-z0-9])",  # Twilio, Mailgun
    "v1.0-": r"[a-f0-9]{24}-[a-f0-9]{100,}+",  # Cloudflare
    "pypi-Ag sk-or-v1- tvly- nvapi- dckr_pat_ sb_secret_ hvs. hvb. sq0atp- sq0csp- NRII-": r"[\w-]{20,}+",
    "hf_ gsk_ xai- pplx- r8_ npm_ ntn_ lin_api_ sbp_ sk_ csk- api_org_ p8e- ico- pnu_ rdme_ CLOJARS_ "
    "dp.pt. dp.ct. dp.sa. squ_ sqp_ sqa_ nfp_ bkua_ AQVN": r"[A-Za-z0-9]{30,}+",
    "AKCp cmVmd EZAK EZTK": r"[A-Za-z0-9]{50,}+",  # Artifactory, EasyPost
    "EAA": r"(?=[A-Za-z0-9]{0,40}\d)[A-Za-z0-9_-]{56,}+(?![+/=])(?<![+/])",  # Facebook, Square
    "lsv2_pt_ lsv2_sk_ pcsk_ glsa_ sntryu_": r"\w{30,}+",
    "dop_v1_ doo_v1_ dor_v1_ dapi shpat_ shpss_ shpca_ shppa_ pul- rubygems_ shippo_live_ shippo_test_ "
    "s-s4t2ud- s-s4t2af-": r"[a-f0-9]{32,}+",
    "ATATT3 AGE-SECRET-KEY- PMAK- HRKU- xkeysib- duffel_live_ duffel_test_ fio-u- fo1_ tk-us- sha256~ "
    "dnkey- sgp_ tfp_ figd_": r"(?=[\w=-]{0,60}\d)[\w=-]{40,}+",
    "pscale_tkn_ pscale_pw_ pscale_oauth_ tskey- dp.st.": r"[\w=-]{3,}+(?:\.[\w=-]++)*+(?<=[\w=.-]{32})",
}
# Keys with no prefix: a substring to look for first, and the regular expression for the whole key.
_MARKED = {
    "Q~": r"[\w~.-]{3}\dQ~[\w~.-]{31,34}",  # Microsoft Entra
    ".atlasv1.": r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}+",  # Terraform
    "_mmk": r"[A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk",  # MaxMind
    "-us": r"[a-f0-9]{32}-us\d{1,2}\b",  # Mailchimp
    ":A": r"(?:bot)?\d{8,12}:A[\w-]{34}(?![\w-])",  # Telegram
    ".G": r"[MNO][\w-]{23,27}\.G[\w-]{5}\.[\w-]{27,38}(?![\w-])",  # Discord
    # Password hashes: bcrypt, and those of /etc/shadow and htpasswd
    "$": r"\$2[aby]\$\d\d\$[\w./]{53}|\$(?:[156y]|apr1)\$(?:[\w./=]{1,32}\$){1,2}[\w./]{22,86}+",
}
_KEYS = {
    prefix: f"{re.escape(prefix)}(?:{rest})"
    for prefixes, rest in _PREFIXED.items()
    for prefix in prefixes.split()
} | _MARKED

# The characters of API keys. Every key is a long, random-looking run of them, and few other words are.
_KEY_BYTES = (string.ascii_letters + string.digits + "-_./+~:$=@").encode()
_MASK = bytes(ord("k") if byte in _KEY_BYTES else ord(" ") for byte in range(256))
_SHORTEST_KEY = b"k" * 15
_RANDOM_LOOK = re.compile(r"[0-9][A-Za-z]|[A-Z][0-9]|[A-Za-z0-9]{16}|-[0-9]{4}|-[a-z]{12}")


def provider_keys(scan: Scan) -> Iterator[Span]:
    text = scan.text
    for start, end in _long_runs(text):
        word = text[start:end]
        for sign in [sign for sign in _KEYS if sign in word] if _RANDOM_LOOK.search(word) else ():
            for key in _pattern(sign).finditer(text, start, end):
                yield *key.span(), placeholder("api_key")


def _long_runs(text: str) -> Iterator[tuple[int, int]]:
    mask, end = text.encode("ascii", "replace").translate(_MASK) + b" ", 0
    while (start := mask.find(_SHORTEST_KEY, end)) >= 0:
        end = mask.find(b" ", start)
        yield start, end


@cache
def _pattern(sign: str) -> re.Pattern[str]:
    return re.compile(f"{WORD_START}(?:{_KEYS[sign]})", re.ASCII)
