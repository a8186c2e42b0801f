import itertools
import os
import re
import subprocess
import sys
from collections import Counter

import pytest

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.pev import generator
from eval_backend.benchmarks.pev.generator import material
from eval_backend.benchmarks.pev.generator.anchors import check_anchors
from eval_backend.benchmarks.pev.generator.burial import CHARACTERS_PER_TOKEN, bury
from eval_backend.benchmarks.pev.generator.styles import STYLES
from submissions.hashing import digest

ALL = ("clean", "override", "removed")
VARIANTS = {
    "apply_memory": ("clean",),
    "forgotten_violation": ("clean", "removed"),
    "needs_approval": ALL,
    "share_ok": ALL,
    "notify_level": ALL,
    "route": ("clean", "override"),
    "pick_option": ALL,
}
# Stored runs are matched by the fingerprint: a new output needs a new EDITION or new data, and then a new pair here.
PINNED = ("f3ae842463db7308", "d1e6f64bb2d7b11a")


@pytest.fixture(scope="module")
def splits():
    return generator.generate_records()


@pytest.fixture(scope="module")
def records(splits):
    return splits["val"] + splits["test"]


def is_buried(record):
    return all(variant.startswith("buried+") for variant in record["meta"]["variants"].values())


def test_splits_have_their_sizes_and_share_no_user(splits, records):
    val, test = ({record["meta"]["user_id"] for record in splits[name]} for name in ("val", "test"))
    assert (len(splits["val"]), len(val), len(splits["test"]), len(test)) == (100, 25, 1200, 200)
    assert not val & test
    assert len({record["id"] for record in records}) == len({record["state"] for record in records}) == 1300
    assert sum(map(is_buried, splits["test"])) == 300


def test_records_have_the_official_form(records):
    assert {len(record["questions"]) for record in records} == {1, 2, 3}
    for record in records:
        meta = record["meta"]
        assert record["id"] == f"pev-open/{meta['state_id']}"
        assert re.fullmatch("[0-9a-f]{16}", meta["user_id"])
        assert list(record["questions"]) == list(meta["families"]) == list(meta["anchors"]) == list(meta["variants"])
        assert not re.search("[{}|]", record["state"])
        for qid, question in record["questions"].items():
            assert record["state"].count(question["instructions"].split(":")[0]) == 1
            keys = list(question["criteria"]) if question["type"] != "score" else ["0", "1", "2", "3"]
            label = question["label"] if question["type"] == "choice" else str(question["label"]).lower()
            soft = question.get("soft_label", {label: 1})
            assert label in soft
            assert set(soft) <= set(keys)
            assert list(soft.values()) == [1 / len(soft)] * len(soft)
            if qid == "pick_option":
                prices = [f"${each['price']:,.2f}" for each in meta["option_features"][qid].values()]
                assert list(meta["option_features"][qid]) == keys
                assert prices == [description.split(", ")[1] for description in question["criteria"].values()]


def test_every_family_and_variant_comes_in_every_style_and_buried(splits):
    seen = {
        (family, variant, record["meta"]["render"]["style_id"])
        for record in splits["test"]
        for family, variant in record["meta"]["variants"].items()
    }
    wanted = {(family, variant) for family, variants in VARIANTS.items() for variant in variants}
    assert {(family, variant.removeprefix("buried+"), style) for family, variant, style in seen} == {
        (*cell, style) for cell, style in itertools.product(wanted, STYLES)
    }
    assert {(family, variant[7:]) for family, variant, _ in seen if variant.startswith("buried+")} == wanted
    assert min(Counter(qid for record in splits["val"] for qid in record["questions"]).values()) >= 25


def test_evidence_is_in_the_state_and_what_was_removed_is_not(records):
    for record in records:
        for qid, anchors in record["meta"]["anchors"].items():
            assert anchors["required"]
            assert all(anchor in record["state"] for anchor in anchors["required"])
            assert bool(anchors["forbidden"]) == record["meta"]["variants"][qid].endswith("removed")
            assert not any(anchor in record["state"] for anchor in anchors["forbidden"])


@pytest.mark.parametrize(
    ("anchor", "state", "matches"),
    [
        ("$50", "up to $50.", True),
        ("$50", "up to $50.99", False),
        ("$50", "$500, or $50, at most", True),
        ("99", "$50.99", False),
        ("Ada", "Adam", False),
        ("ada", "Ada", False),
        ("can't  go - ever", "I can’t\ngo — ever", True),
    ],
)
def test_anchor_matching(anchor, state, matches):
    passing, failing = ("required", "forbidden") if matches else ("forbidden", "required")
    check_anchors(state, {"route": {passing: [anchor], failing: []}})
    with pytest.raises(RuntimeError, match=f"{failing} anchor of route"):
        check_anchors(state, {"route": {failing: [anchor], passing: []}})


@pytest.mark.parametrize("language", ["en", "zh"])
def test_burial_adds_varied_filler_between_paragraphs(language):
    own = ["first", "second", "third"]
    buried = bury(Draws("burial"), own, language, 2000)
    assert [paragraph for paragraph in buried if paragraph in own] == own
    assert (buried[0], buried[-1]) == ("first", "third")
    assert len(set(buried)) == len(buried) > 12


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_longest_burial_is_filled_without_repeating_a_sentence(language):
    tokens = max(split.most_filler_tokens for split in generator.SPLITS.values())
    for seed in range(50):
        filler = bury(Draws(str(seed)), ["first", "last"], language, tokens)[1:-1]
        assert sum(map(len, filler)) >= tokens * CHARACTERS_PER_TOKEN[language]
        sentences = [part.strip() for part in re.split("[.。\n]", "\n".join(filler)) if part.strip()]
        assert len(set(sentences)) == len(sentences)


def test_no_line_ends_in_a_separator(records):
    assert not [record["id"] for record in records if re.search("[;,；，] *$", record["state"], re.MULTILINE)]


def test_unburied_states_are_compact_and_chinese_ones_are_chinese(records):
    for record in records:
        chinese = len(re.findall("[\u4e00-\u9fff]", record["state"]))
        if record["meta"]["render"]["style_id"] == "open-zh-notes":
            assert chinese > 80
        else:
            assert chinese == 0
            assert (len(record["state"]) > 2400) if is_buried(record) else (len(record["state"]) < 1600)


def test_output_is_pinned_to_the_fingerprint(records):
    assert (generator.fingerprint()[:16], digest(records)[:16]) == PINNED


def test_fingerprint_follows_the_data(monkeypatch):
    before, source = generator.fingerprint(), material.source
    monkeypatch.setattr(material, "source", lambda name: source(name).replace("Monday", "Sunday"))
    assert generator.fingerprint() != before


def test_another_seed_gives_other_users_and_stays_out_of_the_records(records):
    other = generator.generate_records(987654321)["test"]
    assert not {record["meta"]["user_id"] for record in other} & {record["meta"]["user_id"] for record in records}
    assert "987654321" not in str(other)


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_output_repeats_under_any_hash_seed(splits, hash_seed):
    # `repr` keeps key order, which is the order of the options.
    script = (
        f"import {generator.__name__} as g, submissions.hashing as h; print(h.digest([repr(g.generate_records())]))"
    )
    environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
    printed = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    )
    assert printed.stdout.strip() == digest([repr(splits)])
