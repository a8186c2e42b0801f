import html

import pytest

from leaderboard.queries.board import Board
from leaderboard.web.rendering import render_page
from submissions import machine
from submissions.errors import PrefboardError
from submissions.models.checks import known_model_types
from submissions.queue.requests import AlreadySubmitted
from submissions.queue.submit import submit
from tests.support.fake_hub import LLAMA
from tests.support.queueing import CPU, GPU, with_settings
from tests.support.sites import add_gated_suite
from tests.support.small_suites import SMALL_SUITE

pytestmark = pytest.mark.usefixtures("small_suite")
SWITCH = "{% if enable_thinking %}<think>{% endif %}"
NO_WEIGHTS = {"model.safetensors": None, "pytorch_model.bin": b"pickle"}


def planned(request):
    return [(task.split, task.mode, task.never_left_out) for task in request.tasks]


def refusal(queue, model, **options):
    before = queue.all()
    with pytest.raises(PrefboardError) as caught:
        submit(queue, model, **options)
    assert queue.all() == before and "\n" not in str(caught.value)
    return str(caught.value)


def test_a_default_submission_pins_the_commit_and_plans_lite_first(hub, queue):
    repo = hub.add_model("Acme/Owl", parameters=135_000_000, licence="mit")
    request = submit(queue, " https://huggingface.co/acme/owl/tree/main ", trained_on=["EVENT", "event"])
    assert (request.model.id, request.model.revision) == ("Acme/Owl", repo.sha)
    assert (request.model.parameters, request.model.licence, request.trained_on) == (135_000_000, "mit", ["event"])
    assert planned(request) == [
        ("lite", "probe", True),
        ("lite", "cot-neutral", False),
        ("test", "probe", False),
        ("test", "cot-neutral", False),
    ]
    assert queue.all() == [request] and (request.done, request.total) == (0, 960)


def test_each_refusal_has_its_own_message(hub, queue):
    hub.add_model("acme/gated", gated=True)
    hub.add_model("acme/disabled", disabled=True)
    hub.add_model("acme/pickled", files=NO_WEIGHTS)
    hub.add_model("acme/custom", files={"config.json": {"model_type": "owl", "auto_map": {"AutoConfig": "owl.C"}}})
    hub.add_model("acme/strange", files={"config.json": {"model_type": "owl"}})
    hub.add_model("acme/sorter", files={"config.json": LLAMA | {"architectures": ["LlamaForSequenceClassification"]}})
    hub.add_model("acme/odd", files={"config.json": LLAMA | {"architectures": 7}})
    hub.add_model("acme/bert", files={"config.json": {"model_type": "bert", "architectures": ["BertForMaskedLM"]}})
    hub.add_model("acme/embedder", files={"config.json": {"model_type": "mpnet", "architectures": ["MPNetModel"]}})
    hub.add_model("acme/garbled", files={"config.json": "{"})
    hub.add_model("acme/huge", parameters=700_000_000_000)
    hub.add_adapter("acme/orphan", "acme/gone")
    hub.add_adapter("acme/local", "/home/someone/owl")
    hub.add_adapter("acme/prefix", "acme/owl", files={"adapter_config.json": {"peft_type": "PREFIX_TUNING"}})
    expected = {
        "acme/o wl": "not a valid model ID",
        "acme/missing": "was not found",
        "acme/gated": "is gated",
        "acme/disabled": "has been disabled",
        "acme/pickled": "no safetensors",
        "acme/custom": "needs its own code",
        "acme/bert": "is an encoder, which fills in masked words",
        "acme/embedder": "is an encoder or embedding model",
        "acme/strange": "unknown architecture (owl)",
        "acme/sorter": "a classifier with 2 outputs",
        "acme/odd": "unknown architecture (7)",
        "acme/garbled": "not a valid configuration",
        "acme/huge": "too large: it has 700B",
        "acme/orphan": "could not be used: acme/gone was not",
        "acme/local": "is a local path",
        "acme/prefix": "not a LoRA",
    }
    for model, cause in expected.items():
        assert cause in refusal(queue, model)
    assert "has no revision 'v9'" in refusal(queue, "acme/huge", revision="v9")


def test_wrong_names_are_refused_before_the_hub_is_asked(hub, queue):
    assert "event-small" in refusal(queue, "acme/owl", suites=["evnt"])
    assert "probe" in refusal(queue, "acme/owl", modes=["prove"])
    assert "rpr" in refusal(queue, "acme/owl", trained_on=["mmlu"])
    assert hub.paths == []


@pytest.mark.parametrize("outage", [503, 429, "down", "stalled"])
def test_an_outage_at_any_step_is_not_blamed_on_the_model(hub, queue, outage):
    hub.add_model("acme/owl", gated=True, granted=True, files={"chat_template.jinja": SWITCH})
    queue, hub.outage = with_settings(queue, hub_timeout_seconds=0.3), outage
    for step in ("", "auth-check", "resolve"):
        hub.outage_on = step
        message = refusal(queue, "acme/owl")
        assert "Hub is unreachable" in message and hub.url not in message


def test_a_private_model_looks_missing_even_if_the_board_can_see_it(hub, queue):
    missing = refusal(queue, "acme/owl")
    for fields in ({}, {"granted": True}, {"granted": True, "gated": True}):
        hub.add_model("acme/owl", private=True, **fields)
        assert refusal(queue, "acme/owl") == refusal(queue, "acme/owl", revision="v9") == missing


def test_own_code_beside_a_built_in_type_and_a_granted_gate_are_accepted(hub, queue):
    hub.add_model("acme/owl", gated=True, granted=True, files={"config.json": LLAMA | {"auto_map": {"a": "b"}}})
    assert submit(queue, "acme/owl").status == "pending"


def test_a_gpu_worker_raises_the_size_limit(hub, queue):
    hub.add_model("acme/owl", parameters=7_000_000_000)
    hub.add_model("acme/roc", parameters=400_000_000_000)
    queue.announce(GPU)
    assert submit(queue, "acme/owl").status == "pending"
    assert "GPU workers take up to 80B" in refusal(queue, "acme/roc")


def test_with_no_limit_set_a_cpu_takes_what_its_worker_or_else_this_machine_can(hub, queue, monkeypatch):
    for name in ("owl", "wren"):
        hub.add_model(f"acme/{name}", parameters=3_000_000_000)
    monkeypatch.setattr(machine, "operations_per_second", lambda: 140e9)
    monkeypatch.setattr(machine, "usable_ram", lambda: 8e9)
    assert "CPU workers take up to 2B" in refusal(queue, "acme/owl")
    monkeypatch.setattr(machine, "usable_ram", lambda: 16 * 2**30)
    assert queue.get(submit(queue, "acme/owl").id).reason is None
    queue.announce(CPU)
    assert "CPU workers take up to 2B" in refusal(queue, "acme/wren")
    queue.announce(CPU.model_copy(update={"max_parameters": 4e9}))
    assert submit(queue, "acme/wren").status == "pending"


def test_another_letter_case_is_shown_the_first_request(hub, queue):
    hub.add_model("Acme/Owl-1B")
    first = submit(queue, "Acme/Owl-1B")
    assert f"?tab=queue&request={first.id}" in refusal(queue, "acme/owl-1b")


def test_a_new_commit_or_mode_is_a_new_request_for_what_is_missing(hub, queue):
    hub.add_model("acme/owl")
    first = submit(queue, "acme/owl", modes=["probe"])
    assert {task.mode for task in submit(queue, "acme/owl", modes=["PROBE", "cot"]).tasks} == {"cot"}
    newer = hub.add_model("acme/owl").sha
    assert submit(queue, "acme/owl", modes=["probe"]).model.revision == newer != first.model.revision
    assert first.id in refusal(queue, "acme/owl", revision=first.model.revision[:8], modes=["probe"])


def test_a_renamed_model_is_filed_under_its_new_name(hub, queue):
    hub.add_model("acme/owl")
    hub.rename("acme/owl", "acme/owl-2")
    assert submit(queue, "acme/owl").model.id == "acme/owl-2"


def test_an_adapter_pins_its_base_and_is_no_duplicate_of_it(hub, queue):
    base = hub.add_model("acme/owl", parameters=5000)
    adapter = hub.add_adapter("acme/owl-lora", "acme/owl")
    submit(queue, "acme/owl")
    model = submit(queue, "acme/owl-lora").model
    assert (model.revision, model.base.revision, model.parameters) == (adapter.sha, base.sha, 5000)
    hub.add_model("acme/owl")
    assert submit(queue, "acme/owl-lora").model.base.revision == base.sha != model.base.revision


def test_no_declaration_is_lost(hub, queue):
    hub.add_model("acme/owl")
    first = submit(queue, "acme/owl", modes=["probe"])
    claimed = queue.claim(CPU)
    with pytest.raises(AlreadySubmitted, match="now marked as trained on rpr"):
        submit(queue, "acme/owl", modes=["probe"], trained_on=["rpr"])
    queue.stop(claimed, "failed", "No memory.")
    assert queue.get(first.id).trained_on == ["rpr"]
    assert submit(queue, "acme/owl", trained_on=["event"]).trained_on == ["event", "rpr"]


@pytest.mark.parametrize(
    "place",
    [
        {"files": {"chat_template.jinja": SWITCH, "tokenizer_config.json": {"chat_template": "plain"}}},
        {"files": {"tokenizer_config.json": {"chat_template": SWITCH}}},
        {"info": {"config": LLAMA | {"tokenizer_config": {"chat_template": SWITCH}}}},
    ],
)
def test_a_model_with_a_thinking_switch_gets_think(hub, queue, place):
    hub.add_model("acme/owl", **place)
    hub.add_adapter("acme/inherits", "acme/owl")
    hub.add_adapter("acme/overrides", "acme/owl", files={"chat_template.jinja": "plain"})
    for model, mode in {"acme/owl": "think", "acme/inherits": "think", "acme/overrides": "cot-neutral"}.items():
        assert {task.mode for task in submit(queue, model).tasks} == {"probe", mode}


def test_think_is_refused_without_a_switch(hub, queue):
    hub.add_model("acme/owl", files={"chat_template.jinja": "Start thinking."})
    assert "has no thinking switch" in refusal(queue, "acme/owl", modes=["probe", "think"])


def test_the_listed_model_types_are_those_of_the_installed_transformers():
    from transformers.models.auto import modeling_auto as auto

    installed = {
        *auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
        *auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
        *auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    }
    assert known_model_types() == installed, "Write the sorted names to submissions/model_types.json"


def test_a_chosen_suite_that_lacks_the_mode_is_named(hub, queue, cli, tmp_path):
    hub.add_model("acme/owl")
    add_gated_suite(queue, tmp_path)
    asked = ["submit", "acme/owl", "--suite", SMALL_SUITE, "--suite", "pev", "--mode", "cot"]
    note = "pev is not run: it has no mode 'cot'. Its modes are probe, generate."
    assert note in cli(queue.settings, *asked).out
    assert note in cli(queue.settings, *asked).err
    assert note in html.unescape(render_page(Board(queue.store, queue.settings), "tab=queue"))
    assert cli(queue.settings, *asked, "--mode", "probe", "--json").value["notes"] == [
        "pev has no mode 'cot', and is run in the other modes.",
        f"Entry {queue.all()[0].id} already has {SMALL_SUITE} lite (cot), {SMALL_SUITE} test (cot).",
    ]
