"""A method that was given as a function, as from a notebook."""

import inspect
from collections.abc import Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType

from eval_backend.methods.files import first_paragraph, method_name
from eval_backend.methods.method import Method, Prepare
from submissions.hashing import digest

DEPTH = 8


def method_of(function: Prepare) -> Method:
    inner = function.func if isinstance(function, partial) else function
    code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
    return Method(
        method_name(getattr(inner, "__name__", type(inner).__name__)),
        first_paragraph(inner.__doc__),
        function,
        {"code": digest(_parts(function, getattr(inner, "__module__", None), DEPTH))},
        file=code.co_filename if code else None,
        line=code.co_firstlineno if code else 0,
    )


def _parts(value: object, module: str | None, depth: int) -> Iterator[str]:
    """The code, and the values that it reads, since a prompt that is edited in another cell makes another method.

    Of other modules' functions and classes, only the names count.
    """
    inside: list[object] = []
    if isinstance(value, CodeType):
        inside = [value.co_code, value.co_names, *value.co_consts]
    elif isinstance(value, FunctionType) and value.__module__ == module:
        read = [value.__globals__[name] for name in _names_in(value.__code__) if name in value.__globals__]
        inside = [value.__code__, value.__defaults__, value.__kwdefaults__, _enclosed(value), *read]
    elif isinstance(value, MethodType):
        inside = [value.__func__, value.__self__]
    elif isinstance(value, partial):
        inside = [value.func, value.args, value.keywords]
    elif isinstance(value, type) and value.__module__ == module:
        own = [part for name, part in vars(value).items() if callable(part) or not name.startswith("__")]
        inside = [*value.__bases__, *own]
    elif isinstance(value, property):
        inside = [value.fget]
    elif not inspect.ismodule(value) and (wrapped := getattr(value, "__wrapped__", None)):
        inside = [wrapped]
    elif inspect.ismodule(value) or inspect.isroutine(value) or isinstance(value, type):
        yield getattr(value, "__qualname__", None) or getattr(value, "__name__", "")
    elif isinstance(value, Mapping):
        inside = [part for pair in value.items() for part in pair]
    elif isinstance(value, list | tuple):
        inside = list(value)
    elif isinstance(value, set | frozenset):
        inside = sorted(value, key=repr)
    elif type(value).__module__ == module and hasattr(value, "__dict__"):
        inside = [type(value), vars(value)]
    else:
        yield repr(value)
    yield f"{type(value).__name__} of {len(inside)}"
    for part in inside:
        # Only calls go round in circles. What is too deep counts by its text.
        deeper = depth - (not isinstance(value, CodeType))
        yield from _parts(part, module, deeper) if deeper >= 0 else [getattr(part, "__qualname__", None) or repr(part)]


def _enclosed(function: FunctionType) -> Mapping[str, object]:
    try:
        return inspect.getclosurevars(function).nonlocals
    except ValueError:  # a name that is not yet bound
        return {}


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
