"""What a visitor chose outlasts search, paging, Back, a reload and a permalink."""

import csv

from playwright.sync_api import expect

from tests.support.small_suites import SMALL_SUITE


def exported_rows(visitor):
    with visitor.page.expect_download() as download:
        visitor.page.get_by_role("link", name="CSV").first.click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_ticks_the_page_and_typed_text_are_kept(visitor, shown):
    page = visitor.open(tab="items", run=shown.runs["owl"].id, deep_link="x", utm_source="x").page
    ticked, exports = visitor.find("[data-row]:checked"), visitor.find(".exports")
    ids = []
    for step in ("Next page ›", "Last »"):
        ids.append(visitor.find("[data-row]").first.get_attribute("data-row"))
        visitor.find("[data-row]").first.check()
        page.get_by_role("link", name=step).press("Enter")
        expect(exports).to_contain_text(f"Export {len(ids)} chosen ({len(ids)} not shown)")
        expect(visitor.find(".pager a:focus")).to_have_text(step if len(ids) == 1 else "‹ Previous page")
    page.go_back()
    expect(ticked).to_have_attribute("data-row", ids[1])
    expect(visitor.find(".toast-body")).to_have_count(0)

    assert page.reload().ok
    expect(visitor.settle().find(".pager")).to_contain_text("26–50")
    expect(exports).to_contain_text("Export 2 chosen (1 not shown)")
    visitor.choose("Condition", "T2_implicit")
    assert [row["id"] for row in exported_rows(visitor)] == ids

    visitor.find("#pb-search").evaluate(
        """(box) => {
            box.value = "python";
            box.dispatchEvent(new Event("input", { bubbles: true }));
            document.querySelector("[data-copy]").click();
        }"""
    )
    page.wait_for_function(
        "navigator.clipboard.readText().then((text) => (window.link = text)) && window.link?.includes('ticked')"
    )
    link = page.evaluate("window.link")
    assert "search=python" in link and link.count("ticked=") == 2 and "utm_source" not in link
    visitor.click(page.get_by_role("button", name="Untick all"))
    assert "ticked" not in visitor.params and "chosen" not in exports.inner_text()

    # Two rows that no search shows together can be compared.
    visitor.jump(suite=SMALL_SUITE)
    for name in ("acme/parrot-3b", "acme/owl-lora"):
        visitor.search(name)
        visitor.row(name).get_by_role("checkbox").check()
    visitor.follow("Compare the two chosen runs")
    assert {visitor.params["run"], visitor.params["other"]} == {shown.runs["trained"].id, shown.runs["adapter"].id}


def test_the_item_reader_keeps_its_place_and_the_focus(visitor, shown):
    page = visitor.open(tab="items", suite=SMALL_SUITE, page=2, **{"f.condition": "T2_implicit"}).page
    # The run that the board picked is written down, so that a better one does not replace it.
    assert visitor.params["run"] == visitor.field("Run").input_value()
    link, actions = visitor.rows("items").nth(20).get_by_role("link"), visitor.find("#pb-item .actions")
    link.press("Enter")
    expect(actions).to_contain_text("46 of")
    visitor.choose("Run B, beside it", shown.runs["biased"].id)
    expect(visitor.find("#pb-item div.answer")).to_have_count(2)

    visitor.click(visitor.find(".twins").get_by_role("link", name="T0_no_evidence"))
    expect(visitor.find(".pager")).to_contain_text("26–50")
    visitor.follow("Next item ›")
    expect(actions).to_contain_text("47 of")
    page.keyboard.press("Escape")
    after = visitor.rows("items").nth(21).get_by_role("link")
    expect(after).to_be_focused()
    expect(after).to_be_in_viewport()


def test_the_submit_form_is_whole_after_back_and_a_reload(visitor):
    page, ticked = visitor.open(tab="submit").page, visitor.find("#pb-submit label:has(:checked)")
    expect(visitor.field(SMALL_SUITE)).to_be_checked()
    visitor.field("Model ID or URL").fill("acme/half-done")
    for name in (SMALL_SUITE, "cot", "pev"):
        visitor.field(name).click()
    visitor.wait_for_param("trained_on", "pev")
    chosen = ticked.all_inner_texts()
    assert SMALL_SUITE not in chosen and chosen[-2:] == ["cot", "pev"]

    for come_back in (page.go_back, lambda: visitor.switch_to("Submit")):
        visitor.switch_to("About")
        with page.expect_response("**/run/predict*") as filled:
            come_back()
        filled.value.finished()
        expect(ticked).to_have_text(chosen)
    page.reload()
    expect(ticked).to_have_text(chosen)
    expect(visitor.field("Model ID or URL")).to_have_value("acme/half-done")
