"""From a model ID to one of its mistakes, through the real server and its real worker."""

import re

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.serving import serving
from tests.support.small_suites import SMALL_SUITE

MODEL = "acme/decisive"
RUN_MS = 300_000


def test_a_submitted_model_is_run_ranked_and_read(full_store, small_suite, hub, decisive_model, new_visitor):
    hub.add_model(MODEL, decisive_model)
    with serving(full_store, hub) as served:
        watcher = new_visitor(served.url).open(suite=SMALL_SUITE, split="lite")
        expect(watcher.find("#pb-root")).to_contain_text("No model has been run here yet")
        watcher.page.evaluate("window.neverReloaded = true")

        submitter = new_visitor(served.url).open()
        _submit(submitter)
        _watch_the_queue(submitter)

        watcher.page.bring_to_front()
        expect(watcher.row(MODEL).locator(".rank")).to_have_text("1")
        expect(watcher.row("keep-stated").locator(".badge")).to_have_text("baseline")
        expect(watcher.row("keep-stated").locator(".rank")).to_be_empty()
        assert watcher.page.evaluate("window.neverReloaded")
        _read_a_mistake(watcher)

        assert not watcher.faults + submitter.faults
        submitter.page.close()
        children = psutil.Process(served.process.pid).children(recursive=True)
        assert children and served.stop() == 0
        assert not psutil.wait_procs(children, timeout=60)[1]
        expect(watcher.find("#pb-root")).to_have_attribute("data-offline", "")
        expect(watcher.find("#pb-item")).to_be_visible()
        watcher.faults[:] = [fault for fault in watcher.faults if "net::ERR_" not in fault]


def _submit(visitor):
    visitor.switch_to("Submit")
    form = visitor.find("#pb-submit")
    expect(visitor.field(SMALL_SUITE)).to_be_checked()
    for suite in form.get_by_role("checkbox", name=re.compile("-open$")).all():
        suite.uncheck()
    visitor.field("probe").check()

    visitor.field("Model ID or URL").fill("acme/nobody")
    visitor.field("Model ID or URL").press("Enter")
    expect(form.get_by_role("alert")).to_contain_text("acme/nobody was not found")

    visitor.field("Model ID or URL").fill(MODEL)
    form.get_by_role("button", name="Submit model").click()
    expect(form.get_by_role("status")).to_contain_text(f"Queued {MODEL}")
    entry = form.get_by_role("link", name="Follow it in the queue").get_attribute("href")

    form.get_by_role("button", name="Submit model").click()
    expect(form.get_by_role("alert")).to_contain_text("already")
    visitor.follow("See that entry")
    assert visitor.page.url.endswith(entry)


def _watch_the_queue(visitor):
    entry = visitor.find(".request")
    expect(entry).to_contain_text(MODEL)
    expect(entry).to_have_attribute("data-status", re.compile("finished|failed"), timeout=RUN_MS)
    assert entry.get_attribute("data-status") == "finished", entry.inner_text()
    expect(entry.get_by_role("link", name="See the result")).to_have_count(2)
    expect(visitor.find("#pb-root")).to_contain_text("CPU worker")


def _read_a_mistake(visitor):
    visitor.follow(MODEL)
    expect(visitor.find("#pb-root pre")).to_contain_text(f"prefboard run {MODEL} --revision")
    visitor.follow("Items")
    visitor.choose("Outcome", "wrong")
    visitor.choose("Condition", "T2_implicit")
    row = visitor.rows("items").first
    text, gold, pick = (visitor.column(key, "items")[0] for key in ("text", "gold", "answer"))
    visitor.click(row.locator('[data-column="gold"]'))

    item = visitor.find("#pb-item")
    expect(item.locator("h2")).to_be_in_viewport()
    assert text.endswith(item.locator("mark.evidence").inner_text())
    expect(item).to_contain_text(f"Gold answer: {gold}")
    expect(item).to_contain_text(f"Picked {pick}.")
    cells = item.locator(".probabilities > :not(.bar)").all_inner_texts()
    percents = {option: float(share.rstrip("%")) for option, share in zip(cells[::2], cells[1::2], strict=True)}
    assert percents[pick] >= percents[f"{gold} (gold)"]
    assert sum(percents.values()) == pytest.approx(100, abs=0.11)
