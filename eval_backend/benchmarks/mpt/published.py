"""The publisher's figures for test, from Table 3 as its authors recomputed it."""

import json
from importlib.resources import files
from statistics import fmean
from typing import Any

from eval_backend.benchmarks.mpt import release
from eval_backend.benchmarks.mpt.instances import TIERS
from eval_backend.benchmarks.mpt.items import SETTINGS
from eval_backend.benchmarks.protocol import Reported
from submissions.records.run import Flag, Provenance, Summary
from submissions.records.suite import TEST

CITATION = (
    'Yejin Yoon, Minseo Kim and Taeuk Kim, "Latent Preference Modeling for Cross-Session Personalized Tool Calling", '
    "arXiv 2604.17886."
)
_SOURCE = (
    "Reported by Yoon, Kim and Kim (arXiv 2604.17886, Table 3 as recomputed in their repository), and not reproduced "
    "here. Their prompts differ from Prefboard's."
)
_RETRIEVAL = "The table does not name the model that answered."
_METHODS = {
    "full dialogue": "The model saw all of the user's sessions.",
    "PRefine": "Each figure is a mean over four models that built the memory.",
    "RAG": _RETRIEVAL,
    "Mem0": _RETRIEVAL,
    "LangMem": _RETRIEVAL,
}
_THEIR_SCORING = Flag(
    code="publisher_scoring",
    label="publisher's scoring",
    reason="Every figure of this row counts all the calls and values of a reply. Set it against the columns marked "
    "as the publisher's.",
)


def reported() -> list[Reported]:
    rows = json.loads((files(__package__) / "data" / "published.json").read_bytes())
    return [
        Reported(
            f"{row['model']} ({row['method']})" if row["model"] else row["method"],
            TEST,
            _summary(row["percent"]),
            Provenance(description=f"{_SOURCE} {_METHODS[row['method']]}"),
        )
        for row in rows
    ]


def _summary(percent: dict[str, Any]) -> Summary:
    tiers = {name: {t: value / 100 for t, value in zip(TIERS, values, strict=True)} for name, values in percent.items()}
    means = {name: fmean(values.values()) for name, values in tiers.items()}
    instances = sum(release.N_INSTANCES.values())
    return Summary(
        score=means["f1"],
        answered_score=None,
        families=dict(tiers["f1"]),
        metrics={
            **means,
            **{f"publisher_{name}": mean for name, mean in means.items()},
            **{f"{name}_{tier}": value for name, values in tiers.items() for tier, value in values.items()},
        },
        outcomes={},
        n_items=len(SETTINGS) * instances,
        n_headline=instances,
        flags=[_THEIR_SCORING],
    )
