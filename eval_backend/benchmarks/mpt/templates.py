"""The dialogues that ask a context-guided question."""

from collections.abc import Iterable, Sequence
from typing import Any

from eval_backend.benchmarks.mpt.calls import stored_call
from eval_backend.benchmarks.mpt.records import Template, checked
from submissions.errors import InputError


def templates_by_domain(value: Any, source: str) -> dict[str, list[Template]]:
    """From either layout: a list of templates, or lists under the names of their domains."""
    if isinstance(value, dict):
        return checked(dict[str, list[Template]], value, source)
    by_domain: dict[str, list[Template]] = {}
    for number, template in enumerate(checked(list[Template], value, source), start=1):
        names = [*(place.domain for place in template.target), *(stored_call(text).name for text in template.api_call)]
        if not any(names):
            raise InputError(f"{source}, record {number}: neither 'target' nor 'api_call' names its domain.")
        by_domain.setdefault(next(filter(None, names)), []).append(template)
    return by_domain


def closest(templates: Sequence[Template], slots: Iterable[str]) -> Template:
    """The one that targets most of these slots, and the first on a tie."""
    wanted = set(slots)
    return max(templates, key=lambda template: len(wanted & {place.slot for place in template.target}))


def dialogue_of(template: Template) -> str:
    return "\n".join(f"{turn.role}: {turn.message}" for turn in template.query)


def stated_in(template: Template) -> dict[str, str]:
    return stored_call(template.api_call[0]).first_values() if template.api_call else {}
