"""A kill or a full disk at a random step of submitting, running or publishing. Then the machine starts again.

A step is an item scored, a connection opened, or a file or folder opened for writing, made, renamed or removed.
"""

import errno
import os
import random
import signal
import sys
from collections import Counter

from submissions.queue.moderation import retry
from submissions.queue.requests import AlreadySubmitted
from tests.faults.checks import check_finished_once, check_history, check_no_partial_run, undisturbed_answers
from tests.faults.processes import REFUSED, Forked, ForkingWorker, shared_numbers
from tests.support.scripted_engine import ScriptedEngine, by_chance
from tests.support.sites import ITEMS, add

PHASES = ("submitting", "running", "publishing")
SHARD_ITEMS = 6
NEVER = 10**9
_STEPS = {"os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.link", "socket.connect"}
_PHASE, _STRUCK, _SCORED, _ACCEPTED = range(4)


class Trial:
    """One request, from its submission to its run. The fault strikes at step `at` of one phase."""

    def __init__(self, site, name, fault, phase, at):
        self.site, self.name, self.fault, self.phase, self.at = site, name, fault, PHASES.index(phase), at
        self.state, self.steps = shared_numbers(4), shared_numbers(len(PHASES))
        self.exits = []

    def carry_out(self):
        for act in (self._submit, self._work):
            if not self.state[_STRUCK]:
                with Forked(lambda act=act: (sys.addaudithook(self._audit), act())) as process:
                    self.exits.append(process.wait())

    def recover(self):
        """As a person would: submit again unless it was accepted, retry it if it failed, and start the worker."""
        queue = self._queue()
        check_no_partial_run(queue.store)
        request = next((r for r in queue.all() if r.model.id == f"acme/{self.name}"), None)
        assert request or not self.state[_ACCEPTED], "An accepted request was lost"
        try:
            request = request or add(queue, self.name)
        except AlreadySubmitted as repeat:
            request = repeat.request
        if request.status == "failed":
            assert self.fault == "full disk" and "No space left" in request.reason, request.reason
            retry(queue, request.id)
        with Forked(self._work) as worker:
            assert worker.wait() == 0
        return request.id

    def _queue(self):
        return self.site.queue("machine", lease_seconds=0.6, shard_items=SHARD_ITEMS, hub_poll_seconds=0.2)

    def _submit(self):
        add(self._queue(), self.name)
        self.state[_ACCEPTED] = 1

    def _work(self):
        def score(request):
            self._step()
            self.state[_SCORED] += 1
            self.state[_PHASE] = 2 if self.state[_SCORED] >= ITEMS else 1
            return by_chance(request)

        self.state[_PHASE] = 1
        ForkingWorker(self._queue(), lambda *_: ScriptedEngine(score)).work(once=True)

    def _audit(self, event, arguments):
        writes = event == "open" and not isinstance(arguments[0], int) and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if not (writes or event in _STEPS):
            return
        self._step()
        # Parquet is written where no hook sees it, and is flushed through "r+".
        needs_room = (writes or event == "os.mkdir") and (arguments[1] == "r+" or not os.path.lexists(arguments[0]))
        if self.state[_STRUCK] and needs_room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def _step(self):
        self.steps[self.state[_PHASE]] += 1
        if self.steps[self.phase] >= self.at and not self.state[_STRUCK]:
            self.state[_STRUCK] = 1
            if self.fault == "kill":
                os.killpg(0, signal.SIGKILL)  # the worker and its job


def interrupt(site, fault, times, seed=0):
    """`fault` is "kill" or "full disk". It strikes `times` times, in each phase by turns."""
    draw, steps, struck, redone, request_ids = random.Random(seed), {}, Counter(), [], []
    while struck.total() < times:
        phase = PHASES[struck.total() % len(PHASES)]
        # The first trial goes undisturbed, and so does one that is over before its step. Both count steps.
        trial = Trial(site, f"owl-{len(request_ids)}", fault, phase, draw.randint(1, steps.get(phase, NEVER)))
        trial.carry_out()
        assert set(trial.exits) <= {0, -signal.SIGKILL if fault == "kill" else REFUSED}, trial.exits
        if not trial.state[_STRUCK]:
            steps = dict(zip(PHASES, trial.steps, strict=True))
            request_ids.append(site.queue("viewer").all()[-1].id)
            continue
        struck[phase] += 1
        check_no_partial_run(site.queue("viewer").store)
        request_ids.append(trial.recover())
        redone.append(trial.state[_SCORED] - ITEMS)
        assert 0 <= redone[-1] <= SHARD_ITEMS, f"{redone[-1]} items were scored again after step {trial.at} of {phase}"
    check_finished_once(site.queue("viewer"), request_ids, undisturbed_answers(site.folder))
    check_history(site)
    return {
        **{f"struck while {phase}": struck[phase] for phase in PHASES},
        "steps": steps,
        "times that work was redone": sum(map(bool, redone)),
        f"most items redone (a shard has {SHARD_ITEMS})": max(redone),
    }
