"""What makes a folder or a repository a store."""

import json
from pathlib import Path

from submissions.errors import StoreError
from submissions.store.damage import note_damage

FORMAT_VERSION = 1
MARKER = "prefboard.json"
MARKER_TEXT = json.dumps({"format": FORMAT_VERSION})

DATASET_CARD = """\
---
configs:
- config_name: scores
  default: true
  data_files: runs/*/score.parquet
- config_name: rows
  data_files: runs/*/rows.parquet
---
# Prefboard results

`scores` has one row for each run. `rows` has one for each item of each run.
"""
FIRST_FILES = {MARKER: MARKER_TEXT, "README.md": DATASET_CARD}


def check_format(root: Path, location: str) -> None:
    """Refuses a newer format. A store whose marker is damaged can still be read."""
    try:
        version = int(json.loads((root / MARKER).read_bytes())["format"])
    except (ValueError, KeyError, TypeError, OverflowError):
        note_damage(root / MARKER, f"It should read {MARKER_TEXT}. Until it does, the store is read-only")
        return
    if version > FORMAT_VERSION:
        raise StoreError(
            f"The store {location} has format {version}, and this release reads up to format {FORMAT_VERSION}. "
            "Upgrade Prefboard."
        )
