"""Turns records into items, one for each question, and draws `lite`."""

from collections.abc import Sequence

from eval_backend.benchmarks.pev.evidence import Passage
from eval_backend.benchmarks.pev.records import Question, StateRecord
from submissions.errors import InputError, quoted
from submissions.store.tables import Item, Mark

PICK_OPTION = "pick_option"
VARIANTS = ("clean", "override", "removed")
HALVES = {"test-a": "A", "test-b": "B"}
NOT_GIVEN = "not given"
BURIED = "buried"
TIE = 1e-9


def item_id(record_id: str, qid: str) -> str:
    return f"{record_id}/{qid}"


def is_scorable(item: Item) -> bool:
    return not item.data["ambiguous"]


def to_items(records: Sequence[StateRecord], source: str) -> list[Item]:
    """In the file's order, which keeps a state's questions together."""
    items, numbers = [], dict[str, int]()
    for number, record in enumerate(records, start=1):
        passage = Passage(record.state)
        new = [_item(record, question, passage) for question in record.questions]
        for name in (record.id, *(item.id for item in new)):
            if numbers.setdefault(name, number) != number:
                raise InputError(
                    f"{source}, record {number}, field 'id': record {numbers[name]} also has the ID {quoted(name)}."
                )
        items += new
    return items


def _item(record: StateRecord, question: Question, passage: Passage) -> Item:
    top = max(question.target)
    best = [option for option, mass in zip(question.options, question.target, strict=True) if top - mass <= TIE]
    burial, _, variant = question.variant.rpartition("+")
    facets = {
        "variant": variant if variant in VARIANTS else NOT_GIVEN,
        "style": record.style or NOT_GIVEN,
        "burial": BURIED if burial == BURIED else "plain" if question.variant else NOT_GIVEN,
        "half": HALVES.get(record.shard.lower().replace("_", "-"), NOT_GIVEN),
        "type": question.type,
    }
    evidence = list(dict.fromkeys(filter(None, map(passage.find, question.anchors))))
    return Item(
        id=item_id(record.id, question.qid),
        family=question.family,
        cluster=record.cluster,
        facets=facets,
        options=question.options,
        gold=" or ".join(best),
        text=f"{' '.join(question.instructions.split())} → {passage.pending_item(question.instructions)}",
        marks=tuple(Mark("Evidence", text) for text in evidence),
        twins=item_id(record.id, question.qid),
        # The suite's hash covers this alone, so it repeats whatever else can change a result. Lists keep their order.
        data={
            "record": record.id,
            "qid": question.qid,
            "family": question.family,
            "cluster": record.cluster,
            "facets": facets,
            "state": record.state,
            "instructions": question.instructions,
            "options": list(question.options),
            "descriptions": list(question.descriptions),
            "target": list(question.target),
            "soft": question.soft,
            "ambiguous": len(best) > 1,
            "evidence": evidence,
            "features": question.features and [list(pair) for pair in question.features],
        },
    )
