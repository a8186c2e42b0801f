"""What the starter board holds."""

from collections.abc import Sequence
from typing import NamedTuple

from eval_backend.benchmarks.event.items import MINI
from submissions.records.suite import LITE


class Work(NamedTuple):
    model: str
    suite: str
    mode: str
    split: str = LITE
    method: str | None = None


class Trained(NamedTuple):
    base: str
    flags: str  # of `prefboard train`


COMMITS = {
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "31b70e2e869a7173562077fd711b654946d38674",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "HuggingFaceTB/SmolLM3-3B": "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    "google/flan-t5-base": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    "google/flan-t5-small": "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab",
}
# The weights stay in the work store.
TRAINED = {
    "ms-marco-MiniLM-L6-v2-carm": Trained("cross-encoder/ms-marco-MiniLM-L6-v2", "--suite rpr-open"),
    "SmolLM2-135M-Instruct-pev": Trained(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "--suite pev-open --steps 120 --batch-size 4 --learning-rate 4e-4 --val-every 60",
    ),
}
_PROBES = [(suite, "probe") for suite in ("event-open", "pev-open", "rpr-open")]
_MEMORIES = [("mpt-open", mode) for mode in ("none", "full", "rag", "prefine")]
# For each model, the suites and modes that it is run on, the split where that is not `lite`, and any method.
PLAN: dict[str, Sequence[tuple[str, ...]]] = {
    "google/flan-t5-small": [*_PROBES, ("mpt-open", "full")],
    "google/flan-t5-base": _PROBES,
    "HuggingFaceTB/SmolLM2-135M-Instruct": [*_PROBES, *_MEMORIES],
    "SmolLM2-135M-Instruct-pev": [*_PROBES, ("mpt-open", "full")],
    "HuggingFaceTB/SmolLM2-360M-Instruct": [*_PROBES, ("mpt-open", "full")],
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": [
        *_PROBES,
        ("mpt-open", "full"),
        ("event-open", "probe", MINI),
        ("event-open", "probe", MINI, "reminder"),
        ("event-open", "probe", MINI, "reflect"),
        ("mpt-open", "full", LITE, "rag"),
        ("mpt-open", "full", LITE, "prefine"),
    ],
    "cross-encoder/ms-marco-MiniLM-L6-v2": [("rpr-open", "reward")],
    "ms-marco-MiniLM-L6-v2-carm": [("rpr-open", "reward")],
    "HuggingFaceTB/SmolLM3-3B": [
        ("event-open", "think", MINI),
        ("event-open", "generate", MINI),
        ("rpr-open", "probe"),
    ],
}
