"""What a Space has installed, and how to make this environment look like it."""

from importlib.metadata import PackageNotFoundError, packages_distributions, requires

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

# What a Space's build adds to requirements.txt.
GRADIO = "gradio[oauth,mcp]"
_HOOK = """\
import sys
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder)]
for name in {hidden!r}:
    sys.modules.setdefault(name, None)
"""


def pulled_in(requirements):
    """The names of the installed distributions that these lead to."""
    seen, waiting = set(), [Requirement(line) for line in requirements]
    while waiting:
        wanted = waiting.pop()
        for extra in ("", *wanted.extras):
            if (key := (canonicalize_name(wanted.name), extra)) in seen:
                continue
            try:
                needs = map(Requirement, requires(wanted.name) or [])
            except PackageNotFoundError:
                continue
            seen.add(key)
            waiting += [need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen}


def write_hiding_hook(folder, requirements):
    """With `folder` on PYTHONPATH, no other library can be imported, and neither can the checkout."""
    allowed = {"prefboard", *pulled_in([*requirements, GRADIO])}
    owners = packages_distributions().items()
    hidden = [module for module, names in owners if not allowed & set(map(canonicalize_name, names))]
    (folder / "sitecustomize.py").write_text(_HOOK.format(hidden=hidden))
    return hidden
