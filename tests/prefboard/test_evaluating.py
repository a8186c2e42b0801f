"""`prefboard.evaluate`, and `prefboard run` over the same code."""

import shutil

import pytest

import prefboard
from eval_backend.engines import selection
from submissions.store.runs import Runs
from tests.support.rpr_files import add_rpr_suite
from tests.support.scripted_engine import ScriptedEngine
from tests.support.scripted_openai import Says, ScriptedOpenAI
from tests.support.small_suites import SMALL_SUITE

ON_LITE = ("--suite", SMALL_SUITE, "--split", "lite")


@pytest.fixture
def evaluate(settings, small_suite):
    return lambda model, suites=SMALL_SUITE, **flags: prefboard.evaluate(model, suites, store=settings.store, **flags)


@pytest.fixture
def scripted(monkeypatch):
    engine = ScriptedEngine()
    monkeypatch.setattr(selection, "open_engine", lambda source, settings: engine)
    return engine


def checkpoint(folder, weights):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors").write_text(weights)
    return folder


def models_of(store):
    return [run for run in Runs(store).all() if run.manifest.kind == "model"]


def test_the_frame_is_the_command_lines_json(evaluate, cli, settings, chat_model, capsys):
    (row,) = evaluate(chat_model).to_dict("records")
    assert "100%" in capsys.readouterr().err
    assert (row["suite"], row["split"], row["n_items"], row["reused"]) == (SMALL_SUITE, "lite", 96, False)
    assert cli(settings, "run", chat_model, *ON_LITE, "--json").value == [row | {"reused": True}]
    again = cli(settings, "run", chat_model, *ON_LITE)
    assert "Computed" not in again.out and "--again" in again.err


def test_a_loaded_model_scores_as_its_folder_and_is_a_new_entrant_once_trained(evaluate, cli, settings, chat_model):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(chat_model).train(),
        AutoTokenizer.from_pretrained(chat_model),
    )
    loaded, saved = evaluate(model, tokenizer=tokenizer).iloc[0], evaluate(chat_model).iloc[0]
    board = prefboard.Board(settings.store)
    assert list(board.items(loaded.run, SMALL_SUITE).answer) == list(board.items(saved.run, SMALL_SUITE).answer)
    assert model.training and loaded.model == f"{saved.model} (loaded)"
    assert evaluate(model, tokenizer=tokenizer).reused[0]
    assert evaluate(model, tokenizer=tokenizer, dry_run=True).requests[0] == 96
    with torch.no_grad():
        model.lm_head.weight.mul_(-1)
    assert evaluate(model, tokenizer=tokenizer).run[0] != loaded.run
    assert "in memory" in cli(settings, "verify", loaded.run).err
    with pytest.raises(prefboard.InputError, match="tokenizer"):
        evaluate(model)


def test_every_suite_that_is_named_is_run(cli, settings, store, small_suite, scripted, tmp_path):
    rpr = add_rpr_suite(store, settings, tmp_path / "rpr").name
    owl = checkpoint(tmp_path / "owl", "1")

    def suites_run(*flags):
        done = cli(settings, "run", owl, *flags, "--json")
        return [row["suite"] for row in done.value], done.err

    assert suites_run("--suite", rpr, "--suite", SMALL_SUITE, "--suite", rpr.upper())[0] == [rpr, SMALL_SUITE]
    assert sorted(suites_run("--suite", "all")[0]) == sorted([rpr, SMALL_SUITE])
    suites, told = suites_run("--suite", "all", "--mode", "pairwise")
    assert suites == [rpr] and f"Leaving out {SMALL_SUITE}" in told
    scripted.requests.clear()
    refused = cli(settings, "run", owl, "--suite", rpr, "--suite", SMALL_SUITE, "--mode", "pairwise", "--again")
    assert refused.status == 1 and not scripted.requests


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["expA/checkpoint-100", "expB/checkpoint-100"], ["expA/checkpoint-100", "expB/checkpoint-100"]),
        (["a/run_1/final", "b/run_1/final"], ["a/run_1/final", "b/run_1/final"]),
        (["a/owl", "b/owl", "a/owl", "b/owl"], ["owl", "b/owl", "owl", "b/owl"]),
        (["a/random"], ["a/random"]),
    ],
)
def test_folders_get_names_of_their_own(evaluate, cli, settings, scripted, tmp_path, monkeypatch, paths, names):
    monkeypatch.chdir(tmp_path)
    rows = [evaluate(checkpoint(tmp_path / path, str(n))).iloc[0] for n, path in enumerate(paths)]
    assert [row.model for row in rows] == names
    for given in (paths[-1], f"./{paths[-1]}/", tmp_path / paths[-1]):
        assert cli(settings, "verify", given, *ON_LITE, "--folder", given, "--json").value["run"] == rows[-1].run
        compared = cli(settings, "compare", given, "keep-stated", *ON_LITE, "--json").value
        assert compared["delta"] == pytest.approx(rows[-1].score - 0.5)
    changed = checkpoint(tmp_path / paths[-1], "retrained")
    with pytest.raises(prefboard.NotFoundError, match="holds now"):
        prefboard.Board(settings.store).items(changed, SMALL_SUITE)


def test_a_label_names_the_row_and_the_run_can_still_be_verified(evaluate, cli, settings, hub, chat_model):
    hub.add_model("acme/owl", chat_model)
    row = evaluate("acme/owl", name="  my   owl ").iloc[0]
    assert row.model == "my owl" and "my owl" in set(prefboard.Board(settings.store).scores(SMALL_SUITE).model)
    assert cli(settings, "verify", "my owl", *ON_LITE, "--items", 2, "--json").value["verdict"] == "agrees"


def test_a_trial_takes_no_rank_and_displaces_nothing(evaluate, cli, settings, scripted, tmp_path):
    owl = checkpoint(tmp_path / "owl", "1")
    whole = evaluate(owl).iloc[0]
    board = prefboard.Board(settings.store)
    before = board.scores(SMALL_SUITE).set_index("run")
    scripted.requests.clear()
    trial = evaluate(owl, limit=10).iloc[0]
    assert len(scripted.requests) == trial.n_items == 10
    evaluate(owl, limit=1000)
    evaluate(owl, limit=5, split="test")
    after = board.scores(SMALL_SUITE).set_index("run")
    assert after.loc[before.index, ["score", "ci_low", "rank_low"]].equals(before[["score", "ci_low", "rank_low"]])
    assert after.rank_low.notna().sum() == 1
    assert len(board.items("owl", SMALL_SUITE)) == whole.n_items
    assert board.items(trial.run, SMALL_SUITE).family.value_counts().tolist() == [5, 5]
    assert cli(settings, "verify", trial.run, "--folder", owl, "--json").value["verdict"] == "agrees"


def test_a_trial_of_any_size_works_on_every_benchmark(prepared_store, scripted, tmp_path):
    store = shutil.copytree(prepared_store, tmp_path / "full")
    owl = checkpoint(tmp_path / "owl", "1")
    for limit in (1, 7, 333):
        runs = prefboard.evaluate(owl, ["pev-open", "rpr-open", "mpt-open"], store=store, limit=limit)
        assert runs.score.notna().all() and runs.n_items.max() == limit and len(runs) == 3
    overview = prefboard.Board(store).overview()
    assert overview.overall.isna().all()


def test_a_dry_run_asks_a_server_nothing_and_counts_what_the_run_then_asks(evaluate, store):
    with ScriptedOpenAI(lambda call: Says("<answer>A</answer>")) as server:
        served = {"engine": "openai", "base_url": server.url, "mode": "generate"}
        planned = evaluate(server.model, dry_run=True, **served).iloc[0]
        assert not server.calls and not models_of(store) and "guess" in planned.basis
        made = evaluate(server.model, **served).iloc[0]
        assert planned["items"] == planned.requests == sum(call.is_item for call in server.calls) == 96
        larger = evaluate(server.model, split="test", dry_run=True, **served).iloc[0]
    assert made.completion_tokens > 0 and larger.completion_tokens == 4 * made.completion_tokens
    assert larger.seconds == pytest.approx(4 * models_of(store)[0].usage.seconds, abs=0.1)


def test_a_dry_run_counts_a_local_models_tokens(evaluate, cli, settings, store, chat_model):
    planned = cli(settings, "run", chat_model, *ON_LITE, "--dry-run")
    assert "96 items, 96 requests" in planned.out and "Time expected" in planned.out and not models_of(store)
    tokens = evaluate(chat_model, dry_run=True).prompt_tokens[0]
    assert tokens == pytest.approx(evaluate(chat_model).prompt_tokens[0], rel=0.02)


@pytest.mark.parametrize(
    ("keywords", "flags", "kind"),
    [
        ({"split": "huge"}, ["--split", "huge"], prefboard.NotFoundError),
        ({"mode": "think"}, ["--mode", "think"], prefboard.ModelError),
        ({"limit": 0}, ["--limit", "0"], prefboard.InputError),
        ({"name": "a+b"}, ["--name", "a+b"], prefboard.InputError),
        ({"engine": "openai"}, ["--engine", "openai"], prefboard.InputError),
    ],
)
def test_errors_are_typed_and_worded_as_on_the_command_line(evaluate, cli, settings, tmp_path, keywords, flags, kind):
    owl = checkpoint(tmp_path / "owl", "1")
    with pytest.raises(kind) as raised:
        evaluate(owl, **keywords)
    assert cli(settings, "run", owl, *ON_LITE, *flags).err == f"Error: {raised.value}\n"
