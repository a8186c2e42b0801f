"""From what a user gave to a method, and whether it can take a suite's questions."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from eval_backend import plugins
from eval_backend.benchmarks import get_benchmark, working_benchmarks
from eval_backend.benchmarks.protocol import HasHistory, HasPlainModes
from eval_backend.methods.built_in import built_in, unchanged
from eval_backend.methods.files import method_in, method_name
from eval_backend.methods.functions import method_of
from eval_backend.methods.method import Method, Prepare
from eval_backend.methods.plugged_in import method_from
from submissions.errors import InputError, PrefboardError, pick_name
from submissions.records.method import NO_HISTORY, MethodCard, version_of
from submissions.records.run import SYSTEM
from submissions.records.suite import SuiteCard
from submissions.settings import Settings

Given = str | os.PathLike[str] | Prepare | None
log = logging.getLogger(__name__)


def find_method(given: Given, settings: Settings, system: str | None = None) -> Method | None:
    """A function, a file or an installed method's name. A system prompt is a method, and may join another."""
    method = None if given is None else _given(given, settings)
    if system is not None:
        if not isinstance(system, str) or not system.strip():
            raise InputError("--system needs the text of a system prompt.")
        if method:
            method = replace(method, name=f"{method.name}+{SYSTEM}", settings={**method.settings, SYSTEM: system})
        else:
            method = Method(SYSTEM, "A system prompt comes first.", unchanged, {SYSTEM: system})
    return method and replace(method, timeout_seconds=settings.method_timeout_seconds)


def installed_method(name: str, settings: Settings) -> Method:
    """Never a path, so that no visitor's choice can run a file that the operator did not install."""
    makers = _installed(settings)
    method = makers[pick_name(name, makers, "This machine has no method")]()
    return replace(method, timeout_seconds=settings.method_timeout_seconds)


def working_methods(settings: Settings) -> list[Method]:
    """An operator's file or a plug-in that fails is named in the log. An extra that is not installed is no fault."""
    working, ours = [], built_in()
    for name, make in _installed(settings).items():
        try:
            working.append(make())
        except PrefboardError as error:
            log.log(logging.DEBUG if name in ours else logging.WARNING, "%s", error)
    return working


def card_of(method: Method, suites: list[SuiteCard]) -> MethodCard:
    """Its refusals are by benchmark, so they leave out what one suite alone lacks."""
    working = working_benchmarks()
    cards = [card.model_copy(update={"has_history": True}) for card in suites if card.benchmark in working]
    refusals = {
        card.benchmark: {mode.name: why for mode in card.modes if (why := why_not(method, card, mode.name))}
        for card in cards
    }
    facts = {"name": method.name, "description": method.description, "needs_history": method.needs_history}
    return MethodCard.model_validate(facts | {"version": version_of(method.settings), "refusals": refusals})


def why_not(method: Method, card: SuiteCard, mode: str) -> str | None:
    benchmark = get_benchmark(card.benchmark)
    if method.needs_history and not (isinstance(benchmark, HasHistory) and card.has_history):
        return NO_HISTORY
    if isinstance(benchmark, HasPlainModes) and mode not in benchmark.plain_modes:
        return f"mode '{mode}' is a method itself. Use mode {' or '.join(benchmark.plain_modes)}"
    if method.needs_writing and card.modes[card.mode_names.index(mode)].needs_reward_head:
        return "it has the model write, which a reward model cannot do"
    return None


def _given(given: str | os.PathLike[str] | Prepare, settings: Settings) -> Method:
    if callable(given):
        return method_of(given)
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"A method is a name, a file or a function, and this is a {type(given).__name__}.")
    path = Path(given).expanduser()
    if isinstance(given, str) and path.suffix.lower() != ".py" and "/" not in given and os.sep not in given:
        return installed_method(given, settings)
    return method_in(path, settings.method_timeout_seconds)


def _installed(settings: Settings) -> dict[str, Callable[[], Method]]:
    folder = Path(settings.methods_folder).expanduser() if settings.methods_folder else None
    if folder and not folder.is_dir():
        log.warning("PREFBOARD_METHODS_FOLDER names %s, which is no folder.", folder)
    files = sorted(folder.glob("[!_.]*.py")) if folder else []
    ours = built_in()
    for path in files:
        if method_name(path.stem).casefold() in ours:
            log.warning("%s is not installed, since a built-in method has its name. Rename it.", path)
    theirs = {method_name(path.stem): partial(method_in, path, settings.method_timeout_seconds) for path in files}
    found = ours | {name: make for name, make in theirs.items() if name.casefold() not in ours}
    packaged = plugins.registered(plugins.METHODS, [name.casefold() for name in found])
    return found | {name: partial(method_from, entry) for name, entry in packaged.items()}
