from datetime import timedelta

import pytest

from submissions.errors import PrefboardError
from submissions.queue.requests import Queue
from submissions.records.request import Task
from submissions.store.folder import Store
from tests.support.queueing import CPU, OWL, with_settings


def add(queue, name, user=None):
    tasks = [Task(suite="s", suite_hash="0" * 64, split=split, mode="probe", total=9) for split in ("lite", "test")]
    return queue.add(OWL.model_copy(update={"id": f"acme/{name}"}), tasks, [], user)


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
