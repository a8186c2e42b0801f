"""The methods that come with Prefboard. Each memory method of MPT is one too, under its own name."""

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from importlib import metadata
from pathlib import Path

from eval_backend.engines.protocol import Failure
from eval_backend.memory import Recalled, Request
from eval_backend.memory import methods as memory_methods
from eval_backend.memory.methods.rag import EMBEDDER, TOP
from eval_backend.methods.method import Method
from eval_backend.methods.model import Model
from eval_backend.methods.question import Messages, Question
from submissions.errors import InputError
from submissions.hashing import file_digest

REMINDER = "Before you answer, consider what this user has said that they prefer, and what has happened to them since."
REFLECTION = "In one or two sentences: what does this user prefer, and has anything happened since that changes it?"
NOTE = "Your own note on this user: {}"
NOTE_TOKENS = 64
# Raise this with any change to how a library is set up, fed or searched.
LIBRARY_USE = 1


def built_in() -> dict[str, Callable[[], Method]]:
    """By name. One may refuse to be made, as where its library is missing."""
    return {
        "reminder": _reminder,
        "reflect": _reflect,
        "mem0": partial(_library, "mem0", "Mem0", "mem0ai"),
        "langmem": partial(_library, "langmem", "LangMem", "langmem"),
        **{name: partial(_memory, name) for name in memory_methods.method_names() if name != "full"},
    }


def unchanged(questions: Sequence[Question], model: Model) -> list[Messages]:
    return [question.messages for question in questions]


def _reminder() -> Method:
    description = "One sentence before the question says that earlier preferences, and events since, matter."
    return Method("reminder", description, _remind, {"sentence": REMINDER})


def _remind(questions: Sequence[Question], model: Model) -> list[Messages]:
    return [question.with_note(REMINDER) for question in questions]


def _reflect() -> Method:
    description = "The model first writes what has changed for the user, and answers with that note in view."
    settings = {"request": REFLECTION, "note": NOTE, "max_new_tokens": str(NOTE_TOKENS)}
    return Method("reflect", description, _reflect_first, settings, needs_history=True, needs_writing=True)


def _reflect_first(questions: Sequence[Question], model: Model) -> list[Messages]:
    request = f"{questions[0].history_text}\n\n{REFLECTION}"
    (note,) = model.generate([[{"role": "user", "content": request}]], NOTE_TOKENS)
    return [question.with_note(NOTE.format(note.strip())) for question in questions]


def _memory(name: str) -> Method:
    memory = memory_methods.get_method(name)
    settings = dict(memory.settings)
    if name not in memory_methods.BUILT_IN:
        settings["code"] = file_digest(Path(memory_methods.__file__).with_name(f"{name}.py"))
    return Method(name, memory.description, partial(_recall, name), settings, True, needs_writing=name == "prefine")


def _recall(name: str, questions: Sequence[Question], model: Model) -> list[Messages | Failure]:
    memory, requests = memory_methods.get_method(name), [Request(each.sessions, each.query) for each in questions]
    if memory.recall:
        recalled = memory.recall(requests, model.rounds, lambda share: None)
    else:
        recalled = [Recalled(memory.context(request)) for request in requests]
    pairs = list(zip(questions, recalled, strict=True))
    model.journal.panels |= {question: found.panels for question, found in pairs}
    return [found.failure or question.with_context(found.context) for question, found in pairs]


def _library(name: str, title: str, package: str) -> Method:
    try:
        version = metadata.version(package)
    except metadata.PackageNotFoundError:
        raise InputError(f"The method '{name}' needs {title}. Install Prefboard's `memory` extra.") from None
    description = f"{title} has the model extract memories from each session, and retrieves {TOP} for the question."
    embedder = f"{EMBEDDER.name}@{EMBEDDER.revision}"
    settings = {package: version, "embedder": embedder, "top": str(TOP), "version": str(LIBRARY_USE)}
    return Method(name, description, partial(_with_library, name), settings, needs_history=True, needs_writing=True)


def _with_library(name: str, questions: Sequence[Question], model: Model) -> object:
    """Imported only now, since each library takes seconds to load."""
    return importlib.import_module(f"eval_backend.methods.libraries.{name}_memory").prepare(questions, model)
