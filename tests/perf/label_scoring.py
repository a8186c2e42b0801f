"""Times the prefix tree beside plain batches on invented prompts: python -m tests.perf.label_scoring [MODEL]"""

import argparse
import random
import statistics
import time
from unittest import mock

from eval_backend.engines.hf import self_check
from eval_backend.engines.hf.engine import TransformersEngine
from eval_backend.engines.protocol import LabelRequest, LabelScores, Message, ModelSource

WORDS = ("we", "took", "the", "train", "to", "a", "quiet", "place", "for", "dinner", "last", "week")


def invent_requests(conversations, seed=0):
    """Each conversation has three endings, and each of those is asked with its options in both orders."""
    rng = random.Random(seed)

    def exchange():
        return tuple(Message(role, " ".join(rng.choices(WORDS, k=20))) for role in ("user", "assistant"))

    requests = []
    for _ in range(conversations):
        opening = tuple(turn for _ in range(4) for turn in exchange())
        for ending in (exchange(), exchange(), exchange()):
            for first, second in (("tea", "coffee"), ("coffee", "tea")):
                question = Message("user", f"Which should I order?\nA. {first}\nB. {second}\nReply with one letter.")
                requests.append(
                    LabelRequest((*opening, *ending, question, Message("assistant", "Answer:")), ("A", "B"))
                )
    return requests


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--conversations", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    source, requests = ModelSource(options.model), invent_requests(options.conversations)
    engines = {"tuned": TransformersEngine(source)}
    with mock.patch.object(self_check, "tree_obstacle", return_value="switched off for comparison"):
        engines["plain"] = TransformersEngine(source)

    seconds, batches = {name: [] for name in engines}, {}
    # Taking turns spreads the machine's noise over both.
    for _ in range(options.repeats):
        for name, engine in engines.items():
            start = time.perf_counter()
            batches[name] = engine.score_labels(requests)
            seconds[name].append(time.perf_counter() - start)

    print(f"{'':6}{'scoring':>12}{'seconds':>10}{'prompt tokens':>15}{'computed':>10}")
    for name, batch in batches.items():
        path, median = engines[name].settings["scoring"], statistics.median(seconds[name])
        print(f"{name:6}{path:>12}{median:10.2f}{batch.prompt_tokens:15}{batch.computed_tokens:10}")
    ratios = [plain / tuned for tuned, plain in zip(seconds["tuned"], seconds["plain"], strict=True)]
    print(f"tuned is {statistics.median(ratios):.2f} times as fast (from {min(ratios):.2f} to {max(ratios):.2f})")
    gaps = [
        abs(one - other)
        for tuned, plain in zip(batches["tuned"].results, batches["plain"].results, strict=True)
        if isinstance(tuned, LabelScores)
        for one, other in zip(tuned.logprobs, plain.logprobs, strict=True)
    ]
    print(f"largest gap among {len(gaps)} log-probabilities: {max(gaps, default=0):.1e}")


if __name__ == "__main__":
    main()
