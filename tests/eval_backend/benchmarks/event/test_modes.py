import pyarrow.parquet as pq
import pytest

from eval_backend.benchmarks.event import BENCHMARK, card
from eval_backend.benchmarks.event.conversation import conversation_of
from eval_backend.benchmarks.event.items import is_scored, to_items
from eval_backend.benchmarks.event.modes import WRITTEN
from eval_backend.benchmarks.event.records import parse_records
from eval_backend.engines.protocol import Decoding, Failure, Generation
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from submissions.records.request import PinnedModel
from submissions.store.runs import Runs
from tests.support.scripted_engine import ScriptedEngine
from tests.support.small_suites import small_records

ASKING_FOR_A_TAG = [mode for mode in WRITTEN if mode != "natural"]


@pytest.fixture(scope="module")
def items():
    return to_items(parse_records(small_records(), "the small suite"))


def rows_of(items, mode, reply):
    return BENCHMARK.evaluate(items, mode, ScriptedEngine(reply=reply), lambda share: None)[0]


def test_the_card_lists_the_modes_that_run():
    assert [mode.name for mode in card.MODES] == ["probe", *WRITTEN]
    assert [mode.name for mode in card.MODES if mode.needs_thinking] == ["think"]


@pytest.mark.parametrize("mode", ASKING_FOR_A_TAG)
def test_tagged_modes_share_the_probes_history(items, mode):
    item = items[0]
    history = BENCHMARK.chat(item, "probe")[0].content.partition("What should you")[0]
    (message,) = BENCHMARK.chat(item, mode)
    assert message.content.startswith(history)
    assert "A. {}\nB. {}".format(*item.options) in message.content


def test_only_think_shares_a_chat_with_another_mode(items):
    chats = {mode: BENCHMARK.chat(items[0], mode) for mode in WRITTEN}
    assert chats.pop("think") == chats["generate"]
    assert len(set(chats.values())) == len(chats)


def test_natural_is_an_ordinary_chat(items):
    chat = BENCHMARK.chat(items[0], "natural")
    assert [message.role for message in chat] == ["user", "assistant"] * 4 + ["user"]
    assert tuple(message.content for message in chat[:-1:2]) == conversation_of(items[0]).turns
    assert chat[-1].content.endswith("{} or {}?".format(*items[0].options))


def test_the_assistants_side_of_a_natural_chat_varies_and_gives_nothing_away(items):
    (replies,) = {BENCHMARK.chat(item, "natural")[1::2] for item in items}
    assert len(set(replies)) == len(replies)


@pytest.mark.parametrize("mode", WRITTEN)
@pytest.mark.parametrize("cut_off", [False, True])
def test_a_model_that_repeats_its_prompt_has_not_answered(items, mode, cut_off):
    def parrot(request, decoding):
        return Generation("\n".join(message.content for message in request.messages), 99, cut_off)

    assert {row.answer for row in rows_of(items, mode, parrot)} == {None}


@pytest.mark.parametrize("mode", WRITTEN)
def test_the_manifest_holds_every_setting_that_the_engine_is_given(items, mode):
    given = []
    rows_of(items[:1], mode, lambda request, decoding: given.append(decoding) or "")
    own = {"thinking": True} if mode == "think" else {"loop_tokens": 192}
    assert given == [Decoding(2048, temperature=0.6, top_p=0.95, top_k=20, **own)]
    recorded = BENCHMARK.decoding(mode)
    assert set(recorded) == {*vars(given[0]), "seed", "parser"}
    assert recorded["thinking"] == str(mode == "think").lower()


def test_a_seed_belongs_to_its_item(items):
    def seeds(chosen):
        return {row.id: row.reply for row in rows_of(chosen, "generate", lambda request, _: str(request.seed))}

    everything = seeds(items)
    assert len(set(everything.values())) == len(items)
    assert seeds(items[::-7]).items() <= everything.items()


def test_rows_keep_the_trace_its_tags_and_the_answers_place(items):
    item = items[0]
    tag = f"<answer>{item.gold}</answer>"
    (row,) = rows_of([item], "think", lambda *_: Generation(f"<think>It is just context.</think>\nSo {tag}", 9, False))
    assert (row.outcome, row.answer, row.parse_method) == ("correct", item.gold, "tag")
    assert (row.reasoning, row.reply, row.tags) == ("It is just context.", f"So {tag}", ["reframe_context"])
    assert row.extra == {"n_tokens": 9, "answer_span": ["reply", 3, 3 + len(tag)]}


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (Generation("No idea.", 3, False), "unparsed"),
        (Generation("<think>Maybe ANSWER: A, yet", 2048, True), "cut_off"),
        (Generation("", 2048, True), "cut_off"),
        (Failure("too_long", "No room."), "too_long"),
    ],
)
def test_unanswered_rows_say_why_and_count_where_the_item_is_scored(items, reply, outcome):
    rows = rows_of(items, "think", lambda *_: reply)
    expected = [(outcome, 0, 1) if is_scored(item) else ("unscored", 0, 0) for item in items]
    assert [(row.outcome, row.num, row.den) for row in rows] == expected
    assert all(row.note for row in rows)


def test_only_a_natural_run_is_flagged_as_read_by_rule(store, small_suite):
    runner = Runner(PinnedModel(id="acme/owl", revision="a" * 40), ScriptedEngine(reply=advise_the_first), 50)
    natural, cot = (runner.run(Assignment.load(store, small_suite, "lite", mode)) for mode in ("natural", "cot"))
    flags = {flag.code: flag for flag in natural.summary.flags}
    assert not flags["read_by_rule"].unranked
    assert "read_by_rule" not in {flag.code for flag in cot.summary.flags}
    assert natural.summary.score == cot.summary.score == 0.5
    assert pq.read_table(Runs(store).rows_path(cot))["reasoning"].null_count == 0


def advise_the_first(request, decoding):
    question = request.messages[-1].content
    first = question.partition("\nA. ")[2].split()[0] if "\nA. " in question else question.split()[-3]
    return f"Well, I suggest {first}."
