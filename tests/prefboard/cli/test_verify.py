import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eval_backend.running.publishing import Assignment
from eval_backend.running.rescoring import Rescorer
from eval_backend.running.runner import Runner
from eval_backend.running.verifying import sample_items, verify_run
from eval_backend.suites.catalog import add_suite
from submissions.errors import InputError
from submissions.records.request import PinnedModel
from submissions.store.runs import RUN, TALLIES, Runs
from tests.support import mpt_files
from tests.support.rpr_files import add_rpr_suite
from tests.support.scripted_engine import ScriptedEngine
from tests.support.scripted_openai import ScriptedOpenAI
from tests.support.small_suites import SMALL_SUITE

ON_LITE = ("--suite", SMALL_SUITE, "--split", "lite")


def contents(store):
    return {path: path.read_bytes() for path in store.root.rglob("*") if path.is_file()}


def edit_table(path, change):
    table = pq.read_table(path)
    records = table.to_pylist()
    change(records)
    pq.write_table(pa.Table.from_pylist(records, table.schema), path)


def edit_run(store, run_id, part, **changes):
    path = Runs(store).folder / run_id / RUN
    record = json.loads(path.read_text())
    record[part] |= changes
    path.write_text(json.dumps(record))


def test_a_hub_models_run_agrees_at_its_commit_until_it_is_tampered_with(
    cli, settings, store, small_suite, hub, chat_model, base_model
):
    hub.add_model("acme/owl", chat_model)
    run_id = cli(settings, "run", "acme/owl", *ON_LITE, "--json").value[0]["run"]
    hub.add_model("acme/owl", base_model)
    before = contents(store)
    report = cli(settings, "verify", "acme/owl", *ON_LITE, "--json").value
    assert contents(store) == before
    agreement = {"run": run_id, "verdict": "agrees", "n_items": 24, "same_answers": 24, "same_outcomes": 24}
    assert report.items() >= {**agreement, "tolerance": 0.001, "caveats": [], "differences": []}.items()
    assert report["largest_gap"] < 1e-4

    run = Runs(store).get(run_id)
    edit_run(store, run_id, "manifest", engine=run.manifest.engine | {"torch": "1.0"})
    elsewhere = cli(settings, "verify", run_id, "--items", 2)
    assert (elsewhere.status, "Not exact: torch was 1.0" in elsewhere.out) == (0, True)

    def sharpen(records):
        for record in records:
            record["logprobs"][0] += 0.05

    edit_table(Runs(store).rows_path(run), sharpen)
    tampered = cli(settings, "verify", run_id, "--items", 2)
    assert (tampered.status, tampered.out.count("A score moved by 0.05")) == (3, 2)


def test_a_local_folder_must_be_given_and_unchanged(cli, settings, small_suite, chat_model, tmp_path):
    from tests.support.tiny_models import save_adapter

    base = shutil.copytree(chat_model, tmp_path / "base")
    adapter = save_adapter(tmp_path / "lora", base)
    run_id = cli(settings, "run", adapter, *ON_LITE, "--json").value[0]["run"]
    assert "agrees" in cli(settings, "verify", run_id, "--folder", adapter, "--items", 2).out
    assert "Give that folder with --folder" in cli(settings, "verify", run_id).err
    assert "does not hold the files" in cli(settings, "verify", run_id, "--folder", base).err
    assert "is not a folder" in cli(settings, "verify", run_id, "--folder", "acme/lora").err
    (base / "notes.txt").write_text("changed")
    assert "base model" in cli(settings, "verify", run_id, "--folder", adapter).err


def test_a_servers_run_needs_its_address(cli, settings, small_suite):
    with ScriptedOpenAI() as server:
        address = ("--base-url", server.url)
        run_id = cli(settings, "run", server.model, *ON_LITE, "--engine", "openai", *address, "--json").value[0]["run"]
        report = cli(settings, "verify", run_id, *address, "--items", 3, "--json").value
    assert (report["verdict"], report["same_answers"]) == ("agrees", 3)
    assert "does not prove" in report["caveats"][0]
    assert "--base-url" in cli(settings, "verify", run_id).err


def test_a_baseline_is_recomputed_whole_and_tied_to_what_the_board_shows(cli, settings, store, small_suite):
    first, second, third, fourth = [run for run in Runs(store).all() if run.manifest.split == "lite"][:4]
    report = cli(settings, "verify", first.id, "--json").value
    assert (report["verdict"], report["n_items"]) == ("agrees", 96)

    edit_table(Runs(store).rows_path(first), lambda records: records[50].update(answer="neither"))
    edit_run(store, second.id, "summary", score=0.123)
    edit_table(Runs(store).folder / third.id / TALLIES, lambda records: records[0].update(num=99))
    edit_table(Runs(store).rows_path(fourth), lambda records: records.pop())
    expected = ["Stored: neither", "stored scores are not", "from which it is ranked", "1 of them missing"]
    for run, message in zip((first, second, third, fourth), expected, strict=True):
        result = cli(settings, "verify", run.id)
        assert (result.status, message in result.out) == (3, True)


def test_a_run_of_an_earlier_release_is_verified_as_it_is_or_once_rescored(store, settings, tmp_path):
    def verified(run_id):
        return verify_run(store, Runs(store).get(run_id), lambda manifest: engine, 2)

    engine = ScriptedEngine(reply=lambda request, decoding: "[[7]]")
    card = add_rpr_suite(store, settings, tmp_path)
    run = Runner(PinnedModel(id="acme/owl", revision="a" * 40), engine, 5000).run(
        Assignment.load(store, card, "test", "generate")
    )
    earlier = dict(run.manifest.decoding)
    del earlier["thought_tokens"]
    earlier["profile_decoding"] = '{"max_new_tokens": 64}'
    edit_run(store, run.id, "manifest", decoding=earlier)
    assert verified(run.id).verdict == "agrees"
    assert "gained settings since the run, in profile_decoding, thought_tokens." in verified(run.id).caveats[-1]

    edit_run(store, run.id, "manifest", decoding=earlier | {"profile_decoding": '{"max_new_tokens": 8}'})
    with pytest.raises(InputError, match=r"in profile_decoding\. Verify it with the release"):
        verified(run.id)

    edit_run(store, run.id, "manifest", decoding=earlier | {"parser": "1"})
    with pytest.raises(InputError, match="prefboard rescore"):
        verified(run.id)
    (rescored,) = Rescorer(store, card).rescore([Runs(store).get(run.id)])
    assert verified(rescored.derived.id).verdict == "agrees"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kind": "imported"}, "made elsewhere"),
        ({"kind": "reported"}, "publication's totals"),
        ({"derived_from": "0123", "judgement": "4567"}, "Verify its original, 0123"),
        ({"prompt_hash": "0" * 64}, "prompts have changed"),
        ({"decoding": {"temperature": "9"}}, "in temperature"),
    ],
)
def test_what_cannot_be_run_again_is_refused_before_a_model_loads(cli, own, changes, message):
    edit_run(own.store, own.runs["owl"].id, "manifest", **changes)
    result = cli(own.settings, "verify", own.runs["owl"].id)
    assert (result.status, message in result.err) == (1, True)


def test_rounds_are_asked_again_for_whole_clusters(store, settings, tmp_path):
    card = add_suite(store, settings, "mpt", mpt_files.write_files(tmp_path / "data"), "mpt-small")
    assignment, engine = Assignment.load(store, card, "test", "prefine"), ScriptedEngine(dtype="float32")
    run = Runner(PinnedModel(id="acme/owl", revision="a" * 40), engine, 100).run(assignment)

    sample = sample_items(assignment, 1, seed=0)
    assert sample == [item for item in assignment.items if item.cluster == sample[0].cluster]
    assert len({sample_items(assignment, 1, seed)[0].cluster for seed in range(9)}) > 1
    before = contents(store)
    result = verify_run(store, run, lambda manifest: engine, 1)
    assert (result.verdict, len(result.findings), contents(store) == before) == ("agrees", len(sample), True)
    other = ScriptedEngine(reply=lambda request, decoding: "Something else.", dtype="float32")
    assert verify_run(store, run, lambda manifest: other, 1).verdict == "differs"


def test_a_reward_models_rewards_are_compared(cli, settings, store, tmp_path):
    from tests.eval_backend.engines.test_reward import save_reward_model

    card, model = add_rpr_suite(store, settings, tmp_path / "data"), save_reward_model(tmp_path / "judge")
    run_id = cli(settings, "run", model, "--suite", card.name, "--json").value[0]["run"]
    report = cli(settings, "verify", run_id, "--folder", model, "--items", 1, "--json").value
    assert (report["verdict"], report["n_items"] > 1, report["largest_gap"] < 1e-4) == ("agrees", True, True)
