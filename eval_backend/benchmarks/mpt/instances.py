"""What a user is to be asked: the three tiers, from the answer key in their record."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from eval_backend.benchmarks.mpt.calls import stored_call
from eval_backend.benchmarks.mpt.records import Group, Rule, User

RECALL, INDUCTION, TRANSFER = TIERS = ("recall", "induction", "transfer")
NO_GROUP = "none"

# The values that each slot accepts.
Accepted = dict[str, list[str]]


class Instance(NamedTuple):
    tier: str
    group: str
    domain: str
    habit: Accepted


def instances_of(user: User, slots: Mapping[str, Sequence[str]], groups: Mapping[str, Group]) -> list[Instance]:
    found = [*_recalled(user, slots), *_inferred(user, groups)]
    return sorted((instance for instance in found if instance.habit), key=lambda instance: TIERS.index(instance.tier))


def _recalled(user: User, slots: Mapping[str, Sequence[str]]) -> Iterator[Instance]:
    for call in map(stored_call, user.api_calls):
        habit = {slot: [value] for slot, value in call.first_values().items() if slot in slots.get(call.name, ())}
        yield Instance(RECALL, NO_GROUP, call.name, habit)


def _inferred(user: User, groups: Mapping[str, Group]) -> Iterator[Instance]:
    for leaning in user.api_calls_pref:
        rules = groups[leaning.value_group].rules if leaning.value_group in groups else []
        for domain in sorted({rule.domain for rule in rules}):
            seen = {place.slot for place in leaning.evidence if place.domain == domain}
            habit = _accepted(rule for rule in rules if rule.domain == domain and (rule.slot in seen or not seen))
            yield Instance(INDUCTION if seen else TRANSFER, leaning.value_group, domain, habit)


def _accepted(rules: Iterable[Rule]) -> Accepted:
    accepted: Accepted = {}
    for rule in rules:
        if rule.value not in accepted.setdefault(rule.slot, []):
            accepted[rule.slot].append(rule.value)
    return accepted
