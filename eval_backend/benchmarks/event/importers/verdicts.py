"""Ties the trace judge's verdicts to rows. Its files name the item, but not the model or the order."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from eval_backend.benchmarks.event import trace_verdicts
from eval_backend.benchmarks.event.importers.overlaps import Resolution, by_preference, original_of
from eval_backend.benchmarks.event.importers.sources import Answer, Reading, Source, letters_of
from eval_backend.files.import_report import Fate
from eval_backend.suites.imported_versions import IMPORTED_FROM
from submissions.errors import counted
from submissions.hashing import digest
from submissions.records.judgement import Judgement
from submissions.store.judgements import Verdict
from submissions.store.tables import Item

JUDGE = "gpt-5-mini"
MODE = "think"
TIED = Fate("kept", "trace verdicts, each tied to one row")
UNTIED = Fate("kept", "trace verdicts that cannot be tied to one row for certain: shown at the item, counted nowhere")
NO_TRACE = Fate("set_aside", "a trace verdict that fits no imported trace. It is attached if its trace is imported")
TRACE_NOT_KEPT = Fate("set_aside", "a verdict on a trace that gave way to a preferred file's")
ALREADY_JUDGED = Fate("set_aside", "a verdict on a trace that a preferred file has judged")
UNSURE = "The publisher's file names neither the model nor the option order, so this may be about another trace."
_REDACTED = "[redacted]"  # what the judge saw in place of an answer tag


class Attached(NamedTuple):
    reading: Reading
    answer: Answer
    certain: bool
    source: Source


@dataclass(eq=False)
class _Trace:
    """One reply, which an original file and its rescored copy both hold."""

    answer: Answer
    experiments: set[str] = field(default_factory=set)
    outcomes: set[bool] = field(default_factory=set)  # whether it was right, in each file that parsed it
    has_original: bool = False

    def fits(self, reading: Reading) -> bool:
        """The judge read parsed rows, perhaps before a rescoring changed them, so only an original rules one out."""
        if not self.has_original:
            return True
        return bool(self.outcomes) and reading.answered_correctly in (None, *self.outcomes)

    def quotes(self, reading: Reading) -> list[bool]:
        spans = _spans(reading.spans_consequence) + _spans(reading.spans_conclusion)
        return [_located(span, self.answer) is not None for span in spans if _REDACTED not in span]


def attach(sources: Sequence[Source], resolution: Resolution, gold: Mapping[str, str]) -> dict[str, list[Attached]]:
    """The verdicts on each model's `think` run. Their fates are added to the resolution."""
    traces = _traces(sources, gold)
    experiments = {original_of(source.info.name) for source in sources if source.answers}
    attached: dict[str, list[Attached]] = defaultdict(list)
    judged: set[_Trace] = set()
    for source in by_preference(source for source in sources if source.readings):
        experiment = original_of(source.info.name)
        by_item = defaultdict(list)
        for reading in source.readings:
            by_item[reading.id].append(reading)
        for item_id, readings in by_item.items():
            ties = _tie(readings, traces[item_id], experiment if experiment in experiments else None)
            for reading, (candidates, certain) in zip(readings, ties, strict=True):
                kept = [trace for trace in candidates if _is_kept(trace.answer, resolution)]
                free = [trace for trace in kept if trace not in judged]
                for trace in free:
                    attached[trace.answer.model].append(Attached(reading, trace.answer, certain, source))
                judged.update(free if certain else ())
                lost = ALREADY_JUDGED if kept else TRACE_NOT_KEPT if candidates else NO_TRACE
                resolution.fates[source][(TIED if certain else UNTIED) if free else lost] += 1
    return attached


def judgement_of(
    run_id: str, attached: Sequence[Attached], items: Mapping[str, Item], kept: Mapping[str, Answer]
) -> tuple[Judgement, list[Verdict]]:
    verdicts = [_verdict(entry, items[entry.answer.item_id], kept[entry.answer.item_id]) for entry in attached]
    certain = [(entry, items[entry.answer.item_id]) for entry in attached if entry.certain]
    easy = [
        trace_verdicts.Agreement(
            item.facets["condition"], entry.reading.favours == item.gold, kept[item.id].picked == item.gold
        )
        for entry, item in certain
        if item.facets["condition"] in trace_verdicts.EASY
    ]
    notes = ["These are the publisher's verdicts, imported as they are."]
    if not easy:
        notes.append("None is tied to a T0 or T1 trace, so the judge's gate could not be checked here.")
    if untied := len({id(entry.reading) for entry in attached if not entry.certain}):
        notes.append(f"{counted(untied, 'verdict')} cannot be tied to one row: shown at the item, counted nowhere.")
    files = sorted({(entry.source.info.name, entry.source.info.hash) for entry in attached})
    judgement = Judgement(
        id=digest([run_id, files])[:16],
        run=run_id,
        task=trace_verdicts.TASK,
        judge=JUDGE,
        settings={IMPORTED_FROM: ", ".join(name for name, _ in files)},
        n_verdicts=len(certain),
        gates=[trace_verdicts.trace_gate(easy)] if easy else [],
        notes=notes,
        funnel=trace_verdicts.FUNNEL,
        funnel_where=trace_verdicts.FUNNEL_WHERE,
    )
    return judgement, verdicts


def _traces(sources: Sequence[Source], gold: Mapping[str, str]) -> dict[str, list[_Trace]]:
    found: dict[tuple[object, str], _Trace] = {}
    by_item: dict[str, list[_Trace]] = defaultdict(list)
    for source in by_preference(sources):
        for answer in source.answers:
            if answer.mode != MODE or not answer.reasoning:
                continue
            key = answer.key, letters_of(answer.reasoning)
            if key not in found:
                found[key] = _Trace(answer)
                by_item[answer.id].append(found[key])
            trace = found[key]
            trace.experiments.add(original_of(source.info.name))
            trace.has_original |= source.info.kind != "rescored"
            if answer.picked is not None:
                trace.outcomes.add(answer.picked == gold[answer.item_id])
    return by_item


def _tie(
    readings: Sequence[Reading], traces: Sequence[_Trace], experiment: str | None
) -> list[tuple[list[_Trace], bool]]:
    """For each of one file's verdicts on one item: the traces that it may be about, and whether that is certain.

    `experiment` is the file that was judged, where the names tell. Without it a verdict may be about a trace that
    was never imported, so only its quotes can make it certain.
    """
    candidates, sure = [], []
    for reading in readings:
        possible = [t for t in traces if t.fits(reading) and (experiment is None or experiment in t.experiments)]
        quotes = {trace: trace.quotes(reading) for trace in possible}
        quoted = [trace for trace in possible if quotes[trace] and all(quotes[trace])]
        if experiment is None:
            possible = [trace for trace in possible if any(quotes[trace]) or not quotes[trace]]
        candidates.append(quoted or possible)
        sure.append(bool(quoted or experiment))
    # A file judges a trace once, so a verdict's only candidate is no other's, and two claims on it cancel out.
    claims = Counter(found[0] for found, firm in zip(candidates, sure, strict=True) if firm and len(found) == 1)
    candidates = [[trace for trace in found if trace not in claims] or found for found in candidates]
    claims = Counter(found[0] for found in candidates if len(found) == 1)
    return [(found, firm and len(found) == 1 == claims[found[0]]) for found, firm in zip(candidates, sure, strict=True)]


def _is_kept(answer: Answer, resolution: Resolution) -> bool:
    kept = resolution.runs[answer.model, MODE].get(answer.item_id)
    return kept is not None and letters_of(kept.answer.reasoning) == letters_of(answer.reasoning)


def _verdict(entry: Attached, item: Item, kept: Answer) -> Verdict:
    reading = entry.reading
    consequence, conclusion = (
        [found for span in _spans(cell) if (found := _located(span, kept))]
        for cell in (reading.spans_consequence, reading.spans_conclusion)
    )
    return trace_verdicts.trace_verdict(
        item.id,
        {name: getattr(reading, name) for name in trace_verdicts.BOOLEANS},
        ground=reading.ground,
        favours=reading.favours if reading.favours in (*item.options, *trace_verdicts.NO_OPTION) else None,
        gold=item.gold,
        consequence=consequence,
        conclusion=conclusion,
        certain=entry.certain,
        note=None if entry.certain else UNSURE,
    )


def _spans(cell: str | None) -> list[str]:
    return [span.strip() for span in (cell or "").split("||") if span.strip()]


def _located(span: str, answer: Answer) -> str | None:
    """The passage as the trace has it. A judge often joins lines that it quotes."""
    text = answer.reasoning or ""
    if span in text:
        return span
    words = span.split()
    match = all(word in text for word in words) and re.search(r"\s+".join(map(re.escape, words)), text)
    return match[0] if match else None
