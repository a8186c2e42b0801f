"""The publisher's release: its commit, its files and its published counts."""

from eval_backend.benchmarks.protocol import Release

USERS = "1229_dev_6.json"
SLOTS, GROUPS, QUERIES = "pref_list.json", "pref_group.json", "query_singleturn.json"
TEMPLATES, LISTED_TEMPLATES = "query_multiturn-domain.json", "query_multiturn.json"
FREE_TOOLS, GUIDED_TOOLS = "schema_easy.json", "schema_all.json"
UNSEEN_FREE = "fixed_singleturn_example_query_pairs_400.json"
UNSEEN_GUIDED = "fixed_multiturn_example_query_pairs_400.json"
UNSEEN_SLOTS, UNSEEN_TEMPLATES = "pref_list_extended.json", "query_new_multi.json"
UNSEEN_FREE_TOOLS, UNSEEN_GUIDED_TOOLS = "schema_easy_extended.json", "schema_all_extended_complete.json"

# Later commits hold another data set.
RELEASE = Release(
    "er1123090/PRefine",
    "0a497dc73d0f3f87b418b54ff5c0b5b918427bda",
    {
        f"data/{USERS}": "911f37c195c52722ecf85a23bfa55be22c4c843112f49c633267f9d09b5d64ae",
        f"data/{UNSEEN_FREE}": "436325d73568f7df45d518b68fd7b0b06f5cd7540994d1f6f502a93cdb7ac311",
        f"data/{UNSEEN_GUIDED}": "6510e86d479b0c88ecdc142f1d2a45c99c5203da5d9c8faa71ee1f761e46802a",
        f"configs/{SLOTS}": "f5994dab209909ed31d15cbabe6a88a84ef5d95f85c156795549c96fd5126091",
        f"configs/{GROUPS}": "aac0cc9210a59b15e1422d0946bab0e37c9c38b538f29a2d7c24b84ccd8348fb",
        f"configs/{QUERIES}": "e8a25828cf319e63c573fbcb8a485e7ece1ed3a7d49120d41ac5d716adc897c7",
        f"configs/{TEMPLATES}": "745f578f71b63c38fd052904a0a9e5a7601df6e9e52c1335ab251fc8d720c627",
        f"configs/{FREE_TOOLS}": "ef388951dcff703e3f3a41be0a20315e54125c43e885dca6aeb85e6fbd77dfb9",
        f"configs/{GUIDED_TOOLS}": "c3639e58e42c8cbe2f202ea9798dd158da305da8229614e3db09f829b945628f",
        f"configs/{UNSEEN_SLOTS}": "27dae26cf8be2d0d277cf30a6f82af53671c4ff5aaaf3bb7ae01c65ed37fbf3d",
        f"configs/{UNSEEN_TEMPLATES}": "af7ee88ed0a42c091d4de8e1cd04ac19ae3572b2ca7ab50fc3d847148e0f0ce3",
        f"configs/{UNSEEN_FREE_TOOLS}": "31688d08e5307ebb9e1c9508b4e13e94ad8f0b25127de3773a65be1a9a875320",
        f"configs/{UNSEEN_GUIDED_TOOLS}": "eee6b0606d69b2ce90a6f3f5287b2f0853907bbb30fb0a3599aa1e3c617de591",
    },
    states_licence=False,
)
SHA256 = {path.partition("/")[2]: sha for path, sha in RELEASE.files.items()}
N_USERS = 265
N_INSTANCES = {"recall": 332, "induction": 293, "transfer": 472}
