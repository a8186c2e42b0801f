"""Mistral's tekken.json, with and without the library that would take it over."""

import base64
import json
import shutil

import pytest

from eval_backend.engines.hf.description import Description
from eval_backend.engines.protocol import ModelSource
from submissions.errors import ModelError
from tests.eval_backend.engines.reference import Reference, ask, assert_scores, load
from tests.eval_backend.engines.test_loading import edit_config
from tests.support.tiny_models import save_chat_model

SPECIALS = ["<unk>", "<s>", "</s>", "[INST]", "[/INST]"]
TEKKEN = {
    "config": {"pattern": r" ?\w+|\W", "default_vocab_size": 261, "default_num_special_tokens": 5, "version": "v7"},
    "vocab": [{"rank": byte, "token_bytes": base64.b64encode(bytes([byte])).decode()} for byte in range(256)],
    "special_tokens": [{"rank": rank, "token_str": text, "is_control": True} for rank, text in enumerate(SPECIALS)],
}
TEMPLATE = "{{ bos_token }}[INST]{{ messages[0].content }}[/INST]"


@pytest.fixture(scope="module")
def mistral(tmp_path_factory):
    path = save_chat_model(tmp_path_factory.mktemp("mistral"), model_type="mistral")
    (path / "tekken.json").write_text(json.dumps(TEKKEN))
    return path


def test_a_mistral_keeps_its_template_where_mistral_common_is_installed(mistral, monkeypatch):
    from transformers.integrations.mistral import tokenizer as integration
    from transformers.models.auto import tokenization_auto as auto

    expected = Reference(mistral).scores(ask("Tea?"))
    monkeypatch.setattr(integration, "is_mistral_common_available", lambda: True)
    monkeypatch.setitem(auto.TOKENIZER_MAPPING_NAMES, "mistral", "MistralCommonBackend")
    with pytest.raises((ImportError, NameError)):  # left alone, transformers now reaches for it
        auto.AutoTokenizer.from_pretrained(mistral)
    engine = load(mistral)
    assert_scores(engine.score_labels([ask("Tea?")]), [expected])
    assert engine.settings["tokenizer"] == "tekken"


def test_an_older_conversion_splits_words_as_tekken_does(mistral, tmp_path):
    folder = shutil.copytree(mistral, tmp_path / "model")
    edit_config(folder, transformers_version="4.50.0")
    rules = json.loads((folder / "tokenizer.json").read_text())
    rules["model"]["vocab"] |= {f"filler{rank}": rank for rank in range(3000, 100_001)}  # as large as Tekken's
    (folder / "tokenizer.json").write_text(json.dumps(rules))
    backend = Description.fetch(ModelSource(str(folder))).tokenizer.backend_tokenizer
    assert [piece for piece, _ in backend.pre_tokenizer.pre_tokenize_str("GetWeather")] == ["Get", "Weather"]


def test_tekken_alone_serves_with_a_template_and_is_refused_without(mistral, tmp_path):
    folder = shutil.copytree(mistral, tmp_path / "model", ignore=shutil.ignore_patterns("tokenizer*", "chat_*"))
    with pytest.raises(ModelError, match="has only a tekken"):
        load(folder)
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    prompt = [1, 3, *(5 + byte for byte in b"Tea?"), 4]
    expected = [Reference(mistral).logprob(prompt, [5 + ord(label)]) for label in "AB"]
    assert_scores(load(folder).score_labels([ask("Tea?", prefill=None)]), [expected])
