import pytest

from eval_backend.suites.fetching import OfficialFetcher
from submissions.store.suites import Suites
from tests.support.imported_results import shown_runs

DATASET = "Znreza/event-to-preference-inference"


def published_notices(fetcher):
    return [notice for notice in fetcher.notices() if "event-published" in notice]


def test_a_new_store_gets_the_published_results_once(hub, store, settings, published, monkeypatch):
    hub.add_dataset(DATASET, published.folder)
    fetcher, seen, answer = OfficialFetcher(store, settings), [], hub.answer
    monkeypatch.setattr(hub, "answer", lambda path: (seen.extend(published_notices(fetcher)), answer(path))[1])
    fetcher.fetch()
    runs = shown_runs(store)
    assert all(runs[key].summary.score == pytest.approx(published.score(*key)) for key in published.marks)
    assert runs["annotator A", "generate"].manifest.kind == "human"
    assert all(item.marks for item in Suites(store).items(Suites(store).get("event-published"), "test"))
    assert any("(file 3 of 18)" in notice for notice in seen) and published_notices(fetcher) == []
    unwanted = ("phase0_fmt.csv", "phase1_gen.csv", "natural_qwen.csv", "t2_full.csv")
    assert not any(path.endswith(unwanted) for path in hub.paths)
    hub.paths.clear()
    OfficialFetcher(store, settings).fetch()
    assert not any(DATASET in path for path in hub.paths)


def test_offline_the_notice_says_what_is_missing(hub, store, settings, outputs, annotation, samples):
    hub.outage = 503
    fetcher = OfficialFetcher(store, settings)
    fetcher.fetch()
    (notice,) = published_notices(fetcher)
    assert all(part in notice for part in ("HTTP 503", "import event-outputs", "import event-annotation"))
    annotation()
    (notice,) = published_notices(fetcher)
    assert "import event-outputs" in notice and "annotation" not in notice
    outputs(samples["probe"])
    assert published_notices(fetcher) == []


def test_a_bad_file_is_named_without_a_local_path_and_tried_again(hub, store, settings, samples, tmp_path):
    folder = tmp_path / "dataset/model_outputs/forced_choice_probe"
    folder.mkdir(parents=True)
    (folder / "probe.csv").write_text(samples["probe"].read_text().replace("0.906287", "lots"))
    hub.add_dataset(DATASET, tmp_path / "dataset")
    fetcher = OfficialFetcher(store, settings)
    fetcher.fetch()
    (notice,) = published_notices(fetcher)
    assert "probe.csv, row 2, column 'ab_mass'" in notice and str(hub.home) not in notice
    samples["probe"].replace(folder / "probe.csv")
    hub.add_dataset(DATASET, tmp_path / "dataset")
    fetcher.fetch()
    assert ("example-org/invented-model", "probe") in shown_runs(store)
