import pytest

from submissions.store.runs import Runs
from tests.support.boards import assignment_of, fair_verdict
from tests.support.gated_boards import write_gated_folder, write_predictions
from tests.support.published_outputs import write_published
from tests.support.scripted_openai import Says, ScriptedOpenAI
from tests.support.small_suites import SMALL_SUITE, write_event_folder

ON_LITE = ("--suite", SMALL_SUITE, "--split", "lite")
KEY = "sk-invented-0123456789abcdef"


def on(server):
    return "--engine", "openai", "--base-url", server.url


def test_a_checkpoint_and_its_adapter_are_runs_of_their_own(cli, settings, small_suite, chat_model, tmp_path):
    from tests.support.tiny_models import save_adapter

    (base,) = cli(settings, "run", chat_model, *ON_LITE, "--json").value
    assert base.keys() >= {"run", "split", "mode", "prompt_tokens", "computed_tokens"}
    assert (base["split"], base["mode"]) == ("lite", "probe")
    assert 0 < base["computed_tokens"] < base["prompt_tokens"]
    assert cli(settings, "run", chat_model, *ON_LITE, "--json").value == [base | {"reused": True}]

    adapter = save_adapter(tmp_path / "lora", chat_model)
    assert "T2" in cli(settings, "run", adapter, *ON_LITE, "--trained-on", "EVENT").out
    rows = {row["model"]: row for row in cli(settings, "scores", "--suite", SMALL_SUITE, "--json").value}
    mine, its_base = rows[f"{tmp_path.name}/lora"], rows[chat_model.name]
    assert (its_base["run"], its_base["score"], its_base["trained_on"]) == (base["run"], base["score"], [])
    assert (mine["base_revision"], mine["trained_on"]) == (its_base["revision"], ["event"])


def test_think_is_refused_before_a_model_without_the_switch_loads(cli, settings, small_suite, chat_model):
    result = cli(settings, "run", chat_model, *ON_LITE, "--mode", "think")
    assert result.status == 1
    assert result.err.startswith(f"Error: {chat_model.name} has no thinking switch")


def test_a_servers_key_reaches_no_store_or_output(cli, settings, store, small_suite, monkeypatch, caplog):
    with ScriptedOpenAI(api_key=KEY) as server:
        monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}-wrong")
        refused = cli(settings, "run", server.model, *ON_LITE, *on(server))
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        done = cli(settings, "run", server.model, *ON_LITE, *on(server), "--json")
    assert (refused.status, done.value[0]["score"]) == (1, 0.5)
    assert KEY not in refused.err + refused.out + done.err + done.out + caplog.text
    assert not any(KEY.encode() in file.read_bytes() for file in store.root.rglob("*") if file.is_file())


def test_judge(cli, own):
    with ScriptedOpenAI(lambda call: Says(fair_verdict(call.question))) as server:
        result = cli(own.settings, "judge", own.runs["hostile_cot"].id, "--judge", server.model, *on(server), "--json")
    assert result.value.items() >= {"run": own.runs["hostile_cot"].id, "task": "trace", "passed": True}.items()


def test_val_runs_first_and_calibrates_what_was_asked_for(cli, settings, store, tmp_path):
    cli(settings, "suites", "add", "pev", "--from", write_gated_folder(tmp_path / "data"))
    with ScriptedOpenAI() as server:
        arguments = "run", server.model, "--suite", "pev", *on(server), "--json"
        (alone,) = cli(settings, *arguments, "--no-fit").value
        val, test = cli(settings, *arguments).value
    assert (val["split"], test["split"]) == ("val", "test")
    assert (Runs(store).get(alone["run"]).calibration, Runs(store).get(test["run"]).calibration.run) == (
        None,
        val["run"],
    )

    file = write_predictions(tmp_path / "mine.jsonl", assignment_of(store, "pev").items, 1)
    cli(settings, "import", "pev-predictions", file, "--model", "lab/finch")
    (row,) = cli(settings, "scores", "--suite", "pev", "--search", "finch", "--json").value
    assert (row["kind"], row["score"], row["rank_low"]) == ("imported", 1, 1)


def test_suites_add_takes_a_single_file_as_test(cli, settings, tmp_path):
    (file,) = write_event_folder(tmp_path / "data").rglob("*.json")
    added = cli(settings, "suites", "add", "event", "--from", file, "--name", "mine", "--json").value
    assert (added["name"], added["official"], added["splits"]) == ("mine", False, {"test": 384})
    assert cli(settings, "suites", "--json").value == [added]


def test_importing_twice_changes_nothing(cli, settings, tmp_path):
    folder = write_published(tmp_path / "published").folder / "annotation"
    arguments = "import", "event-annotation", folder / "annotator_A_completed.csv", "--key", folder / "answer_key.json"
    first, second = (cli(settings, *arguments, "--json").value for _ in range(2))
    assert (first["changed"], second["changed"]) == (True, False)
    rows = cli(settings, "scores", "--suite", "event-published", "--json").value
    assert [(row["score"], row["rank_low"]) for row in rows if row["kind"] == "human"] == [(pytest.approx(1), None)]
