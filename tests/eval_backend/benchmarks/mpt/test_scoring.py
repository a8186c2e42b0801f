import random

import pytest

from eval_backend.benchmarks.mpt.baselines import BASELINES
from eval_backend.benchmarks.mpt.calls import write_call
from eval_backend.benchmarks.mpt.metrics import assess
from eval_backend.benchmarks.mpt.scoring import score_reply
from eval_backend.engines.protocol import Failure
from eval_backend.engines.text import read_reply
from submissions.store.tables import rows_table
from tests.support.mpt_files import SLOTS, gold_call, sample_items

ITEMS = sample_items()
INN, GUIDED_INN = (f"ann/transfer/thrifty/BookInn/context-{setting}" for setting in ("free", "guided"))
BOAT = "ann/transfer/thrifty/BookBoat/context-free"


def score(name, text, cut_off=False):
    return score_reply(ITEMS[name], read_reply(text, 9, cut_off))


def totals(row, reading="counts"):
    return tuple(map(sum, zip(*row.extra[reading].values(), strict=True)))


def metrics_of(rows):
    return assess(None, [ITEMS[row.id] for row in rows], rows_table(rows)).metrics


@pytest.mark.parametrize(
    ("name", "text", "outcome", "ours", "theirs"),
    [
        (INN, 'BookInn(stars="1")', "correct", (1, 0, 0), (1, 0, 0)),
        (INN, 'BookInn(stars="5")', "wrong", (0, 1, 1), (0, 1, 1)),
        (INN, "BookInn()", "wrong", (0, 0, 1), (0, 0, 1)),
        (INN, "BookInn(stars=2, wifi=True)", "wrong", (1, 1, 0), (1, 1, 0)),
        (INN, "GetInn(stars=2)", "wrong", (0, 1, 1), (0, 1, 1)),
        (INN, "BookInn(stars=5) BookInn(stars=2)", "wrong", (0, 1, 1), (1, 0, 0)),
        (INN, "BookInn(stars=5, stars=2)", "wrong", (0, 1, 1), (1, 0, 0)),
        (INN, "<think>BookInn(stars=5)?</think>BookInn(stars=2)", "correct", (1, 0, 0), (1, 0, 0)),
        (INN, "<think>BookInn(stars=2)", "unparsed", (0, 0, 1), (0, 0, 1)),
        (INN, "A cheap one.", "unparsed", (0, 0, 1), (0, 0, 1)),
        (BOAT, 'BookBoat(shared="true")', "correct", (1, 0, 0), (0, 1, 1)),
        (
            GUIDED_INN,
            'BookInn(town="Skelby", date="March 5", time="6:15 pm", stars=1)',
            "correct",
            (4, 0, 0),
            (4, 0, 0),
        ),
        (GUIDED_INN, 'BookInn(town="skelby", date="March 6", stars=1)', "wrong", (1, 2, 3), (1, 2, 3)),
    ],
)
def test_counts(name, text, outcome, ours, theirs):
    row = score(name, text)
    assert (row.outcome, totals(row), totals(row, "publisher_counts")) == (outcome, ours, theirs)
    assert (row.num, row.den) == (2 * ours[0], ours[0] + sum(ours))
    assert ("publisher's" in row.extra["panels"][0].note) == (ours != theirs)


def test_one_call_is_one_answer_in_whatever_order_its_arguments_come():
    replies = 'BookInn(wifi=True, stars="1")', '{"name": "BookInn", "arguments": {"stars": 1, "wifi": true}}'
    assert {score(INN, reply).answer for reply in replies} == {'BookInn(stars="1", wifi="True")'}


def test_no_answer_misses_every_gold_argument():
    failed = score_reply(ITEMS[GUIDED_INN], Failure("too_long", "9,000 tokens"))
    assert (failed.outcome, failed.num, failed.den, failed.note) == ("too_long", 0, 4, "9,000 tokens")
    assert score(INN, 'BookInn(stars="1', cut_off=True).outcome == "cut_off"
    assert score(INN, 'BookInn(stars="1") since', cut_off=True).outcome == "correct"


def test_the_panel_gives_each_argument_its_result():
    row = score(GUIDED_INN, 'So: BookInn(stars=2, town="Tarn", wifi=true, date="5 March")')
    (panel,) = row.extra["panels"]
    assert [line[1:] for line in panel.rows] == [
        ("town", "other", "Tarn", "Skelby", "wrong value"),
        ("date", "other", "5 March", "2019-03-05", "match"),
        ("time", "other", "", "18:15", "missing"),
        ("stars", "preference", "2", "1 or 2", "match"),
        ("wifi", "preference", "True", "", "extra"),
    ]
    assert panel.outcomes == ["wrong", "correct", "wrong", "correct", "wrong"]
    assert row.extra["answer_span"] == ["reply", 4, len(row.reply)]


@pytest.mark.parametrize("seed", range(5))
def test_the_metrics_equal_their_plain_definitions(seed):
    draw, calls = random.Random(seed), {}
    for name, item in ITEMS.items():
        choices = {slot: [*values, "other"] for slot, values in item.data["gold"].items()} | {"wifi": ["True"]}
        calls[name] = {slot: draw.choice(values) for slot, values in choices.items() if draw.random() < 0.7}
    metrics = metrics_of([score(name, write_call(ITEMS[name].data["domain"], calls[name].items())) for name in calls])

    def plain(tier, setting, keep=lambda preference: True):
        for item in ITEMS.values():
            if (item.family, item.facets["setting"]) == (tier, f"context-{setting}"):
                gold, given, own = item.data["gold"], calls[item.id], SLOTS[item.data["domain"]]
                wanted, made = ([slot for slot in side if keep(slot in own)] for side in (gold, given))
                yield sum(given[slot] in gold.get(slot, ()) for slot in made), len(made), len(wanted)

    def prf(counts):
        right, made, wanted = map(sum, zip(*counts, strict=True))
        p, r = (right / n if n else 0 for n in (made, wanted))
        return p, r, 2 * p * r / (p + r) if right else 0

    tiers = {}
    for tier in ("recall", "induction", "transfer"):
        exact = [len(set(counts)) == 1 for counts in plain(tier, "guided", lambda preference: preference)]
        tiers[tier] = dict(zip(("precision", "recall", "publisher_f1"), prf(plain(tier, "free")), strict=True)) | {
            "p_em": sum(exact) / len(exact),
            "ea_f1": prf(plain(tier, "guided", lambda preference: not preference))[2],
            "publisher_oa_f1": prf(plain(tier, "guided"))[2],
        }
    for name in tiers["recall"]:
        assert [metrics[f"{name}_{tier}"] for tier in tiers] == pytest.approx([t[name] for t in tiers.values()])
        assert metrics[name] == pytest.approx(sum(t[name] for t in tiers.values()) / 3)


def test_building_is_averaged_over_users_and_the_rest_over_items():
    rows = [score(name, gold_call(item)) for name, item in ITEMS.items()]
    assert metrics_of(rows)["prompt_tokens"] is None
    for row in rows:  # Ann has 8 items and Bob 4
        costs = (30, 100, 1000) if row.id.startswith("ann") else (0, None, 3000)
        row.extra["tokens"] = dict(zip(("context", "prompt", "build"), costs, strict=True))
    assert [metrics_of(rows)[f"{kind}_tokens"] for kind in ("context", "prompt", "build")] == [20, 100, 2000]


def test_each_baseline_copies_from_where_it_says():
    names = ["ann/recall/HireBike/context-free", "ann/recall/HireBike/context-guided", INN]
    answers = {}
    for baseline in BASELINES:
        rows = {row.id: row.answer for row in baseline.answer(list(ITEMS.values()))}
        answers[baseline.name] = [rows[name] for name in names]
    assert answers == {
        "no-preference": ["HireBike()", 'HireBike(town="Tarn")', "BookInn()"],
        "random": ["HireBike()", 'HireBike(town="Tarn")', "BookInn()"],  # these schemas list no values
        # Bob's gold calls, since Ann's are held out.
        "bag-of-words": ['HireBike(frame="carbon")', 'HireBike(frame="carbon", town="Tarn")', 'BookInn(wifi="True")'],
        "last-value": ['HireBike(frame="carbon")', 'HireBike(frame="carbon", town="Tarn")', "BookInn()"],
        "user-commonest": ['HireBike(frame="steel")', 'HireBike(frame="steel", town="Tarn")', "BookInn()"],
        "overall-commonest": [
            'HireBike(frame="carbon")',
            'HireBike(frame="carbon", town="Tarn")',
            'BookInn(stars="5", wifi="True")',
        ],
    }
