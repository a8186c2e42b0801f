"""One item for each position that a question's key can take, so that a habit of position earns exactly chance."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from string import ascii_uppercase

from eval_backend.benchmarks.choice.questions import KEY_POSITION, N_OPTIONS, Question
from eval_backend.benchmarks.protocol import Splits
from eval_backend.benchmarks.sampling import proportional_sample
from submissions.records.suite import LITE, TEST
from submissions.store.tables import Item

LITE_QUESTIONS = 100


def splits_of(questions: Sequence[Question]) -> Splits:
    counts_differ = len({len(question.options) for question in questions}) > 1
    sample = proportional_sample(questions, LITE_QUESTIONS, attrgetter("family"), attrgetter("id"))
    return {
        split: [item for question in own for item in _rotations(question, counts_differ)]
        for split, own in ((LITE, sample), (TEST, questions))
    }


def _rotations(question: Question, counts_differ: bool) -> Iterator[Item]:
    options, count = question.options, len(question.options)
    data = {"question": question.text, "context": question.context, "messages": list(map(list, question.messages))}
    facets = question.facets | ({N_OPTIONS: str(count)} if counts_differ else {})
    text = " ".join(question.text.split())[:300]
    for position, letter in enumerate(ascii_uppercase[:count]):
        start = (question.key - position) % count
        yield Item(
            id=f"{question.id}/{letter}",
            family=question.family,
            cluster=question.cluster,
            facets={**facets, KEY_POSITION: letter},
            options=options[start:] + options[:start],
            gold=options[question.key],
            text=text,
            marks=(),
            twins=question.id,
            data=data,
        )
