"""The JSON answers of the API and the command line, which therefore give the same numbers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from leaderboard.large_changes import large_changes
from leaderboard.queries import comparison
from leaderboard.queries.board import Board
from leaderboard.queries.breakdown import HEADLINE, break_down, item_notes, selected, selections_of
from leaderboard.queries.facets import GivenWhere, facet_named, split_off, where_from
from leaderboard.queries.failures import FAILURE, compare_kinds, failures_of
from leaderboard.queries.findings import findings_on, suites_with_results
from leaderboard.queries.item_reading import read_chats, read_items
from leaderboard.queries.item_search import ItemFilter, find_items
from leaderboard.queries.overview import open_overview
from leaderboard.queries.reruns import Reruns
from leaderboard.queries.scope import Scope, open_scope
from leaderboard.queries.small_groups import sift, too_few
from leaderboard.queries.standings import Entry, entries_of, entry_for, filter_entries, standings_of
from leaderboard.stats import DEFAULT_SEED
from leaderboard.tables.findings import finding_data
from leaderboard.tables.model import marks_of, run_data
from leaderboard.verdicts import verdict
from submissions.errors import InputError, NotFoundError, pick_name, quoted
from submissions.given_numbers import number, whole_number
from submissions.records.run import Run
from submissions.records.suite import Where
from submissions.store.tables import Panel

Answer = dict[str, Any]
# Receives what a reader should know beside the answer, such as which split it is about.
Tell = Callable[[str], None]


def _silent(note: str) -> None:
    pass


def rankings(
    board: Board,
    suite: str,
    split: str | None,
    mode: str | None,
    search: str | None,
    max_params: float | None,
    tell: Tell,
) -> Iterator[tuple[Scope, list[Entry]]]:
    """Without a mode, one for each mode that has runs."""
    max_params = None if max_params is None else number("max_params", max_params)
    whole = _open(board, suite, split, mode, tell)
    for name in [whole.mode] if mode else whole.modes_with_runs:
        scope = whole.in_other_mode(name)
        for note in standings_of(scope).notes:
            tell(f"{name}: {note}")
        yield scope, filter_entries(entries_of(scope), search, max_billions=max_params)


def scores(
    board: Board,
    suite: str,
    split: str | None = None,
    mode: str | None = None,
    search: str | None = None,
    max_params: float | None = None,
    tell: Tell = _silent,
) -> list[Answer]:
    """Baselines and people stand in every mode. They are listed again only where it scores them on other items."""
    rows: dict[tuple[str, int, float | None], Answer] = {}
    reruns = Reruns(board)
    for scope, entries in rankings(board, suite, split, mode, search, max_params, tell):
        for entry in entries:
            rerun = reruns.of(entry)
            row = {**_score_row(scope, entry), "rerun": rerun.id if rerun else None}
            rows.setdefault((entry.run.id, entry.score.n_headline, entry.value), row)
    return list(rows.values())


def overview(board: Board, suites: str | None = None, split: str | None = None, tell: Tell = _silent) -> list[Answer]:
    found = open_overview(board, suites, split)
    if found.note:
        tell(found.note)
    return [
        {
            **profile.first.run.manifest.model_dump(include={"model", "revision", "method", "split"}),
            "precision": profile.first.run.entrant.precision,
            "overall": profile.overall.value if profile.overall else None,
            "ci_low": profile.overall.low if profile.overall else None,
            "ci_high": profile.overall.high if profile.overall else None,
            "suites": {
                scope.card.name: _score_row(scope.in_other_mode(entry.run.manifest.mode), entry)
                if (entry := profile.entries.get(benchmark))
                else None
                for benchmark, scope in found.present.items()
            },
            "written": [entry.card.name for entry in profile.written],
            "notes": [found.note] if found.note else [],
        }
        for profile in found.profiles
    ]


def findings(board: Board, suite: str | None = None, model: str | None = None) -> list[Answer]:
    """`model` filters the rows, and changes no verdict."""
    suites = findings_on(board, [board.suites.get(suite)] if suite else suites_with_results(board))
    found = [finding for suite in suites for finding in suite.findings]
    if model:
        entrant = run.entrant if (run := board.run_with_id(model)) else None
        found = [f for f in found if f.entrant and (f.entrant == entrant or f.entrant.answers_to(model))]
        if not found:
            raise NotFoundError(f"{quoted(model)} has no ranked run on {suite or 'any suite'} to test a claim on.")
    return list(map(finding_data, found))


def compare(
    board: Board,
    a: str,
    b: str,
    suite: str,
    split: str | None = None,
    mode: str | None = None,
    seed: int | None = None,
    tell: Tell = _silent,
) -> Answer:
    scope = _open(board, suite, split, mode, tell, a, b)
    first, second = (_find(scope, name, mode, tell) for name in (a, b))
    if first.id == second.id:
        tell(f"A and B are the same run, {first.id}.")
    seed = DEFAULT_SEED if seed is None else whole_number("seed", seed)
    result = comparison.compare(scope, first, second, seed)
    if result is None:
        raise InputError(comparison.why_not_compared(scope, first, second))
    entries = entry_for(scope, first), entry_for(scope, second)
    parts = comparison.compare_parts(scope, first, second, seed)
    return {
        **_paired(result.headline),
        **result.cells,
        "mcnemar_p": result.mcnemar_p,
        "families": {name: _paired(pair) for name, pair in parts.families.items()},
        "metrics": {name: _paired(pair) for name, pair in parts.metrics.items()},
        "failures": {
            gap.kind.name: {"n_a": gap.counts[0], "n_b": gap.counts[1], **_paired(gap.shares)}
            for gap in compare_kinds(scope, first, second, seed)
        },
        "verdict": verdict(*entries, result.headline),
        "large_changes": large_changes(scope, *entries, parts),
        **{
            side: {**run_data(entry), "mode": entry.run.manifest.mode, "marks": marks_of(entry)}
            for side, entry in zip("ab", entries, strict=True)
        },
        "suite": scope.card.name,
        "split": scope.split,
        "seed": seed,
        "notes": [*_notes_on(scope), *parts.notes],
    }


def items(
    board: Board,
    a: str,
    suite: str,
    split: str | None = None,
    mode: str | None = None,
    outcome: str | None = None,
    search: str | None = None,
    offset: int = 0,
    limit: int | None = None,
    tell: Tell = _silent,
    where: GivenWhere | None = None,
) -> Iterator[Answer]:
    """Anything wrong with the question is raised at once. The items are read as they are asked for."""
    scope = _open(board, suite, split, mode, tell, a)
    run = _find(scope, a, mode, tell)
    limit = None if limit is None else whole_number("limit", limit)
    kinds, where = split_off(FAILURE, scope.card, where)
    wanted = ItemFilter(outcome=outcome, where=where_from(scope.card, where), text=search, failures=kinds)
    positions = find_items(scope, run, wanted)[offset:][:limit]
    columns = read_items(scope, positions), read_chats(scope, run, positions), scope.results(run).rows(positions)
    failures = failures_of(scope, run)
    return (
        {
            "id": item.id,
            "family": item.family,
            "cluster": item.cluster,
            "split": scope.split,
            "messages": messages,
            "gold": item.gold,
            "answer": row.answer,
            "outcome": row.outcome,
            "probs": dict(zip(item.options, row.probs, strict=True)) if row.probs else None,
            "reply": row.reply,
            "reasoning": row.reasoning,
            "options": list(item.options),
            "facets": item.facets,
            "parse_method": row.parse_method,
            "tags": list(row.tags or ()),
            "note": row.note,
            "panels": [Panel(*panel)._asdict() for panel in (*row.panels, *item.panels)],
            FAILURE: getattr(failures.at(at), "name", None),
        }
        for at, item, messages, row in zip(positions, *columns, strict=True)
    )


def breakdown(
    board: Board,
    a: str,
    suite: str,
    by: Sequence[str],
    split: str | None = None,
    mode: str | None = None,
    among: str = HEADLINE,
    where: GivenWhere | None = None,
    tell: Tell = _silent,
) -> tuple[list[str], list[Answer]]:
    """The facets in the card's spelling, and the cells of the Breakdown tab."""
    scope = _open(board, suite, split, mode, tell, a)
    card, run = scope.card, _find(scope, a, mode, tell)
    by_kind, facets = split_off(FAILURE, card, dict.fromkeys(by, ""))
    axes, narrowed = list(dict.fromkeys(facet_named(card, name).name for name in facets)), where_from(card, where)
    if len(axes) + bool(by_kind) not in (1, 2):
        raise InputError(f"Break the score down by one or two of: {', '.join(f.name for f in card.all_facets)}.")
    among = pick_name(among, selections_of(card), f"{card.name} has no selection of items called")
    chosen = selected(card, among, *axes, *narrowed)
    chosen |= {name: [v for v in values if v in chosen.get(name, values)] for name, values in narrowed.items()}
    if by_kind:
        return [FAILURE, *axes], list(_failure_cells(scope, run, chosen, *axes))
    cells = sift(scope, break_down(scope, run, chosen, axes[0], axes[1] if len(axes) > 1 else None), "cell")
    for note in [*item_notes(scope, run, chosen, selections_of(card)[among][1]), *cells.notes]:
        tell(note)
    return axes, [
        {
            **{axis: cell.where[axis][0] for axis in axes},
            **{"score": cell.estimate.value, "ci_low": cell.estimate.low, "ci_high": cell.estimate.high},
            **{"n_items": cell.n_items, "n_clusters": cell.estimate.n_clusters, "warning": cell.estimate.warning},
            **{"run": run.id, "model": run.manifest.model, "split": scope.split, "method": run.manifest.method},
        }
        for cell in cells.shown
    ]


def _failure_cells(scope: Scope, run: Run, among: Where, facet: str | None = None) -> Iterator[Answer]:
    """Counts. They have no score, since the items were picked by their outcome."""
    for part in [{facet: value} for value in scope.index.values[facet]] if facet else [{}]:
        members = scope.index.mask(among) & scope.index.mask({name: [value] for name, value in part.items()})
        if too_few(scope, int((members & scope.results(run).scored).sum())):
            continue
        for kind, count in failures_of(scope, run).counts(members):
            n_clusters = len(set(scope.index.cluster_codes[members & failures_of(scope, run).mask(kind.name)]))
            yield {
                **{FAILURE: kind.name, **part, **dict.fromkeys(("score", "ci_low", "ci_high"))},
                **{"n_items": count, "n_clusters": n_clusters, "warning": None},
                **{"run": run.id, "model": run.manifest.model, "split": scope.split, "method": run.manifest.method},
            }


def _open(
    board: Board,
    suite: str,
    split: str | None,
    mode: str | None,
    tell: Tell,
    a: str | None = None,
    b: str | None = None,
) -> Scope:
    scope = open_scope(board, suite, split, mode, near=a, beside=b)
    for note in _notes_on(scope):
        tell(note)
    return scope


def _notes_on(scope: Scope) -> list[str]:
    return [*filter(None, [scope.note]), *scope.card.notes, *scope.family_notes]


def _find(scope: Scope, name: str, mode: str | None, tell: Tell) -> Run:
    run = scope.find(name, any_mode=not mode)
    namesakes = [other for other in scope.current if other.entrant.answers_to(name)]
    if len({other.manifest.mode for other in namesakes}) > 1 and not mode:
        tell(f"{scope.name(run)} has runs in several modes. This is its {run.manifest.mode} run, {run.id}.")
    if len({other.entrant.precision for other in namesakes if other.manifest.mode == run.manifest.mode}) > 1:
        tell(f"{name} has runs in several precisions. This is {scope.name(run)}, {run.id}.")
    return run


def _score_row(scope: Scope, entry: Entry) -> Answer:
    manifest, score, estimate = entry.run.manifest, entry.score, entry.score.estimate
    rank_low, rank_high = score.rank or (None, None)
    return {
        "run": entry.run.id,
        "model": manifest.model,
        "kind": manifest.kind,
        "mode": scope.mode,
        "score": entry.value,
        "ci_low": estimate.low if estimate else None,
        "ci_high": estimate.high if estimate else None,
        "rank_low": rank_low,
        "rank_high": rank_high,
        "families": score.families,
        "metrics": score.metrics,
        "revision": manifest.revision,
        "precision": entry.run.entrant.precision,
        "method": manifest.method,
        "base_model": manifest.base_model,
        "base_revision": manifest.base_revision,
        "parameters": entry.run.provenance.parameters,
        "trained_on": entry.trained_on,
        "flags": [flag.model_dump() for flag in score.flags],
        "warning": estimate.warning if estimate else None,
        "answered_score": score.answered,
        "n_items": score.n_headline,
        "n_clusters": score.n_clusters,
        "outcomes": score.outcomes,
        "suite": manifest.suite,
        "suite_hash": manifest.suite_hash,
        "split": manifest.split,
        "notes": [*_notes_on(scope), *standings_of(scope).notes],
        "description": entry.run.provenance.description,
        "uploaded_by": manifest.uploaded_by,
        "calibration": entry.run.calibration.model_dump() if entry.run.calibration else None,
        "published_gaps": [gap.model_dump() for gap in entry.run.provenance.published_gaps],
    }


def _paired(pair: comparison.Paired) -> Answer:
    difference = pair.difference
    return {
        "delta": difference.delta,
        "ci_low": difference.low,
        "ci_high": difference.high,
        "p": difference.p,
        "p_one_sided": difference.p_one_sided,
        "n_clusters": difference.n_clusters,
        "n_items": pair.n_items,
        "score_a": pair.first,
        "score_b": pair.second,
        "method": difference.method,
        "warning": difference.warning,
    }
