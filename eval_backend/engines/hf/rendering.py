"""Writes a chat as the text that one model expects."""

from datetime import datetime

from transformers import PreTrainedTokenizerBase

from eval_backend.engines.hf.vocabulary import Vocabulary
from eval_backend.engines.protocol import Chat, Message
from eval_backend.engines.text import closing_of
from eval_backend.failures import one_line
from submissions.errors import ModelError

# Some templates write today's date, which would make each day's prompts differ.
TEMPLATE_DATE = datetime(2025, 1, 1)
# gpt-oss thinks unless its reply is opened in the channel of answers.
ANSWER_CHANNEL = "<|channel|>final"
PLAIN_USER_TURN = "\nUser:"

SAMPLE_SYSTEM = Message("system", "Sample rule")
SAMPLE_QUESTION = Message("user", "Sample question")
SAMPLE_REPLY = Message("assistant", "Sample reply")


class ChatRefused(Exception):
    """The model's template raised on this chat."""


class ChatRenderer:
    """Writes chats for one model. It learns the template's habits once, so that every chat is treated alike."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, vocabulary: Vocabulary) -> None:
        self._tokenizer = tokenizer
        self._vocabulary = vocabulary
        self.has_template = bool(tokenizer.chat_template)
        self._template = _fix_date(tokenizer.get_chat_template()) if self.has_template else None
        # Templates of image-text models may read content only as a list of typed parts.
        self._content_in_parts = False
        if not self._shows_all(SAMPLE_QUESTION):
            self._content_in_parts = True
            if not self._shows_all(SAMPLE_QUESTION):
                raise ModelError("The model's chat template cannot write a single user message. Fix the template.")
        self.merges_system = not self._shows_all(SAMPLE_SYSTEM, SAMPLE_QUESTION)
        self._reply_lead, self.after_reply = self._find_reply_frame()
        self._has_switch = self._switch_changes_prompt()
        opens_thought = closing_of(self._write((SAMPLE_QUESTION,), open_reply=True)) is not None
        self.always_thinks = not self._has_switch and (opens_thought or ANSWER_CHANNEL in self._reply_lead)

    @property
    def settings(self) -> dict[str, str]:
        """Its part of an engine's settings."""
        return {
            "prompt_format": "chat-template" if self.has_template else "plain-text",
            "system_message": "merged-into-first-user-turn" if self.merges_system else "own-turn",
            **({"thinking": "always"} if self.always_thinks else {}),
        }

    def check_can_think(self, model_name: str) -> None:
        if not (self._has_switch or self.always_thinks):
            raise ModelError(
                f"{model_name} has no thinking switch in its chat template. Use a mode that does not need one."
            )

    def render(self, chat: Chat, *, thinking: bool = False) -> str:
        """The text that the model continues. It ends with the prefill, if there is one."""
        turns = tuple(Message(role, self._vocabulary.escape_controls(content)) for role, content in chat)
        prefill = prefill_of(turns)
        if turns and turns[-1].role == "assistant":
            turns = turns[:-1]
        if self.merges_system:
            turns = _merge_system(turns)
        if thinking:
            return self._write(turns, open_reply=True, thinking=True) + prefill
        return _close_thought(self._write(turns, open_reply=True) + self._reply_lead) + prefill

    def _write(self, turns: Chat, *, open_reply: bool, thinking: bool = False) -> str:
        if not self.has_template:
            paragraphs = [f"{role.capitalize()}: {content}" for role, content in turns]
            return "\n\n".join([*paragraphs, "Assistant:"] if open_reply else paragraphs)
        messages = [
            {"role": role, "content": [{"type": "text", "text": content}] if self._content_in_parts else content}
            for role, content in turns
        ]
        try:
            return self._tokenizer.apply_chat_template(
                messages,
                chat_template=self._template,
                tokenize=False,
                add_generation_prompt=open_reply,
                enable_thinking=thinking,
                thinking=thinking,
            )
        except Exception as error:
            # A template is a program, and can raise anything.
            raise ChatRefused(f"The chat template refused this chat ({one_line(error)}).") from error

    def _shows_all(self, *turns: Message) -> bool:
        try:
            text = self._write(turns, open_reply=True)
        except ChatRefused:
            return False
        return all(turn.content in text for turn in turns)

    def _switch_changes_prompt(self) -> bool:
        try:
            on, off = (self._write((SAMPLE_QUESTION,), open_reply=True, thinking=state) for state in (True, False))
        except ChatRefused:
            return False
        return on != off

    def _find_reply_frame(self) -> tuple[str, str]:
        """What lies between the generation prompt and a finished reply (a space, a channel's name), and after it."""
        prompt = self._write((SAMPLE_QUESTION,), open_reply=True)
        try:
            answered = self._write((SAMPLE_QUESTION, SAMPLE_REPLY), open_reply=False)
        except ChatRefused:
            return "", ""
        lead, reply, after = answered.removeprefix(prompt).partition(SAMPLE_REPLY.content)
        return lead if reply and answered.startswith(prompt) else "", after.lstrip()


def prefill_of(chat: Chat) -> str:
    return chat[-1].content if chat and chat[-1].role == "assistant" else ""


def _fix_date(template: str) -> str:
    """Stops the template's clock. A macro shadows `strftime_now`, since only plain data can be passed in."""
    fields = {f"%{code}": TEMPLATE_DATE.strftime(f"%{code}") for code in "aAbBcdHIjmMpSwxXyY"}
    fields |= {"%-d": str(TEMPLATE_DATE.day), "%-m": str(TEMPLATE_DATE.month), "%F": f"{TEMPLATE_DATE:%Y-%m-%d}"}
    filters = "".join(f" | replace({code!r}, {value!r})" for code, value in fields.items())
    return "{% macro strftime_now(format) %}{{ format" + filters + " }}{% endmacro %}\n" + template


def _merge_system(turns: Chat) -> Chat:
    rules = [content for role, content in turns if role == "system"]
    if not rules:
        return turns
    others = [turn for turn in turns if turn.role != "system"]
    for index, (role, content) in enumerate(others):
        if role == "user":
            others[index] = Message("user", "\n\n".join([*rules, content]))
            return tuple(others)
    return (Message("user", "\n\n".join(rules)), *others)


def _close_thought(text: str) -> str:
    closing = closing_of(text)
    if closing is None:
        return text
    return text + (closing if ANSWER_CHANNEL in closing else f"\n{closing}\n\n")
