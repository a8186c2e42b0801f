"""A method that someone wrote as one Python file."""

import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from eval_backend.methods.method import Method
from eval_backend.methods.turns import Turn, take_turns
from submissions.errors import InputError
from submissions.hashing import digest

MOST_BYTES = 1_000_000
_MODULE = "prefboard_method"


def method_in(path: Path, timeout_seconds: float) -> Method:
    """Runs the file once, so that its faults show before any model loads."""
    source, file = _source_of(path), str(path)
    unread = Method(method_name(path.stem), "", partial(_prepare, source, file), file=file, line=1)
    turn = Turn(replace(unread, timeout_seconds=timeout_seconds), "as it was loaded", lambda _: _run(source, file))
    take_turns([turn], None, lambda share: None)
    module = turn.result
    if not callable(prepare := getattr(module, "prepare", None)):
        raise InputError(f"{path} has no function `prepare(questions, model)`. Add one that returns a chat for each.")
    method = declared_in(module, replace(unread, description=first_paragraph(prepare.__doc__)))
    line = getattr(getattr(prepare, "__code__", None), "co_firstlineno", 1)
    return replace(method, settings={**method.settings, "code": digest([source])}, line=line)


def declared_in(module: ModuleType, method: Method) -> Method:
    """With what its module says of it, and no other settings."""
    if not isinstance(declared := getattr(module, "SETTINGS", {}), Mapping):
        raise InputError(f"SETTINGS in {module.__file__} must be a dictionary.")
    return replace(
        method,
        description=first_paragraph(module.__doc__) or method.description,
        settings={f"setting {name}": str(value) for name, value in declared.items()},
        needs_history=bool(getattr(module, "NEEDS_HISTORY", False)),
    )


def method_name(given: str) -> str:
    """Without the signs that part a model's name from its commit, precision and method."""
    return re.sub(r"[^\w.-]+", "-", given).strip("-")[:64] or "method"


def first_paragraph(text: str | None) -> str:
    return " ".join((text or "").strip().partition("\n\n")[0].split())


def _source_of(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is larger than a method may be, {MOST_BYTES:,} bytes.")
        source = decode_source(path.read_bytes())
        _compiled(source, str(path))
    except OSError as error:
        raise InputError(f"The method {path} cannot be read: {error.strerror}.") from None
    except SyntaxError as error:
        if error.lineno:
            raise InputError(f"{path}, line {error.lineno}, is not valid Python: {error.msg}.") from None
        raise InputError(f"{path} is not Python in UTF-8 ({error.msg}). Save it as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"{path} is not Python in UTF-8 ({error}). Save it as UTF-8.") from None
    return source


@lru_cache(maxsize=8)
def _compiled(source: str, file: str) -> CodeType:
    return compile(source, file, "exec", dont_inherit=True)


def _run(source: str, file: str) -> ModuleType:
    # Registered, since dataclasses and pydantic look a class's module up.
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = file
    exec(_compiled(source, file), vars(module))
    return module


def _prepare(source: str, file: str, questions: Any, model: Any) -> Any:
    """The file runs anew for each user, so that nothing in its globals passes from one to the next."""
    return _run(source, file).prepare(questions, model)
