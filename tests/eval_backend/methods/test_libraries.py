"""The real Mem0 and LangMem, with a scripted model doing their extraction."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from eval_backend.benchmarks import get_benchmark
from eval_backend.engines.protocol import Failure
from eval_backend.methods.totals import Totals
from submissions.hashing import digest
from submissions.store.tables import rows_table
from tests.support.method_runs import apply, few_items, sent, steps
from tests.support.scripted_engine import ScriptedEngine

LIBRARIES = ["mem0", "langmem"]
# In a process of its own, so that the hook also sees the imports, and what is sent at exit.
OFFLINE = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("A connection was tried:", event, arguments[1:], flush=True)
        os._exit(7)
sys.addaudithook(refuse)
from tests.eval_backend.methods.test_libraries import remembered
assert all("Retrieved" in str(remembered(name)[0][0].panels) for name in sys.argv[1:])
if not sys.argv[1:]:
    import socket; socket.create_connection(("127.0.0.1", 9))
"""


def extracting(request, decoding):
    """Remembers a mark of each session, in words that any question is near to."""
    text = request.messages[1].content if request.messages[0].role == "system" else ""
    session = re.search(r"## New Messages\n(.*?)## Obs|<session>(.*?)</session>", text, re.DOTALL)
    if not session:
        return "ANSWER: A"
    memory = f"What should you now suggest for mark{digest([session[0]])[:6]}"
    if session[1]:
        return json.dumps({"memory": [{"id": "0", "text": memory}]})
    return f'Note", "arguments": {json.dumps({"content": memory, "category": "event"})}}}'


def remembered(name, reply=extracting):
    engine = ScriptedEngine(reply=reply)
    return apply(name, "event", "probe", engine, few_items("event")[:6])[0], engine


@pytest.mark.parametrize("name", LIBRARIES)
def test_each_user_retrieves_only_their_own_and_a_rerun_asks_the_same(name):
    (rows, engine), (again, second) = remembered(name), remembered(name)
    assert rows == again and engine.requests == second.requests
    assert not re.search(
        r"[0-9a-f]{8}-[0-9a-f]{4}-|Date\\n(?!2025-01-01)\d{4}-", str([r.messages[1:] for r in engine.requests])
    )
    marks = []
    for item, row in zip(few_items("event"), rows, strict=False):
        stored = {mark for label, text in steps(row) if "Stored" in label for mark in re.findall(r"mark\w+", text)}
        assert len(stored) == len(get_benchmark("event").history(item).sessions) == 4
        assert set(re.findall(r"mark\w+", sent(row))) == stored
        marks.append(frozenset(stored))
    assert len(set(marks)) == 3 and not Totals(rows_table(rows)).flags()


@pytest.mark.parametrize("name", LIBRARIES)
@pytest.mark.parametrize("reply", ["I like trains.", '{"memory": ["loose"]}', Failure("too_long", "No room.")])
def test_extractions_that_the_library_swallows_are_counted(name, reply):
    rows, _ = remembered(name, lambda request, decoding: reply)
    (flag,) = Totals(rows_table(rows)).flags()
    assert flag.label == "12 of 12 extractions failed" and ("Retrieved", "Nothing.") in steps(rows[0])


def test_nothing_to_remember_is_no_failure():
    rows, _ = remembered("mem0", lambda request, decoding: '```json\n{"memory": []}\n```')
    assert not Totals(rows_table(rows)).flags()


def test_langmem_patches_a_note_that_it_has():
    def patching(request, decoding):
        if "<existing>" not in request.messages[0].content:
            return extracting(request, decoding)
        patches = [{"op": "replace", "path": "/content", "value": f"Now {digest([request.messages])[:6]}"}]
        arguments = {"json_doc_id": "note-1", "planned_edits": "Update it.", "patches": patches}
        return f'PatchDoc", "arguments": {json.dumps(arguments)}}}'

    rows, _ = remembered("langmem", patching)
    assert sent(rows[0]).count("\n- ") == 1 and "- Now " in sent(rows[0]) and not Totals(rows_table(rows)).flags()


@pytest.mark.parametrize(("names", "status"), [(LIBRARIES, 0), ([], 7)], ids=["libraries", "the guard itself"])
def test_neither_library_makes_a_connection_or_leaves_a_file(tmp_path, names, status):
    eager = {"MEM0_TELEMETRY": "true", "LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": "http://127.0.0.1:9"}
    environment = os.environ | eager | {"HOME": str(tmp_path), "LANGSMITH_API_KEY": "none"}
    root = Path(__file__).parents[3]
    ran = subprocess.run([sys.executable, "-c", OFFLINE, *names], env=environment, cwd=root, capture_output=True)
    assert ran.returncode == status, ran.stdout + ran.stderr
    assert not list(tmp_path.iterdir())
