import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories.rules.conflicts import Relation, Statement, classify

LAYOUTS = {
    "content": lambda text: Statement("Team habits", text),
    "title": lambda text: Statement(text, "The team agreed on this."),
    "both": lambda text: Statement(text, text),
}
every_layout = pytest.mark.parametrize("lesson", LAYOUTS.values(), ids=LAYOUTS)


def relation(a, b):
    """The cosine is as high as it gets, so that only the words can keep a pair apart."""
    return classify(a, b, cosine=0.99).relation


def plain(text, **fields):
    return Statement("Lesson", text, **fields)


@every_layout
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Always squash commits before merging", "Never squash commits before merging"),
        ("Always retry", "Never retry"),
        ("Always use tabs", "Never use tabs"),
        ("Retry on timeout.", "Don’t retry on timeout."),
        ("Cache DNS answers", "Avoid caching DNS answers"),
        ("Poll the status page", "Stop polling the status page"),
        ("Agents should offer vouchers", "Agents shouldn't offer vouchers"),
        ("It is safe to delete the lock file", "It is not safe to delete the lock file"),
        ("When the disk is full, delete old logs", "When the disk is full, do not delete old logs"),
        ("Use tabs instead of spaces", "Use spaces instead of tabs"),
        ("Prefer polling over webhooks", "Prefer webhooks over polling"),
        ("Enable compression on the proxy", "Disable compression on the proxy"),
        ("Turn on autosave in the editor", "Turn off autosave in the editor"),
        ("Send signed requests to the ledger", "Send unsigned requests to the ledger"),
        ("Set the lock timeout to 5 seconds", "Set the lock timeout to 2 minutes"),
        ("Set the timeout to 5s", "Set the timeout to 30s"),
        ("Keep backups for 7 days", "Keep backups for 30 days"),
        ("Keep at least four workers", "Keep two workers"),
        ("Call search with page_size=20", "Call search with page_size=50"),
        ("Migrate the schema before deploying", "Migrate the schema after deploying"),
        ("Lint the code, then format it", "Format the code, then lint it"),
        ("Use pnpm to install packages", "Use yarn to install packages"),
        ("Store sessions in Redis", "Store sessions in Postgres"),
        ("Commits immer zusammenfassen", "Commits niemals zusammenfassen"),
    ],
)
def test_opposed_advice_is_a_contradiction(lesson, a, b):
    assert relation(lesson(a), lesson(b)) is Relation.CONTRADICTION


@every_layout
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Retry reads on timeout", "Never retry payments on timeout"),
        ("Retry reads on timeout", "Retry uploads on timeout"),
        ("Squash commits on feature branches", "Never squash commits on release branches"),
        ("In staging, enable verbose logs", "In production, disable verbose logs"),
        ("Retry on status 503", "Never retry on status 400"),
        ("Retry the request on 503", "Retry the request on 429"),
        ("Use tabs in Makefiles", "Use spaces in YAML"),
        ("Enable the firewall", "Never disable the firewall"),
        ("Merge pull requests", "Never merge pull requests without a review"),
        ("Close the cursor", "Never forget to close the cursor"),
        ("Test before deploying", "Never deploy before testing"),
        ("Copy production to staging", "Never copy staging to production"),
        ("Keep at least two workers", "Keep four workers"),
        ("Retry 3 times", "Never retry more than 3 times"),
        ("Set the connect timeout to 5 seconds", "Set the read timeout to 30 seconds"),
        ("Create the folder if it does not exist", "Do not create the folder if it exists"),
    ],
)
def test_advice_that_can_stand_together_is_neither_flagged_nor_merged(lesson, a, b):
    assert relation(lesson(a), lesson(b)) not in (Relation.CONTRADICTION, Relation.DUPLICATE)


def test_a_clash_is_found_between_a_title_and_a_content():
    a = Statement("Always squash commits before merging", "History stays readable.")
    b = Statement("Git habits", "Never squash commits before merging. Bisecting needs small steps.")
    assert relation(a, b) is Relation.CONTRADICTION


def test_places_named_in_the_reasons_do_not_hide_a_clash():
    a = Statement("Always squash commits", "It keeps the history on main clean.")
    b = Statement("Never squash commits", "Small steps are needed for bisecting.")
    assert relation(a, b) is Relation.CONTRADICTION


@pytest.mark.parametrize(
    "contents",
    [
        ("Retry reads on timeout.", "Never retry payments on timeout."),
        ("In tests, retry on timeout.", "In production, never retry on timeout."),
    ],
)
def test_opposed_titles_do_not_clash_when_the_contents_narrow_them_apart(contents):
    a, b = Statement("Retry on timeout", contents[0]), Statement("Never retry on timeout", contents[1])
    assert relation(a, b) is Relation.UNRELATED


def test_a_report_of_harm_contradicts_the_advice_to_do_it():
    harm = plain("Polling the queue every second overloaded the broker.")
    assert relation(plain("Poll the queue every second."), harm) is Relation.CONTRADICTION


@pytest.mark.parametrize("text", ["Never squash commits", "Always squash commits"])
@pytest.mark.parametrize(
    "scopes", [("feature branches", "release branches"), ("repo A", "repo B"), ("Python 2", "Python 3")]
)
def test_different_contexts_keep_lessons_apart(text, scopes):
    a, b = plain("Always squash commits", context=scopes[0]), plain(text, context=scopes[1])
    assert relation(a, b) is Relation.UNRELATED


def test_titles_that_state_different_scopes_keep_lessons_apart():
    a = Statement("When testing locally", "Enable verbose logs.")
    b = Statement("When serving customers", "Disable verbose logs.")
    assert relation(a, b) is Relation.UNRELATED


def test_the_reason_quotes_both_sides():
    found = classify(plain("Always retry uploads."), plain("Never retry uploads."), cosine=0.9)
    assert "“Always retry uploads”" in found.reason
    assert "“Never retry uploads”" in found.reason


@every_layout
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Pin the base image.", "  pin the BASE   image!"),
        ("Don't re-run migrations", "Dont rerun migrations."),
        ("合并前先运行测试。", "合并前， 先运行测试"),
        ("Prüfe die Größe", "PRÜFE DIE GRÖSSE!"),
        ("Always check the checksum prior to unpacking", "Verify the checksum before you unpack"),
        ("Never log passwords", "Do not log passwords"),
    ],
)
def test_the_same_advice_is_a_duplicate(lesson, a, b):
    assert relation(lesson(a), lesson(b)) is Relation.DUPLICATE


def test_the_same_advice_with_a_reworded_reason_is_a_duplicate():
    a = plain("Batch the inserts so the nightly import stays snappy.")
    b = plain("Batch the inserts so the nightly import stays brisk.")
    assert relation(a, b) is Relation.DUPLICATE


@every_layout
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Wait 1.5 seconds", "Wait 15 seconds"),
        ("Set the offset to -1", "Set the offset to 1"),
        ("Stop when depth > 3", "Stop when depth < 3"),
        ("Skip rows where a != b", "Skip rows where a = b"),
        ("Run ls -r", "Run ls -R"),
        ("Write it in C++", "Write it in C#"),
        ("Ignore .env", "Ignore env"),
        ("Send user_id", "Send user_ids"),
        ("Join the order table", "Join the orders table"),
        ("Copy staging to production", "Copy production to staging"),
        (
            "Before any refund, ask the customer to confirm the order",
            "Before any refund, ask the customer to confirm the amount",
        ),
        (
            "The export service is flaky, so retry the whole job",
            "The export service is flaky, so split the whole job",
        ),
        (
            "Each night, copy the rows changed since the last backup",
            "Each night, copy the rows changed since the last release",
        ),
        ("Offer plan A", "Offer plan B"),
        (
            "Warm the cache first to avoid timeouts in staging",
            "Warm the cache first to avoid timeouts in production",
        ),
        (
            "Batch all the inserts so the nightly import is fast",
            "Batch all the inserts so the nightly import is slow",
        ),
        (
            "Pin the driver version because the new one is stable",
            "Pin the driver version because the new one is not stable",
        ),
        ("合并前运行测试", "合并前不要运行测试"),
        ("काम करो", "कम करो"),
        ("👍", "👎"),
    ],
)
def test_a_small_change_of_meaning_is_never_merged(lesson, a, b):
    assert relation(lesson(a), lesson(b)) is not Relation.DUPLICATE


def test_the_same_content_under_titles_that_name_different_things_is_not_merged():
    a, b = (Statement(title, "Retry three times.") for title in ("Billing API", "Search API"))
    assert relation(a, b) is Relation.UNRELATED


def test_lessons_of_different_domains_are_linked_and_not_merged():
    a, b = (plain("Confirm the order.", domain=domain) for domain in ("shop.books", "shop.games"))
    assert relation(a, b) is Relation.ENTAILS


@pytest.mark.parametrize(
    ("detailed", "expected"),
    [
        ("Retry uploads with exponential backoff.", Relation.REFINES),
        ("Retry uploads. Log each attempt.", Relation.ENTAILS),
    ],
)
def test_a_link_points_from_the_lesson_that_says_more(detailed, expected):
    forward = classify(plain(detailed), plain("Retry uploads."), cosine=0.8)
    backward = classify(plain("Retry uploads."), plain(detailed), cosine=0.8)
    assert (forward.relation, forward.reverse) == (expected, False)
    assert (backward.relation, backward.reverse) == (expected, True)


VOCABULARY = (
    "always never not use retry cache reads on in before then instead of 3 5 s to so enable disable , . ing"
)
texts = st.lists(st.sampled_from(VOCABULARY.split()), max_size=8).map(" ".join) | st.text(max_size=30)
statements = st.builds(
    Statement, texts, texts, st.just("") | texts, st.sampled_from(["strategy", "guardrail"])
)


@settings(deadline=None)
@given(statements, statements, st.floats(-1, 1.001))
def test_the_order_of_a_pair_changes_only_the_direction(a, b, cosine):
    forward, backward = classify(a, b, cosine=cosine), classify(b, a, cosine=cosine)
    assert (forward.relation, forward.score, forward.reason) == (
        backward.relation,
        backward.score,
        backward.reason,
    )
    assert 0 <= forward.score <= 1


@settings(deadline=None)
@given(statements)
def test_any_lesson_is_a_duplicate_of_itself(lesson):
    assert relation(lesson, lesson) is Relation.DUPLICATE
