"""Runs requests a few at a time, and lets the caller watch and abandon them."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TypeVar

from eval_backend.engines.openai_api.connection import Connection, Server
from eval_backend.engines.protocol import Progress

Answer = TypeVar("Answer")
Job = Callable[[Connection], Awaitable[Answer]]

HEARTBEAT_SECONDS = 1.0


def run_jobs(
    server: Server, jobs: Sequence[Job[Answer]], concurrency: int, progress: Progress | None = None
) -> list[Answer]:
    """Answers in the order of the jobs. If a job or `progress` raises, requests in flight are hung up on."""
    answers: dict[int, Answer] = {}
    waiting = enumerate(jobs)
    news: SimpleQueue[None] = SimpleQueue()

    async def take_jobs(connection: Connection) -> None:
        for index, job in waiting:
            answers[index] = await job(connection)
            news.put(None)

    async def run_all() -> None:
        async with server.connect() as connection, asyncio.TaskGroup() as group:
            for _ in range(min(concurrency, len(jobs))):
                group.create_task(take_jobs(connection))

    # The loop has its own thread: the caller's may run one already, and a slow `progress` must not cause timeouts.
    loop = asyncio.new_event_loop()
    task = loop.create_task(run_all())
    task.add_done_callback(lambda _: news.put(None))
    thread = Thread(target=loop.run_until_complete, args=(asyncio.wait([task]),), daemon=True)
    thread.start()
    try:
        finished = False
        while not finished:
            with suppress(Empty):
                news.get(timeout=HEARTBEAT_SECONDS)
            finished = task.done()
            if progress:
                progress(len(answers) / len(jobs) if jobs else 1.0)
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
        loop.close()
    if error := task.exception():
        raise error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error
    return [answers[index] for index in range(len(jobs))]
