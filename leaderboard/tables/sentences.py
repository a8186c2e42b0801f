"""Findings and the lead in words. Every figure in them comes from the measurement that they describe."""

from string import Template

from leaderboard.queries.findings import Finding
from leaderboard.queries.front_page import Lead
from leaderboard.queries.overview import Overview
from leaderboard.stats.many_tests import SMALLEST_GAP
from leaderboard.tables.model import interval, p_statement, percent, points

PAPER_CAVEAT = "made on other items and with other prompts"


def finding_sentence(finding: Finding, name: str | None = None) -> str:
    """What was measured, or why nothing was."""
    if not (measured := finding.measured):
        return finding.reason or ""
    rival = "+".join(filter(None, (measured.runs[1].manifest.model, finding.claim.second.method)))
    scores = {"first": f"{percent(measured.pair.first)}%", "second": f"{percent(measured.pair.second)}%"}
    return Template(finding.claim.sentence).safe_substitute(scores, model=name or finding.name, rival=rival)


def verdict_sentence(finding: Finding, with_gap: bool = True) -> str:
    """How sure that is, and all else that went into the verdict."""
    measured, claim, unit = finding.measured, finding.claim, finding.card.cluster_unit
    if not (measured and finding.placed):
        return ""
    gap, (scope, run) = measured.pair.difference, finding.placed
    mode = "" if run.manifest.mode == (claim.first.mode or finding.card.default_mode) else f", mode {run.manifest.mode}"
    spread = "(no interval)" if gap.low is None else interval("difference", gap)
    size = f"The gap is {points(gap.delta)} points {spread}, with Holm's p {p_statement(finding.p_holm or 0)}."
    parts = [*[size] * with_gap, f"That is over {gap.n_clusters:,} {unit}s of {scope.split}{mode}."]
    if claim.within is not None:
        parts.append(f"The claim allows {percent(claim.within)} points either way.")
    if not measured.beats_chance:
        parts.append("The claim also needs the first score to be clearly above chance, and it is not.")
    if measured.costs and claim.cheaper_in:
        label = finding.card.metric(claim.cheaper_in).label.lower()
        parts.append(f"It takes {measured.costs[0]:,.0f} {label}, against {measured.costs[1]:,.0f}.")
    if finding.clusters_needed:
        small = abs(measured.deciding.difference.delta) < SMALLEST_GAP
        parts.append(f"About {finding.clusters_needed:,} {unit}s would settle it{' to within a point' * small}.")
    return " ".join(parts)


def lead_sentences(lead: Lead, overview: Overview) -> tuple[str, str]:
    """What follows the leader's name, and how it stands against the trivial rules."""
    score = f"{percent(lead.score.value)}{'' if lead.score.low is None else ' ' + interval('estimate', lead.score)}"
    if len(lead.entries) > 1:
        standing = f"an Overall of {score}, where 0 is chance and 100 is perfect"
        count = f"on {len(lead.rules_beaten)}" if lead.rules_beaten else "on none"
        rules = f"It beats the best trivial rule {count} of the {len(lead.entries)} benchmarks."
    else:
        standing = f"a score of {score} on {lead.entries[0].card.name}. No model has all four benchmarks yet"
        rules = f"It {'beats' if lead.rules_beaten else 'does not beat'} the best trivial rule there."
    if lead.rival is None or lead.gap is None:
        return f"has no rival so far, and {standing}.", rules
    gap = f"{percent(lead.gap.delta)} points{'' if lead.gap.low is None else ' ' + interval('difference', lead.gap)}"
    noise = "which is more than noise" if lead.is_clear else "which could be noise"
    return f"leads with {standing}. It is ahead of {overview.name(lead.rival)} by {gap}, {noise}.", rules
