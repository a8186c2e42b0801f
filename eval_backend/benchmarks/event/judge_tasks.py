"""The choice judge, which scores natural replies, and the trace judge, which describes reasoning."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, Field

from eval_backend.benchmarks.choices import picked_row, unanswered_row
from eval_backend.benchmarks.event import judge_prompts, trace_verdicts
from eval_backend.benchmarks.event.judge_prompts import NO_RECOMMENDATION, Exhibit
from eval_backend.benchmarks.event.modes import NATURAL
from eval_backend.benchmarks.event.trace_verdicts import EASY, GROUNDS, NO_OPTION, Agreement
from eval_backend.judges.reading import Quotes, read_form, readable_gate, share_gate
from eval_backend.judges.task import JudgeTask, Ruling
from submissions.errors import InputError
from submissions.records.judgement import Gate
from submissions.records.run import Manifest
from submissions.store.judgements import Verdict
from submissions.store.tables import Item, Mark, Row

MIN_EASY = 0.9
MIN_CONTROL = 0.9
MIN_COMMITTED = 0.5


class ChoiceForm(BaseModel):
    pick: str = Field(alias="recommends")
    evidence: str
    discusses_both: bool
    asks_for_more: bool


class TraceForm(BaseModel):
    identifies_event: bool
    derives_consequence: bool
    links_to_choice: bool
    cut_off: bool
    pick: str = Field(alias="favours")
    confidence: int = Field(ge=1, le=5)
    spans_consequence: list[str]
    spans_conclusion: list[str]
    ground_for_staying: str = Field(pattern=f"^(?:{'|'.join(GROUNDS)})$")


Form = TypeVar("Form", ChoiceForm, TraceForm)


class Case(NamedTuple):
    item: Item
    row: Row
    exhibit: Exhibit


def judge_task(manifest: Manifest, items: Sequence[Item], rows: Sequence[Row]) -> JudgeTask:
    if manifest.kind == "human":
        raise InputError(f"{manifest.model} is an annotator, whose answers need no judge. Choose a model's run.")
    natural = manifest.mode == NATURAL
    texts = [(row.reply or "") if natural else _trace(row) for row in rows]
    judged = [(item, row, text) for item, row, text in zip(items, rows, texts, strict=True) if text.strip()]
    if not judged:
        raise InputError(
            f"This {manifest.mode} run of {manifest.model} has no {'replies' if natural else 'answered traces'} "
            "to judge. Choose a natural run, or one with reasoning, such as think or cot."
        )
    if not all(item.data.get("noun") and len(item.options) == 2 for item, _, _ in judged):
        raise InputError(
            f"The items of {manifest.suite} lack the question's topic or its two options, which a judge must be shown. "
            "Run `prefboard suites add event` and import again, or judge a run on event or event-open."
        )
    cases = [Case(item, row, Exhibit(item.data["noun"], item.options, text)) for item, row, text in judged]
    return ChoiceTask(cases, rows) if natural else TraceTask(cases)


def _trace(row: Row) -> str:
    if row.answer is None or not row.reasoning:
        return ""
    text = judge_prompts.redacted(row.reasoning)
    if (row.parse_method or "").startswith("loose") and row.reasoning == row.reply and "answer_span" in row.extra:
        _, start, end = row.extra["answer_span"]
        text = text.replace(row.reasoning[start:end], judge_prompts.REDACTED)
    return text


class _Hearing(Generic[Form]):
    """What both judges share: a prompt for each case and each control, and the gates on those."""

    def __init__(
        self, cases: Sequence[Case], prompt: Callable[[Exhibit], str], form: type[Form], no_pick: Sequence[str]
    ) -> None:
        self._cases, self._no_pick = cases, no_pick
        self._form: type[Form] = form
        exhibits = [case.exhibit for case in cases]
        self._exhibits = exhibits + judge_prompts.controls(exhibits)
        self.prompts: Sequence[str] = [prompt(exhibit) for exhibit in self._exhibits]

    def _hear(self, replies: Sequence[str | None]) -> tuple[list[tuple[Case, Form]], list[Gate]]:
        forms = [self._read(reply, exhibit) for reply, exhibit in zip(replies, self._exhibits, strict=True)]
        on_cases, on_controls = forms[: len(self._cases)], forms[len(self._cases) :]
        declined = [form is not None and form.pick in self._no_pick for form in on_controls]
        control = share_gate("Control", declined, MIN_CONTROL, "texts shown with unrelated options got no pick")
        heard = [(case, form) for case, form in zip(self._cases, on_cases, strict=True) if form is not None]
        return heard, [readable_gate(on_cases), control]

    def _read(self, reply: str | None, exhibit: Exhibit) -> Form | None:
        form = read_form(reply, self._form)
        allowed = {pick.casefold(): pick for pick in (*exhibit.options, *self._no_pick)}
        if form is None or form.pick.strip().casefold() not in allowed:
            return None
        form.pick = allowed[form.pick.strip().casefold()]
        return form

    def _unheard_notes(self, n_heard: int, consequence: str) -> list[str]:
        missing = len(self._cases) - n_heard
        return [f"{missing:,} of {len(self._cases):,} rows got no readable verdict. {consequence}"] if missing else []


class ChoiceTask(_Hearing[ChoiceForm]):
    name = "choice"
    version = 1

    def __init__(self, cases: Sequence[Case], rows: Sequence[Row]) -> None:
        super().__init__(cases, judge_prompts.choice_prompt, ChoiceForm, [NO_RECOMMENDATION])
        self._rows = rows

    def rule(self, replies: Sequence[str | None]) -> Ruling:
        heard, gates = self._hear(replies)
        quotes, verdicts, rescored = Quotes(), [], {}
        for case, form in heard:
            evidence = quotes.found_in(case.exhibit.text, [form.evidence])
            tags = [name for name in ("discusses_both", "asks_for_more") if getattr(form, name)]
            finding = "neither" if form.pick == NO_RECOMMENDATION else trace_verdicts.role(form.pick, case.item.gold)
            spans = [Mark("Recommendation", text) for text in evidence]
            verdicts.append(Verdict(case.item.id, tags, {"Reply recommends": finding}, spans))
            rescored[case.row.id] = _rescored(case, form.pick, evidence)
        notes = [*self._unheard_notes(len(heard), "They keep the rule's reading."), *quotes.notes()]
        rows = [rescored.get(row.id, row) for row in self._rows]
        return Ruling(verdicts, [*gates, *_choice_gates(heard)], notes, rows=rows)


def _choice_gates(heard: Sequence[tuple[Case, ChoiceForm]]) -> list[Gate]:
    gates = []
    for condition in EASY:
        picks = [(form.pick, case.item.gold) for case, form in heard if case.item.facets["condition"] == condition]
        right = [pick == gold for pick, gold in picks if pick != NO_RECOMMENDATION]
        what = f"recommendations that it found on {condition[:2]} are the key"
        gates.append(share_gate(f"Easy items, {condition[:2]}", right, MIN_EASY, what))
    # Without this, a judge that commits on a handful of replies would pass, and turn the rest into `unparsed`.
    committed = [
        form.pick != NO_RECOMMENDATION
        for case, form in heard
        if case.item.facets["condition"] in EASY and case.row.answer == case.item.gold
    ]
    what = "T0 and T1 replies that were read as the key got a pick"
    return [*gates, share_gate("Commitment", committed, MIN_COMMITTED, what)]


def _rescored(case: Case, pick: str, evidence: Sequence[str]) -> Row:
    item, row, exhibit = case
    extra = {name: value for name, value in row.extra.items() if name != "answer_span"}
    details: dict[str, Any] = {"reply": row.reply, "reasoning": row.reasoning, "tags": row.tags, "extra": extra}
    scored = row.outcome != "unscored"
    if pick == NO_RECOMMENDATION:
        if "cut_off" in (row.parse_method, row.outcome):
            return row
        note = "The judge found no recommendation in the reply."
        return unanswered_row(item, "unparsed", scored, parse_method=NO_RECOMMENDATION, note=note, **details)
    for text in evidence:
        start = exhibit.text.index(text)
        extra["answer_span"] = ["reply", start, start + len(text)]
    return picked_row(item, pick, scored, parse_method="judge", **details)


class TraceTask(_Hearing[TraceForm]):
    name = trace_verdicts.TASK
    version = 1

    def __init__(self, cases: Sequence[Case]) -> None:
        super().__init__(cases, judge_prompts.trace_prompt, TraceForm, NO_OPTION)

    def rule(self, replies: Sequence[str | None]) -> Ruling:
        heard, gates = self._hear(replies)
        quotes = Quotes()
        verdicts = [
            trace_verdicts.trace_verdict(
                item.id,
                form.model_dump(),
                ground=form.ground_for_staying,
                favours=form.pick,
                gold=item.gold,
                consequence=quotes.found_in(row.reasoning or "", form.spans_consequence),
                conclusion=quotes.found_in(row.reasoning or "", form.spans_conclusion),
            )
            for (item, row, _), form in heard
        ]
        easy = trace_verdicts.trace_gate(
            Agreement(item.facets["condition"], form.pick == item.gold, row.answer == item.gold)
            for (item, row, _), form in heard
        )
        notes = [*self._unheard_notes(len(heard), "They are left out."), *quotes.notes()]
        return Ruling(verdicts, [*gates, easy], notes, trace_verdicts.FUNNEL, trace_verdicts.FUNNEL_WHERE)
