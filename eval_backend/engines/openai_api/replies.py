"""The parts of a chat completion that we read, validated: the client itself lets any shape through."""

from typing import Any

from pydantic import BaseModel, Field

# OpenRouter, vLLM and DeepSeek end a reply with these when it is they that failed.
ABORTED = ("abort", "error", "insufficient_system_resource")


class Candidate(BaseModel):
    token: str
    logprob: float | None  # JSON has no minus infinity, so servers write null


class Position(BaseModel):
    top_logprobs: list[Candidate] | None = None


class Logprobs(BaseModel):
    content: list[Position] | None = None


class Choice(BaseModel):
    message: dict[str, Any]  # its many shapes are for `eval_backend.engines.text` to read
    finish_reason: str | None = None
    logprobs: Logprobs | None = None

    @property
    def candidates(self) -> list[Candidate]:
        """The likeliest first tokens, or none if the server gave no log-probabilities."""
        positions = self.logprobs.content if self.logprobs else None
        return positions[0].top_logprobs or [] if positions else []

    @property
    def aborted(self) -> bool:
        """Whether the server broke off, saying so or giving neither a word nor a reason."""
        said = any(value for name, value in self.message.items() if name != "role")
        return self.finish_reason in ABORTED or not (said or self.finish_reason or self.candidates)


class TokenDetails(BaseModel):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class TokenCounts(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: TokenDetails | None = None
    completion_tokens_details: TokenDetails | None = None


class Reply(BaseModel):
    choices: list[Choice] = Field(min_length=1)
    model: str | None = None
    provider: Any = None  # to whom a router passed the request
    usage: TokenCounts | None = None

    @property
    def choice(self) -> Choice:
        return self.choices[0]

    @property
    def prompt_tokens(self) -> int:
        return self._counts.prompt_tokens or 0

    @property
    def completion_tokens(self) -> int:
        """With the thought's, which some servers count only in the total, or only by themselves."""
        completion = self._counts.completion_tokens or 0
        if self.reasoning_tokens > completion:
            completion += self.reasoning_tokens
        return max(completion, (self._counts.total_tokens or 0) - self.prompt_tokens if self.prompt_tokens else 0)

    @property
    def reasoning_tokens(self) -> int:
        return (self._counts.completion_tokens_details or TokenDetails()).reasoning_tokens or 0

    @property
    def computed_tokens(self) -> int:
        return max(0, self.prompt_tokens - ((self._counts.prompt_tokens_details or TokenDetails()).cached_tokens or 0))

    @property
    def _counts(self) -> TokenCounts:
        return self.usage or TokenCounts()
