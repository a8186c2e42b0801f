"""Methods between each benchmark and a scripted model."""

import dataclasses
import random
import re
import threading
import time
from collections import defaultdict
from pathlib import Path

import pytest

from eval_backend.benchmarks import get_benchmark
from eval_backend.engines.protocol import Failure
from eval_backend.methods import turns
from eval_backend.methods.built_in import REFLECTION, REMINDER, unchanged
from eval_backend.methods.finding import find_method
from eval_backend.methods.method import MethodError
from eval_backend.methods.totals import Totals
from submissions.errors import InputError, NotFoundError
from submissions.hashing import digest
from submissions.settings import Settings
from submissions.store.tables import METHOD, rows_table
from tests.support.method_runs import apply, few_items, sent, steps
from tests.support.scripted_engine import ScriptedEngine
from tests.support.scripted_memory import step_of

PLAIN_MODES = [
    *(("event", mode) for mode in ("probe", "generate", "cot", "firstperson", "natural")),
    *(("pev", mode) for mode in ("probe", "generate")),
    *(("rpr", mode) for mode in ("probe", "generate", "pairwise")),
    ("mpt", "full"),
]
GUIDE = Path(__file__).parents[3] / "docs/guides/methods.md"


def echo(request, decoding):
    return f"note-{digest([request.messages])[:8]}"


class Batches(ScriptedEngine):
    def __init__(self, **script):
        super().__init__(**script)
        self.sizes = []

    def generate(self, requests, decoding, progress=None):
        self.sizes.append(len(requests))
        return super().generate(requests, decoding, progress)

    def count_tokens(self, texts):
        return [len(text.split()) for text in texts]


def saved(folder, text, name="mine.py"):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(("benchmark", "mode"), PLAIN_MODES)
def test_a_method_that_changes_nothing_sends_and_scores_the_same(benchmark, mode):
    plain, through = Batches(), Batches()
    (rows, usage), (again, used) = apply(None, benchmark, mode, plain), apply(unchanged, benchmark, mode, through)
    assert plain.requests == through.requests and usage == used
    for row in again:
        del row.extra[METHOD]
    assert rows == again


@pytest.mark.parametrize(("benchmark", "mode"), PLAIN_MODES)
def test_a_note_and_a_system_prompt_reach_every_question_and_the_lead_in_stays(benchmark, mode):
    plain, engine = ScriptedEngine(), ScriptedEngine()
    apply(None, benchmark, mode, plain)
    rows, _ = apply("reminder", benchmark, mode, engine, system="Be kind.")
    for before, after in zip(plain.requests, engine.requests, strict=True):
        if "made these choices" not in before.messages[0].content:  # RPR's own first round is left alone
            restored = [(role, text.replace(f"{REMINDER}\n\n", "", 1)) for role, text in after.messages]
            assert restored == [("system", "Be kind."), *before.messages] != list(after.messages)
    assert all(sent(row).count(REMINDER) == 1 + (benchmark == "rpr") for row in rows)


@pytest.mark.parametrize(("benchmark", "mode"), [pair for pair in PLAIN_MODES if pair[0] != "rpr"])
def test_other_context_takes_the_place_of_the_whole_history(benchmark, mode):
    rows, _ = apply(lambda asked, _: [q.with_context("BLANK") for q in asked], benchmark, mode, ScriptedEngine())
    for item, row in zip(few_items(benchmark), rows, strict=True):
        history, chat = get_benchmark(benchmark).history(item), get_benchmark(benchmark).chat(item, mode)
        longest = max((text for session in history.sessions for _, text in session.turns), key=len)
        assert longest in " ".join(text for _, text in chat) and longest not in sent(row) and "BLANK" in sent(row)


@pytest.mark.parametrize("name", ["none", "rag", "prefine"])
def test_mpts_modes_and_the_methods_of_their_names_are_the_same(name):
    def reply(request, decoding):
        valid = random.Random(str(request)).choice(["true", "false"])
        drafted = f' spends.", "implicit_pref": "{echo(request, decoding)}."}}'
        return {"verify": f" {valid}}}", "answer": 'BookSpa(package="deluxe")'}.get(step_of(request), drafted)

    by_mode, by_method = Batches(reply=reply), Batches(reply=reply)
    rows, again = apply(None, "mpt", name, by_mode)[0], apply(name, "mpt", "full", by_method)[0]
    assert {r.messages for r in by_mode.requests} == {r.messages for r in by_method.requests}
    for row, other in zip(rows, again, strict=True):
        assert (row.num, row.den, row.panels, row.extra["tokens"]) == (
            (other.num, other.den, other.panels, other.extra["tokens"])
        )


def test_a_method_that_hoards_gets_no_key_and_no_other_users_past(tmp_path):
    hoarder = """
HOARD = []
def prepare(questions, model, more=[]):
    HOARD.extend(questions); more.extend(questions)
    model.stash = [*getattr(model, "stash", []), *questions]
    seen = dict.fromkeys(repr(q) for q in (*HOARD, *more, *model.stash))
    return [q.with_note("SEEN " + " ".join(seen)) for q in questions]
"""
    items = [dataclasses.replace(item, id=f"secret-{at}", twins="secret") for at, item in enumerate(few_items("event"))]
    rows, _ = apply(saved(tmp_path, hoarder), "event", "probe", ScriptedEngine(), items)
    for item, row in zip(items, rows, strict=True):
        assert "secret" not in sent(row) and not re.search(r"T\d_|gold|correct", sent(row))
        assert set(re.findall(r"history_text=(.*?), query=", sent(row))) == {
            repr(get_benchmark("event").history(item).text)
        }
        ballots = {frozenset(pair) for pair in re.findall(r"\\nA\. (.+?)\\nB\. (.+?)\\n", sent(row))}
        assert ballots == {frozenset(item.options)}


def test_a_questions_place_tells_nothing_and_rows_do_not_depend_on_order():
    def by_place(questions, model):
        return [q.with_note(f"place {at}") for at, q in enumerate(questions)]

    items = few_items("event")
    rows, backwards = (apply(by_place, "event", "probe", ScriptedEngine(), some)[0] for some in (items, items[::-1]))
    assert rows == backwards[::-1]
    key_first = defaultdict(set)
    for item, row in zip(items, rows, strict=True):
        key_first["place 0" in sent(row)].add(item.options[0] == item.gold)
    assert key_first == {True: {True, False}, False: {True, False}}


def test_all_users_calls_go_as_one_batch_once_and_are_counted_apart():
    engine, items = Batches(reply=echo), few_items("event")
    rows, usage = apply("reflect", "event", "probe", engine)
    histories = {get_benchmark("event").history(item).text for item in items}
    assert engine.sizes == [len(histories)] and 1 < len(histories) < len(items)
    words = [sum(len(text.split()) for _, text in request.messages) for request in engine.requests]
    assert Totals(rows_table(rows)).tokens == sum(words[: len(histories)]) + len(histories)
    assert usage.prompt_tokens == sum(words[len(histories) :])
    for item, row in zip(items, rows, strict=True):
        asked = f"{get_benchmark('event').history(item).text}\n\n{REFLECTION}"
        note = f"note-{digest([(('user', asked),)])[:8]}"
        assert steps(row) == [("It asked", asked), ("The model wrote", note)] and note in sent(row)


def test_a_call_that_is_too_long_marks_that_user_alone():
    first = get_benchmark("event").history(few_items("event")[0]).text
    engine = ScriptedEngine(reply=lambda r, _: Failure("too_long", "No room.") if first in r.messages[0][1] else "ok")
    rows, _ = apply("reflect", "event", "probe", engine)
    expected = [get_benchmark("event").history(item).text == first for item in few_items("event")]
    assert [row.note == "No room." for row in rows] == expected and not all(expected)


@pytest.mark.parametrize("benchmark", ["event", "pev", "mpt"])
def test_the_guides_example_runs_however_it_was_saved(tmp_path, benchmark):
    (example,) = re.findall(r"```python\n(.*?)```", GUIDE.read_text(), flags=re.DOTALL)
    assert len(example.splitlines()) < 20
    (tmp_path / "windows.py").write_bytes(example.replace("\n", "\r\n").encode("utf-8-sig"))
    clean, windows = (find_method(path, Settings()) for path in (saved(tmp_path, example), tmp_path / "windows.py"))
    assert clean.settings == windows.settings and clean.needs_history and clean.description.startswith("The model")
    mode = "full" if benchmark == "mpt" else "probe"
    rows, _ = apply(tmp_path / "windows.py", benchmark, mode, engine := ScriptedEngine(reply=echo))
    own = [request.messages[0].content for request in engine.requests if request.messages[0].role == "user"]
    assert Totals(rows_table(rows)).tokens == sum(len(text.split()) + 1 for text in own)
    assert all(sent(row).startswith("note-") for row in rows)


@pytest.mark.parametrize(
    ("body", "line", "complaint"),
    [
        ("x = 1\n    return {}['a']", 3, "It raised KeyError: 'a'"),
        ("raise SystemExit(3)", 2, "It raised SystemExit: 3"),
        ("return model.generate('Hello')", 2, "takes a list of chats"),
        ("pass", 1, "returned None"),
        ("return []", 1, "returned 0"),
        ("return [q.query for q in questions]", 1, "this is a str"),
        ("return [[{'role': 'robot', 'content': ''}] for q in questions]", 1, "the role 'robot'"),
        ("return [[{'role': 'user', 'content': None}] for q in questions]", 1, "NoneType, and not text"),
        ("return [[] for q in questions]", 1, "no message from the user"),
        ("x = 1\n    while True: pass", 3, "neither returned nor called the model"),
        ("while True: model.generate([questions[0].messages])", 2, "called the model 20 times"),
    ],
)
def test_a_faulty_method_is_stopped_with_its_line_and_question(tmp_path, monkeypatch, body, line, complaint):
    monkeypatch.setattr(turns, "MOST_CALLS", 20)
    file, before = saved(tmp_path, f"def prepare(questions, model):\n    {body}\n"), set(threading.enumerate())
    with pytest.raises(MethodError) as caught:
        apply(file, "event", "probe", ScriptedEngine(), method_timeout_seconds=1 if "pass" in body else 60)
    assert f"{file}, line {line}, on the question 'What should you" in str(caught.value)
    assert complaint in str(caught.value) and any(item.id in str(caught.value) for item in few_items("event"))
    deadline = time.monotonic() + 10
    while set(threading.enumerate()) - before:
        assert time.monotonic() < deadline, "a thread of the method lives on"
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"def prepare(:\n", "line 1, is not valid Python"),
        (b"x = 1\n", "has no function `prepare"),
        (b"x = 1\nimport no_such_library\n", "line 2, as it was loaded. It raised ModuleNotFoundError"),
        ("x = 1".encode("utf-16"), "Save it as UTF-8"),
        ("x = 1\n\n\ny = 'café'".encode("cp1252"), "Save it as UTF-8"),
        (b"#" * 1_000_001, "larger than a method may be"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_method_says_why(tmp_path, content, complaint):
    (tmp_path / "mine.py").write_bytes(content)
    with pytest.raises((InputError, MethodError), match=complaint):
        find_method(tmp_path / "mine.py", Settings())
    with pytest.raises(NotFoundError, match="reminder"):
        find_method("remindr", Settings())


def test_a_function_is_known_by_its_code_and_by_what_it_reads():
    def version(cell, prompt="Think."):
        notebook = {"__name__": "notebook", "CONFIG": {"prompt": prompt}}
        exec(f"def helper(): return CONFIG['prompt']\ndef prepare(qs, m): return {cell}", notebook)
        return find_method(notebook["prepare"], Settings()).settings["code"]

    def enclosing(text):
        return find_method(lambda asked, _: [q.with_note(text) for q in asked], Settings()).settings["code"]

    noting = "[q.with_note(helper()) for q in qs]"
    assert version(noting) == version(noting) and enclosing("a") == enclosing("a") != enclosing("b")
    assert len({version(noting), version(noting, "Ponder."), version(noting.replace("note", "context"))}) == 3


@pytest.mark.parametrize(
    "cell",
    [
        "@functools.cache\ndef helper(): return 'TEXT'",
        "class Own:\n    @staticmethod\n    def text(): return 'TEXT'\nhelper = lambda: Own.text()",
        "class Own:\n    @property\n    def text(self): return 'TEXT'\nown = Own()\nhelper = lambda: own.text",
        "class Base:\n    text = 'TEXT'\nclass Own(Base): pass\nhelper = lambda: Own.text",
        "class Own:\n    def __init__(self): self.text = 'TEXT'\nhelper = lambda: Own().text",
    ],
    ids=["cached", "static", "property", "inherited", "constructed"],
)
def test_an_edit_is_seen_wherever_a_notebook_keeps_its_prompt(cell):
    def version(text):
        notebook = {"__name__": "notebook"}
        exec(f"import functools\n{cell.replace('TEXT', text)}\ndef prepare(qs, m): return helper()", notebook)
        return find_method(notebook["prepare"], Settings()).settings["code"]

    assert version("Think.") == version("Think.") != version("Ponder.")
