"""Writes requests in the parameters that one server takes."""

import json
from dataclasses import dataclass

from eval_backend.engines.openai_api.connection import Body
from eval_backend.engines.protocol import Chat, Decoding

# llama-server keeps 32 bits of a seed, and reads the largest as "random".
SEEDS = 2**31
PREFILL_FLAGS = {"continue_final_message": True, "add_generation_prompt": False}
# Some servers give log-probabilities after sampling, and only these settings leave them as the model gave them.
SCORING = Decoding(max_new_tokens=1, temperature=1.0)


def optional_parameters(decoding: Decoding, seed: int) -> Body:
    """Every setting under each name that servers know it by, with neutral values where a default could apply.

    Of two that a server refuses together, the earlier is kept.
    """
    sampling = {"do_sample": decoding.temperature > 0, "top_k": decoding.top_k, "min_p": 0.0, "num_beams": 1}
    return {
        "temperature": decoding.temperature,
        "top_p": decoding.top_p,
        "top_k": decoding.top_k,
        "min_p": 0.0,
        "seed": seed % SEEDS,
        "frequency_penalty": 0.0,
        "presence_penalty": 0.0,
        "repetition_penalty": 1.0,  # vLLM
        "repeat_penalty": 1.0,  # llama-server
        "chat_template_kwargs": {"enable_thinking": decoding.thinking, "thinking": decoding.thinking},
        # Without this, `transformers serve` stays greedy at any temperature unless the checkpoint asks to sample.
        "generation_config": json.dumps(sampling),
    }


@dataclass(frozen=True)
class Dialect:
    token_limit: str = "max_tokens"
    refused: frozenset[str] = frozenset()
    # The `reasoning_effort` that switches thinking off or on, for a server that ignores the template's switch.
    effort_off: str | None = None
    effort_on: str | None = None

    def body(self, chat: Chat, decoding: Decoding, seed: int = 0) -> Body:
        """Stops are never sent: a server would apply them inside a thought, and drop them from the text."""
        messages = [{"role": role, "content": content} for role, content in chat]
        optional = optional_parameters(decoding, seed)
        if prefill := prefill_as_sent(chat):
            messages[-1]["content"] = prefill
            optional |= PREFILL_FLAGS
        elif chat and chat[-1].role == "assistant":
            messages.pop()
        accepted = {name: value for name, value in optional.items() if name not in self.refused}
        if effort := self.effort_on if decoding.thinking else self.effort_off:
            accepted["reasoning_effort"] = effort
        return {"messages": messages, self.token_limit: decoding.max_new_tokens, **accepted}

    def scoring_body(self, chat: Chat, width: int) -> Body:
        return {**self.body(chat, SCORING), "logprobs": True, "top_logprobs": width}


def prefill_as_sent(chat: Chat) -> str:
    """A final space is left for the model to write, since it belongs to the next token."""
    return chat[-1].content.rstrip(" ") if chat and chat[-1].role == "assistant" else ""
