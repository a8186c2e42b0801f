import json

import pytest

from eval_backend.engines.protocol import ModelSource
from eval_backend.running.subjects import resolve_subject
from submissions.errors import PrefboardError


def checkpoint(folder, base=None):
    folder.mkdir()
    (folder / ("adapter_model.safetensors" if base else "model.safetensors")).write_bytes(b"weights")
    if base:
        (folder / "adapter_config.json").write_text(json.dumps({"base_model_name_or_path": str(base)}))
    return folder


def test_a_folder_is_known_by_the_files_that_loading_reads(tmp_path, settings):
    folder = checkpoint(tmp_path / "owl")
    first = resolve_subject(str(folder), None, settings)
    assert (first.model.id, first.source) == ("owl", ModelSource(str(folder)))
    (folder / "optimizer.pt").write_bytes(b"state")
    assert resolve_subject(f"{folder}/", None, settings) == first
    revisions = {first.model.revision}
    for name, text in (("model.safetensors", "trained"), ("chat_template.jinja", "{{ enable_thinking }}")):
        (folder / name).write_text(text)
        model = resolve_subject(str(folder), None, settings).model
        revisions.add(model.revision)
    assert len(revisions) == 3 and model.thinking_switch and not first.model.thinking_switch


def test_a_local_adapter_pins_a_base_on_disk_or_on_the_hub(tmp_path, settings, hub):
    repo, base = hub.add_model("acme/owl", private=True, granted=True), checkpoint(tmp_path / "base")
    on_hub = resolve_subject(str(checkpoint(tmp_path / "one", "acme/owl")), None, settings)
    on_disk = resolve_subject(str(checkpoint(tmp_path / "two", base)), None, settings)
    assert on_hub.source.base == ModelSource("acme/owl", repo.sha) and on_hub.model.base.revision == repo.sha
    assert on_disk.model.base == resolve_subject(str(base), None, settings).model


def test_each_wrong_folder_has_its_own_message(tmp_path, settings):
    garbled = checkpoint(tmp_path / "garbled", "x")
    (garbled / "adapter_config.json").write_text("[]")
    expected = {
        tmp_path / "missing": "is not a folder",
        "~nobody-of-that-name/owl": "is not a folder",
        "x" * 5000: "not a valid model ID",
        tmp_path: "no safetensors",
        garbled: "does not name",
        checkpoint(tmp_path / "loop", tmp_path / "loop"): "itself an adapter",
        checkpoint(tmp_path / "orphan", tmp_path / "gone"): "base model could not be used",
        checkpoint(tmp_path / "stranger", "~nobody-of-that-name/owl"): "base model could not be used",
    }
    for name, message in expected.items():
        with pytest.raises(PrefboardError, match=message):
            resolve_subject(str(name), None, settings)
