"""The full fault trials: `python -m tests.faults [NAME]...`. It stops at the first that fails."""

import json
import sys
import tempfile
import time
from functools import partial

from tests.faults.crowd import crowd, storm
from tests.faults.damage import DAMAGES, damage
from tests.faults.interruptions import interrupt
from tests.support.sites import KINDS, site_of

TRIALS = {
    "kills": (KINDS, partial(interrupt, fault="kill", times=100)),
    "crowd": (KINDS, partial(crowd, workers=8, jobs=200)),
    "storm": (["hub"], partial(storm, workers=4, jobs=60, share=0.4)),
    "full-disk": (KINDS, partial(interrupt, fault="full disk", times=30)),
    "damage": (KINDS, partial(damage, kinds=DAMAGES)),
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - TRIALS.keys():
        sys.exit(f"There is no trial {', '.join(unknown)}. Choose from: {', '.join(TRIALS)}.")
    for name in sys.argv[1:] or TRIALS:
        kinds, trial = TRIALS[name]
        for kind in kinds:
            began = time.monotonic()
            with tempfile.TemporaryDirectory() as folder, site_of(kind, folder) as site:
                found = trial(site.with_tiny_suite())
            print(f"{name}, {kind}: passed in {time.monotonic() - began:.0f} s. {json.dumps(found)}", flush=True)
