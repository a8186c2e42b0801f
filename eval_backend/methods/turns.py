"""Runs a method once for each user, and gathers their calls to the model into batches.

Each user has a thread, so that a method is written as if it were alone. The threads take turns: while one runs, the
others wait for the model.
"""

import ctypes
import queue
import sys
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

from eval_backend.engines.protocol import Batch, Decoding, Failure, Generation, GenerationRequest, Progress
from eval_backend.methods.method import Method, MethodError
from eval_backend.running.rounds import Rounds, part_of
from submissions.durations import describe_duration
from submissions.hashing import digest

MOST_CALLS = 10_000  # for one user. A loop whose calls are all cached would otherwise never end
T = TypeVar("T")


class _Ask(NamedTuple):
    requests: Sequence[GenerationRequest]
    decoding: Decoding
    reply: Future[Batch[Generation]]


class _Errand(NamedTuple):
    work: Callable[[], Any]
    reply: Future[Any]


class _End(NamedTuple):
    result: Any = None
    error: BaseException | None = None


class _Abandoned(BaseException):
    """Unwinds a method whose run has stopped, past any `except Exception`."""


class Turn:
    """One user's passage through a method. `about`, as text, names their questions in an error."""

    def __init__(self, method: Method, about: object, work: Callable[["Turn"], Any]) -> None:
        self.result: Any = None
        self.asked: list[dict[str, Generation | Failure]] = []  # for each call, the replies by their requests' hashes
        self._method, self._about, self._work = method, about, work
        self._posts: queue.SimpleQueue[_Ask | _Errand | _End] = queue.SimpleQueue()
        self._replies: list[Future[Any]] = []
        self._abandoned = False
        self._thread = threading.Thread(target=self._run, daemon=True, name=f"method {method.name}")

    def ask(self, requests: Sequence[GenerationRequest], decoding: Decoding) -> Batch[Generation]:
        return self._post(_Ask(requests, decoding, Future()))

    def off_the_clock(self, work: Callable[[], T]) -> T:
        """Has our own thread do this work of ours, which is then not timed as the method's."""
        return self._post(_Errand(work, Future()))

    def begin(self) -> _Ask | None:
        self._thread.start()
        return self.proceed()

    def proceed(self) -> _Ask | None:
        """Lets the method run until it asks the model, or ends."""
        while True:
            try:
                post = self._posts.get(timeout=self._method.timeout_seconds)
            except queue.Empty:
                limit = describe_duration(self._method.timeout_seconds)
                cure = "If it only needs longer, raise PREFBOARD_METHOD_TIMEOUT_SECONDS."
                raise self._stuck(f"It neither returned nor called the model for {limit}. {cure}") from None
            if isinstance(post, _End):
                if error := post.error:
                    stack = traceback.extract_tb(error.__traceback__)
                    raise self.fault(f"It raised {type(error).__name__}: {error}", stack) from error
                self.result = post.result
                return None
            if len(self._replies) > MOST_CALLS:
                raise self._stuck(f"It called the model {MOST_CALLS:,} times for one user, and had not ended.")
            if isinstance(post, _Ask):
                return post
            post.reply.set_result(post.work())

    def fault(self, detail: str, stack: Sequence[traceback.FrameSummary] = ()) -> MethodError:
        """At the innermost line of the method's own file."""
        method = self._method
        line = next((frame.lineno for frame in reversed(stack) if frame.filename == method.file), method.line)
        where = f" in {method.file}, line {line}" if method.file else ""
        return MethodError(f"The method '{method.name}' stopped{where}", f"{self._about}. {detail}")

    def abandon(self) -> None:
        self._abandoned = True
        waiting = [reply for reply in list(self._replies) if not reply.done()]
        for reply in waiting:
            reply.set_exception(_Abandoned())
        if self._thread.is_alive() and not waiting:
            # Otherwise an endless loop would keep a core of a notebook or a worker busy.
            thread = ctypes.c_ulong(self._thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(SystemExit))

    def _post(self, post: _Ask | _Errand) -> Any:
        self._replies.append(post.reply)
        if self._abandoned:
            raise _Abandoned
        self._posts.put(post)
        return post.reply.result()

    def _run(self) -> None:
        try:
            self._posts.put(_End(self._work(self)))
        except BaseException as error:
            self._posts.put(_End(error=error))

    def _stuck(self, detail: str) -> MethodError:
        frame = sys._current_frames().get(self._thread.ident or 0)
        return self.fault(detail, traceback.extract_stack(frame) if frame else ())


def take_turns(turns: Sequence[Turn], rounds: Rounds | None, progress: Progress) -> float:
    """Until each has its result. Nobody knows how many rounds that takes, so it returns the share that it reported."""
    done, left, n_rounds = 0.0, list(turns), 0
    try:
        asking = [(turn, ask) for turn in turns if (ask := turn.begin())]
        while asking and rounds:
            n_rounds, left = n_rounds + 1, [turn for turn, _ in asking]
            start, done = done, n_rounds / (n_rounds + 1)
            answers = _answers([ask for _, ask in asking], rounds, part_of(progress, start, done))
            answered, asking = zip(asking, answers, strict=True), []
            for (turn, ask), answer in answered:
                keys = (digest([each.messages, each.seed, repr(ask.decoding)])[:16] for each in ask.requests)
                turn.asked.append(dict(zip(keys, answer.results, strict=True)))
                ask.reply.set_result(answer)
                if again := turn.proceed():
                    asking.append((turn, again))
    except BaseException:
        for turn in left:
            turn.abandon()
        raise
    return done


def _answers(asks: Sequence[_Ask], rounds: Rounds, progress: Progress) -> list[Batch[Generation]]:
    alike: dict[Decoding, list[GenerationRequest]] = defaultdict(list)
    for ask in asks:
        alike[ask.decoding] += ask.requests
    results = {}
    for at, (decoding, requests) in enumerate(alike.items()):
        report = part_of(progress, at / len(alike), (at + 1) / len(alike))
        results[decoding] = iter(rounds.generate_once(requests, decoding, report).results)
    return [Batch([next(results[ask.decoding]) for _ in ask.requests], 0, 0) for ask in asks]
