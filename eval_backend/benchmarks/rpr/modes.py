"""How each mode judges a shard of items."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass
from itertools import chain

from eval_backend.benchmarks import reading
from eval_backend.benchmarks.rpr import asking, prompts, stored
from eval_backend.benchmarks.rpr.asking import Answer
from eval_backend.benchmarks.rpr.inference import CANNOT_WRITE, WRITING, infer_profiles
from eval_backend.benchmarks.rpr.items import INFERRED
from eval_backend.benchmarks.rpr.rows import Judged, rows_of
from eval_backend.engines.protocol import Chat, Decoding, Progress
from eval_backend.running.rounds import Rounds, part_of
from submissions.hashing import digest
from submissions.records.run import Usage
from submissions.store.tables import Item, Row

PROBE, GENERATE, PAIRWISE, REWARD = "probe", "generate", "pairwise", "reward"
INFERENCE_SHARE = 0.02  # of a shard's progress: small, since only the first shard has profiles to write


@dataclass(frozen=True)
class _Mode:
    chats: Callable[[Item, str], list[Chat]]
    ask: Callable[[Rounds, Sequence[Chat], Progress], list[Answer]]
    decoding: Decoding | None = None


_MODES = {
    PROBE: _Mode(prompts.probe_chats, asking.probe),
    GENERATE: _Mode(prompts.generate_chats, asking.generate, asking.RATING),
    PAIRWISE: _Mode(prompts.pairwise_chats, asking.pairwise, asking.COMPARING),
    REWARD: _Mode(prompts.reward_chats, asking.reward),
}


def chat(item: Item, mode: str) -> Chat:
    return both_chats(item, mode, prompts.context_of(item))


def both_chats(item: Item, mode: str, context: str) -> Chat:
    """The item's two chats, one after the other."""
    first, second = _MODES[mode].chats(item, context)
    return first + second


def decoding(mode: str) -> dict[str, str]:
    if mode == REWARD:
        return {}
    blank = {"prompt": "", "responses": ["a", "b"], "picks": [0]}
    settings = {
        "profile_prompt": digest([prompts.inference_chat([blank, blank], 0)])[:16],
        "profile_decoding": json.dumps(asdict(WRITING)),
    }
    return settings | answer_settings(mode)


def answer_settings(mode: str) -> dict[str, str]:
    written = _MODES[mode].decoding
    return (written.for_manifest() if written else {}) | reader_settings(mode)


def reader_settings(mode: str) -> dict[str, str]:
    return {"parser": str(reading.VERSION)} if mode in (GENERATE, PAIRWISE) else {}


def reread(items: Sequence[Item], mode: str, rows: Sequence[Row]) -> list[Row]:
    return rows_of(
        [
            stored.judged_again(item, row, mode == PAIRWISE, _MODES[mode].decoding is not None)
            for item, row in zip(items, rows, strict=True)
        ]
    )


def evaluate(items: Sequence[Item], mode: str, engine: Rounds, progress: Progress) -> tuple[list[Row], Usage]:
    inferred = [item for item in items if item.facets["condition"] == INFERRED]
    profiles: dict[str, str | Answer] = {item.id: CANNOT_WRITE for item in inferred}
    if mode != REWARD:
        profiles = infer_profiles(inferred, engine, part_of(progress, 0, INFERENCE_SHARE))

    def context_of(item: Item) -> tuple[str, Answer | None]:
        found = profiles.get(item.id, "")
        return (prompts.context_of(item, found), None) if isinstance(found, str) else (prompts.context_of(item), found)

    rows = judge(items, mode, context_of, profiles.keys(), engine, part_of(progress, INFERENCE_SHARE, 1))
    return rows, engine.take_usage()


def judge(
    items: Sequence[Item],
    mode: str,
    context_of: Callable[[Item], tuple[str, Answer | None]],
    written_now: Collection[str],
    engine: Rounds,
    progress: Progress,
) -> list[Row]:
    """`context_of` gives an item's context, and why it cannot be asked, if so. Rows `written_now` keep their chats."""
    contexts = {item.id: context_of(item) for item in items}
    chats = {item.id: _MODES[mode].chats(item, contexts[item.id][0]) for item in items if not contexts[item.id][1]}
    distinct = list(dict.fromkeys(chain.from_iterable(chats.values())))
    answer_to = dict(zip(distinct, _MODES[mode].ask(engine, distinct, progress), strict=True))

    def judged(item: Item) -> Judged:
        context, unasked = contexts[item.id]
        if unasked:
            return Judged(item, context, (unasked, unasked), mode == PAIRWISE)
        first, second = chats[item.id]
        sent = first + second if item.id in written_now else ()
        return Judged(item, context, (answer_to[first], answer_to[second]), mode == PAIRWISE, sent)

    return rows_of([judged(item) for item in items])
