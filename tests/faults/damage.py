"""Each file of a store is damaged in turn, where all machines see it, and a board is started on it."""

import html
import logging
from collections import Counter

from leaderboard.downloads import export_leaderboards
from leaderboard.queries.board import Board
from leaderboard.web.rendering import render_page
from submissions.store.layout import FIRST_FILES
from submissions.store.runs import Runs
from tests.support.board_reading import SERVER_FAILURE, query
from tests.support.queueing import CPU, run_next
from tests.support.sites import add, files_in
from tests.support.small_suites import SMALL_SUITE

STANDINGS = f"tab=leaderboard&suite={SMALL_SUITE}"
DAMAGES = {
    "cut short": lambda content: content[: len(content) // 2],
    "emptied": lambda content: b"",
    "zeroed inside": lambda content: content[:8] + bytes(len(content) - 12) + content[-4:],
    "deleted": lambda content: None,
}


def damage(site, kinds):
    queue = site.queue("worker")
    _, sound = add(queue, "owl"), add(queue, "wren")
    run_id, _ = run_next(queue).tasks[0].run, run_next(queue)
    queue.announce(CPU)
    queue.store.send()
    run = Runs(queue.store).get(run_id)
    item = Runs(queue.store).rows(run)["id"][0]
    pages = [STANDINGS, "", query(tab="items", run=run_id), query(tab="items", run=run_id, item=item), "tab=queue"]
    spared = (*FIRST_FILES, f"requests/{sound.id}", f"runs/{queue.get(sound.id).tasks[0].run}")
    files = {name: content for name, content in files_in(queue.store.root).items() if not name.startswith(spared)}
    files = {name: files[name] for name in files if "/chats/" not in name or run.manifest.prompt_hash[:16] in name}

    outcomes = Counter()
    logging.disable(logging.WARNING)
    try:
        for name, content in files.items():
            # A record that is gone leaves no trace to be named.
            for kind in (kind for kind in kinds if kind != "deleted" or name.endswith(".parquet")):
                _put(site, name, DAMAGES[kind](content))
                outcomes[_look(site, name, pages)] += 1
                _put(site, name, content)
    finally:
        logging.disable(logging.NOTSET)
    return dict(outcomes)


def _look(site, name, pages):
    queue = site.queue("board")
    board = Board(queue.store, queue.settings)
    queue.workers()
    first = [html.unescape(render_page(board, page)) for page in pages]
    assert not any(SERVER_FAILURE in page for page in first), name
    assert "acme/wren" in first[-1], name
    standing, lost_card = "acme/wren" in first[0], name.endswith("card.json")
    assert lost_card or 'role="alert"' not in first[1], name
    exported = export_leaderboards(Board(queue.store, queue.settings), site.folder / "export")
    assert any("acme/wren" in file.read_text() for file in exported) == standing != lost_card, name
    if not queue.store.damaged():
        assert standing and name.endswith(("score.parquet", "test.parquet", "checks.json")), name
        return "not needed by these pages"
    assert queue.store.damaged() == [name]
    assert name in render_page(board, ""), name
    return "named and skipped" if standing else "named, and its suite cannot be shown"


def _put(site, name, content):
    if site.hub:
        site.dataset.change({name: content}, f"Damage {len(site.dataset.history)}")
    else:
        path = site.folder / "store" / name
        path.unlink(missing_ok=True)
        if content is not None:
            path.write_bytes(content)
