"""Decides which names label a credential, and which values under those names are real secrets."""

import re
from functools import lru_cache

from memories.rules.redaction.patterns import PLACEHOLDER_START, Hints, any_of

# The word for "password" in other languages, and for "secret key" or "PIN" where it is unambiguous.
_TRANSLATIONS = [
    *("passwort", "kennwort", "wachtwoord", "lösenord", "passord", "adgangskode", "salasana", "jelszó"),
    *("mot de passe", "mot_de_passe", "motdepasse", "mdp", "contraseña", "contrasena", "senha"),
    *("palavra-passe", "parola d'ordine", "hasło", "haslo", "heslo", "şifre", "sifre"),
    *("şifrem", "şifreniz", "parolă", "lozinka", "geslo", "slaptažodis", "contrasenya", "비번"),
    *("kata sandi", "mật khẩu", "пароль", "κωδικός πρόσβασης", "סיסמה", "पासवर्ड", "পাসওয়ার্ড", "รหัสผ่าน"),
    *("كلمة المرور", "كلمة السر", "رمز عبور", "密码", "密碼", "口令", "密钥", "密鑰", "秘钥"),
    *("パスワード", "暗証番号", "비밀번호", "패스워드", "암호"),
]
# These also mean "key", "word" or "token".
_VAGUE_TRANSLATIONS = ["clave", "parola", "токен", "令牌", "トークン", "토큰"]

_PASSWORD = rf"pass(?:word|wd|phrase|code)|requirepass|masterauth|{any_of(_TRANSLATIONS)}"
_SHORT_PASSWORD = r"(?:(?<=ssh)|(?<=db)|(?<=db_)|(?<=store)|(?<=key))pass|pwd"
_CREDENTIAL = (
    r"secret(?:_key_base)?|cv[vc]|psk"
    r"|(?:api|access|secret|private|signing|encryption|account|master|license|subscription)[_. -]?key"
    r"|(?:access|refresh|auth|api|bearer|session|bot)[_-]?token"
)
# Names also used for harmless things, such as a parser's token, so the value has to look random.
_VAGUE = rf"token|cookie|authorization|(?<![a-z])(?:pass|pw)|{any_of(_VAGUE_TRANSLATIONS)}"
# Names mostly used for harmless things, so the value has to look like a generated key.
_RARE = (
    r"(?<![a-z])(?:auth|creds|credentials?)|(?:app|auth|admin|client|consumer|service)[_-]?key(?:-data)?"
    r"|(?-i:(?<=[A-Z]_)KEY)|(?<=[a-z]-)(?-i:Key)"
)

# The last words of the names above.
HINTS = Hints(
    [*_TRANSLATIONS, *_VAGUE_TRANSLATIONS, "auth", "masterauth", "creds", "credential", "credentials", "psk"],
    stems=["pass", "pw", "secret", "key", "token", "cookie", "authorization", "cv"],
)
_LAST_WORD = re.compile(
    rf"(?:{_PASSWORD}|pass|pwd?|secret(?:_key_base)?|key(?:-data)?|token|cookie|auth(?:orization)?|cv[vc]"
    rf"|psk|creds|credentials?|{any_of(_VAGUE_TRANSLATIONS)})(?!(?<=[a-z])[a-z_])",
    re.IGNORECASE,
)
_NAME = re.compile(
    rf"(?:(?P<password>{_PASSWORD}|{_SHORT_PASSWORD})|(?P<credential>{_CREDENTIAL})"
    rf"|(?P<vague>{_VAGUE})|(?P<rare>{_RARE}))$",
    re.IGNORECASE,
)
_HARMLESS_NAME = re.compile(
    r"(?:page|next|continuation|pagination|sync)[_-]?token$|-(?:no|ask|prompt)-pass\w*$"
    r"|(?:public|pub|publishable|primary|foreign|partition|sort|idempotency|cache|object|gpg|socket)[_-]key$",
    re.IGNORECASE,
)
_STAND_IN = re.compile(
    r"\\?\$(?:[{(].*|[A-Z_][A-Z0-9_]*|[a-z_]+(?:[A-Z][a-z]+)*|\d|env:\w+)|%[A-Z_]+%|%s|%\(.*"
    r"|\{.*\}|\{\{.*|<.*>|[*x.•…]*|\W{1,2}",
    re.DOTALL,
)
_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z0-9]{12})(?:base64:)?[\w+/=.-]{16,}", re.ASCII)


def name_at(text: str, start: int) -> tuple[str, int] | None:
    """The credential name whose last word begins at `start`, and its end offset; None if there is none."""
    last = _LAST_WORD.match(text, start)
    if not last:
        return None
    name = text[max(0, start - 16) : last.end()]
    return (name, last.end()) if kind_of(name) else None


@lru_cache(maxsize=4096)
def kind_of(name: str) -> str | None:
    """How surely the end of a short name labels a credential: "password", "credential", "vague" or "rare"."""
    match = _NAME.search(name)
    return match.lastgroup if match and not _HARMLESS_NAME.search(name) else None


def is_secret(name: str, value: object) -> bool:
    """Whether a literal value under this name is a credential."""
    if not (kind := kind_of(name[-64:])) or isinstance(value, bool) or not isinstance(value, str | int):
        return False
    text = str(value)
    if is_stand_in(text) or (name.lower().endswith("pwd") and text.startswith("/")):
        return False
    if kind == "rare":
        return looks_like_key(text) or (name.endswith("_AUTH") and looks_like_password(text))
    return kind != "vague" or (PLACEHOLDER_START not in text and looks_random(text))


def is_stand_in(value: str) -> bool:
    """Whether the value is a variable, a row of stars or our own placeholder, and so no real secret."""
    is_ours = value.startswith(PLACEHOLDER_START) and value.endswith("]") and " " not in value
    return is_ours or _STAND_IN.fullmatch(value) is not None


def looks_random(value: str) -> bool:
    word = value.split(" ", 1)[0]
    has_digit, has_letter = any(map(str.isdigit, word)), any(map(str.isalpha, word))
    return (len(word) >= 8 and has_digit and has_letter) or (len(word) >= 20 and word.isalnum())


def looks_like_password(value: str) -> bool:
    """Whether the value mixes upper case, lower case and digits, as few words, ids and file names do."""
    has_all = all(any(map(test, value)) for test in (str.isupper, str.islower, str.isdigit))
    return len(value) >= 8 and has_all and not re.search(r"[\s/]|\.[a-z]{2,4}$", value)


def looks_like_key(value: str) -> bool:
    return (
        _KEY.fullmatch(value[:256]) is not None and not value.startswith(("/", ".")) and looks_random(value)
    )
