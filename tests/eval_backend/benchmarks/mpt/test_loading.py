import hashlib
import json
from collections import Counter

import pytest

from eval_backend.benchmarks.mpt import BENCHMARK, card, release
from eval_backend.benchmarks.mpt.loading import load, splits_of
from eval_backend.benchmarks.mpt.questions import question_of
from eval_backend.benchmarks.mpt.templates import stated_in, templates_by_domain
from submissions.errors import PrefboardError
from tests.support.mpt_files import USERS, sample_files, sample_items, write_files

LISTED = "configs/query_multiturn.json"


def golds(items, setting):
    return {item.twins: item.gold for item in items if item.facets["setting"] == f"context-{setting}"}


def notes_of(splits):
    return card.describe(splits, name="mpt", benchmark="mpt", hash="0", official=True, source="a test").notes


def test_the_three_tiers_in_both_settings():
    items = sample_items().values()
    assert golds(items, "free") == {
        "ann/recall/HireBike": 'HireBike(frame="steel")',
        "ann/induction/thrifty/HireBike": 'HireBike(frame="steel")',
        "ann/transfer/thrifty/BookBoat": 'BookBoat(shared="True")',
        "ann/transfer/thrifty/BookInn": 'BookInn(stars="1" or "2")',
        "bob/recall/BookInn": 'BookInn(wifi="True")',
        "bob/recall/HireBike": 'HireBike(frame="carbon")',
    }
    assert list(golds(items, "guided").values()) == [
        'HireBike(town="Tarn", frame="steel")',
        'HireBike(town="Tarn", frame="steel")',
        'BookBoat(seats="2", shared="True")',
        'BookInn(town="Skelby", date="2019-03-05", time="18:15", stars="1" or "2")',
        'BookInn(town="Tarn", wifi="True")',
        'HireBike(town="Tarn", frame="carbon")',
    ]


def test_an_item_shows_its_sessions_its_gold_and_its_evidence():
    item = sample_items()["ann/transfer/thrifty/BookBoat/context-guided"]
    gold, sessions = item.panels
    assert gold.rows == [("seats", "2", "the request"), ("shared", "True", "the user's habits")]
    assert sessions.rows[2] == (
        "3",
        "User: Hello, I am ann.\nAssistant: Booked.",
        'HireBike(town="Tarn", frame="carbon")',
    )
    assert [mark.text for mark in item.marks] == ['HireBike(town="Tarn", frame="steel")']
    assert question_of(item).query == "Assistant: Yes?\nUser: A boat for two."


def test_the_unseen_split_adds_the_templates_arguments_and_has_its_own_schemas():
    free, guided = sample_items("unseen").values()
    assert (free.gold, guided.gold) == ('PitchTent(plot="field")', 'PitchTent(town="Tarn", plot="field")')
    assert [tool["function"]["name"] for tool in question_of(free).tools] == ["PitchTent"]


def test_both_template_layouts_give_the_same_items():
    files = sample_files()
    by_domain = files["configs/query_multiturn-domain.json"] = {}
    for template in files.pop(LISTED):
        by_domain.setdefault(template["target"][0]["domain"], []).append(template)
    assert splits_of(files) == splits_of(sample_files())


def test_files_as_people_save_them_give_the_same_items(tmp_path, settings):
    clean = load(write_files(tmp_path / "clean"), settings)
    assert list(clean) == ["lite", "test", "unseen"]
    for name, value in sample_files().items():
        text = "\n".join(map(json.dumps, value)) if name == USERS else json.dumps(value, indent=1)
        text = text.replace('"example_id"', '"Example ID"').replace('"User"', '"user"').replace("\n", "\r\n")
        (tmp_path / ("mine.jsonl" if name == USERS else name.split("/")[1].upper())).write_text(text, "utf-8-sig")
    assert load(tmp_path, settings) == clean
    assert (
        load(tmp_path / "mine.jsonl", settings) == load(tmp_path / "clean" / USERS, settings) == {"test": clean["test"]}
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f[USERS][1].pop("sessions"), "6.json, record 2, field 'sessions': it is missing"),
        (lambda f: f[USERS][0]["sessions"][0]["dialogue"][1].pop("role"), "field 'sessions.1.dialogue.2.role'"),
        (lambda f: f[USERS][0]["sessions"][0]["dialogue"][0].update(message="\ud800"), "dialogue.1.message'"),
        (lambda f: f[USERS][0].update(Example_ID="eve"), "record 1: a field is given twice"),
        (lambda f: f[USERS].append(3), "record 3: expected an object"),
        (lambda f: f[USERS][1].update(example_id="ann"), "record 2: an earlier record also has"),
        (lambda f: f["configs/query_singleturn.json"].clear(), "gives no question"),
        (lambda f: f["configs/pref_list.json"].update(BookInn="stars"), "pref_list.json, field 'BookInn'"),
        (lambda f: f["configs/schema_all.json"][0].pop("function"), "schema_all.json, record 1, field 'function'"),
        (lambda f: f[LISTED][2].pop("target"), "record 3: neither 'target' nor 'api_call'"),
        (lambda f: f["configs/query_new_multi.json"].clear(), "has no template 'PitchTent_plot'"),
        (lambda f: f.pop("configs/pref_group.json"), "needs pref_group.json"),
        (lambda f: f.pop(USERS), "has no data/1229_dev_6.json"),
    ],
)
def test_a_fault_is_named(tmp_path, settings, change, message):
    change(files := sample_files())
    with pytest.raises(PrefboardError, match=message):
        load(write_files(tmp_path, files), settings)


@pytest.mark.parametrize(
    ("file", "name"), [("pref_list", "frame"), ("pref_group", "HireBike"), ("query_singleturn", "BookInn")]
)
def test_a_name_in_another_letter_case_is_refused_and_drops_no_instance(file, name):
    files, path = sample_files(), f"configs/{file}.json"
    files[path] = json.loads(json.dumps(files[path]).replace(name, name.upper()))
    with pytest.raises(PrefboardError, match=f"{file}.json has .*{name.upper()}.*Spell it the same"):
        splits_of(files)


def test_the_counts_are_checked_only_for_the_releases_file(tmp_path, settings, monkeypatch):
    assert card.OTHER_DATA in notes_of(load(write_files(tmp_path), settings))
    for name in sample_files():
        raw = (tmp_path / name).read_bytes()
        monkeypatch.setitem(release.SHA256, name.split("/")[1], hashlib.sha256(raw).hexdigest())
        (tmp_path / name).write_bytes(b"\xef\xbb\xbf" + raw.replace(b"\n", b"\r\n"))
    with pytest.raises(PrefboardError, match=r"3 recall \(published: 332\), 1 induction \(published: 293\)"):
        load(tmp_path, settings)
    monkeypatch.setattr(release, "N_INSTANCES", {"recall": 3, "induction": 1, "transfer": 2})
    assert notes_of(load(tmp_path, settings)) == [card.OUR_PROMPTS]


def test_the_card_counts_gold_that_cannot_be_reached():
    files = sample_files()
    del files["configs/schema_all.json"], files["data/fixed_multiturn_example_query_pairs_400.json"]
    del files["configs/schema_easy.json"][2]["function"]["parameters"]["properties"]["shared"]
    files[USERS][0]["api_calls"].append('BookInn(wifi="True")')
    _, only_free, beyond, clashing = notes_of(splits_of(files))
    assert only_free == card.ONLY_FREE
    assert beyond.startswith("In 1 of test's 7 items, the schema lacks")
    assert clashing.startswith("In 2 of test's 7 items, the same user gets the same request")


def test_the_publishers_sample_gives_its_five_instances(reference_data, settings):
    folder = reference_data / "mpt"
    assert golds(load(folder, settings)["test"], "free") == {
        "dev_0003/recall/GetEvents": 'GetEvents(number_of_tickets="3")',
        "dev_0003/recall/GetRentalCars": 'GetRentalCars(car_type="Full-size")',
        "dev_0003/induction/high_cost/GetRentalCars": 'GetRentalCars(car_type="Full-size")',
        "dev_0003/transfer/high_cost/GetHotels": 'GetHotels(average_star="4" or "5")',
        "dev_0003/transfer/high_cost/GetRestaurants": 'GetRestaurants(price_range="pricey")',
    }
    templates = templates_by_domain(json.loads((folder / "query_multiturn.sample.json").read_bytes()), "the sample")
    assert stated_in(templates["GetRestaurants"][0]) == {"city": "Vallejo", "date": "2019-03-05", "time": "18:15"}
    for name in (release.SLOTS, release.GROUPS, release.QUERIES, release.FREE_TOOLS):
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == release.SHA256[name]


def test_the_open_suites_lite_is_small_and_covers_every_tier_and_group():
    lite, test = BENCHMARK.generate().values()
    cells = Counter((item.facets["setting"], item.family) for item in lite)
    assert len(cells) == 6 and len({item.cluster for item in lite}) == 16
    assert all(16 <= n <= 22 if setting == "context-free" else n == 8 for (setting, _), n in cells.items())
    assert {item.facets["group"] for item in lite} == {item.facets["group"] for item in test}
    assert golds(lite, "guided").keys() <= golds(lite, "free").keys()
    assert [item.cluster for item in lite] == sorted(item.cluster for item in lite)
    fresh = BENCHMARK.generate_fresh(1)
    assert not {item.data["sessions"] for item in fresh} & {item.data["sessions"] for item in test}
