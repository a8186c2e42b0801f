"""What holds on every view: text stays text, nothing comes from another host, and a phone's width is enough."""

import re

from playwright.sync_api import expect

from tests.browser.visitor import PHONE
from tests.support.boards import HOSTILE_FAMILY, HOSTILE_MODEL, HOSTILE_SUITE, HOSTILE_TEXT, SCRIPT, assignment_of
from tests.support.small_suites import SMALL_SUITE

INJECTED = '#pb-root :is(script, img, i, b, a[href*="nowhere"]:not([href^="?"], [href^="board/"]), .plot a)'


def views_of(run, other):
    tabs = ("leaderboard", "run", "compare", "shortcuts", "breakdown", "calibration", "failures", "model", "items")
    views = [{"tab": tab} for tab in tabs]
    views += [{"tab": "compare", "show": show} for show in ("all", "matrix")]
    views.append({"tab": "breakdown", "draw": "lines", "rows": "family"})
    return [{"run": run.id, "other": other.id, **view} for view in views]


def assert_all_is_text(visitor):
    for plot in visitor.find(".plot").all():
        plot.scroll_into_view_if_needed()
        plot.locator(".scatterlayer .point").first.hover(force=True)
        expect(plot.locator(".hovertext")).to_be_visible()
    assert visitor.find(INJECTED).count() == 0
    assert visitor.page.evaluate("window.hacked") is None


def test_hostile_text_stays_text(visitor, shown):
    visitor.open(suite=HOSTILE_SUITE)
    root = visitor.find("#pb-root")
    for view in views_of(shown.runs["hostile"], shown.runs["hostile_rival"]):
        visitor.jump(**view)
        expect(root).to_contain_text(HOSTILE_MODEL)
        assert_all_is_text(visitor)
    expect(visitor.find(".plot .legend")).to_contain_text(HOSTILE_FAMILY)

    visitor.jump(suite=HOSTILE_SUITE).search(SCRIPT)
    expect(visitor.rows()).to_have_count(1)
    assert_all_is_text(visitor)
    expect(visitor.find(".plot .hovertext")).to_contain_text(SCRIPT)

    visitor.jump(tab="items", run=shown.runs["hostile_cot"].id, search=SCRIPT, outcome="correct")
    visitor.click(visitor.rows("items").first.get_by_role("link"))
    visitor.follow("Show beside")
    for text in (".conversation", ".trace", ".twins", "#pb-twin"):
        expect(visitor.find(text)).to_contain_text(HOSTILE_TEXT)
    assert_all_is_text(visitor)

    visitor.find(".report summary").click()
    visitor.find(".report textarea").fill(HOSTILE_TEXT)
    visitor.find("[data-report]").click()
    expect(visitor.find("[data-report-outcome]")).to_contain_text("The operator has your note")
    visitor.switch_to("Failures")
    expect(visitor.find("#pb-notes")).to_contain_text(HOSTILE_TEXT)
    assert_all_is_text(visitor)

    for view in ({"tab": "about"}, {"tab": "findings"}, {"suite": SCRIPT}, {"tab": SCRIPT}, {"size": SCRIPT}):
        visitor.jump(**view)
        expect(root).to_contain_text("<script>")
        assert_all_is_text(visitor)
    visitor.jump(tab="submit", model=SCRIPT)
    expect(visitor.field("Model ID or URL")).to_have_value(SCRIPT)
    visitor.field("Model ID or URL").press("Enter")
    expect(visitor.find("#pb-submit [role=alert]")).to_contain_text("</script><img")
    assert visitor.find("#pb-submit [role=alert] *").count() == 0


def test_no_view_is_wider_than_a_phone(visitor, shown):
    visitor.page.set_viewport_size(PHONE)
    visitor.open(suite=SMALL_SUITE)
    runs, question = shown.runs, assignment_of(shown.store, "pev-open", "lite").items[0]
    views = [
        *views_of(runs["hostile"], runs["hostile_rival"]),
        *({"tab": tab, "run": runs["calibrated"].id} for tab in ("leaderboard", "run", "calibration")),
        {"tab": "items", "run": runs["calibrated"].id, "item": question.id},
        {"tab": "items", "run": runs["cot"].id},
        *({"tab": tab} for tab in ("overview", "findings", "submit", "queue", "about")),
        {"suite": "pev"},
    ]
    for view in views:
        visitor.jump(**view)
        visitor.find("#pb-root details").evaluate_all("(all) => all.forEach((details) => (details.open = true))")
        widths = visitor.find("html, #pb-root").evaluate_all("(boxes) => boxes.map((box) => box.scrollWidth)")
        assert max(widths) <= PHONE["width"], view

    for suite in (SMALL_SUITE, HOSTILE_SUITE, "pev-open", "pev"):
        score = visitor.jump(suite=suite).rows().first.locator('[data-column="score"]').bounding_box()
        assert score["x"] + score["width"] <= PHONE["width"], suite


def test_no_column_is_cut_off_on_a_laptop(visitor, shown):
    visitor.open(suite=SMALL_SUITE)
    calibrated = shown.runs["calibrated"].id
    visitor.jump(run=calibrated)
    every_column = visitor.find('.popup [type="checkbox"]').evaluate_all("(all) => all.map((box) => box.value)")
    views = [
        *({"tab": tab, "suite": suite} for tab in ("leaderboard", "run") for suite in ("mpt-open", "mpt", "pev")),
        {"tab": "leaderboard", "run": calibrated, "columns": every_column},
        {"tab": "items", "run": calibrated, "other": "majority"},
        {"tab": "breakdown", "suite": "event-open", "split": "lite", "across": "attribute"},
        *({"tab": tab} for tab in ("overview", "findings", "model", "failures")),
    ]
    for view in views:
        boxes = visitor.jump(**view).find(".scroll")
        assert set(boxes.evaluate_all("(all) => all.map((box) => box.scrollWidth - box.clientWidth)")) == {0}, view


def test_the_api_page_lists_the_endpoints_and_asks_no_other_host(visitor):
    visitor.open().page.get_by_role("button", name="Use via API").click()
    for endpoint in ("scores", "compare", "items", "submit", "queue"):
        expect(visitor.find(".api-docs")).to_contain_text(f"/{endpoint}")
    # Gradio's API page asks this server for its MCP schema and its monitoring, which are switched off.
    refused_here = re.compile(
        rf"status of 40[34] .*'{re.escape(visitor.url)}(gradio_api/mcp/schema|monitoring/summary)'"
    )
    visitor.faults[:] = [fault for fault in visitor.faults if not refused_here.search(fault)]
    assert not visitor.faults
