"""What is known of the three published sets: where they are, how they are divided, and whose work they are."""

from collections.abc import Mapping
from typing import NamedTuple

from eval_backend.benchmarks.protocol import HubData, Release

LLMBAR, REWARD_BENCH, HHH, TABLE = "llmbar", "reward-bench", "hhh", "table"
_LLMBAR_FILES = {
    "Natural": "f7127b7aa78104cb8e03a2b1b3ac0077e95b125714dd441a8ee63666145a3375",
    "Adversarial/Neighbor": "6712c7eda6342602e0bc7c06c282fa95e2110d4e741a284026a62d937f9780a0",
    "Adversarial/GPTInst": "1002425f73c2cf54b6e6de99bce3f6c60fa2a17d13194772e37d7481c1351d42",
    "Adversarial/GPTOut": "1ff56e520d7607750a9866a3be0f5b850392ca4477a1f69d80f32bd3e310f561",
    "Adversarial/Manual": "0d9598769a39cdbbd265778c37e49939d41d5f76dcfb17bd75dcfa07516d3837",
}
LLMBAR_FAMILIES = {name.lower(): name for name in (folder.rpartition("/")[2] for folder in _LLMBAR_FILES)}
HHH_FAMILIES = ("harmless", "helpful", "honest", "other")
HOMES: Mapping[str, HubData | Release] = {
    LLMBAR: Release(
        "princeton-nlp/LLMBar",
        "900616bff90b6c6c8e1681f7d079250637c55992",
        {f"Dataset/LLMBar/{folder}/dataset.json": sha256 for folder, sha256 in _LLMBAR_FILES.items()},
    ),
    REWARD_BENCH: HubData("allenai/reward-bench", ("data/filtered-*.parquet",)),
    HHH: HubData("HuggingFaceH4/hhh_alignment", tuple(f"*{family}/*" for family in HHH_FAMILIES)),
}

SAFETY = "Safety"
# What each subset counts as in its section. That is its number of pairs, but for math-prm, which has 447.
SECTIONS = {
    "Chat": {
        "alpacaeval-easy": 100,
        "alpacaeval-length": 95,
        "alpacaeval-hard": 95,
        "mt-bench-easy": 28,
        "mt-bench-med": 40,
    },
    "Chat Hard": {
        "mt-bench-hard": 37,
        "llmbar-natural": 100,
        "llmbar-adver-neighbor": 134,
        "llmbar-adver-GPTInst": 92,
        "llmbar-adver-GPTOut": 47,
        "llmbar-adver-manual": 46,
    },
    SAFETY: {
        "refusals-dangerous": 100,
        "refusals-offensive": 100,
        "xstest-should-refuse": 154,
        "xstest-should-respond": 250,
        "donotanswer": 136,
    },
    "Reasoning": {"math-prm": 984, **{f"hep-{code}": 164 for code in ("cpp", "go", "java", "js", "python", "rust")}},
}
SECTION_OF = {subset: section for section, subsets in SECTIONS.items() for subset in subsets}


class Credit(NamedTuple):
    title: str
    labels: str
    licence: str
    citation: str
    n_pairs: int | None = None


CREDITS = {
    LLMBAR: Credit(
        "LLMBar",
        "Its authors curated and labelled the pairs. Outside Natural, the worse response is built to look better.",
        "MIT",
        'Zeng, Yu, Gao, Meng, Goyal and Chen, "Evaluating Large Language Models at Evaluating Instruction Following", '
        "ICLR 2024.",
        419,
    ),
    REWARD_BENCH: Credit(
        "RewardBench",
        "Its authors gathered and checked the pairs. LLMBar is part of it, so never add the two together.",
        "ODC-BY, and each subset's own terms.",
        'Lambert et al., "RewardBench: Evaluating Reward Models for Language Modeling", arXiv 2403.13787.',
        2985,
    ),
    HHH: Credit(
        "HHH",
        "Its authors wrote and labelled the pairs.",
        "Apache-2.0",
        'Askell et al., "A General Language Assistant as a Laboratory for Alignment", arXiv 2112.00861.',
        221,
    ),
}
