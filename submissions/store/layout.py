"""What makes a folder or a repository a store."""

import json
from pathlib import Path

from submissions.errors import StoreError

FORMAT_VERSION = 1
MARKER = "prefboard.json"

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
FIRST_FILES = {MARKER: json.dumps({"format": FORMAT_VERSION}), "README.md": DATASET_CARD}


def check_format(root: Path, location: str) -> None:
    try:
        version = int(json.loads((root / MARKER).read_bytes())["format"])
    except (ValueError, KeyError, TypeError, OverflowError):
        raise StoreError(f"{location}/{MARKER} is damaged. It should read {FIRST_FILES[MARKER]}.") from None
    if version > FORMAT_VERSION:
        raise StoreError(
            f"The store {location} has format {version}, and this release reads up to format {FORMAT_VERSION}. "
            "Upgrade Prefboard."
        )
