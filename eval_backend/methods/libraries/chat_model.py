"""The model under test as a LangChain chat model, which both libraries take."""

import json
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool

from eval_backend.engines.protocol import Decoding, Message
from eval_backend.engines.text.arguments import load_json
from eval_backend.engines.text.calls import find_calls

EXTRACTING = Decoding(max_new_tokens=384, loop_tokens=96)
TOOLS = 'Functions: {}\n\nReply with calls alone, one on each line, as JSON with the keys "name" and "arguments".'
CALL_PREFILL = '{"name": "'
# Each would make every prompt new, so that no reply could be cached and no run made again.
_VARYING = (
    (re.compile(r"(</?session)_[0-9a-f-]{36}>"), r"\1>"),
    (re.compile(r"^(## (?:Observation|Current) Date\n)\d{4}-\d\d-\d\d$", re.MULTILINE), r"\g<1>2025-01-01"),
)


class ChatModel(BaseChatModel):
    """Tools are described in the prompt and their calls read from the text, so that every engine can serve them."""

    model: Any
    replies: list[AIMessage] = []

    @property
    def _llm_type(self) -> str:
        return "prefboard"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Any:
        return self.bind(tools=[convert_to_openai_tool(tool)["function"] for tool in tools])

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **given: Any
    ) -> ChatResult:
        chat, tools = list(map(_message, messages)), given.get("tools")
        if tools:
            chat[-1] = Message("user", f"{chat[-1].content}\n\n{TOOLS.format(json.dumps(tools))}")
            chat.append(Message("assistant", CALL_PREFILL))
        sent = self.model.rounds.sendable(tuple(chat))
        (written,) = self.model.write([sent], EXTRACTING)
        text = (sent[-1].content if sent[-1].role == "assistant" else "") + written.text
        reply = AIMessage(text, tool_calls=_calls_in(text, tools, len(self.replies)) if tools else [])
        self.replies.append(reply)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def _message(message: BaseMessage) -> Message:
    text = str(message.text)
    for pattern, fixed in _VARYING:
        text = pattern.sub(fixed, text)
    if message.type == "system":
        return Message("system", text)
    return Message("assistant" if message.type == "ai" else "user", text)


def _calls_in(text: str, tools: Sequence[dict[str, Any]], number: int) -> list[dict[str, Any]]:
    calls: list[tuple[str, object]] = []
    # JSON is read again whole, since our own reader keeps only the first of a list of values.
    for (start, end), found in groupby(find_calls(text), key=lambda call: (call.start, call.end)):
        whole = load_json(text[start:end])
        entries = [each for each in (whole if isinstance(whole, list) else [whole]) if isinstance(each, dict)]
        nested = [(str(e.get("name")), e["arguments"]) for e in entries if isinstance(e.get("arguments"), dict)]
        calls += nested or [(call.name, dict(call.arguments)) for call in found]
    known = [call for call in calls if call[0] in {tool["name"] for tool in tools}]
    return [{"name": name, "args": args, "id": f"call-{number}-{at}"} for at, (name, args) in enumerate(known)]
