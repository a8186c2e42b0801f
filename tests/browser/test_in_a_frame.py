"""On a Space, where the page around the board does the scrolling and has the address bar."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.framing import HEADER_PX, FramedVisitor, space_around
from tests.support.small_suites import SMALL_SUITE

WINDOW = {"width": 1280, "height": 500}
AT_THE_TOP, IN_SIGHT = (0, 30), (0, WINDOW["height"] - 20)


@pytest.fixture
def framed(context, board_url):
    with space_around(board_url) as space_url:
        visitor = FramedVisitor(context.new_page(), board_url, space_url)
        visitor.window.set_viewport_size(WINDOW)
        yield visitor
        visitor.window.close()
    assert not visitor.faults


def test_scrolling_floating_and_the_address_bar_work_as_without_a_frame(framed, shown):
    window = framed.open(suite=SMALL_SUITE, __sign="secret").window
    for name in ("acme/owl-7b", "acme/owl-lora"):
        framed.row(name).get_by_role("checkbox").check()
    offer = framed.find("#pb-compare-chosen")
    for y in (HEADER_PX, 400):
        window.evaluate("(y) => scrollTo(0, y)", y)
        framed.expect_top_of(offer, (WINDOW["height"] - 70, WINDOW["height"] - 40))
    assert framed.page.evaluate("[scrollY, innerHeight > 1000]") == [0, True]
    expect(window).to_have_url(re.compile(f"ticked=leaderboard%3A{shown.runs['adapter'].id}"))
    assert "secret" not in window.url

    framed.click(offer.get_by_role("link"))
    framed.expect_top_of(framed.find(".pb-top"), (0, 60))
    framed.jump(tab="items", run=shown.runs["owl"].id).follow("Next page ›")
    framed.expect_top_of(framed.find("#pb-table-items"), AT_THE_TOP)
    link = framed.rows("items").last.get_by_role("link")
    framed.click(link)
    framed.expect_top_of(framed.find("#pb-item"), AT_THE_TOP)

    # The shorter of the item's two columns stays in sight beside the longer.
    framed.find(".conversation").evaluate("(column) => (column.style.height = '1500px')")
    window.evaluate("scrollBy(0, 600)")
    framed.expect_top_of(framed.find(".answers"), AT_THE_TOP)

    window.evaluate("history.back()")
    expect(link).to_be_focused()
    framed.expect_top_of(link, IN_SIGHT)
    expect(window).to_have_url(re.compile(r"^(?!.*item=).*page=2"))
    window.goto(window.url)
    expect(framed.enter().find(".pager")).to_contain_text("26–50")
