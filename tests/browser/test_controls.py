"""What the page's script does with the history, typing, menus, ticks, the keyboard and live updates."""

import csv
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.boards import HOSTILE_SUITE, assignment_of, model, run_probe
from tests.support.small_suites import SMALL_SUITE


@contextmanager
def slow_server(visitor):
    """Holds back every page, and then lets them go with the newest first."""
    held = []
    visitor.page.route("**/board/page*", lambda route: held.append(route))
    yield
    visitor.page.evaluate("new Promise(requestAnimationFrame)")
    for route in reversed(held):
        route.continue_()
    visitor.page.unroute("**/board/page*")
    visitor.settle()


def test_back_and_forward_restore_the_view_and_the_place_in_it(visitor):
    page, box = visitor.open(suite=SMALL_SUITE).page, visitor.find("#pb-search")
    everyone = visitor.column("run")
    visitor.search("o")
    visitor.search("owl")
    page.go_back()
    expect(box).to_be_empty()
    assert visitor.settle().column("run") == everyone
    page.go_forward()
    expect(box).to_have_value("owl")
    expect(visitor.rows()).to_have_count(2)

    visitor.switch_to("Items")
    last = visitor.rows("items").last.get_by_role("link")
    visitor.click(last)
    expect(visitor.find("#pb-item h2")).to_be_in_viewport()
    page.go_back()
    expect(visitor.find("#pb-item")).to_have_count(0)
    expect(last).to_be_in_viewport()
    visitor.follow("Next page ›")
    expect(visitor.rows("items").first).to_be_in_viewport()


def test_keys_and_quick_changes_are_not_lost_while_pages_arrive(visitor):
    page, box = visitor.open(tab="items", suite=SMALL_SUITE).page, visitor.find("#pb-search")
    visitor.click(visitor.rows("items").first.get_by_role("link"))
    with slow_server(visitor), page.expect_request(lambda request: "search=code" in request.url):
        box.press_sequentially("code ")
    expect(box).to_be_focused()
    page.keyboard.type("examples")
    visitor.wait_for_param("search", "code examples")
    expect(box).to_have_value("code examples")

    with slow_server(visitor):
        box.fill("python")
        visitor.field("Outcome").select_option("correct")
        visitor.field("Condition").select_option("T1_explicit")
    assert visitor.params.items() >= {"search": "python", "outcome": "correct", "f.condition": "T1_explicit"}.items()
    assert set(visitor.column("condition", "items")) == {"T1_explicit"}
    expect(box).to_have_value("python")


def test_each_tab_survives_a_change_of_split_mode_and_suite(visitor, shown):
    visitor.open(suite=SMALL_SUITE)
    for tab in ("leaderboard", "run", "compare", "shortcuts", "breakdown", "calibration", "items"):
        visitor.jump(tab=tab, run=shown.runs["owl"].id)
        steps = [("Mode", "cot"), ("Split", "lite"), ("Mode", "think"), ("Suite", "pev-open"), ("Suite", HOSTILE_SUITE)]
        for label, value in steps:
            visitor.choose(label, value)
            assert visitor.field(label).input_value() == value
            assert not visitor.find("#pb-root [role=alert]").all_inner_texts(), (tab, value)
            assert visitor.params["tab"] == tab


def test_chosen_columns_and_rows_are_what_is_exported(visitor, shown):
    visitor.open(suite=SMALL_SUITE)
    for name in ("acme/owl-lora", "acme/parrot-3b", "keep-stated"):
        visitor.row(name).get_by_role("checkbox").check()
    expect(visitor.find("#pb-compare-chosen")).to_be_hidden()
    visitor.find("#pb-columns summary").click()
    visitor.click(visitor.field("Licence"))
    visitor.click(visitor.field("T3"))
    headers = visitor.find('[data-table="leaderboard"] th').all_inner_texts()
    assert "Licence" in headers and "T3" not in headers
    visitor.page.keyboard.press("Escape")
    expect(visitor.field("T3")).to_be_hidden()

    visitor.choose("Kind", "model")
    expect(visitor.find(".exports")).to_contain_text("Export 3 chosen (1 not shown)")
    with visitor.page.expect_download() as download:
        visitor.page.get_by_role("link", name="CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["model"] for row in rows] == ["acme/parrot-3b", "acme/owl-lora", "keep-stated"]
    assert "licence" in rows[0]


def test_a_new_run_appears_without_disturbing_the_reader(visitor, shown):
    page = visitor.open(suite=SMALL_SUITE, split="lite").page
    visitor.find("#pb-legend summary").click()
    visitor.row("keep-stated").get_by_role("checkbox").check()
    visitor.find(".intro").select_text()
    visitor.find("#pb-legend summary").evaluate("(summary) => summary.focus({ preventScroll: true })")

    run_probe(assignment_of(shown.store, split="lite"), model("acme/newcomer", 2), 0.95)
    expect(visitor.row("acme/newcomer")).to_be_visible()
    expect(visitor.find("#pb-legend summary")).to_be_focused()
    expect(visitor.find("#pb-legend dl")).to_be_visible()
    expect(visitor.rows().filter(has=visitor.find(":checked"))).to_contain_text("keep-stated")
    expect(visitor.find(".plot").first).to_contain_text("acme/newcomer")
    assert page.evaluate("getSelection().toString()").startswith("Family-macro")


def test_the_keyboard_reaches_tabs_and_steps_through_items(visitor):
    keys = visitor.open(tab="failures", suite=SMALL_SUITE).page.keyboard
    visitor.page.get_by_role("tab", name="Failures").focus()
    keys.press("ArrowRight")
    keys.press("Enter")
    expect(visitor.page.get_by_role("tab", name="Items", selected=True)).to_be_focused()
    visitor.rows("items").first.get_by_role("link").press("Enter")
    expect(visitor.find("#pb-item")).to_be_focused()
    keys.press("Tab")
    for place in (2, 3):
        keys.press("Enter")
        expect(visitor.find("#pb-item .actions")).to_contain_text(f"{place} of")


def test_the_page_says_when_the_board_is_away_and_catches_up(visitor):
    page = visitor.open(tab="about").page
    page.route("**/board/page*", lambda route: route.abort())
    page.get_by_role("tab", name="Queue").click()
    expect(visitor.find("#pb-root")).to_have_attribute("data-offline", "")
    page.unroute("**/board/page*")
    expect(page.get_by_role("tab", name="Queue", selected=True)).to_be_visible()
    expect(visitor.find("#pb-root")).not_to_have_attribute("data-offline", "")
    visitor.faults[:] = [fault for fault in visitor.faults if "net::ERR_FAILED" not in fault]
