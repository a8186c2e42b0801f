import json
import shutil
import threading
from fnmatch import fnmatch
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import snapshot_download
from peft import PeftModel
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoModelForSequenceClassification

from eval_backend.engines.hf import files
from eval_backend.engines.hf.engine import TransformersEngine
from eval_backend.engines.protocol import ModelSource
from submissions.errors import PrefboardError
from submissions.models.checkpoints import ADAPTER_WEIGHTS, WEIGHTS, WEIGHTS_INDEX
from tests.eval_backend.engines.reference import Reference, assert_scores, branching_requests, load
from tests.support.tiny_models import (
    SMALL_DECODER,
    build_tokenizer,
    save_adapter,
    save_model,
)

COMMIT = "c0ffee" * 6 + "abcd"


def load_adapter(adapter, base):
    return TransformersEngine(ModelSource(str(adapter), base=ModelSource(str(base))), device="cpu")


def edit_config(folder, **fields):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | fields))


def drop_a_weight(file):
    save_file(dict(sorted(load_file(file).items())[:-1]), file)


def test_settings_repeat_and_loading_prints_nothing(chat_model, capfd):
    first, second = load(chat_model), load(chat_model)
    assert first.settings == second.settings
    assert all(isinstance(value, str) for value in first.settings.values())
    assert (first.settings["device"], first.settings["dtype"]) == ("cpu", "float32")
    assert first.parameters == sum(weight.numel() for weight in load_file(chat_model / WEIGHTS).values())
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("model", "auto_class"), [("chat_model", AutoModelForCausalLM), ("seq2seq_model", AutoModelForSeq2SeqLM)]
)
def test_an_adapter_scores_as_in_peft(request, tmp_path, model, auto_class):
    base, requests = request.getfixturevalue(model), branching_requests(4)
    engine, reference = load_adapter(save_adapter(tmp_path, base), base), Reference(base, auto_class)
    batch = engine.score_labels(requests)
    assert batch.results[0].logprobs != pytest.approx(reference.scores(requests[0]), abs=1e-2)
    reference.model = PeftModel.from_pretrained(reference.model, tmp_path)
    assert_scores(batch, map(reference.scores, requests))
    assert "peft" in engine.settings


def test_an_adapter_needs_a_base_and_safetensors(chat_model, tmp_path):
    adapter = save_adapter(tmp_path / "adapter", chat_model)
    with pytest.raises(PrefboardError, match="no base came with it"):
        load(adapter)
    (adapter / ADAPTER_WEIGHTS).rename(adapter / "adapter_model.bin")
    with pytest.raises(PrefboardError, match="safetensors"):
        load_adapter(adapter, chat_model)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / WEIGHTS).rename(folder / "pytorch_model.bin"), "Convert it to safetensors"),
        (lambda folder: edit_config(folder, model_type="owl", auto_map={"AutoConfig": "owl.Config"}), "its own code"),
        (lambda folder: edit_config(folder, model_type="owl"), "architecture 'owl'"),
        (lambda folder: drop_a_weight(folder / WEIGHTS), "lacks 1 of its weights"),
        (lambda folder: edit_config(folder, intermediate_size=48), "could not be loaded"),
        (lambda folder: (folder / WEIGHTS).write_bytes(b"cut short"), "could not be loaded"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no tokenizer"),
        (lambda folder: (folder / "chat_template.jinja").write_text("{% if"), "chat template"),
        (shutil.rmtree, "no model folder"),
    ],
)
def test_a_broken_checkpoint_is_refused_in_one_line(chat_model, tmp_path, damage, message):
    folder = shutil.copytree(chat_model, tmp_path / "model")
    damage(folder)
    with pytest.raises(PrefboardError, match=message) as refusal:
        load(folder)
    assert "\n" not in str(refusal.value)


def test_a_classifier_is_refused_though_no_weight_would_be_missing(tmp_path):
    auto_class = AutoModelForSequenceClassification
    save_model(tmp_path, "llama", build_tokenizer(), 0, auto_class, tie_word_embeddings=True, **SMALL_DECODER)
    with pytest.raises(PrefboardError, match="unsupported architecture"):
        load(tmp_path)


@pytest.mark.parametrize("options", [{"dtype": "int3"}, {"device": "abacus"}, {"device": "cuda:99"}])
def test_a_wrong_device_or_dtype_is_named(chat_model, options):
    with pytest.raises(PrefboardError, match=next(iter(options.values()))):
        TransformersEngine(ModelSource(str(chat_model)), **options)


def test_only_needed_files_are_downloaded_and_all_at_the_pinned_commit(chat_model, tmp_path, monkeypatch):
    remote, snapshot = shutil.copytree(chat_model, tmp_path / "remote"), tmp_path / COMMIT
    (remote / WEIGHTS).unlink()
    Reference(chat_model).model.save_pretrained(remote, max_shard_size="400KB")
    needed = {file.name for file in remote.iterdir()}
    for spare in ("pytorch_model.bin", "consolidated.safetensors", "modeling_owl.py"):
        (remote / spare).touch()

    def download(name, revision, allow_patterns, **_):
        assert (name, revision) == ("acme/owl", COMMIT)
        snapshot.mkdir(exist_ok=True)
        for file in remote.iterdir():
            if any(fnmatch(file.name, pattern) for pattern in allow_patterns):
                shutil.copy(file, snapshot)
        return snapshot

    monkeypatch.setattr(files, "snapshot_download", download)
    TransformersEngine(ModelSource("acme/owl", COMMIT), device="cpu")
    assert WEIGHTS_INDEX in needed
    assert {file.name for file in snapshot.iterdir()} == needed


@pytest.mark.parametrize(
    ("status", "error_code", "message"),
    [
        (404, "RevisionNotFound", f"no longer has commit {COMMIT}"),
        (404, "RepoNotFound", "not on the Hub"),
        (404, "", f"has no acme/owl at {COMMIT}"),
        (403, "GatedRepo", "gated"),
        (503, "", "no fault of the model"),
        (None, "", "no fault of the model"),
    ],
)
def test_each_answer_of_the_hub_has_its_own_message(tmp_path, monkeypatch, status, error_code, message):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            if status:
                self.send_response(status)
                self.send_header("X-Error-Code", error_code)
                self.end_headers()

    # The client would wait over twenty seconds between its retries.
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        download = partial(snapshot_download, endpoint=f"http://127.0.0.1:{server.server_port}", cache_dir=tmp_path)
        monkeypatch.setattr(files, "snapshot_download", download)
        with pytest.raises(PrefboardError, match=message):
            TransformersEngine(ModelSource("acme/owl", COMMIT), token="none")
        server.shutdown()
