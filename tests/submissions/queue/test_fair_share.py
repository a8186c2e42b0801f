from datetime import timedelta

import pytest

from submissions.errors import PrefboardError
from submissions.queue.moderation import hide, retry
from submissions.queue.requests import AlreadySubmitted, LeaseLost, Queue
from submissions.records.request import Task
from submissions.store.folder import Store
from tests.support.queueing import CPU, OWL, with_settings


def add(queue, name, user=None, trained_on=()):
    tasks = [Task(suite="s", suite_hash="0" * 64, split=split, mode="probe", total=9) for split in ("lite", "test")]
    return queue.add(OWL.model_copy(update={"id": f"acme/{name}"}), tasks, trained_on, user)


def serve_next(queue):
    claimed = queue.claim(CPU)
    queue.stop(claimed, "finished", None)
    return claimed.model.id.removeprefix("acme/")


def test_users_take_turns_and_a_newcomer_does_not_wait_behind_a_backlog(queue):
    for name in ("a1", "a2", "a3", "b1", "b2"):
        add(queue, name, user=name[0])
    assert [serve_next(queue) for _ in range(3)] == ["a1", "b1", "a2"]
    add(queue, "c1", user="c")
    assert [serve_next(queue) for _ in range(3)] == ["c1", "b2", "a3"]


def test_the_quota_is_per_user_survives_a_restart_and_ends_after_a_day(queue, settings):
    first, *_ = (add(queue, f"m{number}", user="owl-lab") for number in range(5))
    restarted = Queue(Store(settings.store), settings)
    with pytest.raises(PrefboardError, match="limit of 5 submissions a day"):
        add(restarted, "m5", user="OWL-LAB")
    assert add(restarted, "m5", user="other-lab").submitted_by == "other-lab"
    assert add(with_settings(restarted, operators=("Owl-Lab",)), "m6", user="owl-lab").status == "pending"
    for request_id in (first.id, restarted.all()[-1].id):
        with restarted.changing(request_id) as request:
            request.submitted_at -= timedelta(days=1)
    assert add(restarted, "m7", user="owl-lab").status == "pending"


def test_a_visitor_cannot_mark_another_users_entry(queue):
    entry = add(queue, "m", user="owl-lab")
    for user, expected in (("other-lab", []), ("owl-lab", ["pev"])):
        with pytest.raises(AlreadySubmitted):
            add(queue, "m", user=user, trained_on=["pev"])
        assert queue.trained_on(entry.model) == expected


def test_a_retry_queues_only_what_did_not_finish(queue):
    entry = add(queue, "m")
    with pytest.raises(PrefboardError, match="Only a failed or cancelled"):
        retry(queue, entry.id)
    claimed = queue.claim(CPU)
    queue.finish_task(claimed, entry.tasks[0].key, "run1", [])
    queue.stop(claimed, "failed", "Out of memory.")
    assert [task.state for task in retry(queue, entry.id).tasks] == ["done", "waiting"]
    assert queue.claim(CPU).id == entry.id


def test_hiding_stops_an_entry_drops_its_marks_and_can_be_undone(queue):
    entry = add(queue, "m", user="owl-lab", trained_on=["pev"])
    claimed = queue.claim(CPU)
    hide(queue, entry.id)
    with pytest.raises(LeaseLost):
        queue.renew(claimed)
    assert queue.trained_on(entry.model) == []
    with pytest.raises(AlreadySubmitted, match="hidden by an operator"):
        add(queue, "m", user="owl-lab")
    hide(queue, entry.id, hidden=False)
    assert queue.trained_on(entry.model) == ["pev"] and retry(queue, entry.id).status == "pending"
