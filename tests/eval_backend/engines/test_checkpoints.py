"""Odd checkpoints give the scores that they gave before saving, or a refusal that names the cause, on both engines."""

import json
import shutil
from contextlib import nullcontext

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText, AutoModelForSeq2SeqLM

from eval_backend.engines.protocol import Decoding, ModelSource
from eval_backend.engines.selection import open_engine
from submissions.errors import ModelError
from submissions.models.checkpoints import ADAPTER_CONFIG, ADAPTER_WEIGHTS, WEIGHTS, WEIGHTS_INDEX
from submissions.settings import Settings
from tests.eval_backend.engines.reference import Reference, ask, assert_scores, say
from tests.eval_backend.engines.test_generation import library_reply
from tests.eval_backend.engines.test_loading import edit_config
from tests.support.tiny_models import CHAT_TEMPLATE, build_tokenizer, save_adapter, save_chat_model, save_hybrid_model
from tests.support.vllm_stand_in import standing_in

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # peft's, on tied and resized tables
REQUESTS = [ask("Tea?"), ask("Tea, or the train?")]
TABLES = ["embed_tokens", "lm_head"]
UP = "model.layers.0.mlp.up_proj"
on_both = pytest.mark.parametrize("engine", ["transformers", "vllm"])


@pytest.fixture(scope="module")
def tied_model(tmp_path_factory):
    return save_chat_model(tmp_path_factory.mktemp("tied"), tie_word_embeddings=True)


@pytest.fixture
def folder(chat_model, tmp_path):
    return shutil.copytree(chat_model, tmp_path / "model")


def opened(path, base=None, engine="transformers", dtype="float32"):
    """The stand-in computes in float32, whatever it is told."""
    source = ModelSource(str(path), base=base and ModelSource(str(base)))
    on_gpu = {"engine": "vllm", "dtype": "auto"} if engine == "vllm" else {"engine": engine, "dtype": dtype}
    return open_engine(source, Settings(device="cpu", **on_gpu))


def assert_as_before(reference, path, base=None, engine="transformers", **settings):
    with standing_in() if engine == "vllm" else nullcontext():
        loaded = opened(path, base, engine)
        assert_scores(loaded.score_labels(REQUESTS), map(reference.scores, REQUESTS))
        assert loaded.settings.items() >= (settings | {"engine": engine}).items()
    return loaded


def assert_refused(cause, path, base=None, engine="transformers"):
    with standing_in() if engine == "vllm" else nullcontext(), pytest.raises(ModelError, match=cause):
        opened(path, base, engine)


def trained(base, folder, *, new_tokens=0, rows=None, tables="auto", model=None, **options):
    """Saves a LoRA of which every trainable weight has moved. Returns it as it was in memory."""
    reference = Reference(base, type(model) if model else AutoModelForCausalLM)
    reference.model = model or reference.model
    added = [f"<|new{number}|>" for number in range(new_tokens)]
    reference.tokenizer.add_tokens(added, special_tokens=True)
    reference.tokenizer.chat_template = "".join(added) + CHAT_TEMPLATE
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        if new_tokens or rows:
            reference.model.resize_token_embeddings(rows or len(reference.tokenizer), mean_resizing=False)
        reference.model = get_peft_model(reference.model, LoraConfig(**{"target_modules": ["q_proj"]} | options)).eval()
        for weight in reference.model.parameters():
            if weight.requires_grad:
                weight += 0.1 * torch.randn_like(weight)
    reference.model.save_pretrained(folder, save_embedding_layers=tables)
    reference.tokenizer.save_pretrained(folder)
    return reference


def rewrite(file, changes):
    """A tensor of None is taken out."""
    tensors = load_file(file) | changes
    save_file({name: value.clone() for name, value in tensors.items() if value is not None}, file, {"format": "pt"})


@pytest.mark.parametrize(
    "options",
    [
        {"target_modules": ["lm_head"]},
        {"target_modules": ["embed_tokens"], "tables": False},
        {"target_modules": TABLES},
        {"target_modules": TABLES, "ensure_weight_tying": True},
        {"modules_to_save": ["lm_head"]},
        {"use_dora": True},
        {"init_lora_weights": "pissa"},
        {"new_tokens": 2},
        {"new_tokens": 2, "rows": 3072, "modules_to_save": TABLES, "tables": False},
        {"new_tokens": 2, "modules_to_save": ["embed_tokens"]},
        {"new_tokens": 2, "modules_to_save": ["embed_tokens"], "ensure_weight_tying": True},
        {"new_tokens": 2, "rows": 3072, "target_modules": TABLES},
        {"new_tokens": 2, "rows": 3072, "trainable_token_indices": [3000, 3001]},
        {"new_tokens": 2, "trainable_token_indices": [3000, 3001], "tables": False},
        {"rows": 3072},
    ],
    ids=str,
)
def test_an_adapter_on_tied_or_grown_tables_scores_as_in_training(tied_model, tmp_path, options):
    assert_as_before(trained(tied_model, tmp_path, **options), tmp_path, tied_model)


@pytest.mark.parametrize(
    "options",
    [
        {"new_tokens": 2, "rows": 3072, "modules_to_save": TABLES},
        {"new_tokens": 2, "trainable_token_indices": {name: [3000, 3001] for name in TABLES}, "tables": False},
        {"new_tokens": 2, "trainable_token_indices": [3000, 3001]},
    ],
    ids=str,
)
def test_an_adapter_on_untied_grown_tables_scores_and_writes_as_in_training(chat_model, tmp_path, options):
    reference = trained(chat_model, tmp_path, **options)
    engine = assert_as_before(reference, tmp_path, chat_model)
    assert engine.generate([say("Tea?")], Decoding(4)).results == [library_reply(reference, say("Tea?"), 4)]


def test_an_adapter_on_a_grown_encoder_decoder_scores_as_in_training(seq2seq_model, tmp_path):
    model = AutoModelForSeq2SeqLM.from_pretrained(seq2seq_model)
    reference = trained(seq2seq_model, tmp_path, model=model, rows=3072, target_modules=["q", "lm_head"])
    for file in [*tmp_path.glob("token*"), *tmp_path.glob("chat_*")]:
        file.unlink()
    reference.tokenizer.chat_template = None
    assert_as_before(reference, tmp_path, seq2seq_model)


def test_an_adapter_may_shrink_a_padded_table_or_untie_it(tied_model, tmp_path):
    padded = save_chat_model(tmp_path / "padded", vocab_size=3072)
    assert_as_before(trained(padded, tmp_path / "shrunk", new_tokens=2), tmp_path / "shrunk", padded)
    untied = AutoModelForCausalLM.from_pretrained(tied_model)
    untied.lm_head.weight = torch.nn.Parameter(untied.lm_head.weight.flip(0))
    assert_as_before(
        trained(tied_model, tmp_path / "untied", model=untied, tables=True), tmp_path / "untied", tied_model
    )


@pytest.mark.parametrize(
    "options",
    [{"modules_to_save": ["lm_head"]}, {"modules_to_save": ["embed_tokens"]}, {"trainable_token_indices": [3001]}],
    ids=str,
)
def test_new_tokens_whose_rows_were_not_saved_are_refused(tied_model, tmp_path, options):
    trained(tied_model, tmp_path, new_tokens=2, tables=False, **options)
    assert_refused("adds 2 tokens.*would be random", tmp_path, tied_model)


def test_a_small_update_survives_bfloat16(chat_model, tmp_path):
    reference = trained(chat_model, tmp_path, model=AutoModelForCausalLM.from_pretrained(chat_model, dtype="bfloat16"))
    engine, tokens = opened(tmp_path, chat_model, dtype="bfloat16"), torch.arange(5, 29)[None]
    assert engine.settings["adapter"] == "unmerged"
    assert torch.equal(engine._model(tokens).logits, reference.model(tokens).logits)
    assert not torch.equal(engine._model(tokens).logits, reference.model.merge_and_unload()(tokens).logits)


@pytest.mark.parametrize("options", [{"target_modules": ["lm_head"], "tables": False}, {"new_tokens": 2}], ids=str)
def test_vllm_leaves_adapters_on_the_tables_to_transformers(tied_model, tmp_path, options):
    trained(tied_model, tmp_path, **options)
    assert_refused("more than plain LoRA", tmp_path, tied_model, "vllm")


@on_both
def test_an_adapter_must_be_whole_and_fit_its_base(chat_model, tmp_path, engine):
    adapter = save_adapter(tmp_path / "adapter", chat_model)
    assert_refused("fit nowhere", adapter, save_chat_model(tmp_path / "shallow", num_hidden_layers=1), engine)
    assert_refused("size mismatch", adapter, save_chat_model(tmp_path / "wide", intermediate_size=96), engine)
    rewrite(adapter / ADAPTER_WEIGHTS, {f"base_model.model.{UP}.lora_B.weight": None})
    assert_refused("lacks 1 of its weights", adapter, chat_model, engine)
    options = json.loads((adapter / ADAPTER_CONFIG).read_text())
    for change, cause in [
        ({"init_lora_weights": "pissa_niter_4"}, "cannot be repeated"),
        ({"alora_invocation_tokens": [5]}, "activated LoRA"),
    ]:
        (adapter / ADAPTER_CONFIG).write_text(json.dumps(options | change))
        assert_refused(cause, adapter, chat_model, engine)


@on_both
def test_an_adapters_own_template_applies_even_without_a_vocabulary(chat_model, tmp_path, engine):
    reference = trained(chat_model, tmp_path)
    (tmp_path / "chat_template.jinja").unlink()
    assert_as_before(reference, tmp_path, chat_model, engine, chat_template="base")
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (tmp_path / name).unlink()
    reference.tokenizer = build_tokenizer(f"Decide.{CHAT_TEMPLATE}")
    (tmp_path / "chat_template.jinja").write_text(reference.tokenizer.chat_template)
    assert_as_before(reference, tmp_path, chat_model, engine, chat_template="adapter")


@pytest.mark.parametrize(
    ("auto_class", "engine"),
    [
        (AutoModelForCausalLM, "transformers"),
        (AutoModelForCausalLM, "vllm"),
        (AutoModelForImageTextToText, "transformers"),
    ],
)
def test_an_adapter_on_a_hybrid_image_text_model_or_on_its_text_part(tmp_path, auto_class, engine):
    base = save_hybrid_model(tmp_path / "base")
    reference = trained(base, tmp_path / "lora", model=auto_class.from_pretrained(base), target_modules="all-linear")
    assert_as_before(reference, tmp_path / "lora", base, engine)


@on_both
@pytest.mark.parametrize("method", [None, {"quant_method": "owl-fp8"}, {"bits": 8}])
def test_quantized_weights_whose_scales_nothing_applies_are_refused(folder, engine, method):
    weight = load_file(folder / WEIGHTS)[f"{UP}.weight"]
    scale = weight.abs().max() / 448
    rewrite(folder / WEIGHTS, {f"{UP}.weight": (weight / scale).to(torch.float8_e4m3fn), f"{UP}.weight_scale": scale})
    edit_config(folder, quantization_config=method)
    assert_refused(
        "F8_E4M3.*weight_scale would be dropped" if engine != "vllm" or not method else "quantiz", folder, None, engine
    )


def test_scales_that_the_declared_method_does_not_read_are_refused(folder):
    weight = load_file(folder / WEIGHTS)[f"{UP}.weight"]
    rewrite(
        folder / WEIGHTS,
        {f"{UP}.weight": (weight * 99).to(torch.float8_e4m3fn), f"{UP}.weight_scale": torch.tensor(1 / 99)},
    )
    edit_config(folder, quantization_config={"quant_method": "fp8", "activation_scheme": "dynamic"})
    assert_refused("weight_scale", folder)


@on_both
def test_weights_that_have_no_place_or_are_absent_are_refused(folder, engine):
    for name in (
        f"{UP}.bias",
        f"{UP}.lora_A.weight",
        "model.layers.1.self_attn.q_norm.weight",
        "model.layers.2.input_layernorm.weight",
        "model.embed_norm.weight",
        "lm_head.bias",
        "logit_scale",
        f"base_model.model.{UP}.lora_A.weight",
    ):
        rewrite(folder / WEIGHTS, {name: torch.ones(32)})
        assert_refused(f"no place for, such as {name}", folder, None, engine)
        rewrite(folder / WEIGHTS, {name: None})
    rewrite(folder / WEIGHTS, {f"{UP}.weight": None})
    assert_refused("lacks 1 of its weights", folder, None, engine)


@on_both
def test_weights_that_text_never_reaches_are_passed_over(chat_model, folder, engine):
    extras = (
        "vision_tower.blocks.0.norm.weight",
        "model.visual.merger.weight",
        "model.mm_projector.0.weight",
        "mtp.norm.weight",
        "v_head.summary.weight",
        "score.weight",
        "model.layers.2.eh_proj.weight",
        "model.layers.0.self_attn.rotary_emb.inv_freq",
        "model.layers.0.self_attn.k_scale",
    )
    rewrite(folder / WEIGHTS, dict.fromkeys(extras, torch.ones(32)))
    edit_config(folder, num_nextn_predict_layers=1)
    assert_as_before(Reference(chat_model), folder, None, engine)


@on_both
def test_files_left_by_an_earlier_save_never_win(folder, engine):
    reference = Reference(folder)
    reference.model.save_pretrained(folder, max_shard_size="400KB")
    assert (folder / WEIGHTS).is_file()
    assert_as_before(reference, folder, None, engine)  # the two agree
    reference.model.model.norm.weight.data *= 2
    reference.model.save_pretrained(folder, max_shard_size="400KB")
    assert_refused("both model.safetensors and shards.*stale", folder, None, engine)
    reference.model.save_pretrained(folder)
    assert (folder / WEIGHTS_INDEX).is_file()
    assert_as_before(reference, folder, None, engine)
    (folder / WEIGHTS_INDEX).unlink()
    save_file({"model.norm.weight": torch.zeros(32)}, folder / "old.safetensors")
    assert_as_before(reference, folder, None, engine)
    index = {"metadata": {}, "weight_map": {"lm_head.weight": WEIGHTS, "other": "old.safetensors"}}
    (folder / WEIGHTS_INDEX).write_text(json.dumps(index))
    assert_refused("two values of model.norm.weight", folder, None, engine)


@on_both
def test_a_head_saved_beside_the_table_that_it_is_said_to_share_is_used(chat_model, folder, engine):
    edit_config(folder, tie_word_embeddings=True)
    assert_as_before(Reference(chat_model), folder, None, engine)
