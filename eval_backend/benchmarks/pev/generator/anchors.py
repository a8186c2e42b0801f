"""Checks that a state holds the evidence for each question, and none of what was hidden."""

from eval_backend.benchmarks.pev.evidence import Passage


def check_anchors(state: str, anchors: dict[str, dict[str, list[str]]]) -> None:
    passage = Passage(state)
    for qid, groups in anchors.items():
        for group, expected in (("required", True), ("forbidden", False)):
            for anchor in groups[group]:
                if (passage.find(anchor) is not None) != expected:
                    raise RuntimeError(f"The generated state breaks a {group} anchor of {qid}: {anchor!r}.")
