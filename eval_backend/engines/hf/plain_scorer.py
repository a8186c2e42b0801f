"""The path that suits every model: length-sorted, right-padded batches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import torch
from transformers import PreTrainedModel

from eval_backend.engines.hf.architecture import accepts, rope_switch
from eval_backend.engines.hf.lean.t5 import LeanT5
from eval_backend.engines.hf.meter import ProgressMeter
from eval_backend.engines.hf.passes import Logprobs, Pass, Reads, pick_logprobs
from eval_backend.engines.hf.vocabulary import Tokens


class PlainScorer:
    def __init__(self, model: PreTrainedModel, batch_tokens: int, lean: LeanT5 | None = None) -> None:
        self._lean = lean
        self._model = model
        self._batch_tokens = batch_tokens
        self._rope_switch = rope_switch(model.config)

    @torch.inference_mode()
    def score(self, reads: Reads, meter: ProgressMeter) -> Logprobs:
        """The caller has told `meter` to expect `count_tokens(reads)`."""
        logprobs: Logprobs = {}
        for batch in self._batches(reads):
            positions = sorted({read.position for forward in batch for read in reads[forward]})
            with meter.step(count_tokens(batch)):
                run = self._run_encoder_decoder if self._model.config.is_encoder_decoder else self._run_decoder
                logits = run(batch, positions)
            for forward, rows in zip(batch, logits, strict=True):
                wanted = list(reads[forward])
                read_rows = rows[[positions.index(read.position) for read in wanted]]
                values = pick_logprobs(read_rows, range(len(wanted)), [read.token for read in wanted])
                logprobs[forward] = dict(zip(wanted, values, strict=True))
        return logprobs

    def _batches(self, passes: Iterable[Pass]) -> Iterator[list[Pass]]:
        # Passes with the same encoder input stay together, so that it is encoded once.
        by_prompt: dict[Tokens, list[Pass]] = defaultdict(list)
        for forward in passes:
            by_prompt[forward.encoder_tokens or forward.tokens].append(forward)
        batch: list[Tokens] = []
        for prompt in sorted(by_prompt, key=lambda tokens: (len(tokens), tokens)):
            if batch and not self._fits(batch, prompt):
                yield [forward for member in batch for forward in by_prompt[member]]
                batch = []
            batch.append(prompt)
        if batch:
            yield [forward for member in batch for forward in by_prompt[member]]

    def _fits(self, batch: Sequence[Tokens], longest: Tokens) -> bool:
        crosses_rope_switch = len(batch[0]) <= self._rope_switch < len(longest)
        return (len(batch) + 1) * len(longest) <= self._batch_tokens and not crosses_rope_switch

    def _run_decoder(self, batch: Sequence[Pass], positions: list[int]) -> torch.Tensor:
        tokens, mask = self._pad([forward.tokens for forward in batch])
        inputs = {"input_ids": tokens, "attention_mask": mask, "use_cache": False}
        kept = torch.tensor(positions, device=self._model.device)
        if accepts(self._model, "logits_to_keep"):
            return self._model(**inputs, logits_to_keep=kept).logits
        return self._model(**inputs).logits[:, kept]

    def _run_encoder_decoder(self, batch: Sequence[Pass], positions: list[int]) -> torch.Tensor:
        prompts = list(dict.fromkeys(forward.encoder_tokens for forward in batch))
        rows = [prompts.index(forward.encoder_tokens) for forward in batch]
        replies, _ = self._pad([forward.tokens for forward in batch])
        if self._lean:
            return self._lean.logits(prompts, rows, replies)[:, positions]
        tokens, mask = self._pad(prompts)
        encoded = self._model.get_encoder()(input_ids=tokens, attention_mask=mask)
        encoded.last_hidden_state = encoded.last_hidden_state[rows]
        output = self._model(
            encoder_outputs=encoded, attention_mask=mask[rows], decoder_input_ids=replies, use_cache=False
        )
        return output.logits[:, positions]

    def _pad(self, sequences: Sequence[Tokens]) -> tuple[torch.Tensor, torch.Tensor]:
        """Padding on the right leaves positions and recurrent state as they are, and any token will do for it."""
        width = max(map(len, sequences))
        tokens = [sequence + sequence[-1:] * (width - len(sequence)) for sequence in sequences]
        mask = [[1] * len(sequence) + [0] * (width - len(sequence)) for sequence in sequences]
        return torch.tensor(tokens, device=self._model.device), torch.tensor(mask, device=self._model.device)


def count_tokens(passes: Iterable[Pass]) -> int:
    """What plain passes read: each distinct pass and each distinct encoder input once, without padding."""
    distinct = set(passes)
    encoder_inputs = {forward.encoder_tokens for forward in distinct}
    return sum(len(forward.tokens) for forward in distinct) + sum(map(len, encoder_inputs))
