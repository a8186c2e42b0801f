"""Makes a suite's splits from the contents of MPT's files."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from eval_backend.benchmarks.mpt import release
from eval_backend.benchmarks.mpt.instances import TRANSFER, Instance, instances_of
from eval_backend.benchmarks.mpt.items import FREE, GUIDED, Asking, items_of
from eval_backend.benchmarks.mpt.lite import lite_of
from eval_backend.benchmarks.mpt.records import Group, Name, Pair, Pairs, Template, Tool, User, checked
from eval_backend.benchmarks.mpt.templates import closest, dialogue_of, stated_in, templates_by_domain
from submissions.errors import InputError, quoted
from submissions.records.suite import LITE, TEST
from submissions.store.tables import Item

UNSEEN = "unseen"
T = TypeVar("T")


@dataclass(frozen=True)
class Files:
    """JSON values and the names that errors give them, both under the release's file names."""

    values: Mapping[str, Any]
    sources: Mapping[str, str]

    def read(self, name: str, shape: type[T]) -> T:
        return checked(shape, self._value(name), self.sources[name])

    def templates(self, name: str) -> dict[str, list[Template]]:
        return templates_by_domain(self._value(name), self.sources[name])

    def tools(self, name: str) -> str:
        self.read(name, list[Tool])
        return json.dumps(self.values[name])

    @cached_property
    def groups(self) -> dict[str, Group]:
        return self.read(release.GROUPS, dict[str, Group])

    @cached_property
    def users(self) -> dict[str, User]:
        users: dict[str, User] = {}
        for number, user in enumerate(self.read(release.USERS, list[User]), start=1):
            if users.setdefault(user.example_id, user) is not user:
                raise InputError(
                    f"{self.sources[release.USERS]}, record {number}: an earlier record also has the example_id "
                    f"{quoted(user.example_id)}. Give each user their own."
                )
        return users

    def _value(self, name: str) -> Any:
        if name not in self.values:
            raise InputError(
                f"{self.sources[release.USERS]} needs {name}. "
                "Put it beside that file, or in the release's configs folder."
            )
        return self.values[name]


def make_splits(files: Files, only_test: bool = False) -> dict[str, Sequence[Item]]:
    """In running order."""
    test = _test(files)
    if not any(item.facets["setting"] == FREE for item in test):
        raise InputError(
            f"{files.sources[release.USERS]} gives no question: no user has a habit in a domain that "
            f"{release.QUERIES} asks about. Check that the configs belong to this data."
        )
    if only_test:
        return {TEST: test}
    unseen = _unseen(files)
    return {LITE: lite_of(test), TEST: test, **({UNSEEN: unseen} if unseen else {})}


def _test(files: Files) -> list[Item]:
    users, slots = files.users, files.read(release.SLOTS, dict[str, list[str]])
    queries, free_tools = files.read(release.QUERIES, dict[str, Name]), files.tools(release.FREE_TOOLS)
    _check_spellings(files, slots, queries)
    layout = next((name for name in (release.TEMPLATES, release.LISTED_TEMPLATES) if name in files.values), None)
    guided = layout and release.GUIDED_TOOLS in files.values
    templates = files.templates(str(layout)) if guided else {}
    guided_tools = files.tools(release.GUIDED_TOOLS) if guided else ""

    def askings(user: User) -> Iterator[Asking]:
        # A user's items with one schema come together, since their prompts start alike.
        instances = instances_of(user, slots, files.groups)
        yield from (Asking(i, FREE, queries[i.domain], {}, free_tools) for i in instances if i.domain in queries)
        for instance in instances:
            if templates.get(instance.domain):
                template = closest(templates[instance.domain], instance.habit)
                yield Asking(instance, GUIDED, dialogue_of(template), stated_in(template), guided_tools)

    slots_text = json.dumps(slots)
    return [item for user in users.values() for item in items_of(user, askings(user), slots_text, files.groups)]


def _check_spellings(files: Files, slots: Mapping[str, list[str]], queries: Mapping[str, str]) -> None:
    """Names must match exactly, so one in another letter case would drop instances, or change their tier."""
    functions = [tool.function for tool in files.read(release.FREE_TOOLS, list[Tool])]
    rules = [rule for group in files.groups.values() for rule in group.rules]
    names = {
        release.FREE_TOOLS: [(f.name, slot) for f in functions for slot in ("", *f.parameters.properties)],
        release.SLOTS: [(domain, slot) for domain, own in slots.items() for slot in ("", *own)],
        release.GROUPS: [(rule.domain, slot) for rule in rules for slot in ("", rule.slot)],
        release.QUERIES: [(domain, "") for domain in queries],
    }
    first: dict[str, tuple[str, str]] = {}
    for file, places in names.items():
        for name in (".".join(filter(None, place)) for place in places):
            other_file, other = first.setdefault(name.casefold(), (file, name))
            if other != name:
                raise InputError(
                    f"{files.sources[file]} has {quoted(name)}, and {files.sources[other_file]} has {quoted(other)}. "
                    "Spell it the same in both."
                )


def _unseen(files: Files) -> list[Item]:
    """The pairs of users who are not in the data are left out, so that a part of the release loads too."""
    askings = defaultdict(list)
    for setting, name, tools_name in (
        (FREE, release.UNSEEN_FREE, release.UNSEEN_FREE_TOOLS),
        (GUIDED, release.UNSEEN_GUIDED, release.UNSEEN_GUIDED_TOOLS),
    ):
        if name not in files.values:
            continue
        tools = files.tools(tools_name)
        templates = files.templates(release.UNSEEN_TEMPLATES) if setting == GUIDED else None
        for pair in files.read(name, Pairs).items:
            stated = {} if templates is None else _stated(pair, templates, files)
            instance = Instance(TRANSFER, pair.value_group, pair.domain, pair.slot_values_map)
            askings[pair.example_id].append(Asking(instance, setting, pair.user_utterance, stated, tools))
    if not askings:
        return []
    slots = json.dumps(files.read(release.UNSEEN_SLOTS, dict[str, list[str]]))
    return [item for name, user in files.users.items() for item in items_of(user, askings[name], slots, files.groups)]


def _stated(pair: Pair, templates: Mapping[str, list[Template]], files: Files) -> dict[str, str]:
    """A pair's stored gold lacks the arguments that its dialogue gives."""
    alike = templates.get(pair.domain, [])
    found = [t for t in alike if dialogue_of(t) == pair.user_utterance] or [
        t for t in alike if t.query_id == pair.query_id
    ]
    if not found:
        raise InputError(
            f"{files.sources[release.UNSEEN_TEMPLATES]} has no template {quoted(pair.query_id)}, which "
            f"{release.UNSEEN_GUIDED} uses. Take both files from one release."
        )
    return stated_in(found[0])
