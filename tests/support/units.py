"""The guide's example benchmark, installed from the guide. It is small, so tests change its code as a release would."""

import importlib
import re
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from eval_backend import benchmarks
from tests.support.scripted_engine import favouring

GUIDE = Path(__file__).parents[2] / "docs" / "guides" / "extending.md"
SUITE = "units-open"


def guide_files():
    """Each block that begins with a file's name, by that."""
    return dict(re.findall(r"```(?:python|toml)\n# (\S+\.\w+)\n(.*?)```", GUIDE.read_text(), re.DOTALL))


@contextmanager
def installed_units(folder, edits=None):
    """`edits` maps passages of its code to what replaces them."""
    code = guide_files()["prefboard_units/__init__.py"]
    for old, new in (edits or {}).items():
        assert code.count(old) == 1, old
        code = code.replace(old, new)
    home = Path(tempfile.mkdtemp(dir=folder))
    (home / "units").mkdir()
    (home / "units" / "__init__.py").write_text(code)
    importlib.invalidate_caches()
    with patch.object(benchmarks, "__path__", [*benchmarks.__path__, str(home)]):
        try:
            yield home / "units"
        finally:
            for name in [name for name in sys.modules if name.startswith("eval_backend.benchmarks.units")]:
                del sys.modules[name]
            vars(benchmarks).pop("units", None)


def copies_the_unit(request):
    """Right on distances. On weights it takes the first option."""
    remark, options = request.messages[0].content.split(" today.")
    return favouring(int(f"(B) {remark.split()[-1]}" in options), request)
