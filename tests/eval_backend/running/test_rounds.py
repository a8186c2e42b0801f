import errno

import pytest

from eval_backend.engines.protocol import (
    Batch,
    Decoding,
    Failure,
    Generation,
    GenerationRequest,
    LabelRequest,
    Message,
    ModelSource,
)
from eval_backend.running.rounds import Rounds, part_of
from submissions.errors import PrefboardError
from submissions.store.shards import Shards
from tests.support.scripted_engine import ScriptedEngine
from tests.support.scripted_memory import WordEmbedder

SHORT = Decoding(8)
REPLIES = {"long": Failure("too_long", "No room."), "down": Failure("error", "503"), "cut": Generation("é", 8, True, 5)}


def ask(*texts, seed=0):
    return [GenerationRequest((Message("user", text),), seed) for text in texts]


def echoing():
    def reply(request, decoding):
        return REPLIES.get(request.messages[0].content, request.messages[0].content.upper())

    return ScriptedEngine(reply=reply)


def test_a_request_is_asked_once_unless_its_seed_or_decoding_differs():
    rounds = Rounds(engine := echoing())
    assert [reply.text for reply in rounds.generate_once(ask("a", "b", "a"), SHORT).results] == ["A", "B", "A"]
    batch = rounds.generate_once(ask("b", "c d"), SHORT)
    assert [reply.text for reply in batch.results] == ["B", "C D"] and batch.prompt_tokens == 2
    rounds.generate_once(ask("a", seed=1), SHORT)
    rounds.generate_once(ask("a"), Decoding(8, temperature=0.4))
    assert engine.requests == [*ask("a", "b", "c d"), *ask("a", seed=1), *ask("a")]


def test_another_process_of_the_same_run_asks_again_only_after_a_failure(store):
    requests = ask("a", "long", "down", "cut")
    before = Rounds(echoing(), Shards(store, "run").replies()).generate_once(requests, SHORT).results
    after = Rounds(engine := echoing(), Shards(store, "run").replies()).generate_once(requests, SHORT).results
    assert after == before and after[3].prompt_tokens == 5 and engine.requests == ask("long", "down")
    Rounds(engine := echoing(), Shards(store, "another run").replies()).generate_once(requests, SHORT)
    assert engine.requests == requests


def test_a_damaged_round_is_asked_again(store):
    Rounds(echoing(), (shards := Shards(store, "run")).replies()).generate_once(ask("a"), SHORT)
    (saved,) = shards.folder.iterdir()
    saved.write_bytes(saved.read_bytes()[:20])
    (reply,) = Rounds(engine := echoing(), Shards(store, "run").replies()).generate_once(ask("a"), SHORT).results
    assert reply.text == "A" and engine.requests == ask("a")


def test_a_full_store_loses_no_reply(store, monkeypatch):
    def refuse(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(store, "new_file", refuse)
    assert Rounds(echoing(), Shards(store, "run").replies()).generate_once(ask("a"), SHORT).results[0].text == "A"


def test_usage_adds_up_over_rounds_of_every_kind_and_is_taken_once():
    rounds = Rounds(engine := echoing())
    engine.reward = lambda chats, progress: Batch([0.5], 10, 7)
    rounds.generate(ask("a b"), SHORT)
    rounds.generate_once(ask("c", "c"), SHORT)
    rounds.score_labels([LabelRequest(ask("d e f")[0].messages, ("A", "B"))])
    assert rounds.reward([ask("g")[0].messages]).results == [0.5]
    usage = rounds.take_usage()
    assert (usage.prompt_tokens, usage.computed_tokens, rounds.take_usage().prompt_tokens) == (16, 13, 0)


def test_what_an_engine_cannot_do_is_refused_or_left_unknown():
    rounds = Rounds(echoing())
    assert rounds.count_tokens(["a"]) is None
    with pytest.raises(PrefboardError, match="sequence-classification head"):
        rounds.reward([])
    with pytest.raises(PrefboardError, match="embedding model acme/mini"):
        rounds.embedder(ModelSource("acme/mini"))


def test_an_embedder_is_opened_once_for_each_commit():
    embedder = Rounds(echoing(), open_embedder=WordEmbedder).embedder
    assert embedder(ModelSource("m", "1")) is embedder(ModelSource("m", "1")) is not embedder(ModelSource("m", "2"))


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"prefill": "assistant-turn"}, 2),
        ({"prefill": "continued", "thought_when_off": "none"}, 2),
        ({"prefill": "not-continued"}, 1),
        ({"prefill": "continued", "thought_when_off": "hidden"}, 1),
        ({"prefill": "assistant-turn", "thinking": "always"}, 1),
    ],
)
def test_a_prefill_is_dropped_only_for_a_model_that_cannot_continue_it_or_must_think_first(settings, kept):
    chat, sendable = (Message("user", "Hi"), Message("assistant", "{")), Rounds(ScriptedEngine(**settings)).sendable
    assert sendable(chat) == chat[:kept] and sendable(chat[:1]) == chat[:1]


def test_a_round_reports_its_stretch_of_the_whole():
    shares = []
    part_of(part_of(shares.append, 0.5, 1.0), 0.0, 0.5)(0.5)
    assert shares == [0.625]
