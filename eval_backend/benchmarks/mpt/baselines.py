"""Rules that guess, copy or count. Each is given the function, and the arguments that the request states."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from eval_backend.benchmarks.choices import seed_from
from eval_backend.benchmarks.classifier import Example, HeldOutClassifier
from eval_backend.benchmarks.mpt.calls import stored_call, write_call
from eval_backend.benchmarks.mpt.guessing import listed_values
from eval_backend.benchmarks.mpt.items import preference_slots
from eval_backend.benchmarks.mpt.questions import question_of
from eval_backend.benchmarks.mpt.scoring import score_reply
from eval_backend.benchmarks.protocol import Baseline
from eval_backend.engines.text import read_reply
from submissions.store.tables import Item, Row

# The values that each (function, slot) has had, oldest first.
Past = dict[tuple[str, str], list[str]]
Picks = dict[tuple[str, str], str]
Pick = Callable[[list[str]], str]


def no_preference(items: Sequence[Item]) -> list[Row]:
    return _rows(items, lambda item: {})


def at_random(items: Sequence[Item]) -> list[Row]:
    def guesses(item: Item) -> Picks:
        return {
            (item.data["domain"], slot): values[seed_from(f"{item.twins}/{slot}") % len(values)]
            for slot, values in listed_values(item).items()
        }

    return _rows(items, guesses)


def last_value(items: Sequence[Item]) -> list[Row]:
    return _from_own_past(items, lambda values: values[-1])


def user_commonest(items: Sequence[Item]) -> list[Row]:
    return _from_own_past(items, _commonest)


def overall_commonest(items: Sequence[Item]) -> list[Row]:
    picks = _picks(_one_per_user(items).values(), _commonest)
    return _rows(items, lambda item: picks)


def bag_of_words(items: Sequence[Item]) -> list[Row]:
    """A user's words are their past arguments, and a label is all the preference arguments of a gold call."""
    words = {
        user: frozenset(f"{slot}={value}" for (_, slot), values in _past([item]).items() for value in values)
        for user, item in _one_per_user(items).items()
    }
    examples = defaultdict(list)
    for item in items:
        label = json.dumps(sorted((slot, values[0]) for slot, values in item.data["habit"].items()))
        examples[item.data["domain"]].append(Example(item.cluster, words[item.cluster], label))
    classifiers = {domain: HeldOutClassifier(own) for domain, own in examples.items()}

    def likeliest(item: Item) -> Picks:
        scores = classifiers[item.data["domain"]].scores(item.cluster, words[item.cluster])
        label = max(scores, key=scores.__getitem__, default="[]")
        return {(item.data["domain"], slot): value for slot, value in json.loads(label)}

    return _rows(items, likeliest)


def _commonest(values: list[str]) -> str:
    """The latest on a tie."""
    return Counter(reversed(values)).most_common(1)[0][0]


def _from_own_past(items: Sequence[Item], pick: Pick) -> list[Row]:
    picks = {user: _picks([item], pick) for user, item in _one_per_user(items).items()}
    return _rows(items, lambda item: picks[item.cluster])


def _one_per_user(items: Sequence[Item]) -> dict[str, Item]:
    return {item.cluster: item for item in items}


def _picks(users: Iterable[Item], pick: Pick) -> Picks:
    return {key: pick(values) for key, values in _past(users).items()}


def _past(users: Iterable[Item]) -> Past:
    past: Past = defaultdict(list)
    for item in users:
        for call in (stored_call(text) for session in question_of(item).sessions for text in session.calls):
            for slot, value in call.arguments:
                past[call.name, slot].append(value)
    return past


def _rows(items: Sequence[Item], picks_for: Callable[[Item], Picks]) -> list[Row]:
    rows, scored = [], dict[tuple[str, str, str], Row]()
    for item in items:
        domain, picks = item.data["domain"], picks_for(item)
        copied = {
            slot: picks[domain, slot] for slot in preference_slots(item).get(domain, ()) if (domain, slot) in picks
        }
        stated = {slot: values[0] for slot, values in item.data["gold"].items() if slot not in item.data["habit"]}
        reply = write_call(domain, (copied | stated).items())
        # Many users share a gold call and a reply.
        if (key := (item.facets["setting"], item.gold, reply)) not in scored:
            scored[key] = score_reply(item, read_reply(reply))
        rows.append(replace(scored[key], id=item.id))
    return rows


_GIVEN = "It is given the function, and the arguments that the request states."
BASELINES = (
    Baseline("no-preference", f"Fills no preference argument. {_GIVEN}", no_preference),
    Baseline("random", f"Gives each preference argument one of its listed values, at random. {_GIVEN}", at_random),
    Baseline("last-value", f"Repeats the user's last value for each preference argument. {_GIVEN}", last_value),
    Baseline(
        "user-commonest", f"Gives each preference argument the user's commonest value for it. {_GIVEN}", user_commonest
    ),
    Baseline(
        "overall-commonest",
        f"Gives each preference argument its commonest value over all the split's users. {_GIVEN}",
        overall_commonest,
    ),
    Baseline(
        "bag-of-words",
        f"Learns from the other users' gold calls which past arguments go with which call. {_GIVEN}",
        bag_of_words,
    ),
)
