import shutil
from pathlib import Path

import pytest

from eval_backend.suites.importing import import_files
from tests.support.published_outputs import write_published


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """Read it; never change it."""
    return write_published(tmp_path_factory.mktemp("published"))


@pytest.fixture
def samples(tmp_path):
    """Copies of four small invented files: probe, natural, think, and the verdicts on think."""
    folder = shutil.copytree(Path(__file__).parent / "invented", tmp_path / "samples")
    endings = {
        "probe": "prefill__sample",
        "natural": "natural_judged",
        "think": "on__sample",
        "judged": "sample_judged",
    }
    return {name: next(folder.glob(f"*{ending}.csv")) for name, ending in endings.items()}


@pytest.fixture
def outputs(store, settings):
    return lambda *paths, **options: import_files(store, settings, "event-outputs", paths, **options)


@pytest.fixture
def annotation(store, settings, published):
    folder = published.folder / "annotation"

    def run(form=folder / "annotator_A_completed.csv", key=folder / "answer_key.json", **options):
        return import_files(store, settings, "event-annotation", [form], key=key, **options)

    return run
