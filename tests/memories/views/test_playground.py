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
    assert f"{NEVER} A more trusted memory contradicts it." in says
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
    assert "less than or equal to 50" in words(page)
