import json
import random
import sys
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from eval_backend.benchmarks.mpt import BENCHMARK, generator, modes
from eval_backend.benchmarks.mpt.loading import splits_of
from eval_backend.engines.protocol import Failure
from eval_backend.engines.selection import open_server
from eval_backend.memory import methods
from eval_backend.running.publishing import Assignment
from eval_backend.running.rounds import Rounds
from eval_backend.running.runner import Runner
from eval_backend.suites.catalog import add_suite
from submissions.errors import PrefboardError
from submissions.store.runs import Runs
from tests.support.queueing import OWL
from tests.support.scripted_engine import ScriptedEngine
from tests.support.scripted_memory import WordEmbedder, step_of
from tests.support.scripted_openai import Says, ScriptedOpenAI

MODES = ["full", "none", "prefine", "rag"]
USERS = "data/1229_dev_6.json"


@pytest.fixture(scope="module")
def files():
    files = generator.generate_files(generator.SEED)
    return files | {USERS: files[USERS][:3]}


@pytest.fixture(scope="module")
def items(files):
    return splits_of(files)["test"]


def reply(request, decoding):
    draw = random.Random(str(request))
    return {
        "verify": f' {draw.choice(["true", "false"])}, "feedback": "Too narrow."}}',
        "answer": 'BookSpa(package="deluxe")',
    }.get(step_of(request), f' spends.", "implicit_pref": "Hunch {draw.random():.3f}."}}')


class CountingEngine(ScriptedEngine):
    def count_tokens(self, texts):
        return [len(text.split()) for text in texts]


def evaluate(items, mode, engine, progress=lambda share: None):
    return modes.evaluate(items, mode, Rounds(engine, open_embedder=WordEmbedder), progress)


def words(request):
    return sum(len(message.content.split()) for message in request.messages)


@pytest.mark.parametrize("mode", MODES)
def test_another_answer_key_changes_nothing_that_is_sent(files, items, mode):
    key = {
        "gold": {"secret": ["key"]},
        "habit": {"secret": ["key"]},
        "domain": "Secret",
        "preference_slots": '{"Secret": ["secret"]}',
    }
    hidden = [
        replace(item, id=f"{at}", family="secret", gold="secret", marks=(), panels=(), twins="", data=item.data | key)
        for at, item in enumerate(items)
    ]
    hidden = [replace(item, facets=item.facets | {"domain": "Secret", "group": "secret"}) for item in hidden]
    # The same users, whose summaries now claim the opposite habit.
    groups, text = list(files["configs/pref_group.json"].values()), json.dumps(files[USERS])
    swapped = [{**group, "rules": [rule | {"value": "other"} for rule in group["rules"]]} for group in groups]
    users = [user | {"api_calls": [c.replace('="', '="x') for c in user["api_calls"]]} for user in json.loads(text)]
    other_groups = dict(zip(files["configs/pref_group.json"], swapped, strict=True))
    rekeyed = splits_of(files | {USERS: users, "configs/pref_group.json": other_groups})["test"]
    assert all(new.gold != old.gold for new, old in zip(rekeyed, items, strict=True))

    engines = [ScriptedEngine(reply=reply) for _ in range(3)]
    for engine, version in zip(engines, (items, hidden, rekeyed), strict=True):
        evaluate(version, mode, engine)
    assert engines[0].requests and engines[0].requests == engines[1].requests == engines[2].requests


@pytest.mark.parametrize("mode", MODES)
def test_rows_keep_what_was_sent_and_what_it_cost(items, mode):
    engine, shares = CountingEngine(reply=reply), []
    rows, usage = evaluate(items, mode, engine, shares.append)
    answers = {request.messages: request for request in engine.requests if step_of(request) == "answer"}
    assert [row.id for row in rows] == [item.id for item in items] and rows[0].outcome == "correct"
    assert usage.prompt_tokens == sum(map(words, engine.requests))
    assert shares == pytest.approx(sorted(shares)) and shares[-1] == 1
    for item, row in zip(items, rows, strict=True):
        assert ("messages" in row.extra) == (len(row.extra["panels"]) == 2) == (mode in ("rag", "prefine"))
        sent = tuple(tuple(message.values()) for message in row.extra.get("messages", ())) or modes.chat(item, mode)
        bare = sum(len(message.content.split()) for message in modes.chat(item, "none"))
        tokens = row.extra["tokens"]
        assert tokens["prompt"] == words(answers[sent]) == bare + tokens["context"]
        assert (tokens["build"] > 0) == (mode == "prefine")


def test_the_full_prompt_holds_every_turn_and_call_after_what_all_users_share(files, items):
    prompt, others = modes.chat(items[0], "full")[0].content, modes.chat(items[0], "none")[0].content
    shared = others[: others.index("Request:")]
    assert prompt.startswith(shared) and "RentDesk" in shared and items[0].text in prompt
    for session in files[USERS][0]["sessions"]:
        for text in [*session["api_call"], *(f"{turn['role']}: {turn['message']}" for turn in session["dialogue"])]:
            assert text in prompt and text not in others


def test_prefine_builds_once_for_each_user_and_answers_from_its_last_hypothesis(files, items):
    engine = ScriptedEngine(reply=reply)
    rows, _ = evaluate(items, "prefine", engine)
    generated = [request for request in engine.requests if step_of(request) == "generate"]
    assert len(generated) == sum(len(user["sessions"]) for user in files[USERS])
    for row in rows:
        growth = row.extra["panels"][-1]
        assert f'"implicit_pref": "{growth.rows[-1][2]}"' in row.extra["messages"][0]["content"]
    assert {line[4] for row in rows for line in row.extra["panels"][-1].rows} == {"accepted", "rejected"}


def test_a_history_too_long_to_build_from_marks_that_user_s_items_alone(files, items):
    opening = files[USERS][0]["sessions"][1]["dialogue"][0]["message"]

    def limited(request, decoding):
        too_long = opening in request.messages[0].content
        return Failure("too_long", "The window is 9.") if too_long else reply(request, decoding)

    rows, _ = evaluate(items, "prefine", CountingEngine(reply=limited))
    for item, row in zip(items, rows, strict=True):
        assert (row.outcome == "too_long") == (item.cluster == items[0].cluster)
    assert rows[0].note == "PRefine stopped at session 2. The window is 9." and rows[0].den > 0
    assert rows[0].extra["tokens"] == {"context": None, "prompt": None, "build": None}


class Interrupted(Exception):
    pass


def test_a_run_resumes_in_the_middle_of_building_and_gives_the_same_rows(files, store, settings, tmp_path):
    for path, value in files.items():
        (tmp_path / "mpt" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mpt" / path).write_text(json.dumps(value))
    assignment = Assignment.load(store, add_suite(store, settings, "mpt", tmp_path / "mpt", "few"), "test", "prefine")

    def stop(pace):
        if pace.share > 0.3:
            raise Interrupted

    first, second, other = (ScriptedEngine(reply=reply, name=name) for name in ("same", "same", "other"))
    with pytest.raises(Interrupted):
        Runner(OWL, first, 100, watch=stop).run(assignment)
    runs = [Runner(OWL, second, 1).run(assignment), Runner(OWL, other, 100).run(assignment)]
    resumed, undisturbed = (pq.read_table(Runs(store).rows_path(run)).drop_columns("run") for run in runs)
    assert resumed == undisturbed
    # Only the round that was under way is asked again.
    assert len(first.requests) > 10 and len(set(first.requests) & set(second.requests)) <= 3


def test_a_server_that_continues_no_prefill_and_counts_no_tokens_is_asked_plainly(items, settings):
    def script(call):
        if "four tests" in call.question:
            return Says('```json\n{"valid": true, "feedback": "Fine."}\n```')
        if "Functions:" in call.question:
            return Says('BookSpa(package="deluxe")')
        return Says('{\n  "reasoning": "Deluxe twice.",\n  "implicit_pref": "Spends freely."\n}')

    with ScriptedOpenAI(script, prefill="closed", usage=False) as server:
        (row,), _ = evaluate(items[:1], "prefine", open_server(server.model, server.url, None, settings))
    assert row.outcome == "correct" and [message["role"] for message in row.extra["messages"]] == ["user"]
    assert row.extra["panels"][-1].rows[-1][2:] == ["Spends freely.", "Deluxe twice.", "accepted", "Fine."]
    assert row.extra["tokens"] == {"context": None, "prompt": None, "build": None}


def test_the_manifest_names_what_shapes_a_method_s_rows():
    assert modes.decoding("rag")["memory_embedder"].endswith("MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
    prefine = modes.decoding("prefine")
    assert json.loads(prefine["memory_drafting"])["temperature"] == 0.4 and prefine["memory_attempts"] == "3"
    assert json.loads(prefine["memory_verifying"])["temperature"] == 0 and prefine["memory_prompts"]


@pytest.fixture
def add_method(tmp_path, monkeypatch):
    monkeypatch.setattr(methods, "__path__", [*methods.__path__, str(tmp_path)])
    yield (tmp_path / "latest.py").write_text
    sys.modules.pop(f"{methods.__name__}.latest", None)


def test_one_new_file_is_a_new_mode(files, items, add_method, request):
    before = BENCHMARK.recipe()
    manual = (request.config.rootpath / "docs" / "guides" / "memory.md").read_text(encoding="utf-8")
    add_method(manual.partition("## Adding a method")[2].split("```")[1].removeprefix("python"))
    assert [mode.name for mode in modes.installed_modes()] == sorted([*MODES, "latest"])
    assert [mode.name for mode in modes.modes()] == sorted(MODES) and BENCHMARK.recipe() == before
    engine = ScriptedEngine(reply=reply)
    (row,), _ = evaluate(items[:1], "latest", engine)
    first, *_, last = (session["api_call"][0] for session in files[USERS][0]["sessions"])
    sent = engine.requests[0].messages[0].content
    assert row.outcome == "correct" and last in sent and first not in sent


@pytest.mark.parametrize(
    ("code", "problem"), [("METHOD = None", r"latest\.py has no `METHOD"), ("1/0", "ZeroDivision")]
)
def test_a_broken_file_is_named_and_the_other_methods_work(add_method, caplog, code, problem):
    add_method(code)
    assert [mode.name for mode in modes.installed_modes()] == sorted(MODES) and "latest" in caplog.text
    with pytest.raises(PrefboardError, match=problem):
        modes.decoding("latest")
