"""What the MPT paper found, as contrasts that the board tests on every entrant."""

from collections.abc import Collection

from eval_backend.benchmarks.mpt.instances import INDUCTION, RECALL, TRANSFER
from eval_backend.benchmarks.mpt.items import FREE
from submissions.records.suite import Claim, Side

_PREFINE = Side(label="PRefine", mode="prefine")
_TIERS = "Eight models with the full history had a mean F1 of 53.2% (recall), 43.0% (induction) and 16.3% (transfer)."


_LABELS = {RECALL: "Repeating", INDUCTION: "Generalising", TRANSFER: "Carrying over"}


def _tier(name: str) -> Side:
    return Side(label=_LABELS[name], where={"setting": [FREE], "family": [name]})


_CLAIMS = [
    Claim(
        name="prefine-beats-full",
        statement="A short, refined memory (PRefine) beats the whole history, with a shorter prompt.",
        sentence="$model fills a tool's arguments with an F1 of $first from PRefine's memory, and $second from the "
        "whole history.",
        first=_PREFINE,
        second=Side(label="Whole history", mode="full"),
        cheaper_in="prompt_tokens",
        paper="Gemini-3-Flash reached an F1 of 58.6% with PRefine, and 52.5% with the full history.",
    ),
    Claim(
        name="prefine-beats-retrieval",
        statement="PRefine beats retrieving turns of the history.",
        sentence="$model fills a tool's arguments with an F1 of $first from PRefine's memory, and $second from "
        "retrieved turns.",
        first=_PREFINE,
        second=Side(label="Retrieval", mode="rag"),
        paper="Gemini-3-Flash reached an F1 of 58.6% with PRefine. Retrieval had 44.9%, with an unnamed model.",
    ),
    Claim(
        name="induction-is-harder",
        statement="Applying a leaning, such as thrift, is harder than repeating a value.",
        sentence="In tool calls, $model scores $first where a user's habit need only be repeated, and $second where "
        "it must be generalised.",
        first=_tier(RECALL),
        second=_tier(INDUCTION),
        paper=_TIERS,
    ),
    Claim(
        name="transfer-is-hardest",
        statement="Carrying a leaning to a new kind of request is harder still.",
        sentence="In tool calls, $model scores $first where the user has shown a leaning before, and $second on new "
        "kinds of request.",
        first=_tier(INDUCTION),
        second=_tier(TRANSFER),
        paper=_TIERS,
    ),
]


def claims_among(tiers: Collection[str]) -> list[Claim]:
    def fits(side: Side) -> bool:
        return set((side.where or {}).get("family", ())) <= set(tiers)

    return [claim for claim in _CLAIMS if fits(claim.first) and fits(claim.second)]
