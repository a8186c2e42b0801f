"""A method that an installed package registers: a module with `prepare`, or such a function."""

import sys
from dataclasses import replace
from importlib.metadata import EntryPoint
from pathlib import Path

from eval_backend import plugins
from eval_backend.methods.files import declared_in
from eval_backend.methods.functions import method_of
from eval_backend.methods.method import Method
from submissions.hashing import file_digest


def method_from(entry: EntryPoint) -> Method:
    """Its package's version stands for the code that its own module does not hold."""
    loaded = plugins.load(entry)
    if not callable(prepare := getattr(loaded, "prepare", loaded)):
        raise plugins.BrokenPlugin(entry, "It has no function `prepare(questions, model)`.")
    module = sys.modules[entry.module]
    method = declared_in(module, replace(method_of(prepare), name=entry.name))
    source = {"module": file_digest(Path(module.__file__))} if module.__file__ else {}
    return replace(method, settings={**method.settings, "package": plugins.package_of(entry), **source})
