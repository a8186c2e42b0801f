"""The columns of an MPT suite, as the board is to describe them."""

from collections.abc import Sequence

from eval_backend.benchmarks.mpt.items import GUIDED
from submissions.records.suite import Metric, Where

_FREE = {
    "precision": ("Precision", "Context-free: the share of predicted arguments that are right"),
    "recall": ("Argument recall", "Context-free: the share of gold arguments that are predicted"),
}
_GUIDED = {
    "p_em": ("P-EM", "Context-guided: the share of calls with every preference argument right, and none extra"),
    "ea_f1": ("EA-F1", "Context-guided: micro F1 over the arguments that are no preference"),
    "oa_f1": ("OA-F1", "Context-guided: micro F1 over all arguments"),
}
_THEIRS = "The publisher's reading counts every call and value of a reply, so listing all the options wins."
_TOKENS = {
    "context_tokens": ("Context tokens", "What the method puts into a prompt about the user, as a mean over items."),
    "prompt_tokens": ("Prompt tokens", "The whole prompt, with the schema and the context, as a mean over items."),
    "build_tokens": ("Build tokens", "What the model read and wrote to build a memory, as a mean over users."),
}


def metrics_for(tiers: Sequence[str], guided: bool) -> list[Metric]:
    figures = _FREE | (_GUIDED if guided else {})
    return [
        Metric(
            name="publisher_f1",
            label="F1, publisher's",
            description=f"The headline by the publisher's reading of the same replies. {_THEIRS}",
            pinned=True,
        ),
        *(
            Metric(name=name, label=label, description=f"{what}. The mean over tiers.", where=_where(name, {}))
            for name, (label, what) in figures.items()
        ),
        *(
            Metric(name=name, label=label, description=what, cost=True, percent=False)
            for name, (label, what) in _TOKENS.items()
        ),
        *(
            Metric(
                name=f"publisher_{name}", label=f"{label}, publisher's", description=f"{what}. {_THEIRS}", shown=False
            )
            for name, (label, what) in figures.items()
        ),
        *(
            Metric(
                name=f"{name}_{tier}",
                label=f"{label}, {tier}",
                description=f"{what}. Only the {tier} tier.",
                where=_where(name, {"family": [tier]}),
                shown=False,
            )
            for name, (label, what) in figures.items()
            for tier in tiers
        ),
    ]


def _where(name: str, within: Where) -> Where | None:
    """OA-F1 is the headline's ratio on other items, so it needs no code of its own and has intervals."""
    return {"setting": [GUIDED], **within} if name == "oa_f1" else None
