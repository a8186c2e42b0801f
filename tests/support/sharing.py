"""What takes long to build is built by one of pytest's processes, for all."""

import os
import pickle

from filelock import FileLock


def built_once(tmp_path_factory, name, build):
    """What `build(folder)` returns. Nobody may change the folder afterwards."""
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"shared-{name}"
    result = home / "result.pickle"
    with FileLock(f"{home}.lock"):
        if not result.exists():
            (home / name).mkdir(parents=True, exist_ok=True)
            result.write_bytes(pickle.dumps(build(home / name)))
    return pickle.loads(result.read_bytes())
