"""Reads a board as a visitor would, and works its numbers out again plainly from the stored rows."""

import html
import json
import random
import re
from collections import defaultdict
from statistics import fmean
from types import SimpleNamespace
from urllib.parse import urlencode

from leaderboard.downloads import export_table
from leaderboard.tabs import LEADERBOARD, TABS
from leaderboard.tabs.address import Address
from leaderboard.tabs.page import Page
from submissions.store.runs import Runs
from submissions.store.suites import Suites

SERVER_FAILURE = "failed on the server"
BOARD_URL = "http://board.invalid"
HEADLINE = ("T0_no_evidence", "T2_implicit")
_NONSENSE = [
    *("", " ", "-1", "0", "1", "2", "999999", "1e400", "nan", "1,5", "none", "all", "*", "../..", "%", "_", "'", '"'),
    *("\0", "%%0000", "a" * 400, "é" * 200, "İß", "@", "<b>", "0001-01-01T00:00:00+23:00", "2999-01-01", "1 to 0"),
]


def plain_rows(store, run):
    """Each row with its item's fields and facets, in the order of the split."""
    suites = Suites(store)
    items = {item.id: item for item in suites.items(suites.get(run.manifest.suite_key), run.manifest.split)}
    return [
        SimpleNamespace(**row, **item.facets, family=item.family, item=item, right=row["outcome"] == "correct")
        for row in Runs(store).rows(run).to_pylist()
        for item in [items[row["id"]]]
    ]


def headline(rows):
    return [row for row in rows if row.condition in HEADLINE]


def scored(rows):
    return [row for row in rows if row.outcome != "unscored"]


def macro(rows):
    marks = defaultdict(list)
    for row in scored(rows):
        marks[row.family].append(row.right)
    return fmean(map(fmean, marks.values()))


def query(**params):
    return urlencode({name: value for name, value in params.items() if value is not None}, doseq=True)


def view(board, address="", **params):
    """A tab's values, with its `tables` by name."""
    page = Page(board, Address.parse(address).changed(**params))
    content = TABS[page.address.text("tab") or LEADERBOARD].build(page)
    return SimpleNamespace(**content.values, tables={table.name: table for table in content.tables}, page=page)


def exported(board, address="", **params):
    link = str(Address.parse(address).changed(**params, format="json"))
    return json.loads(export_table(board, link, BOARD_URL).text)


def listed_ids(board, address="", **params):
    return [row["id"] for row in exported(board, address, **{"tab": "items", **params})["rows"]]


def figures_in(page_html):
    return [json.loads(html.unescape(text)) for text in re.findall(r'data-figure="([^"]*)"', page_html)]


def random_addresses(board, suite, count, seed=0, **more):
    """Over every tab: mostly values that fit the suite, with a share of nonsense. `more` adds values to try."""
    draw, card = random.Random(seed), board.suites.get(suite)
    runs = [run for run in board.runs.all() if run.manifest.suite == card.name]
    runs = [run.id for run in runs if run.manifest.kind != "baseline"] * 3 + [run.id for run in runs]
    facets = [facet.name for facet in card.all_facets]
    values = [value for facet in card.all_facets[:2] for value in facet.values]
    sensible = {
        **{"split": card.split_names, "mode": card.mode_names[:4], "other": runs, "runs": runs, "request": runs},
        **{"show": ["all", "matrix"], "kind": ["model", "baseline"], "size": ["1"], "columns": ["answered"]},
        **{"search": ["owl", "the"], "page": ["2"], "seed": ["1"], "asof": ["2000-01-01", "2999-01-01"]},
        **{"rows": facets, "across": facets, "among": [m.name for m in card.metrics], "draw": ["lines"]},
        **{"first": values, "second": values, "cell": ["only_a", "shared"], "outcome": ["wrong", "scored"]},
        **{"confidence": ["0.5 to 1"], "scaled": ["1"], "all_fail": ["1"], "lost": ["0", "9"], "order": ["unsure"]},
        **{"t.Tag": ["identifies_event"], "item": [card.about.example_item], "twin": [card.about.example_item]},
        **{"model": runs, "failure": ["other", "kept_stale"], "claim": [claim.name for claim in card.claims] or [""]},
        **{"verdict": ["untested", "holds"], "judged": ["2999-01-01"], "clusters": ["2"], "version": [card.key]},
        **{f"f.{facet.name}": facet.values for facet in card.all_facets[:3]},
    }
    sensible |= {name: [*sensible.get(name, []), *extra] for name, extra in more.items()}
    for number in range(count):
        params = {"tab": list(TABS)[number % len(TABS)], "suite": suite, "run": draw.choice(runs)}
        params |= {name: draw.choice(sensible[name]) for name in draw.sample(list(sensible), draw.randrange(8))}
        if draw.random() < 0.4:
            params[draw.choice(list(params))] = draw.choice(_NONSENSE)
        yield query(**params)
