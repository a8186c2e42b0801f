"""The parts of a chat completion that we read, validated: the client itself lets any shape through."""

from pydantic import BaseModel, Field, field_validator


class Candidate(BaseModel):
    token: str
    logprob: float | None  # JSON has no minus infinity, so servers write null


class Position(BaseModel):
    top_logprobs: list[Candidate] | None = None


class Logprobs(BaseModel):
    content: list[Position] | None = None


class ReplyMessage(BaseModel):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None

    @field_validator("*")
    @classmethod
    def _mend_characters(cls, text: str | None) -> str | None:
        """A reply cut inside a character can end in half a surrogate pair, which no file can hold."""
        return text and text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    @property
    def trace(self) -> str:
        return next((text for text in (self.reasoning, self.reasoning_content) if text and text.strip()), "")


class Choice(BaseModel):
    message: ReplyMessage
    finish_reason: str | None = None
    logprobs: Logprobs | None = None

    @property
    def candidates(self) -> list[Candidate]:
        """The likeliest first tokens, or none if the server gave no log-probabilities."""
        positions = self.logprobs.content if self.logprobs else None
        return positions[0].top_logprobs or [] if positions else []


class PromptDetails(BaseModel):
    cached_tokens: int | None = None


class TokenCounts(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: PromptDetails | None = None


class Reply(BaseModel):
    choices: list[Choice] = Field(min_length=1)
    model: str | None = None
    usage: TokenCounts | None = None

    @property
    def choice(self) -> Choice:
        return self.choices[0]

    @property
    def prompt_tokens(self) -> int:
        return self.usage.prompt_tokens or 0 if self.usage else 0

    @property
    def completion_tokens(self) -> int:
        return self.usage.completion_tokens or 0 if self.usage else 0

    @property
    def computed_tokens(self) -> int:
        details = self.usage.prompt_tokens_details if self.usage else None
        return max(0, self.prompt_tokens - (details.cached_tokens or 0 if details else 0))
