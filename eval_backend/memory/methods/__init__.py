"""One file for each memory method, which holds a `METHOD` and gives it its name."""

import importlib
import logging
import pkgutil

from eval_backend.memory.method import Method
from submissions.errors import InputError, pick_name

BUILT_IN = ("full", "none", "prefine", "rag")
log = logging.getLogger(__name__)


def method_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))


def working_methods() -> dict[str, Method]:
    """By name. Each of the others is named in the log."""
    working = {}
    for name in method_names():
        try:
            working[name] = get_method(name)
        except InputError as error:
            log.warning("%s", error)
    return working


def get_method(name: str) -> Method:
    try:
        module = importlib.import_module(f"{__name__}.{name}")
    except Exception as error:
        pick_name(name, method_names(), "This machine has no memory method")
        raise InputError(f"The memory method '{name}' cannot be loaded. {type(error).__name__}: {error}") from error
    method = getattr(module, "METHOD", None)
    if not isinstance(method, Method):
        raise InputError(f"{module.__file__} has no `METHOD = Method(...)`. Add one, or start its name with _.")
    return method
