import codecs
import copy
import hashlib
import random

import pytest

from eval_backend.benchmarks.pev import BENCHMARK, DATASET, card, published
from eval_backend.benchmarks.pev.evidence import Passage
from eval_backend.benchmarks.pev.lite import lite_of
from eval_backend.benchmarks.pev.records import flatten, parse_records
from eval_backend.suites.catalog import add_suite
from eval_backend.suites.fetching import OfficialFetcher
from submissions.errors import PrefboardError
from submissions.store.suites import Suites
from tests.support.pev_files import MARK, RECORDS, items_of, marked, sample_records, write_lines, write_pev_folder

KEV = {
    "state": {"ticket": "Late parcel", "notes": ["a", {"b": None, "c": True}], "who": {"tier": 2}},
    "questions": {
        "team": {"type": "choice", "instructions": ["Route"], "criteria": {"z": None, "a": {"k": 1}}, "label": "a"},
        "angry": {"type": "noul", "instructions": "Angry?", "label": "true", "src": "mood", "target": [0.5, 0.5]},
    },
    "_meta": {"id": 7, "group_id": "g"},
}


def describe(splits):
    return BENCHMARK.describe(
        splits, name="pev", benchmark="pev", hash="0", official=True, private=True, source="", recipe=None
    )


def test_an_item_for_each_question():
    items = {item.id: item for item in items_of(sample_records())}
    pick = items["muse/test-b/0/0/pick_option"]
    assert (len(items), pick.cluster, pick.gold) == (16, "test-b/0/0", "The Gilded Quince")
    assert pick.options == ("The Gilded Quince", "Saltmarrow Shack", "Ninefathom Table")
    assert list(pick.facets.values()) == ["clean", "pub-bullet-summary", "buried", "B", "choice"]
    assert ("Evidence", "Worth dressing up for, and nobody hurried us.") in pick.marks
    assert items["muse/test-b/0/0/needs_approval"].text.endswith("sign-off? → wipe the recipe archive for good.")
    assert [item.cluster for item in items.values() if item.data["ambiguous"]] == ["test-a/0/3"]


def test_a_plain_kev_record():
    team, angry = items_of([KEV])
    assert team.data["state"] == "ticket: Late parcel\nnotes:\n  - a\n  - b: \n    c: True\nwho:\n  tier: 2"
    assert (team.id, team.cluster, team.family, team.options, team.gold) == ("7/team", "g", "team", ("z", "a"), "a")
    assert (angry.family, angry.gold, angry.data["ambiguous"]) == ("mood", "true", False)
    assert list(angry.facets.values()) == [*["not given"] * 4, "noul"]
    assert flatten(None) == ""


def test_a_soft_label_is_normalised_and_replaces_the_label():
    record = copy.deepcopy(KEV)
    record["questions"]["angry"]["soft_label"] = {"false": 3, "true": "1"}
    item = items_of([record])[1]
    assert (item.gold, item.data["target"], item.data["ambiguous"]) == ("false", [0.75, 0.25], False)


@pytest.mark.parametrize(
    ("state", "anchor", "found"),
    [
        ("pay $50.99", "$50", None),
        ("pay $50.99 or $50.", "$50", "$50"),
        ("1,250 of them", "250", None),
        ("Request AB", "Request A", None),
        ("request a", "Request A", None),
        ("见Request A：好", "Request A", "Request A"),
        ("a\n\n  b:  it’s\n   22–07  c", "it's 22-07", "it’s\n   22–07"),
    ],
)
def test_anchors(state, anchor, found):
    assert Passage(state).find(anchor) == found


def test_a_folder_gives_the_splits_in_running_order_and_a_file_only_test(settings, tmp_path):
    write_lines(write_pev_folder(tmp_path / "copy" / "data") / "dev.jsonl", sample_records()[:2])
    splits = BENCHMARK.load(tmp_path / "copy", settings)
    assert list(splits) == ["val", "lite", "test", "dev", "test_a", "test_b"]
    assert splits["test"] == splits["test_a"] + splits["test_b"]
    assert BENCHMARK.load(RECORDS, settings) == {"test": splits["test"]}


def test_the_published_hash_is_checked(settings, tmp_path, monkeypatch):
    folder = write_pev_folder(tmp_path)
    assert card.OTHER_DATA in describe(BENCHMARK.load(folder, settings)).notes
    a, b = ((folder / name).read_bytes() for name in ("test_a.jsonl", "test_b.jsonl"))
    monkeypatch.setitem(published.figures()["splits"]["test"], "sha256", hashlib.sha256(a + b).hexdigest())
    (folder / "test_b.jsonl").write_bytes(codecs.BOM_UTF8 + b.replace(b"\n", b"\r\n"))
    assert describe(BENCHMARK.load(folder, settings)).notes == [card.OUR_PROMPTS]


def test_the_hash_of_a_suite_follows_the_order_of_options(store, settings, tmp_path):
    turned = copy.deepcopy(KEV)
    turned["questions"]["team"]["criteria"] = dict(reversed(KEV["questions"]["team"]["criteria"].items()))
    first, second = (
        add_suite(store, settings, "pev", write_lines(tmp_path / "kev.jsonl", [record]), name)
        for name, record in (("one", KEV), ("other", turned))
    )
    assert first.hash != second.hash


def test_lite_is_a_fixed_spread_of_whole_states():
    raw = []
    for number, record in enumerate(sample_records() * 50):
        meta = record["meta"] | {"state_id": f"s{number}", "user_id": f"u{number // 3}"}
        raw.append(record | {"id": f"r{number}", "state": record["state"] + "." * number, "meta": meta})
    raw.append(KEV)
    records, items = parse_records(raw, "many"), items_of(raw)
    lite = lite_of(records, items)
    clusters = {item.cluster for item in lite}
    assert lite == [item for item in items if item.cluster in clusters]
    assert len(clusters) == 100 and len({record.user for record in records if record.cluster in clusters}) > 90
    assert {item.family for item in lite} == {item.family for item in items}
    buried = {int(item.cluster[1:]) for item in lite if item.facets["burial"] == "buried"}
    assert len(buried) == 12 and max(buried) < 200
    assert {item.cluster for item in lite_of(records[::-1], items[::-1])} == clusters


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"label": MARK}, "label"),
        ({"type": MARK}, "type"),
        ({"criteria": [MARK]}, "criteria"),
        ({"criteria": {MARK: None}}, "criteria"),
        ({"soft_label": {MARK: 1}}, "soft_label"),
        ({"soft_label": {}}, "soft_label"),
    ],
)
def test_an_error_names_the_place_and_quotes_nothing(settings, tmp_path, change, field):
    records = marked(sample_records())
    records[4]["questions"]["pick_option"] |= change
    place = rf"bad.jsonl, record 5 \('muse/test-b/0/0'\), field 'questions.pick_option.{field}'"
    with pytest.raises(PrefboardError, match=place) as refusal:
        BENCHMARK.load(write_lines(tmp_path / "bad.jsonl", records), settings)
    assert MARK not in str(refusal.value)


def test_a_repeated_record_is_refused():
    with pytest.raises(PrefboardError, match="record 2, field 'id': record 1 also has"):
        items_of([KEV, KEV])


def test_any_damage_gives_items_or_a_message_without_text():
    draw, refused = random.Random(0), 0
    junk = [None, True, -1, 10**400, float("nan"), "", "\ud800", [], [[MARK]], {}, {"k": MARK}]
    clean = marked(sample_records())
    for _ in range(600):
        node = record = copy.deepcopy(draw.choice(clean))
        while isinstance(node[key := draw.choice(list(node))], dict) and node[key] and draw.random() < 0.85:
            node = node[key]
        node[key] = draw.choice(junk)
        try:
            assert all(sum(item.data["target"]) == pytest.approx(1) for item in items_of([record]))
        except PrefboardError as error:
            refused += 1
            assert MARK not in str(error)
    assert 100 < refused < 500


def test_the_hub_is_tried_only_with_a_token(hub, store, settings, tmp_path, monkeypatch):
    write_lines(write_pev_folder(tmp_path / "dataset") / "train.jsonl", [KEV])
    repo = hub.add_dataset(DATASET, tmp_path / "dataset", gated=True)
    fetcher = OfficialFetcher(store, settings)
    fetcher.fetch()
    assert not any(DATASET in path for path in hub.paths)
    assert any("accept its terms" in notice and "suites add pev" in notice for notice in fetcher.notices())
    with pytest.raises(PrefboardError, match=r"accept its terms.*HF_TOKEN.*--from PATH"):
        add_suite(store, settings, "pev")
    repo.granted = True
    monkeypatch.setenv("HF_TOKEN", "invented")
    fetcher.fetch()
    assert Suites(store).get("pev").private
    assert {path.rpartition("/")[2] for path in hub.paths if "/resolve/" in path} == {
        "train.jsonl",
        "val.jsonl",
        "test_a.jsonl",
        "test_b.jsonl",
    }
