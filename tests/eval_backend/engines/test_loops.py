import random

from eval_backend.engines.hf.generation.loops import LoopWatch
from eval_backend.engines.protocol import Decoding
from tests.eval_backend.engines.reference import load, open_requests
from tests.support.tiny_models import save_chat_model


def stuck_at(tokens, window):
    watch = LoopWatch(window, lambda tokens: f" {tokens[0]}" if tokens[0] >= 1000 else "word")
    return next((count for count, token in enumerate(tokens, start=1) if watch.is_stuck_after(token)), None)


def test_a_loop_is_stuck_once_nine_tenths_of_the_window_repeat():
    # The first round and the five tokens that lead into the second are new.
    assert stuck_at(list(range(20)) * 50, 100) == 20 + 5 + 90


def test_a_loop_that_counts_its_rounds_is_stuck_too():
    assert stuck_at([token for round in range(30) for token in [1000 + round, *range(20)]], 100) == 115 + 6


def test_text_that_quotes_itself_now_and_then_is_not():
    draw = random.Random(0)
    quote = [draw.randrange(500) for _ in range(60)]
    tokens = [token for _ in range(20) for token in [*quote, *(draw.randrange(500) for _ in range(40))]]
    assert stuck_at(tokens, 192) is None


def test_a_window_of_zero_never_cuts():
    assert stuck_at([7] * 3000, 0) is None


def test_the_engine_cuts_a_looping_reply_and_changes_nothing_before_that(tmp_path):
    # With small weights and tied embeddings, a model repeats its last token.
    engine, requests = (
        load(save_chat_model(tmp_path, initializer_range=0.002, tie_word_embeddings=True)),
        open_requests()[:2],
    )
    whole = engine.generate(requests, Decoding(120)).results
    cut = engine.generate(requests, Decoding(120, loop_tokens=20)).results
    assert all(reply.n_tokens == 120 for reply in whole)
    for short, long in zip(cut, whole, strict=True):
        assert short.cut_off and short.n_tokens < 120
        assert long.text.startswith(short.text)
