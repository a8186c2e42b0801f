"""Reading a user's table of questions."""

import random

import pytest

from eval_backend.benchmarks import get_benchmark
from eval_backend.files import tables
from eval_backend.suites.catalog import add_suite
from submissions.errors import InputError, PrefboardError
from submissions.settings import Settings
from tests.support.own_files import questions, write_table


def loaded(path):
    return get_benchmark("choice").load(path, Settings())


@pytest.fixture
def clean(tmp_path):
    return loaded(write_table(tmp_path / "clean.jsonl", questions()))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "parquet"])
@pytest.mark.parametrize("listed", [False, True])
def test_every_format_and_layout_gives_the_same_items(clean, tmp_path, suffix, listed):
    rows = questions()
    for row in rows if listed else ():
        row |= {"answer": row["A"].upper(), "options": [row.pop(letter) for letter in "ABC"]}
    assert loaded(write_table(tmp_path / f"mine.{suffix}", rows)) == clean


def test_a_spreadsheets_file_gives_the_same_items(clean, tmp_path):
    rows = [{f" {name.upper()}": value for name, value in (row | {"answer": "a) "}).items()} for row in questions()]
    path = write_table(tmp_path / "mine.csv", rows, delimiter=";")
    path.write_bytes(b"\xef\xbb\xbfMy questions;;\r\n;;\r\n" + path.read_bytes() + b";;;;;;;;\r\n")
    assert loaded(path) == clean
    assert set(clean["test"][0].facets) == {"level", "key_position"}


def test_words_that_a_library_takes_for_nothing_or_for_numbers_stay_text(tmp_path):
    row = {"question": "=1+1", "A": "None", "B": "007", "C": "1.50", "D": "NA", "answer": "007"}
    first = loaded(write_table(tmp_path / "mine.csv", [row]))["test"][0]
    assert (first.text, first.options, first.gold) == ("=1+1", ("007", "1.50", "NA", "None"), "007")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"A": "B", "answer": "B"}, "ambiguous"),
        ({"A": "Tea", "B": "TEA", "answer": "tea"}, "ambiguous"),
        ({"answer": "1"}, "from 0 or from 1"),
        ({"answer": "juice"}, "none of the options"),
        ({"answer": "D"}, "option D is missing"),
        ({"answer": ""}, "empty"),
        ({"B": ""}, "option B is missing"),
        ({"B": "", "C": ""}, "option B is missing"),
        ({"A": "x", "C": "x"}, "A and C are the same"),
        ({"id": "q1"}, "also the ID of row 3"),
        ({"family": ""}, "empty"),
        ({"question": " "}, "empty"),
        ({"options": '["x", "y"]'}, "other options"),
        ({"messages": "hello"}, "messages"),
    ],
)
def test_a_bad_row_is_refused_by_its_number_and_nothing_is_stored(store, settings, tmp_path, change, words):
    rows = questions()
    rows[5] |= change
    with pytest.raises(InputError, match=rf"mine.csv, row 7.*{words}"):
        add_suite(store, settings, "choice", write_table(tmp_path / "mine.csv", rows), "mine")
    assert not list(store.root.rglob("*.parquet"))


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(tables, "MOST_ROWS", 20)
    assert loaded(write_table(tmp_path / f"fits.{suffix}", questions(20)))
    with pytest.raises(InputError, match="limit of 20 rows"):
        loaded(write_table(tmp_path / f"mine.{suffix}", questions(21)))


@pytest.mark.parametrize("seed", range(5))
def test_each_key_stands_once_in_each_position_whatever_the_order_in_the_file(tmp_path, seed):
    draw = random.Random(seed)
    rows = [
        {"question": f"Q{n}", "options": (options := [f"o{at}" for at in range(draw.randint(2, 26))])}
        | {"answer": draw.choice(options)}
        for n in range(150)
    ]
    splits = loaded(write_table(tmp_path / "mine.jsonl", rows))
    for number, row in enumerate(rows, 1):
        own = [item for item in splits["test"] if item.twins == str(number)]
        assert [item.options.index(row["answer"]) for item in own] == list(range(len(row["options"])))
        assert {(item.gold, frozenset(item.options)) for item in own} == {(row["answer"], frozenset(row["options"]))}
    in_lite = {item.twins for item in splits["lite"]}
    assert len(in_lite) == 100 and splits["lite"] == [item for item in splits["test"] if item.twins in in_lite]


def test_a_hub_data_set_gives_its_test_split_and_fetches_no_other(clean, hub, store, settings, tmp_path):
    for part, rows in enumerate((questions()[:10], questions()[10:])):
        write_table(tmp_path / f"set/data/test-0000{part}-of-00002.parquet", rows)
    write_table(tmp_path / "set/data/train-00000-of-00001.parquet", questions(3))
    repo = hub.add_dataset("lab/drinks", tmp_path / "set")
    card = add_suite(store, settings, "choice", "lab/drinks", "mine")
    assert card.split("test").n_items == len(clean["test"]) and card.source == f"lab/drinks at {repo.sha}"
    assert not [path for path in hub.paths if "train-" in path]
    train = add_suite(store, settings, "choice", "hf://datasets/lab/drinks/data/train-00000-of-00001.parquet", "few")
    assert train.split("test").n_items == 9
    with pytest.raises(PrefboardError, match=r"lab/absent.*Nor is that a path"):
        add_suite(store, settings, "choice", "lab/absent", "other")
