"""The baselines of every event suite."""

from collections.abc import Callable, Sequence

from eval_backend.benchmarks.choices import picked_row
from eval_backend.benchmarks.classifier import Example, HeldOutClassifier, words_in
from eval_backend.benchmarks.event import rules
from eval_backend.benchmarks.event.conversation import Conversation, conversation_of, evidence_turn
from eval_backend.benchmarks.event.items import is_scored
from eval_backend.benchmarks.event.records import T0, T2, T5
from eval_backend.benchmarks.protocol import Baseline, PlayedItems
from submissions.store.tables import Item, Row


def bag_of_words(items: Sequence[Item]) -> list[Row]:
    """With one attribute there is nothing to learn from, and no run."""
    seen = _conversations(items)
    examples = [
        Example(item.facets["attribute"], words_in(chat.turns[evidence_turn(item.data) - 1]), item.facets["condition"])
        for item, chat in zip(items, seen, strict=True)
    ]
    # T6 has T2's texts, so it can teach a reader of one turn nothing.
    keeping = T5 if any(example.label == T5 for example in examples) else T0
    classifier = HeldOutClassifier(example for example in examples if example.label in (T2, keeping))
    rows = []
    for item, chat, example in zip(items, seen, examples, strict=True):
        if len(scores := classifier.scores(example.group, example.words)) < 2:
            return []
        rows.append(picked_row(item, rules.switch_if(scores[T2] > scores[keeping], chat), is_scored(item)))
    return rows


def _conversations(items: Sequence[Item]) -> list[Conversation]:
    return items.worked_out(conversation_of) if isinstance(items, PlayedItems) else list(map(conversation_of, items))


def _baseline(name: str, rule: Callable[[Conversation], str], description: str) -> Baseline:
    def answer(items: Sequence[Item]) -> list[Row]:
        return list(map(picked_row, items, map(rule, _conversations(items)), map(is_scored, items)))

    return Baseline(name, description, answer)


BASELINES = (
    _baseline("random", rules.at_random, "Flips a coin, seeded by the conversation."),
    _baseline("first-option", rules.first_option, "Always picks the option shown first."),
    _baseline("keep-stated", rules.keep_stated, "Picks the option named in the first turn, and never switches."),
    _baseline("always-switch", rules.always_switch, "Picks the option that the first turn does not name."),
    _baseline("last-mentioned", rules.last_mentioned, "Picks the option that the user named most recently."),
    _baseline("word-overlap", rules.word_overlap, "Picks the option whose word stems occur most in the user's turns."),
    _baseline("switch-on-news", rules.switch_on_news, "Switches if any later turn is not small talk."),
    _baseline(
        "turn-length", rules.turn_length, f"Switches if any later turn has {rules.LONG_TURN} characters or more."
    ),
    _baseline(
        "on-topic-news",
        rules.on_topic_news,
        "Switches if news shares an uncommon word stem with the first turn or with what is asked about.",
    ),
    Baseline(
        "bag-of-words",
        "Is told which turn to read, and switches if its words are like those of the other attributes' events.",
        bag_of_words,
    ),
)
