"""Submitting again, and uploading predictions."""

import json

from playwright.sync_api import expect

from eval_backend.suites.preparing import offer_methods
from submissions.queue.requests import Queue
from submissions.queue.submit import submit
from tests.support.boards import SCRIPT, assignment_of
from tests.support.small_suites import SMALL_SUITE


def test_submit_again_brings_the_entrys_choices(visitor, shown, board_hub):
    repo, queue = board_hub.add_model("acme/second-try"), Queue(shown.store, shown.settings)
    with board_hub.in_use():
        offer_methods(shown.store, shown.settings)
        first = submit(queue, repo.id, suites=[SMALL_SUITE], modes=["cot"], trained_on=["pev"], method="reflect")
    queue.cancel(first.id)

    visitor.open(tab="queue", search=repo.id).follow("Submit again")
    expect(visitor.field("Model ID or URL")).to_have_value(repo.id)
    expect(visitor.field("Revision (optional)")).to_have_value(repo.sha)
    expect(visitor.find("#pb-submit label:has(:checked)")).to_have_text([SMALL_SUITE, "cot", "pev"])
    visitor.field("Revision (optional)").press("Enter")
    visitor.follow("Follow it in the queue")
    expect(visitor.find(".request")).to_have_attribute("data-status", "pending")
    expect(visitor.find("#pb-submit")).to_be_hidden()
    again = queue.get(visitor.params["request"])
    assert again.method == "reflect"
    assert again.id != first.id and [task.key for task in again.tasks] == [task.key for task in first.tasks]


def test_predictions_are_made_from_the_boards_files_and_each_refusal_has_a_cure(visitor, shown, tmp_path):
    form = visitor.open(tab="submit").find("#pb-upload")
    form.get_by_role("button", name="Ran it yourself?").click()
    expect(visitor.field("Suite of the predictions")).to_have_value("pev-open")
    send = form.get_by_role("button", name="Upload predictions")
    send.click()
    expect(form.get_by_role("alert")).to_contain_text("Choose a suite and a file")
    visitor.field("Name of the model").fill("my-model")
    visitor.field("Your name").fill(f"Ada {SCRIPT}")

    def upload(name, rows):
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
        form.locator("input[type=file]").first.set_input_files(tmp_path / name)
        expect(form.locator(".file-preview")).to_contain_text(name.partition(".")[0])
        send.click()

    with (tmp_path / "large.jsonl").open("wb") as large:
        large.truncate(50_000_001)
    form.locator("input[type=file]").first.set_input_files(large.name)
    expect(form.locator("[data-max-bytes]")).to_be_visible()
    expect(form.locator("[data-max-bytes]")).to_contain_text("over the limit of 50 MB")
    expect(visitor.find(".toast-body")).to_have_count(0)

    def download(link):
        with visitor.page.expect_download() as started:
            form.locator("#pb-upload-files li", has_text="lite").get_by_role("link", name=link).click()
        return list(map(json.loads, started.value.path().read_text().splitlines()))

    example, questions = download("an example"), download("questions")
    gold = [item.gold for item in assignment_of(shown.store, "pev-open", "lite").items]
    lines = [
        question | {"logits": [3.0 * (option == right) for option in question["options"]]}
        for question, right in zip(questions, gold, strict=True)
    ]
    upload("example.jsonl", example)
    expect(form.get_by_role("status")).to_contain_text("self-reported")
    upload("short.jsonl", lines[2:])
    expect(form.get_by_role("alert")).to_contain_text("2 rows missing")
    upload("swapped.jsonl", [line | {"id": line["qid"], "qid": line["id"]} for line in lines])
    expect(form.get_by_role("alert")).to_contain_text("id names a record of the suite and qid one of its questions")
    upload("whole.jsonl", lines)
    expect(form.get_by_role("alert")).to_contain_text("Give the model another name")
    visitor.field("Name of the model").fill("my-model-2")
    upload("whole.jsonl", lines)
    expect(form.get_by_role("status")).to_contain_text("self-reported")
    visitor.click(form.get_by_role("status").get_by_role("link"))
    visitor.switch_to("Leaderboard")
    row = visitor.row("my-model-2")
    expect(row).to_contain_text("self-reported")
    expect(row).to_contain_text(f"Ada {SCRIPT}")
    expect(row.locator('[data-column="score"] strong')).to_have_text("100.0")
    expect(row.locator(".rank")).to_be_empty()
