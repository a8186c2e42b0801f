"""Training items as the very tokens that scoring would read, in the groups that no batch may part."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from eval_backend.benchmarks.protocol import HasLabels, HasTrainingItems
from eval_backend.engines.heads.reward_inputs import RewardInputs
from eval_backend.engines.hf.architecture import context_window
from eval_backend.engines.hf.labels import LabelEncoder, refusal_of
from eval_backend.engines.hf.rendering import ChatRenderer
from eval_backend.engines.hf.vocabulary import Vocabulary
from eval_backend.engines.protocol import Failure, LabelRequest
from submissions.store.tables import Item

IGNORED = -100
CHUNK_ITEMS = 256
SIDES = ("chosen", "rejected")
# One row of a trainer's data set. Where the model cannot read an item, its place holds the reason.
Group = dict[str, list[Any]]


def label_groups(
    benchmark: HasLabels, items: Sequence[Item], mode: str, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase
) -> list[Group | Failure]:
    """One question each. The loss is on the key's tokens alone, with no end token."""
    vocabulary = Vocabulary(tokenizer)
    encoder = LabelEncoder(model, vocabulary, ChatRenderer(tokenizer, vocabulary))
    window, n_embeddings = context_window(model.config, tokenizer), model.get_input_embeddings().weight.shape[0]
    keyed = [item for item in items if benchmark.example(item, mode)]
    groups: list[Group | Failure] = []
    for start in range(0, len(keyed), CHUNK_ITEMS):
        chunk = keyed[start : start + CHUNK_ITEMS]
        requests = [LabelRequest(benchmark.chat(item, mode), benchmark.labels(item)) for item in chunk]
        for item, paths in zip(chunk, encoder.encode(requests), strict=True):
            # The trainer also feeds the model the label's last token, which scoring only reads.
            found = paths if isinstance(paths, Failure) else refusal_of(paths, window - 1, n_embeddings) or paths
            if isinstance(found, Failure):
                groups.append(found)
                continue
            path = found[item.options.index(item.gold)]
            tokens, label = [*path.forward.tokens, path.reads[-1].token], [read.token for read in path.reads]
            groups.append({"input_ids": tokens, "labels": [IGNORED] * (len(tokens) - len(label)) + label})
    return groups


def pair_groups(
    benchmark: HasTrainingItems,
    items: Sequence[Item],
    mode: str,
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
) -> list[Group | Failure]:
    """A cluster's pairs of one family. Their contexts are opposites, so whatever ignores the context cancels."""
    inputs = RewardInputs(tokenizer, model.config, model.get_input_embeddings().weight.shape[0])
    groups: dict[tuple[str, str], Group] = defaultdict(lambda: defaultdict(list))
    failed: dict[tuple[str, str], Failure] = {}
    for item in items:
        example, key = benchmark.example(item, mode), (item.cluster, item.family)
        for side, encoded in ((s, inputs.encode(example["prompt"] + example[s])) for s in SIDES) if example else ():
            if isinstance(encoded, Failure):
                failed[key] = encoded
            else:
                groups[key][f"{side}_ids"].append(list(encoded.tokens))
                groups[key][f"{side}_segments"].append(list(encoded.segments))
    return [*(dict(group) for key, group in groups.items() if key not in failed), *failed.values()]


def examples_in(group: Group) -> int:
    return len(group["chosen_ids"]) if "chosen_ids" in group else 1


def padded_tokens(group: Group) -> int:
    sequences = [group["input_ids"]] if "input_ids" in group else [*group["chosen_ids"], *group["rejected_ids"]]
    return len(sequences) * max(map(len, sequences))
