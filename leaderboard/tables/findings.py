"""The table of findings, and their JSON."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from leaderboard.queries.findings import Finding
from leaderboard.tables.model import Column, Table, TableRow
from leaderboard.tables.sentences import PAPER_CAVEAT, finding_sentence, verdict_sentence

METHOD = (
    "Each finding is a paired contrast with a 95% cluster-bootstrap interval. Its verdict uses Holm's correction over "
    "all the claims and models of its suite, so an interval can exclude 0 where the verdict is unclear."
)


def findings_table(
    findings: Sequence[Finding], links: Callable[[Finding], dict[str, str]] = lambda finding: {}, named: bool = True
) -> Table:
    columns = [
        *([Column("model", "Model", "name")] if named else []),
        Column("statement", "The paper's claim", "sentence"),
        Column("verdict", "Verdict", "verdict"),
        Column("first", "First", "score", "The score that the claim expects to be the higher."),
        Column("second", "Second", "score"),
        Column("delta", "Gap", "difference", "In points, with the paired 95% interval."),
        Column("p_holm", "Holm p", "p"),
        Column("sentence", "What was found", "sentence"),
    ]
    rows = []
    for finding in findings:
        data = finding_data(finding)
        found = finding_sentence(finding, None if named else "this model"), verdict_sentence(finding, with_gap=False)
        text = " ".join(found).strip()
        cells = data | {"model": finding.name, "sentence": re.sub("^this", "This", text)}
        cells["delta"] = finding.measured.pair.difference if finding.measured else None
        row_id = "-".join(filter(None, [finding.claim.name, data["run"] or finding.card.name]))
        cells = {column.key: cells[column.key] for column in columns}
        rows.append(TableRow(row_id, cells, links(finding), about=[finding.placed.entry] if finding.placed else []))
    return Table("findings", "Findings", columns, rows, notes=[METHOD])


def finding_data(finding: Finding) -> dict[str, Any]:
    pair = finding.measured.pair if finding.measured else None
    gap, run = pair.difference if pair else None, finding.placed.run if finding.placed else None
    return {
        "benchmark": finding.card.benchmark,
        "claim": finding.claim.name,
        "verdict": finding.verdict,
        "model": run.manifest.model if run else None,
        **{name: getattr(gap, part, None) for name, part in _OF_THE_GAP.items()},
        "p_holm": finding.p_holm,
        "first": pair.first if pair else None,
        "second": pair.second if pair else None,
        "clusters_needed": finding.clusters_needed,
        "statement": finding.claim.statement,
        "sentence": finding_sentence(finding),
        "evidence": verdict_sentence(finding),
        "paper": f"{finding.claim.paper} That was {PAPER_CAVEAT}.",
        "suite": finding.card.name,
        **{name: getattr(run.manifest, name) if run else None for name in ("split", "mode", "revision")},
        "method": finding.entrant.method if finding.entrant else None,
        "precision": run.entrant.precision if run else None,
        "run": run.id if run else None,
        "other_run": finding.measured.runs[1].id if finding.measured else None,
    }


_OF_THE_GAP = {"delta": "delta", "ci_low": "low", "ci_high": "high", "n_clusters": "n_clusters", "warning": "warning"}
