"""What one machine has installed, or has broken, takes nothing from the others on its store."""

import sys

import pytest

from eval_backend.benchmarks import get_benchmark
from eval_backend.memory import methods
from eval_backend.running.runner import Runner
from eval_backend.suites.catalog import prepare_suites
from eval_backend.suites.fetching import OfficialFetcher
from eval_backend.suites.importing import find_importer, import_files
from leaderboard import answers
from leaderboard.queries.board import Board
from submissions.errors import PrefboardError
from submissions.store.suites import Suites
from tests.support.boards import assignment_of
from tests.support.event_files import SAMPLE
from tests.support.queueing import OWL
from tests.support.scripted_engine import ScriptedEngine
from tests.support.units import installed_units

METHOD = "from eval_backend.memory import Method\nMETHOD = Method('Nothing.', context=lambda request: 'Nothing.')"


def test_a_mode_of_one_machine_changes_no_card_and_its_runs_stay_in_view(store, settings, tmp_path, monkeypatch):
    monkeypatch.setattr("eval_backend.benchmarks.mpt.generator.USERS", 2)
    prepare_suites(store, "mpt-open")
    (file,) = (store.root / "suites").glob("*/card.json")
    card = file.read_bytes()
    (tmp_path / "latest.py").write_text(METHOD)
    with monkeypatch.context() as installed:
        installed.setattr(methods, "__path__", [*methods.__path__, str(tmp_path)])
        prepare_suites(store, "mpt-open")
        run = Runner(OWL, ScriptedEngine(), 500).run(assignment_of(store, "mpt-open", "lite", "latest"))
    del sys.modules[f"{methods.__name__}.latest"]

    monkeypatch.setattr(methods, "method_names", lambda: ["full"])
    prepare_suites(store, "mpt-open")
    assert file.read_bytes() == card and {"latest", "rag"} <= set(Suites(store).get("mpt-open").mode_names)
    with pytest.raises(PrefboardError, match="This machine has no memory method 'latest'"):
        get_benchmark("mpt").decoding("latest")
    # The first release kept no list of such modes.
    store.remove(store.root / "modes")
    for mode in (None, "latest"):
        assert run.id in [row["run"] for row in answers.scores(Board(store, settings), "mpt-open", "lite", mode)]


def test_a_benchmark_that_fails_to_import_is_named_and_the_rest_work(store, settings, tmp_path, caplog, cli):
    with installed_units(tmp_path, {"import random": "import a_library_that_is_missing"}):
        assert cli(settings, "suites", "add", "event", "--from", SAMPLE).status == 0
        prepare_suites(store, "event")
        assert find_importer("PEV-predictions")[0] == "pev-predictions" and OfficialFetcher(store, settings).notices()
        with pytest.raises(PrefboardError, match=r"'units' cannot be loaded.*a_library_that_is_missing"):
            get_benchmark("units")
    assert caplog.text.count("The benchmark 'units' cannot be loaded") == caplog.text.count("cannot be loaded") == 1


def test_a_benchmark_brings_its_own_import_formats(store, settings, tmp_path):
    formats = '    import_formats = {"units-outputs": "importer:read", "units-broken": "absent:read"}\n'
    with installed_units(tmp_path, {"    access = None\n": f"    access = None\n{formats}"}) as folder:
        (folder / "importer.py").write_text("def read(job):\n    return job.paths")
        assert import_files(store, settings, "units-outputs", [SAMPLE]) == [SAMPLE]
        with pytest.raises(PrefboardError, match=r"'units' \(absent\) cannot be loaded"):
            import_files(store, settings, "units-broken", [SAMPLE])
