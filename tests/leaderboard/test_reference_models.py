"""`submit --reference`, and the link from a published row to its rerun."""

from types import SimpleNamespace

from eval_backend.benchmarks.mpt import published as mpt
from eval_backend.benchmarks.pev import published as pev
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.queries.reruns import Reruns
from leaderboard.web.rendering import render_page
from submissions.models.reference import REFERENCE_MODELS, behind_published_name
from submissions.queue.requests import Queue
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.boards import assignment_of, model, run_probe
from tests.support.small_suites import SMALL_SUITE, add_small_suite


def test_each_model_is_queued_or_refused_with_its_own_reason(cli, store, settings, small_suite, hub):
    for name, recipe in {"pev-open": "generated", "rpr-open": "generated", "pev": None, "rpr": None}.items():
        Suites(store).add(small_suite.model_copy(update={"name": name, "benchmark": name[:3], "recipe": recipe}), {})
    hub.add_model("Qwen/Qwen3.5-4B", parameters=4 * 10**9)
    hub.add_model("Qwen/Qwen3.8-27B", parameters=27 * 10**9)
    hub.add_adapter("EnvLoop/Pev-27B-LoRA", "Qwen/Qwen3.8-27B", gated=True, granted=True)
    hub.add_model("meta-llama/Meta-Llama-3-70B-Instruct", parameters=81 * 10**9)
    gated = hub.add_model("google/gemma-3-1b-it", gated=True)

    def outcomes():
        return {entry["model"]: entry["reason"] for entry in cli(settings, "submit", "--reference", "--json").value}

    reasons = outcomes()
    assert list(reasons) == [model.id for model in REFERENCE_MODELS]
    assert "is gated" in reasons[gated.id] and "not found" in reasons["Qwen/Qwen3.5-2B"]
    assert "GPU workers take up to 80B" in reasons["meta-llama/Meta-Llama-3-70B-Instruct"]
    requests = Queue(store, settings).all()
    assert [request.model.id for request in requests] == [name for name, reason in reasons.items() if not reason]
    assert [request.trained_on for request in requests] == [[], [], ["pev"]]

    of_event, of_pev, _ = ({(task.suite, task.mode) for task in request.tasks} for request in requests)
    assert {suite for suite, _ in of_pev} == {"pev", "pev-open", "rpr-open"}
    assert of_event - of_pev == {(SMALL_SUITE, mode) for mode in ("probe", "cot-neutral", "generate")}

    gated.granted = True
    reasons = outcomes()
    assert [name for name, reason in reasons.items() if not reason] == [gated.id]
    assert "already submitted" in reasons["Qwen/Qwen3.5-4B"]


def test_it_fails_if_no_model_can_be_queued(cli, settings, small_suite, hub):
    hub.outage = 503
    result = cli(settings, "submit", "--reference")
    assert result.status == 1 and "unreachable" in result.err and "None of the reference models" in result.err


def test_every_reported_row_is_mapped_unless_its_model_cannot_be_run():
    names = {row.model for row in (*pev.reported(), *mpt.reported())}
    unmapped = {name.partition(" (")[0] for name in names if not behind_published_name(name)}
    closed = {"gpt-6-astra", "Jev", "GPT-4o-mini", "GPT-5-mini", "GPT-5", "Gemini-3-Flash"}
    assert unmapped == {*closed, "Kev-27B", "RAG", "Mem0", "LangMem"}
    assert behind_published_name("Gemma-3-12B (PRefine)") == ("google/gemma-3-12b-it", "prefine")
    assert behind_published_name("CodeGemma-7B (full dialogue)") == ("google/codegemma-7b-it", "full")
    assert behind_published_name("someone/Qwen3.5-4B") is None


def test_a_reported_row_links_to_its_rerun_on_the_official_items_if_there_is_one(
    store, settings, small_suite, tmp_path
):
    other = add_small_suite(store, settings, tmp_path / "other", "event-other", events=2)
    Suites(store).add(small_suite.model_copy(update={"official": True}), {})
    board, qwen = Board(store, settings), model("Qwen/Qwen3.5-4B", 4)
    like = run_probe(assignment_of(store, SMALL_SUITE, "lite"), model("acme/owl", 1), 0.7)
    manifest = like.manifest.model_copy(update={"kind": "reported", "model": "Qwen3.5-4B", "revision": None})
    reported = Runs(store).publish_totals(like.model_copy(update={"id": manifest.new_run_id(), "manifest": manifest}))

    def links():
        return {row["run"]: row["rerun"] for row in answers.scores(board, SMALL_SUITE, "lite") if row["rerun"]}

    assert links() == {}
    elsewhere = run_probe(assignment_of(store, other.name, "lite"), qwen, 0.7)
    assert links() == {reported.id: elsewhere.id}
    assert f'href="?tab=run&amp;run={elsewhere.id}"' in render_page(board, f"tab=leaderboard&suite={SMALL_SUITE}")
    assert "rerun on event-other" in render_page(board, f"tab=run&run={reported.id}")
    official = run_probe(assignment_of(store, SMALL_SUITE), qwen, 0.7)
    run_probe(assignment_of(store, other.name, "lite"), qwen, 0.7, version="newer")
    assert links() == {reported.id: official.id}


def test_an_imported_row_links_only_if_it_is_the_publishers_and_in_the_same_mode(store, settings, small_suite):
    ours = run_probe(assignment_of(store, SMALL_SUITE, "lite"), model("Qwen/Qwen3.5-9B", 9), 0.7)

    def rerun(mode, published):
        manifest = ours.manifest.model_copy(update={"kind": "imported", "mode": mode})
        card = small_suite.model_copy(update={"imported": published})
        return Reruns(Board(store, settings)).of(SimpleNamespace(run=SimpleNamespace(manifest=manifest), card=card))

    assert [rerun("probe", True), rerun("generate", True), rerun("probe", False)] == [ours, None, None]
