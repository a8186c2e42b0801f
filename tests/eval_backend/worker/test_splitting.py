from eval_backend.worker import loop
from eval_backend.worker.loop import Worker
from eval_backend.worker.splitting import can_split, obstacle_to_splitting
from submissions.models.checks import check_model
from submissions.records.request import Task
from tests.support.queueing import OWL
from tests.support.vllm_stand_in import standing_in

TASK = Task(suite="s", suite_hash="0" * 64, split="lite", mode="probe", total=9)


def test_a_worker_with_several_gpus_leaves_what_only_one_could_hold(hub, queue, chat_model, seq2seq_model, monkeypatch):
    def add(name, folder, billions):
        hub.add_model(name, folder, parameters=billions * 10**9)
        return queue.add(check_model(name, None, 5), [TASK], [])

    large_t5, large, small_t5 = (
        add("a/t5", seq2seq_model, 11),
        add("a/chat", chat_model, 11),
        add("a/s", seq2seq_model, 3),
    )
    asked, taken = [], []

    def in_this_process(model, settings):
        asked.append(model.id)
        return not obstacle_to_splitting(model, settings.dtype)

    monkeypatch.setattr(loop, "can_split", in_this_process)
    monkeypatch.setattr(Worker, "_supervise", lambda _, r: (taken.append(r.id), queue.stop(r, "finished", None)))
    with standing_in(gpus=4):
        Worker(queue, "cuda", 24e9, 6e9).work(once=True)
    assert (taken, asked) == ([large.id, small_t5.id], ["a/t5", "a/chat"])
    left = queue.get(large_t5.id)
    assert (left.status, left.attempts) == ("pending", 0) and "on one GPU" in left.reason

    Worker(queue, "cuda", 36e9, 36e9).work(once=True)
    assert taken[-1] == large_t5.id and len(asked) == 2


def test_the_question_goes_to_another_process(settings):
    assert not can_split(OWL.model_copy(update={"reward_head": True}), settings)
