"""What a person ticked or typed outlasts paging, Back and saving something else."""

from playwright.sync_api import expect


def test_ticks_are_counted_and_follow_their_rows(visit, admin):
    admin.post(
        "/memories/batch", {"items": [{"title": f"Rule {n:02}", "content": "Do it."} for n in range(52)]}
    )
    tab = visit("/memories?sort=title", "rita")
    tab.get_by_label("Select Rule 49").check()
    expect(tab.get_by_text("1 selected")).to_be_in_viewport()
    tab.get_by_role("link", name="Next").click()
    tab.get_by_label("Select Rule 51").check()
    expect(tab.get_by_text("2 selected, 1 on other pages")).to_be_visible()

    admin.add("A rule that sorts first")
    tab.go_back()
    tab.reload()
    expect(tab.locator("tbody :checked")).to_have_count(0)
    tab.go_forward()
    tab.get_by_role("button", name="Retire").click()
    expect(tab.get_by_role("status")).to_have_text("Retired 2 memories.")
    assert {memory["title"] for memory in admin.get("/memories", status="retired")["items"]} == {
        "Rule 49",
        "Rule 51",
    }


def test_saving_one_section_keeps_what_was_typed_in_another(visit, admin):
    tab = visit("/settings/data", "olga", role="admin")
    tab.get_by_label("Fields to redact").fill("dob")
    tab.get_by_label("Keep runs (days)").fill("30")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("status")).to_have_text("Retention: saved.")
    expect(tab.get_by_label("Fields to redact")).to_have_value("dob")
    expect(tab.get_by_role("form", name="Redaction").get_by_text("Not saved yet")).to_be_visible()
    assert admin.get("/bank")["redact_fields"] == []
