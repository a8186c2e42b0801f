"""The ways from a number to the items behind it, and back to them by a permalink."""

import re
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.browser.visitor import first_number
from tests.support.small_suites import SMALL_SUITE


def view_of(visitor):
    """All that is shown and set, less the note that a permalink adds."""
    script = """() => {
        const panel = document.querySelector("[role=tabpanel]");
        const fields = [...panel.querySelectorAll("[name]")].map((field) => [field.name, field.value, field.checked]);
        const text = panel.textContent.replace(/This link shows the board as it stood.*/, "");
        return [document.title, fields, text.split(/\\s+/).join(" ")];
    }"""
    return visitor.page.evaluate(script)


def test_from_a_rank_to_a_comparison_to_one_item_and_its_permalink(visitor, new_visitor):
    visitor.open(suite=SMALL_SUITE)
    expect(visitor.row("acme/owl-7b").locator(".rank")).to_have_text(re.compile(r"\d"))
    for name in ("acme/owl-7b", "acme/wren-1b@aaaaaaa"):
        visitor.row(name).get_by_role("checkbox").check()
    visitor.follow("Compare the two chosen runs")
    expect(visitor.find(".verdict")).to_contain_text("acme/owl-7b is ahead of acme/wren-1b@aaaaaaa")

    cell = visitor.find('[data-cell="only_a"]')
    count = first_number(cell.inner_text())
    visitor.click(cell)
    assert visitor.n_items == count > 1
    visitor.click(visitor.rows("items").first.get_by_role("link"))
    first = visitor.params["item"]
    visitor.follow("Next item ›")
    visitor.follow("‹ Previous item")
    assert visitor.params["item"] == first
    visitor.follow("Next item ›")
    expect(visitor.find("#pb-item")).to_contain_text(f"2 of {count}")
    expect(visitor.find("#pb-item div.answer .outcome")).to_have_text(["✓ correct", "✗ wrong"])
    visitor.follow("Show beside")
    expect(visitor.find("#pb-twin h3").first).to_be_in_viewport()
    expect(visitor.find("#pb-twin mark.differs").first).to_be_visible()

    colleague = new_visitor(visitor.url).load(visitor.copy_permalink())
    assert view_of(colleague) == view_of(visitor)
    expect(colleague.find("#pb-twin h3").first).to_be_in_viewport()


def test_each_tabs_permalink_restores_its_view(visitor, new_visitor, shown):
    wren = shown.runs["wren_a"].id
    changes = {
        "Leaderboard": {"Kind": "model", "Model size": "4"},
        "Compare": {"Run A": wren, "Run B": shown.runs["cot"].id},
        "Shortcuts": {"Run": shown.runs["biased"].id},
        "Breakdown": {"Rows": "family", "Columns": "condition", "Draw as": "lines"},
        "Calibration": {"Run": wren},
        "Items": {"Outcome": "wrong", "Confidence": "0.8 to 0.95"},
        "About": {},
    }
    visitor.open(suite=SMALL_SUITE)
    sent = {}
    for tab, choices in changes.items():
        visitor.switch_to(tab)
        for label, value in choices.items():
            visitor.choose(label, value)
        sent[tab] = visitor.copy_permalink(), view_of(visitor)

    colleague = new_visitor(visitor.url).open(tab="queue")
    for tab, (link, view) in sent.items():
        colleague.jump(**parse_qs(urlsplit(link).query))
        assert view_of(colleague) == view, tab
        assert {label: colleague.field(label).input_value() for label in changes[tab]} == changes[tab]


def test_a_trace_is_found_by_search_and_the_funnel_leads_to_lost_items(visitor, shown):
    visitor.open(tab="items", run=shown.runs["cot"].id)
    everything = visitor.n_items
    visitor.search("LET ME SEE")
    assert 0 < visitor.n_items < everything
    visitor.click(visitor.rows("items").first.get_by_role("link"))
    expect(visitor.find(".trace mark.match")).to_have_text("Let me see")

    visitor.follow("Clear the filters")
    expect(visitor.find("#pb-search")).to_be_empty()
    lost = visitor.find(".funnel a").last
    count = first_number(lost.inner_text())
    visitor.click(lost)
    assert visitor.n_items == count
    assert set(visitor.column("condition", "items")) == {"T2_implicit"}
    assert "✓ correct" not in visitor.column("outcome", "items")

    visitor.follow("Clear the filters")
    visitor.choose("Trace length", visitor.field("Trace length").locator("option").last.get_attribute("value"))
    visitor.choose("Condition", "T2_implicit")
    visitor.click(visitor.rows("items").first.get_by_role("link"))
    expect(visitor.find(".trace mark.judge").first).to_have_text("things changed, so it follows")
    expect(visitor.find(".trace mark.answer")).to_contain_text("<answer>")
    folded = len(visitor.find(".trace").inner_text())
    visitor.find(".trace .fold summary").click()
    assert len(visitor.find(".trace").inner_text()) > folded + 500


def test_calibration_leads_to_confidently_wrong_items(visitor, shown):
    visitor.open(tab="calibration", run=shown.runs["calibrated"].id)
    expect(visitor.find("#pb-root")).to_contain_text("This run's temperature is")
    expect(visitor.find(".plot")).to_have_count(3)
    expect(visitor.page.get_by_role("columnheader", name="Brier")).to_be_visible()
    surest = visitor.rows("reliability").filter(has_text="As the model gave it").last
    n_wrong = first_number(surest.locator('[data-column="n_wrong"]').inner_text())
    low = float(surest.locator('[data-column="bin"]').inner_text().split()[0])

    visitor.click_point(visitor.find(".plot").first, -1)
    confidences = [float(text) for text in visitor.column("confidence", "items")]
    assert visitor.n_items == n_wrong
    assert confidences == sorted(confidences, reverse=True) and confidences[-1] >= low > 90
    assert set(visitor.column("outcome", "items")) == {"✗ wrong"}


def test_points_and_cells_lead_to_what_they_show(visitor, shown):
    visitor.open(suite=SMALL_SUITE, search="parrot")
    visitor.click_point(visitor.find(".plot").first, 0)
    assert (visitor.params["tab"], visitor.params["run"]) == ("run", shown.runs["trained"].id)

    visitor.switch_to("Breakdown")
    cell = visitor.find(".heat tr", has_text="T2_implicit").get_by_role("link").first
    count = first_number(cell.inner_text().partition("n = ")[2])
    visitor.click(cell)
    assert visitor.n_items == count
    expect(visitor.field("Condition")).to_have_value("T2_implicit")

    visitor.switch_to("Compare")
    visitor.follow("All pairs")
    cell = visitor.find(".heat tr", has_text="acme/parrot-3b").locator("td a").last
    points = cell.inner_text().lstrip("▲")
    visitor.click(cell)
    assert visitor.column("delta", "differences")[0].startswith(points)
