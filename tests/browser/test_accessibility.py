from axe_playwright_python.sync_playwright import Axe

from tests.fixtures import chat
from tests.memories.views.support import address, run_experiment
from tests.memories.views.test_every_page import QUERIES, fill

# A theme changes only colours, so the second needs only the rules that look at them.
# The slow `region` rule is never more than moderate.
RULES = {
    "light": {"rules": {"region": {"enabled": False}}},
    "dark": {"runOnly": ["color-contrast", "link-in-text-block"]},
}


def test_axe_finds_nothing_serious_on_any_page_in_either_theme(visit, live_server, admin, monkeypatch):
    monkeypatch.setattr("memories.views.listing.PAGE_SIZE", 4)  # axe takes its time over every row
    ids = fill(admin, "first")
    for _ in range(2):
        admin.record(chat("Pay", ("pay", {}, "Error: card declined")), outcome="failure")
    run_experiment(admin, helps=True)
    page = visit("/review", "olga", role="admin")
    page.add_init_script(Axe().axe_script)
    found = []
    for path in QUERIES:
        page.goto(live_server.url + address(admin.bank, path.format(**ids)))
        for theme, rules in RULES.items():
            page.emulate_media(color_scheme=theme)
            options = {"resultTypes": ["violations"], "preload": False, **rules}
            violations = page.evaluate("async (options) => (await axe.run(options)).violations", options)
            found += [
                (path, theme, violation["id"], violation["nodes"][0]["html"])
                for violation in violations
                if violation["impact"] in ("serious", "critical")
            ]
    assert not found, "\n".join(map(str, found))


def test_no_page_is_wider_than_a_phone(visit, live_server, admin):
    ids = fill(admin, "a_long_name_" * 7)
    page = visit("/", "olga", role="admin", viewport={"width": 375, "height": 700})
    wide = []
    for path in QUERIES:
        page.goto(live_server.url + address(admin.bank, path.format(**ids)))
        wide += [path] * page.evaluate("document.documentElement.scrollWidth > innerWidth")
    assert not wide
