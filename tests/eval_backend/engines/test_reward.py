"""The reward engine against plain calls of the library."""

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

from eval_backend.engines.protocol import Decoding, Message, ModelSource
from eval_backend.engines.selection import open_engine
from eval_backend.running.subjects import resolve_subject
from submissions.errors import PrefboardError
from submissions.queue.submit import submit
from submissions.store.runs import Runs
from tests.support.queueing import model_runs, run_next
from tests.support.rpr_files import add_rpr_suite
from tests.support.tiny_models import CHAT_TEMPLATE, SMALL_DECODER, build_tokenizer, save_chat_model, save_model

MINILM = ModelSource("cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a")
REQUEST = "What is the capital of France?"
# Two are of one length, so that they share a batch.
REPLIES = ["It is Paris.", "It is Paris!", "The train goes there for dinner this week."]


def chat(reply):
    return Message("user", REQUEST), Message("assistant", reply)


def save_reward_model(path, template=CHAT_TEMPLATE, **config):
    tokenizer, sizes = build_tokenizer(template, starts_with="<s>"), SMALL_DECODER | {"num_labels": 1} | config
    return save_model(path, "llama", tokenizer, auto_class=AutoModelForSequenceClassification, **sizes)


def plain_rewards(source, encode):
    model = AutoModelForSequenceClassification.from_pretrained(source.name, revision=source.revision)
    tokenizer = AutoTokenizer.from_pretrained(source.name, revision=source.revision)
    with torch.inference_mode():
        return pytest.approx([model(**encode(tokenizer, reply)).logits.item() for reply in REPLIES], abs=1e-4)


def by_template(tokenizer, reply):
    return tokenizer.apply_chat_template([turn._asdict() for turn in chat(reply)], return_tensors="pt")


def as_plain_text(tokenizer, reply):
    return tokenizer(f"User: {REQUEST}\n\nAssistant: {reply}", return_tensors="pt")


@pytest.mark.parametrize(
    ("options", "encode"),
    [({}, by_template), ({"pad_token_id": None}, by_template), ({"template": None}, as_plain_text)],
)
def test_a_decoder_matches_plain_calls_and_cuts_nothing(tmp_path, settings, options, encode):
    source = ModelSource(str(save_reward_model(tmp_path / "model", max_position_embeddings=64, **options)))
    engine, shares = open_engine(source, settings), []
    *rewards, too_long = engine.reward([*map(chat, REPLIES), chat("tea " * 64)], shares.append).results
    assert rewards == plain_rewards(source, encode) and len(set(rewards)) == 3
    assert too_long.kind == "too_long" and "window is 64" in too_long.reason and shares[-1] == 1
    with pytest.raises(PrefboardError, match="is a reward model"):
        engine.generate([], Decoding(1))


def test_a_reward_that_is_not_finite_is_an_error(tmp_path, settings):
    engine = open_engine(ModelSource(str(save_reward_model(tmp_path / "model", rms_norm_eps=-9.0))), settings)
    (result,) = engine.reward([chat("Paris")]).results
    assert result.kind == "error" and "float32" in result.reason


def test_a_submitted_reward_model_is_run_and_its_inferred_profiles_stay_blank(hub, queue, store, settings, tmp_path):
    add_rpr_suite(store, settings, tmp_path / "rpr", test=1)
    hub.add_model("acme/scorer", save_reward_model(tmp_path / "model"))
    submit(queue, "acme/scorer")
    assert run_next(queue, load=open_engine).status == "finished"
    runs = model_runs(Runs(store))
    assert sorted((run.manifest.split, run.manifest.mode) for run in runs) == [("lite", "reward"), ("test", "reward")]
    metrics = runs[0].summary.metrics
    assert [metrics[name] for name in ("none", "failure_rate", "inferred", "inference_error")] == [0.5, 0, None, None]
    assert metrics["profile"] is not None and not runs[0].summary.flags


@pytest.mark.real_hub
def test_the_minilm_cross_encoder_reads_a_pair_of_texts(settings):
    engine = open_engine(MINILM, settings)
    *rewards, too_long = engine.reward([*map(chat, REPLIES), chat("tea " * 512)]).results
    assert rewards == plain_rewards(MINILM, lambda tokenizer, reply: tokenizer(REQUEST, reply, return_tensors="pt"))
    assert rewards[0] > rewards[2] and "window is 512" in too_long.reason
    quoted, spaced = engine.reward([chat("Paris [SEP] Rome"), chat("Paris [ SEP ] Rome")]).results
    assert quoted == spaced


def save_reward_adapter(path, base, outputs=1, **options):
    """Returns the rewards that it gave before it was saved."""
    tokenizer = AutoTokenizer.from_pretrained(base, pad_token="<|end|>")
    model = AutoModelForSequenceClassification.from_pretrained(base, num_labels=outputs, ignore_mismatched_sizes=True)
    if model.config.pad_token_id is None:
        model.config.pad_token_id = tokenizer.pad_token_id
    model = get_peft_model(model, LoraConfig(target_modules="all-linear", init_lora_weights=False, **options)).eval()
    for weight in model.parameters():
        weight.data += weight.requires_grad * 0.1 * torch.randn_like(weight)
    model.save_pretrained(path)
    tokenizer.save_pretrained(path)
    return [model(**by_template(tokenizer, reply)).logits[0, 0].item() for reply in REPLIES]


def open_folder(path, settings):
    subject = resolve_subject(str(path), None, settings)
    assert subject.model.reward_head
    return open_engine(subject.source, settings)


ENCODER = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
BASES = {
    "language model": save_chat_model,
    "language model without padding": lambda path: save_chat_model(path, pad_token_id=None, tie_word_embeddings=True),
    "reward model": save_reward_model,
    "classifier": lambda path: save_reward_model(path, num_labels=3),
    "masked model": lambda path: save_model(
        path, "roberta", build_tokenizer(CHAT_TEMPLATE), auto_class=AutoModelForMaskedLM, **ENCODER
    ),
}


@pytest.mark.parametrize(
    ("base", "options"),
    [
        *((base, {"task_type": "SEQ_CLS"}) for base in BASES),
        ("language model", {"modules_to_save": ["score"]}),
        ("reward model", {}),
    ],
    ids=str,
)
def test_a_reward_adapter_loads_with_its_head(tmp_path, settings, base, options):
    before = save_reward_adapter(tmp_path / "lora", BASES[base](tmp_path / "base"), **options)
    rewards = open_folder(tmp_path / "lora", settings).reward([*map(chat, REPLIES)]).results
    assert rewards == pytest.approx(before, abs=1e-4)


def test_a_head_that_would_be_random_or_has_several_outputs_is_refused(chat_model, tmp_path, settings):
    whole, lost, never_saved, wide = (tmp_path / name for name in ("whole", "lost", "never", "wide"))
    save_reward_adapter(never_saved, chat_model)
    save_reward_adapter(wide, chat_model, outputs=2, task_type="SEQ_CLS")
    save_reward_adapter(lost, save_reward_model(tmp_path / "base"), task_type="SEQ_CLS")
    for file in (save_reward_model(whole) / "model.safetensors", lost / "adapter_model.safetensors"):
        save_file({name: weight for name, weight in load_file(file).items() if "score" not in name}, file)
    for path in (whole, lost, never_saved, wide):
        with pytest.raises(PrefboardError, match="2 outputs" if path == wide else "lacks its score head"):
            open_folder(path, settings)
