"""Real transformers checkpoints with tiny, seeded, random weights. Each function returns the folder that it wrote."""

from functools import cache
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSeq2SeqLM,
    PreTrainedTokenizerFast,
)

WINDOW = 4096
SPECIAL_TOKENS = ["<pad>", "</s>", "<s>", "<|turn|>", "<|end|>"]
PAD_ID, EOS_ID, BOS_ID = 0, 1, 2
CHAT_TEMPLATE = (
    "{{ bos_token }}"
    "{% for message in messages %}<|turn|>{{ message.role }}\n{{ message.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
# Weights far larger than the library's default, so that context moves the scores and a wrong mask shows.
SMALL_DECODER = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "max_position_embeddings": WINDOW,
    "initializer_range": 0.2,
}


def build_tokenizer(chat_template=None, *, starts_with="", ends_with="", window=WINDOW):
    """A byte-level BPE in which " A" and " B" are single tokens. It adds the given special tokens to plain text."""
    backend = Tokenizer.from_str(_trained_bpe())
    backend.post_processor = processors.TemplateProcessing(
        single=f"{starts_with} $A {ends_with}".strip(), special_tokens=[("<s>", BOS_ID), ("</s>", EOS_ID)]
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        bos_token="<s>",
        eos_token="</s>",
        chat_template=chat_template,
        model_max_length=window,
    )


def save_model(path, model_type, tokenizer, seed=0, auto_class=AutoModelForCausalLM, **config):
    """Any architecture, sized by `config`."""
    token_ids = {"vocab_size": len(tokenizer), "pad_token_id": PAD_ID, "eos_token_id": EOS_ID, "bos_token_id": BOS_ID}
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = auto_class.from_config(AutoConfig.for_model(model_type, **(token_ids | config)))
    model.save_pretrained(path)
    tokenizer.save_pretrained(path)
    return Path(path)


def save_chat_model(path, seed=0, *, model_type="llama", chat_template=CHAT_TEMPLATE, **config):
    tokenizer = build_tokenizer(chat_template, starts_with="<s>")
    return save_model(path, model_type, tokenizer, seed, **(SMALL_DECODER | config))


def save_base_model(path, seed=0, *, window=WINDOW):
    """A GPT-2 with no chat template."""
    sizes = {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": window, "initializer_range": 0.2}
    return save_model(path, "gpt2", build_tokenizer(starts_with="<s>", window=window), seed, **sizes)


def save_seq2seq_model(path, seed=0, *, window=WINDOW, **config):
    sizes = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 2, "num_heads": 2, "decoder_start_token_id": PAD_ID}
    tokenizer = build_tokenizer(ends_with="</s>", window=window)
    return save_model(path, "t5", tokenizer, seed, AutoModelForSeq2SeqLM, **(sizes | config))


def save_hybrid_model(path, seed=0):
    """A Qwen3.5, laid out as the published ones are: linear and full attention, beside a vision tower."""
    tokenizer = build_tokenizer(CHAT_TEMPLATE, starts_with="<s>")
    linear = {f"linear_{size}": 4 for size in ("key_head_dim", "value_head_dim", "num_key_heads", "num_value_heads")}
    layers = {"layer_types": ["linear_attention", "full_attention"], "vocab_size": len(tokenizer)}
    vision = {"depth": 1, "hidden_size": 8, "intermediate_size": 8, "num_heads": 2, "out_hidden_size": 32}
    parts = {"text_config": SMALL_DECODER | linear | layers, "vision_config": vision}
    return save_model(path, "qwen3_5", tokenizer, seed, AutoModelForImageTextToText, **parts)


def save_adapter(path, base_path, seed=0):
    """A LoRA adapter that changes its base's scores. It ships no tokenizer."""
    is_seq2seq = AutoConfig.from_pretrained(base_path).is_encoder_decoder
    base = (AutoModelForSeq2SeqLM if is_seq2seq else AutoModelForCausalLM).from_pretrained(str(base_path))
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        adapted = get_peft_model(base, LoraConfig(r=4, target_modules="all-linear", init_lora_weights=False))
    adapted.save_pretrained(str(path), save_embedding_layers=False)
    return Path(path)


@cache
def _trained_bpe():
    # The one long English text that every Python installation has.
    from pydoc_data.topics import topics

    everyday = (
        "system\nuser\nassistant\nUser: Assistant: System: Answer: A B C D\n"
        "I prefer the train. My friend would like to go there for dinner this week, but we really need a quiet place. "
        "Thanks! What should you recommend today? Which option is best for me? Reply with one letter."
    )
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=3000,
        special_tokens=SPECIAL_TOKENS,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator([*topics.values(), *[everyday] * 200], trainer)
    return backend.to_str()
