"""Which models count as reward models, and what is planned for them."""

import json

import pytest

from eval_backend.running.subjects import resolve_subject
from submissions.errors import PrefboardError
from submissions.models.reward_heads import known_classifier_types
from submissions.queue.planning import mode_for
from submissions.queue.submit import submit
from tests.support.rpr_files import add_rpr_suite

HEAD = {"model_type": "deberta-v2", "architectures": ["DebertaV2ForSequenceClassification"], "id2label": {"0": "r"}}


@pytest.fixture
def card(hub, store, settings, tmp_path):
    hub.add_model("acme/scorer", files={"config.json": HEAD})
    hub.add_model("acme/owl")
    return add_rpr_suite(store, settings, tmp_path / "rpr", test=1)


def test_each_kind_of_model_gets_only_what_it_can_do(queue, card, small_suite):
    scorer, owl = submit(queue, "acme/scorer"), submit(queue, "acme/owl", suites=[card.name])
    assert [(t.suite, t.split, t.mode, t.never_left_out) for t in scorer.tasks] == [
        (card.name, "lite", "reward", True),
        (card.name, "test", "reward", False),
    ]
    assert {task.mode for task in owl.tasks} == {"probe"}
    assert [mode_for(card, None, request.model) for request in (scorer, owl)] == ["reward", "probe"]
    for model, options, cause in [
        ("acme/scorer", {"suites": [small_suite.name]}, "cannot run on event-small"),
        ("acme/scorer", {"suites": [card.name], "modes": ["probe"]}, "is a reward model.*Choose from: reward"),
        ("acme/owl", {"modes": ["reward"]}, "no sequence-classification head.*Choose from: probe"),
    ]:
        with pytest.raises(PrefboardError, match=cause):
            submit(queue, model, **options)
    assert len(queue.all()) == 2


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, None),
        ({"id2label": {"0": "no", "1": "yes", "2": "maybe"}}, "3 outputs"),
        ({"id2label": None}, "2 outputs"),
        ({"model_type": "owl"}, "unknown architecture"),
        ({"auto_map": {"AutoModelForSequenceClassification": "own.Head"}}, "its own code"),
    ],
)
def test_a_folder_and_the_hub_are_checked_alike(hub, settings, tmp_path, changes, cause):
    (tmp_path / "config.json").write_text(json.dumps(HEAD | changes))
    (tmp_path / "model.safetensors").write_bytes(bytes(64))
    hub.add_model("acme/scorer", tmp_path)
    for name in ("acme/scorer", str(tmp_path)):
        if cause is None:
            assert resolve_subject(name, None, settings).model.reward_head
        else:
            with pytest.raises(PrefboardError, match=cause):
                resolve_subject(name, None, settings)


def test_an_adapter_is_a_reward_model_if_it_or_its_base_has_the_head(hub, settings):
    hub.add_model("acme/scorer", files={"config.json": HEAD})
    hub.add_model("acme/owl", files={"chat_template.jinja": "{{ enable_thinking }}"})
    hub.add_model("acme/masked", files={"config.json": HEAD | {"architectures": ["DebertaV2ForMaskedLM"]}})
    hub.add_model("acme/headless", files={"config.json": {"model_type": "mamba"}})
    hub.add_adapter("acme/on-scorer", "acme/scorer")
    for base in ("owl", "masked", "headless"):
        config = {"peft_type": "LORA", "task_type": "SEQ_CLS", "base_model_name_or_path": f"acme/{base}"}
        hub.add_adapter(f"acme/on-{base}", f"acme/{base}", files={"adapter_config.json": config})
    for base in ("scorer", "owl", "masked"):
        model = resolve_subject(f"acme/on-{base}", None, settings).model
        assert (model.reward_head, model.thinking_switch, model.base.id) == (True, False, f"acme/{base}")
    with pytest.raises(PrefboardError, match="no reward head for the architecture"):
        resolve_subject("acme/on-headless", None, settings)


def test_whole_weights_beside_an_adapter_are_refused_in_a_folder_and_on_the_hub(hub, settings, tmp_path):
    for name in ("config.json", "adapter_config.json", "model.safetensors", "adapter_model.safetensors"):
        (tmp_path / name).write_text("{}")
    hub.add_model("acme/both", tmp_path)
    for name in ("acme/both", str(tmp_path)):
        with pytest.raises(PrefboardError, match="both a whole model"):
            resolve_subject(name, None, settings)


def test_the_listed_classifiers_are_those_of_the_installed_transformers():
    from transformers.models.auto import modeling_auto as auto

    installed = set(auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES)
    assert known_classifier_types() == installed, "Write the sorted names to submissions/classifier_types.json"
