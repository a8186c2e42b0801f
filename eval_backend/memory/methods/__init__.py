"""One file for each memory method, which holds a `METHOD` and gives it its name."""

import importlib
import pkgutil

from eval_backend.memory.method import Method
from submissions.errors import InputError


def method_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))


def get_method(name: str) -> Method:
    module = importlib.import_module(f"{__name__}.{name}")
    method = getattr(module, "METHOD", None)
    if not isinstance(method, Method):
        raise InputError(f"{module.__file__} has no `METHOD = Method(...)`. Add one, or start its name with _.")
    return method
