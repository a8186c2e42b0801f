from dataclasses import replace

import pytest

from eval_backend.running.agreement import Standard, compare_rows, largest_gap
from submissions.store.tables import Row

FP32 = {"engine": "transformers", "dtype": "float32", "torch": "2.13"}
STRICT = Standard.between(FP32, FP32)
PROBED = Row("x", "correct", 1, 1, answer="tea", logprobs=[-0.7000, -0.7002])
RATED = Row("x", "correct", 1, 1, answer="a", extra={"scores": [3.0002, 3.0]})
WRITTEN = Row("x", "correct", 1, 1, answer="tea", reply="ANSWER: A")
WRONG = {"outcome": "wrong", "num": 0, "answer": "other"}


@pytest.mark.parametrize(
    ("old", "changes", "kind"),
    [
        (PROBED, {}, "same"),
        (PROBED, {"logprobs": [-0.6995, -0.7002]}, "same"),
        (PROBED, {"logprobs": [-0.69, -0.7002]}, "mismatch"),
        (PROBED, {"logprobs": [float("nan"), -0.7002]}, "mismatch"),
        (PROBED, {"logprobs": None}, "mismatch"),
        (PROBED, {"logprobs": [-0.7002, -0.7000], **WRONG}, "near_tie"),
        (PROBED, WRONG, "mismatch"),  # however close the scores, these do not give that answer
        (PROBED, {"outcome": "wrong", "num": 0}, "mismatch"),
        (PROBED, {"den": 2}, "mismatch"),
        (RATED, {"extra": {"scores": [3.0, 3.0]}, "outcome": "tie", "num": 0.5, "answer": "tie"}, "near_tie"),
        (RATED, {"extra": {"scores": [4.0, 3.0]}}, "mismatch"),
        (WRITTEN, WRONG, "mismatch"),
        (WRITTEN, {"reply": "ANSWER: B", **WRONG}, "mismatch"),
    ],
)
def test_rounding_is_told_from_a_real_difference(old, changes, kind):
    (finding,) = compare_rows([old], [replace(old, **changes)], STRICT, written=3)
    assert finding.kind == kind


@pytest.mark.parametrize(
    ("diverged", "written", "now", "kind"),
    [
        (1, 1000, FP32, "diverged"),
        (2, 1999, FP32, "mismatch"),
        (6, 10**6, FP32, "diverged"),
        (7, 10**6, FP32, "mismatch"),
        (24, 24, FP32 | {"dtype": "bfloat16"}, "diverged"),
    ],
)
def test_text_may_diverge_only_as_often_as_rounding_explains(diverged, written, now, kind):
    again = [replace(WRITTEN, reasoning="Hm.")] * diverged + [WRITTEN] * (24 - diverged)
    findings = compare_rows([WRITTEN] * 24, again, Standard.between(FP32, now), written)
    assert [finding.kind for finding in findings] == [kind] * diverged + ["same"] * (24 - diverged)


def test_scores_are_not_compared_after_an_earlier_round_diverged():
    again = replace(RATED, extra={"scores": [1.0, 5.0], "messages": [{"role": "user", "content": "another profile"}]})
    assert compare_rows([RATED], [again], STRICT, written=5000)[0].kind == "diverged"
    assert largest_gap(RATED, again) is None


def test_the_tolerance_is_that_of_the_coarser_side():
    others = [FP32, FP32 | {"torch": "2.14"}, FP32 | {"dtype": "float16"}, FP32 | {"dtype": "bfloat16"}, {}]
    assert [Standard.between(FP32, now).tolerance for now in others] == [0.001, 0.01, 0.1, 0.5, 0.5]
