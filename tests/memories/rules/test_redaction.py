import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories.rules.redaction import clean, redact, redact_json

# Dummy credentials are put together here, so that secret scanners find none in this file.
RANDOM = "a1B2c3D4e5F6g7H8i9J0" * 5
PRIVATE_KEY = "-----BEGIN RSA PRIVATE" + f" KEY-----\n{RANDOM}\n{RANDOM}"
SENSITIVE = [
    ("email", "ada.lovelace+bills@mail.example.co.uk"),
    ("email", "josé@example.com"),
    ("phone", "(415) 555-0132"),
    ("phone", "415-555-0132"),
    ("phone", "+1 415 555 0132"),
    ("phone", "+14155550132"),
    ("phone", "+44 20 7946 0958"),
    ("ssn", "123-45-6789"),
    ("card", "4111 1111 1111 1111"),
    ("card", "5555-5555-5555-4444"),
    ("card", "378282246310005"),
    ("iban", "DE89 3704 0044 0532 0130 00"),
    ("iban", "GB82WEST12345698765432"),
    ("api_key", "rb_" + "-_" + RANDOM[:40] + "-"),
    ("api_key", "sk-" + "ant-api03-" + RANDOM),
    ("api_key", "sk-" + "proj-" + RANDOM),
    ("api_key", "sk_" + "live_" + RANDOM[:24]),
    ("api_key", "ghp_" + RANDOM[:36]),
    ("api_key", "github_pat_" + RANDOM[:82]),
    ("api_key", "AKIA" + RANDOM[:16].upper()),
    ("api_key", "AIza" + RANDOM[:35]),
    ("api_key", "xoxb-" + "1234-5678-" + RANDOM[:24]),
    ("api_key", "hf_" + RANDOM[:34]),
    ("jwt", f"eyJ{RANDOM[:20]}.eyJ{RANDOM[:30]}.{RANDOM[:43]}"),
    ("private_key", PRIVATE_KEY + "\n-----END RSA PRIVATE KEY-----"),
    ("private_key", PRIVATE_KEY),
]


@pytest.mark.parametrize("around", ["Got {}, thanks", "{}", "请联系{}谢谢", "({})."])
@pytest.mark.parametrize(("kind", "secret"), SENSITIVE)
def test_a_sensitive_value_becomes_a_placeholder(kind, secret, around):
    assert redact(around.format(secret)) == around.format(f"[REDACTED:{kind}]")


@pytest.mark.parametrize(("kind", "secret"), SENSITIVE)
def test_json_text_stays_valid_when_a_secret_follows_an_escape(kind, secret):
    assert json.loads(redact(json.dumps(f"line\n{secret}\nend"))) == f"line\n[REDACTED:{kind}]\nend"


@pytest.mark.parametrize(
    ("template", "secret", "kind"),
    [
        ("postgres://app:{}@db.example.com:5432/app", "p@ss:w0rd", "password"),
        ("redis://:{}@localhost", "hunter2", "password"),
        ("curl -u ada:{} localhost", "hunter2", "password"),
        ("Authorization: Bearer {}", RANDOM[:30], "token"),
        ("Authorization: Basic {}", "YWRhOmh1bnRlcjI=", "token"),
        ("password={}", "swordfish", "secret"),
        ("password: {}", "swordfish", "secret"),
        ("DB_PASSWORD = '{}'", "correct horse", "secret"),
        ("login --password {} --verbose", "hunter2", "secret"),
        ("My password is {}.", "hunter2", "secret"),
        ("/items?api_key={}&page=2", "abc123", "secret"),
        ("AWS_SECRET_ACCESS_KEY={}", RANDOM[:20] + "/" + RANDOM[:19], "secret"),
        ('{{"clientSecret": "{}"}}', r"a\"b", "secret"),
        (r'"{{\"password\": \"{}\"}}"', "hunter2", "secret"),
        ("password={}", "Tr0ub4dor&3", "secret"),
        ("password={}", "super_secret_value", "secret"),
        ("DB_PASSWORD={}", "MySecretPassword", "secret"),
        ("phone: {}", "4155550132", "phone"),
        ("Card {} 12/29", "4111111111111111", "card"),
        ("Pay {} EUR", "BE68 5390 0754 7034", "iban"),
    ],
)
def test_only_the_secret_goes_from_its_surroundings(template, secret, kind):
    assert redact(template.format(secret)) == template.format(f"[REDACTED:{kind}]")


@pytest.mark.parametrize(
    "text",
    [
        "2025-03-14T09:26:53.589+00:00 and 2025-03-14 09:26:53 +0100",
        "1741944413 1741944413589 1741944413589793",
        "http://localhost:8000/a@b and 192.168.100.200:5432",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "123e4567-e89b-12d3-a456-426614174000 41111111-1111-1111-1111-111111111111",
        'order #W2378156, {"item_id": "4983901480", "Smartphone": "1801728040"}',
        "order 112-1234567-1234567, tracking number 4111111111111111",
        "4111 1111 1111 1112 and DE89 3704 0044 0532 0130 01",
        "0.4111111111111111 and +12.3456789012",
        "react@18.2.0, v10.200.3000, logo@2x.png",
        "+@pytest.mark.slow\n22-@mock.patch\n" + r"x\n@app.route",
        "git@github.com:team/app.git ssh://deploy@host.example.com/srv",
        'password = request.POST["password"]',
        "token_count = 5; max_tokens=4096; token = next(stream)",
        "login(user, password=password, secret=self.secret)",
        "def login(password: str, token: Token = None): ...",
        "if password == other: password = None",
        'getpass("Password: ") or ask("Name")',
        "PASSWORD=$DB_PASSWORD PWD=/srv/app api_key=<your key>",
        "Wrong password: please try again. The password is required.",
        "Use Bearer authentication with task-scheduler-for-long-jobs-2",
        '{"next_page_token": "a1b2c3d4e5f6"}',
    ],
)
def test_harmless_text_stays(text):
    assert redact(text) == text


def test_cleaning_drops_nul_and_replaces_lone_surrogates():
    assert clean("a\0b\ud800c😀") == "ab\ufffdc😀"


def test_a_nul_cannot_hide_a_secret():
    assert redact("ada@exam\0ple.com") == "[REDACTED:email]"


def test_json_is_redacted_at_every_depth():
    value = {"a\0": [{"Password": 1234, "to": "ada@example.com"}], "tokens": 7, "ratio": [float("nan"), 1.5]}
    assert redact_json(value) == {
        "a": [{"Password": "[REDACTED:secret]", "to": "[REDACTED:email]"}],
        "tokens": 7,
        "ratio": [None, 1.5],
    }


def test_the_key_tells_what_bare_digits_are():
    value = {"phone": "4155550132", "card": 4111111111111111, "item_id": "4111111111111111"}
    assert redact_json(value) == value | {"phone": "[REDACTED:phone]", "card": "[REDACTED:card]"}


def test_a_list_of_secrets_goes_and_a_schema_stays():
    schema = {"password": {"type": "string"}}
    assert redact_json(schema) == schema
    assert redact_json({"password": ["hunter2"]}) == {"password": ["[REDACTED:secret]"]}


def test_keys_that_redact_alike_keep_their_values():
    redacted = redact_json({"ada@example.com": 1, "bob@example.com": 2})
    assert redacted == {"[REDACTED:email]": 1, "[REDACTED:email] (2)": 2}


@pytest.mark.parametrize("address", ['1 "Elm" St \\', {"lines": ["a}", 'b"]'], "zip": 1}, [1, [2]], 12, None])
@pytest.mark.parametrize("depth", range(4))
def test_a_named_field_goes_whole_however_often_it_was_encoded(address, depth):
    value = {"Address": address, "city": "Paris"}
    for _ in range(depth):
        value = json.dumps(value)
    value = redact_json(value, fields=["address"])
    for _ in range(depth):
        value = json.loads(value)
    assert value == {"Address": "[REDACTED:field]", "city": "Paris"}


def test_a_named_field_goes_from_a_python_literal_that_was_cut_short():
    text = "Result: {'id': 7, 'address': {'street': '1 Elm"
    assert redact(text, fields=["address"]) == "Result: {'id': 7, 'address': '[REDACTED:field]'"


FRAGMENTS = [
    *(secret for _, secret in SENSITIVE),
    *[
        "password",
        "token",
        "=",
        ":",
        '"',
        "'",
        "\\",
        "\\n",
        "@",
        ".",
        "-",
        "+",
        "(",
        "[",
        "]",
        "{",
        "}",
        "://",
        "sk-",
        "eyJ",
        "a",
        "1",
        "\x00",
        "�",
        '"address":',
    ],
    *(" ", "\n", "Bearer ", "phone ", "curl -u ", "[REDACTED:secret]"),
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=10).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


@settings(deadline=None, max_examples=300)
@given(texts)
def test_redacting_twice_changes_nothing_more(text):
    once = redact(text, fields=["address"])
    assert redact(once, fields=["address"]) == once
    assert once != "[REDACTED:text]"


@settings(deadline=None)
@given(values)
def test_any_value_becomes_json_that_postgres_accepts(value):
    encoded = json.dumps(redact_json(value), allow_nan=False, ensure_ascii=False).encode()
    assert b"\\u0000" not in encoded.replace(b"\\\\", b"")


@settings(deadline=None, max_examples=20)
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=3).map("".join))
def test_a_secret_is_found_after_a_long_run_of_near_misses(unit):
    text = unit * (30_000 // len(unit)) + "\n, grace@example.org"
    assert "grace" not in redact(text, fields=["address"])
