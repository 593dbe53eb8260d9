from tests.fixtures import chat
from tests.memories.views.support import ALWAYS, NEVER, contradict, words


def test_a_trial_shows_what_the_api_serves_and_counts_as_nothing(viewer, admin):
    contradict(admin)
    admin.add("Water the ferns on Fridays", domain="git")
    page = viewer.get("/playground", {"query": ALWAYS, "domain": "git"})
    answer = admin.retrieve(ALWAYS, domain="git", preview=True)
    [served], says = answer["memories"], words(page)
    assert f"{ALWAYS} {served['score']:.2f} Strategy Disputed" in says
    assert f"Relevance {served['factors']['relevance']:.2f} × 0.65" in says
    assert " ".join(answer["prompt"].split()) in says
    assert f"{NEVER} A more trusted memory contradicts it. That is {ALWAYS}" in says
    assert "Water the ferns on Fridays It is under the relevance floor." in says
    assert admin.get("/stats")["retrievals"] == 0


def test_a_memory_that_is_too_long_says_so(viewer, admin):
    admin.add(ALWAYS)
    says = words(viewer.get("/playground", {"query": ALWAYS, "max_tokens": 5}))
    assert "Nothing would be served" in says
    assert "It does not fit in the token budget." in says


def test_a_refused_trial_keeps_its_task(viewer):
    page = viewer.get("/playground", {"query": "Ship the site", "k": 500})
    assert page.status_code == 422
    assert "Ship the site" in words(page)
    assert "Enter 50 or less." in words(page)


def test_the_number_shown_is_the_one_held_against_the_floor(viewer, admin):
    admin.add("Keep a changelog", source_task="Squash the commits of my branch")
    admin.add("Write short commit messages")
    admin.patch("/bank", {"relevance_floor": 0.7})
    page = viewer.get("/playground", {"query": "Squash the commits of this branch"})
    [(item, *_)], [(miss, *_)] = page.context["served"], page.context["missed"]
    assert item.similarity >= page.context["floor"] == 0.7 > miss.similarity
    assert f"Similarity {item.similarity:.3f}. It reaches the relevance floor." in words(page)


def test_the_limit_is_not_called_the_budget(viewer, admin):
    admin.add(ALWAYS)
    admin.add("Squash commits before merging them", "Squash. " * 30)
    says = words(viewer.get("/playground", {"query": ALWAYS, "k": 1, "max_tokens": 70}))
    assert "the limit is 1" in says and "does not fit" not in says


def test_close_lessons_that_are_out_of_play_say_why(viewer, admin, agent):
    admin.post(f"/memories/{admin.add(ALWAYS, domain='git')['id']}/retire")
    admin.add(NEVER, domain="hg")
    admin.patch("/bank", {"require_approval": True})
    agent.add("Squash commits first", domain="git")
    says = words(viewer.get("/playground", {"query": ALWAYS, "domain": "git"}))
    assert f"{ALWAYS} It is retired." in says and "Squash commits first It awaits approval." in says
    assert f"{NEVER} Its domain, hg, is outside" in says


def test_any_memory_can_be_asked_about(viewer, admin):
    for number in range(20):
        admin.add(f"Squash commits, rule {number}")
    ferns = admin.add("Water the ferns on Fridays")
    example = admin.record(chat("Book a flight", ("book", {"to": "Oslo"}, "ok")), outcome="success")[
        "example_id"
    ]
    for why, reason in (
        (ferns["id"], "It is under"),
        ("ferns", "It is under"),
        (example, "Its task is under"),
    ):
        [(miss, *_)] = viewer.get("/playground", {"query": ALWAYS, "why": why}).context["asked_about"]
        assert miss.reason.startswith(reason)


def test_a_lesson_says_that_similar_runs_met_its_error(viewer, admin):
    failing = ("bash", {"command": "pytest"}, "ModuleNotFoundError: No module named 'yaml'")
    fixed = [("bash", {"command": "pip install pyyaml"}, "Done"), ("bash", {"command": "pytest"}, "3 passed")]
    admin.record(chat("Mend the invoice totals", failing, *fixed), outcome="success")
    says = words(viewer.get("/playground", {"query": "Mend the invoice totals"}))
    assert "Runs on similar tasks often meet its error." in says
