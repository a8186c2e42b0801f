"""Times the engine beside batched `model.generate` on event prompts: python -m tests.perf.generation [MODEL]"""

import argparse
import statistics
import time
from dataclasses import replace
from itertools import islice

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from eval_backend.benchmarks.event.conversation import conversation_of
from eval_backend.benchmarks.event.generator import generate_records
from eval_backend.benchmarks.event.items import to_items
from eval_backend.benchmarks.event.modes import WRITTEN
from eval_backend.benchmarks.event.records import parse_records
from eval_backend.engines.hf.engine import TransformersEngine
from eval_backend.engines.protocol import GenerationRequest, ModelSource

MODE = WRITTEN["cot-neutral"]


def event_requests(count):
    items = to_items(parse_records(islice(generate_records(), count), "generated"))[:count]
    return [GenerationRequest(MODE.chat(conversation_of(item)), seed) for seed, item in enumerate(items)]


def library_lengths(model, tokenizer, requests, decoding, batch_size):
    """Writes the replies in batches sorted by length, and counts each one's tokens."""
    chats = [[turn._asdict() for turn in request.messages] for request in requests]
    texts = sorted(tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True), key=len)
    sampling = {"temperature": decoding.temperature, "top_p": decoding.top_p, "top_k": decoding.top_k}
    options = {"do_sample": True, **sampling} if decoding.temperature else {"do_sample": False}
    ends, lengths = torch.tensor(model.generation_config.eos_token_id, device=model.device), []
    for start in range(0, len(texts), batch_size):
        batch = texts[start : start + batch_size]
        inputs = tokenizer(batch, add_special_tokens=False, padding=True, padding_side="left", return_tensors="pt")
        output = model.generate(**inputs.to(model.device), max_new_tokens=decoding.max_new_tokens, **options)
        ended = torch.isin(output[:, inputs["input_ids"].shape[1] :], ends).cumsum(dim=1) > 0
        lengths += ((~ended).sum(dim=1) + ended[:, -1]).tolist()
    return lengths


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--prompts", type=int, default=48)
    parser.add_argument("--max-new-tokens", type=int, default=256)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[16, 48], help="the library's best is compared")
    parser.add_argument("--greedy", action="store_true", help="both sides then write the same replies")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    requests, decoding = event_requests(options.prompts), replace(MODE.decoding, max_new_tokens=options.max_new_tokens)
    if options.greedy:
        decoding = replace(decoding, temperature=0.0)
    engine, tokenizer = TransformersEngine(ModelSource(options.model)), AutoTokenizer.from_pretrained(options.model)
    settings = engine.settings
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=settings["dtype"], device_map=settings["device"])
    writers = {"engine": lambda: [reply.n_tokens for reply in engine.generate(requests, decoding).results]}
    for size in options.batch_sizes:
        writers[f"library, {size}"] = lambda size=size: library_lengths(model, tokenizer, requests, decoding, size)

    torch.manual_seed(0)
    seconds, tokens = {name: [] for name in writers}, {name: [] for name in writers}
    # Taking turns spreads the machine's noise over all.
    for _ in range(options.repeats):
        for name, write in writers.items():
            start = time.perf_counter()
            tokens[name].append(sum(write()))
            seconds[name].append(time.perf_counter() - start)

    print(f"{'':16}{'seconds':>10}{'new tokens':>12}")
    for name in writers:
        print(f"{name:16}{statistics.median(seconds[name]):10.2f}{statistics.median(tokens[name]):12.0f}")
    ours = seconds.pop("engine")
    best = min(seconds.values(), key=statistics.median)
    ratios = [theirs / own for own, theirs in zip(ours, best, strict=True)]
    print(f"the engine is {statistics.median(ratios):.2f} times as fast (from {min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
