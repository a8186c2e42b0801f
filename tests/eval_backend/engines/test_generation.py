"""Every way of generating gives what the library gives for one prompt at a time."""

import json
import math

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, GenerationConfig

from eval_backend.engines.hf import hardware, meter
from eval_backend.engines.hf.engine import TransformersEngine
from eval_backend.engines.hf.generation import writer
from eval_backend.engines.hf.generation.plain_rows import PlainRows
from eval_backend.engines.hf.generation.reply import Reply
from eval_backend.engines.hf.generation.tree_rows import TreeRows
from eval_backend.engines.protocol import Batch, Decoding, Generation, ModelSource
from tests.eval_backend.engines.reference import Reference, load, open_requests, say
from tests.eval_backend.engines.test_scoring import HYBRID, LOCAL, LONGROPE, SLIDING_THEN_FULL, count_prefixes
from tests.support.tiny_models import EOS_ID, save_adapter, save_base_model, save_chat_model, save_seq2seq_model

SAMPLED = Decoding(40, temperature=0.6, top_p=0.95, top_k=20)
# One token in twenty ends a reply, so rows leave a batch at different steps.
MANY_ENDS = [EOS_ID, 4, *range(10, 3000, 20)]


def configure(path, **settings):
    file = path / "generation_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings | {"_from_model_config": False}))
    return path


def prompt_of(reference, request):
    if reference.tokenizer.chat_template:
        messages = [turn._asdict() for turn in request.messages]
        return reference.tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    return reference.tokenizer.encode(f"User: {request.messages[0].content}\n\nAssistant:")


def library_reply(reference, request, budget, **options):
    prompt, model = torch.tensor([prompt_of(reference, request)]), reference.model
    output = model.generate(prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=budget, **options)
    tokens = output[0, 1 if model.config.is_encoder_decoder else prompt.shape[1] :].tolist()
    ends = model.generation_config.eos_token_id
    ended = tokens[-1] in (ends if isinstance(ends, list) else [ends])
    text = reference.tokenizer.decode(tokens[: len(tokens) - ended], skip_special_tokens=True)
    return Generation(text.removeprefix(" "), len(tokens), cut_off=not ended)


def check_against_library(path, budget=30, library_options=None, **reference_options):
    configure(path, eos_token_id=MANY_ENDS)
    engine, reference, requests = load(path), Reference(path, **reference_options), open_requests()
    batch = engine.generate(requests, Decoding(budget))
    assert batch.results == [library_reply(reference, request, budget, **library_options or {}) for request in requests]
    return engine._generator._factory, batch, [tuple(prompt_of(reference, request)) for request in requests]


@pytest.mark.parametrize(("model_type", "config"), [("llama", {}), ("gemma3_text", SLIDING_THEN_FULL)])
def test_greedy_replies_through_the_tree_equal_the_librarys(tmp_path, model_type, config):
    config = config | {"tie_word_embeddings": False}
    _, batch, prompts = check_against_library(save_chat_model(tmp_path, model_type=model_type, **config))
    assert len({reply.n_tokens for reply in batch.results}) > 2
    assert (batch.prompt_tokens, batch.computed_tokens) == (sum(map(len, prompts)), count_prefixes(prompts))


def test_a_base_model_equals_the_library(tmp_path):
    _, batch, prompts = check_against_library(save_base_model(tmp_path))
    assert batch.computed_tokens == count_prefixes(prompts)


@pytest.mark.parametrize(("model_type", "config"), [("qwen3_5_text", HYBRID), ("bloom", {})])
def test_models_off_the_tree_equal_the_library_in_padded_batches(tmp_path, model_type, config):
    factory, _, _ = check_against_library(save_chat_model(tmp_path, model_type=model_type, **config), budget=16)
    assert factory.can_batch and not factory.tree_max_length


def test_an_encoder_decoder_equals_the_library(tmp_path):
    path = save_seq2seq_model(tmp_path, initializer_factor=2.0, tie_word_embeddings=False)
    factory, batch, _ = check_against_library(path, auto_class=AutoModelForSeq2SeqLM)
    assert factory.can_batch and len({reply.text for reply in batch.results}) > 2


@pytest.mark.parametrize(
    ("model_type", "config"),
    [
        ("qwen2", SLIDING_THEN_FULL | {"use_sliding_window": True}),
        ("phi3", {"original_max_position_embeddings": LOCAL, "rope_parameters": LONGROPE}),
    ],
)
def test_a_reply_that_outgrows_the_tree_goes_on_in_plain_rows(tmp_path, model_type, config):
    path = configure(save_chat_model(tmp_path, model_type=model_type, **config), eos_token_id=[EOS_ID, 4])
    reference, requests = Reference(path), [say(" ".join(["the"] * count)) for count in (5, 80, 85, 120)]
    assert LOCAL - 20 < len(prompt_of(reference, requests[1])) < LOCAL
    expected = [library_reply(reference, request, 24, use_cache=False) for request in requests]
    assert load(path).generate(requests, Decoding(24)).results == expected


def test_rows_that_fail_the_check_are_not_used(chat_model, monkeypatch):
    requests, decoding = open_requests(3), Decoding(5)
    expected = load(chat_model).generate(requests, decoding).results
    for rows in (TreeRows, PlainRows):
        monkeypatch.setattr(rows, "keep", lambda self, kept, keep=rows.keep: keep(self, range(len(kept))))
    engine = load(chat_model)
    assert engine.generate(requests, decoding).results == expected
    assert not engine._generator._factory.tree_max_length and not engine._generator._factory.can_batch


def test_an_adapter_writes_its_own_replies(tmp_path, chat_model):
    adapter, requests = save_adapter(tmp_path, chat_model), open_requests(3)
    engine = TransformersEngine(ModelSource(str(adapter), base=ModelSource(str(chat_model))), device="cpu")
    reference = Reference(chat_model)
    before = [library_reply(reference, request, 8) for request in requests]
    reference.model.load_adapter(str(adapter))
    after = [library_reply(reference, request, 8) for request in requests]
    assert engine.generate(requests, Decoding(8)).results == after != before


@pytest.mark.parametrize("save", [save_chat_model, save_seq2seq_model])
def test_a_sampled_reply_depends_on_its_seed_and_not_on_batch_order_or_memory(tmp_path, monkeypatch, save):
    engine, requests = load(configure(save(tmp_path), eos_token_id=MANY_ENDS[::2])), open_requests(6)
    expected = engine.generate(requests, SAMPLED).results
    assert requests[0].messages == requests[-1].messages and expected[0] != expected[-1]
    assert engine.generate(requests[::-1], SAMPLED).results == expected[::-1]
    assert [engine.generate([request], SAMPLED).results[0] for request in requests[:2]] == expected[:2]
    limits = hardware.wave_limits(torch.device("cpu"), 0)
    for changed in ({"rows": 3, "step_cost": 100}, {"cache_bytes": 1}):
        monkeypatch.setattr(hardware, "wave_limits", lambda *_, changed=changed: limits._replace(**changed))
        assert engine.generate(requests, SAMPLED).results == expected


def test_the_cache_keeps_to_its_budget_as_replies_grow(chat_model, monkeypatch):
    engine, requests, decoding = load(chat_model), [say("Tea?", seed) for seed in range(4)], Decoding(200, 1.0)
    expected, sizes, step = engine.generate(requests, decoding).results, [], TreeRows.step

    def measured_step(rows, tokens):
        logits = step(rows, tokens)
        buffers = [buffer for layer in rows._layers.values() for buffer in (layer.keys, layer.values)]
        sizes.append((len(tokens), sum(buffer.untyped_storage().nbytes() for buffer in buffers)))
        return logits

    monkeypatch.setattr(TreeRows, "step", measured_step)
    monkeypatch.setattr(hardware, "wave_limits", lambda *_: hardware.WaveLimits(128, 160_000, 8192, 25))
    assert engine.generate(requests, decoding).results == expected
    assert sizes[0][0] == 4 and max(size for _, size in sizes) <= 160_000


@pytest.mark.parametrize(
    ("ram", "weights", "cache"), [(16e9, 0.4e9, 2**30), (24e9, 7e9, 7e9), (16e9, 12e9, 1e9), (2e9, 1e9, 0)]
)
def test_a_cpus_cache_follows_the_weights_as_far_as_memory_allows(monkeypatch, ram, weights, cache):
    monkeypatch.setattr(hardware, "usable_ram", lambda: ram)
    assert hardware.wave_limits(torch.device("cpu"), weights).cache_bytes == cache


def test_guessing_ahead_saves_steps_in_a_loop_and_changes_no_reply(tmp_path, monkeypatch):
    # With small tied weights, a model mostly repeats its last token.
    engine = load(save_chat_model(tmp_path, initializer_range=0.02, tie_word_embeddings=True))
    requests, decoding = [say("Tea?", 1), say("Coffee or tea?", 2)], Decoding(200, temperature=0.035, top_k=20)
    steps, step = [], TreeRows.step
    monkeypatch.setattr(TreeRows, "step", lambda rows, tokens: steps.append(tokens) or step(rows, tokens))
    guessed, guessed_steps = engine.generate(requests, decoding).results, len(steps)
    assert guessed_steps < 150 and len({tokens[0][0] for tokens in steps}) > 3
    monkeypatch.setattr(Reply, "guess", lambda reply: [])
    assert engine.generate(requests, decoding).results == guessed


def test_the_checkpoints_own_decoding_settings_do_not_apply(tmp_path, chat_model):
    settings = {"repetition_penalty": 1.3, "do_sample": True, "top_k": 2, "temperature": 5.0, "max_new_tokens": 3}
    path = configure(save_chat_model(tmp_path), **settings)
    assert GenerationConfig.from_pretrained(path).repetition_penalty == 1.3
    for decoding in (Decoding(20), SAMPLED):
        assert load(path).generate(open_requests(3), decoding) == load(chat_model).generate(open_requests(3), decoding)


def test_the_window_limits_the_budget_and_never_cuts_a_prompt(tmp_path):
    path = save_base_model(tmp_path, window=64)
    reference, requests = Reference(path), [say(" ".join(["the"] * count)) for count in (1, 2, 200)]
    length = len(prompt_of(reference, requests[1]))
    requests += [say(" ".join(["the"] * (2 + size - length))) for size in (63, 64)]
    batch = load(path).generate(requests, Decoding(64))
    _, short, too_long, one_left, full = batch.results
    assert (short.n_tokens, short.cut_off, one_left.n_tokens, one_left.cut_off) == (64 - length, True, 1, True)
    assert too_long.kind == full.kind == "too_long"
    assert "64 tokens" in full.reason and "window is 64" in too_long.reason


def test_nan_fails_only_its_own_request(chat_model):
    engine, reference, requests = load(chat_model), Reference(chat_model), [say("Tea?"), say("Tea? ~"), say("Toast?")]
    expected = engine.generate(requests, Decoding(10)).results
    late = reference.model.generate(torch.tensor([prompt_of(reference, requests[2])]), max_new_tokens=4)[0, -1].item()
    with torch.no_grad():
        engine._model.get_input_embeddings().weight[[reference.encode(" ~")[-1], late]] = math.nan
    sound, in_prompt, in_reply = engine.generate(requests, Decoding(10)).results
    assert sound == expected[0]
    assert in_prompt == in_reply and in_reply.kind == "error" and "float32" in in_reply.reason


def test_an_empty_batch_is_empty(chat_model):
    assert load(chat_model).generate([], SAMPLED) == Batch([], 0, 0)


def test_progress_learns_that_replies_are_far_shorter_than_their_budget(decisive_model):
    requests, fractions = [say(f"{number} cups of tea?", number) for number in range(512)], []
    batch = load(decisive_model).generate(requests, Decoding(2048), fractions.append)
    assert max(reply.n_tokens for reply in batch.results) < 10 and 0.3 < fractions[-2] < 1


def test_progress_keeps_rising_and_may_abandon_the_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(meter, "SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(writer, "METERED_TOKENS", 8)
    engine, requests = load(configure(save_chat_model(tmp_path), eos_token_id=MANY_ENDS)), open_requests(12)
    decoding, fractions = Decoding(2048, temperature=1.0), []
    expected = engine.generate(requests, decoding, fractions.append)
    assert fractions == sorted(fractions) and (fractions[0], fractions[-1]) == (0, 1)
    assert len(set(fractions)) > max(reply.n_tokens for reply in expected.results)

    def abandon(fraction):
        if fraction > 0.4:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        engine.generate(requests, decoding, abandon)
    assert engine.generate(requests, decoding).results == expected.results
