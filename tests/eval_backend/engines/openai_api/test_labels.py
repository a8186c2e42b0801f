import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_backend.engines.openai_api.labels import read_labels
from eval_backend.engines.openai_api.replies import Candidate
from submissions.errors import PrefboardError
from tests.eval_backend.engines.openai_api.asking import connect, probe
from tests.support.scripted_openai import Fails, Says, ScriptedOpenAI


def read(top, labels=("A", "B")):
    return read_labels([Candidate(token=token, logprob=math.log(p)) for token, p in top.items()], labels).result


def probabilities(result):
    return pytest.approx([math.exp(logprob) for logprob in result.logprobs], abs=1e-5)


def test_both_spellings_count_and_the_prefill_is_continued_at_temperature_one():
    with ScriptedOpenAI(lambda call: Says(top={" A": 0.3, " B": 0.25, "B": 0.2, " a": 0.1, "An": 0.1})) as server:
        (result,) = connect(server).score_labels([probe(prefill="Answer: ")]).results
    assert probabilities(result) == [0.3, 0.45]
    body = server.item_calls[0].body
    assert body["messages"][-1] == {"role": "assistant", "content": "Answer:"}
    assert (body["continue_final_message"], body["add_generation_prompt"]) == (True, False)
    assert (body["temperature"], body["top_p"], body["top_k"], body["top_logprobs"]) == (1, 1, 0, 20)


def test_unlisted_labels_are_bounded_or_fail_and_are_counted():
    tops = {"both": {" A": 0.5, " B": 0.4}, "one": {" B": 0.9}, "none": {" I": 0.9}}
    with ScriptedOpenAI(lambda call: Says(top=tops[call.question])) as server:
        engine = connect(server)
        _, one, none = engine.score_labels([probe(question) for question in tops]).results
    assert probabilities(one) == [0.001, 0.9]
    assert none.kind == "error" and "No label is among the 20" in none.reason
    counts = {"label_requests": "3", "some_labels_unlisted": "1", "all_labels_unlisted": "1"}
    assert counts.items() <= engine.diagnostics.items()


def test_the_bound_is_no_more_than_the_mass_left_over():
    assert probabilities(read({"ĠB": 0.6, "No": 0.39})) == [0.01, 0.6]


def test_a_label_of_several_tokens_does_not_lose_by_default():
    assert "several tokens" in read({" May": 0.8, " No": 0.1}, ("Maybe", "No")).reason
    assert "several tokens" in read({" ": 0.9, "2": 0.01, "1": 0.005}, ("1", "2")).reason


@pytest.mark.parametrize("logprob", [math.nan, math.inf, 3.0])
def test_impossible_log_probabilities_are_an_error(logprob):
    candidates = [Candidate(token="A", logprob=logprob), Candidate(token="B", logprob=-1)]
    assert read_labels(candidates, ("A", "B")).result.kind == "error"


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(["x", "y", " The", ""]), st.floats(1e-30, 0.2)), st.floats(1e-30, 0.2))
def test_an_unlisted_label_is_finite_and_never_ties_with_a_listed_one(others, probability):
    unlisted, listed = read({**others, " B": probability}).logprobs
    assert -math.inf < unlisted < listed


def test_a_server_that_lists_only_five_is_asked_for_five():
    with ScriptedOpenAI(
        sample=lambda call: Fails(400) if call.body.get("top_logprobs", 0) > 5 else Says("4")
    ) as server:
        engine = connect(server)
        assert probabilities(engine.score_labels([probe()]).results[0]) == [0.7, 0.2]
    assert engine.settings["scoring"] == "top-5-logprobs"


@pytest.mark.parametrize(
    ("habits", "cause"),
    [
        ({"logprobs": False}, "no log-probabilities"),
        ({"refuses": ("logprobs",)}, "no log-probabilities"),
        ({"prefill": "closed"}, "does not continue"),
        ({"prefill": "dropped"}, "does not continue"),
        ({"sample": lambda call: Fails(400) if len(call.body["messages"]) > 1 else Says("4")}, "does not continue"),
        ({"usage": False}, "counts no prompt tokens"),
        ({"sample": lambda call: Says("Easy.</think>4")}, "inside a thought"),
    ],
)
def test_scores_that_would_be_wrong_are_refused(habits, cause):
    with ScriptedOpenAI(**habits) as server, pytest.raises(PrefboardError, match=f"{cause}.*--mode generate"):
        connect(server).score_labels([probe()])
    assert not server.item_calls
