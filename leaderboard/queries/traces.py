"""What can be filtered on in a run's replies: tags, parse methods, lengths, and what a judge found."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leaderboard.queries.funnel import Funnel, funnel_of
from leaderboard.queries.results import Positions, Results
from leaderboard.queries.scope import Scope
from submissions.records.judgement import Judgement
from submissions.records.run import Run
from submissions.store.judgements import Verdict
from submissions.store.split_index import Mask

TAG, PARSE_METHOD, LENGTH = "Tag", "Parse method", "Trace length"
_LENGTHS = {"under 200 characters": 1, "200 to 999": 200, "1,000 to 3,999": 1000, "4,000 or more": 4000}


class Traces:
    """A failed judge's verdicts, and uncertain ones, are shown at their items and counted nowhere."""

    def __init__(self, scope: Scope, results: Results, judgements: list[Judgement]) -> None:
        self.judgements = judgements
        self.verdicts: dict[int, list[tuple[Judgement, Verdict]]] = defaultdict(list)
        self.funnel: Funnel | None = None
        self._size = results.index.size
        members = _row_facets(results)
        counted_tasks = set()
        for judgement in judgements:
            verdicts = scope.board.judgements.verdicts(judgement)
            positions = results.index.positions(pa.array([verdict.id for verdict in verdicts], pa.string())).tolist()
            placed = [(at, verdict) for at, verdict in zip(positions, verdicts, strict=True) if at >= 0]
            for at, verdict in placed:
                self.verdicts[at].append((judgement, verdict))
            if not judgement.passed or judgement.task in counted_tasks:
                continue
            counted_tasks.add(judgement.task)
            for at, verdict in placed:
                if verdict.certain:
                    for facet, value in [*((TAG, tag) for tag in verdict.tags), *verdict.findings.items()]:
                        members[facet][value].append(at)
            if judgement.funnel and self.funnel is None:
                traced = np.isin(
                    np.arange(self._size), [at for band in members.get(LENGTH, {}).values() for at in band]
                )
                self.funnel = funnel_of(judgement, placed, results, traced)
        self.facets: dict[str, dict[str, Positions]] = {
            facet: {value: np.unique(found) for value, found in values.items()} for facet, values in members.items()
        }

    @property
    def any_text(self) -> bool:
        return LENGTH in self.facets or PARSE_METHOD in self.facets

    @property
    def any_trace(self) -> bool:
        return LENGTH in self.facets

    def mask(self, facet: str, value: str) -> Mask:
        chosen = np.zeros(self._size, dtype=bool)
        chosen[self.facets.get(facet, {}).get(value, [])] = True
        return chosen


def traces_of(scope: Scope, run: Run) -> Traces:
    judged = [run.id, *filter(None, [run.manifest.derived_from])]
    judgements = [judgement for run_id in judged for judgement in scope.judgements_of(run_id)]
    key = ("traces", run.id, *(judgement.id for judgement in judgements))
    return scope.board.medium.get(key, lambda: Traces(scope, scope.results(run), judgements))


def _row_facets(results: Results) -> dict[str, dict[str, list[int]]]:
    members: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    rows = results.table.columns(["parse_method", "reasoning"])
    if rows["parse_method"].null_count == rows["reasoning"].null_count == rows.num_rows:
        return members
    methods, tags = rows["parse_method"].to_pylist(), results.table.columns(["tags"])["tags"].to_pylist()
    for at, method, row_tags in zip(results.positions.tolist(), methods, tags, strict=True):
        if method:
            members[PARSE_METHOD][method].append(at)
        for tag in row_tags or ():
            members[TAG][tag].append(at)
    bands = np.digitize(pc.utf8_length(rows["reasoning"]).fill_null(0).to_numpy(), list(_LENGTHS.values()))
    for band, label in enumerate(_LENGTHS, start=1):
        if (bands == band).any():
            members[LENGTH][label] = results.positions[bands == band].tolist()
    return members
