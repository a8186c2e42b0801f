"""An OpenAI-compatible server on loopback, whose habits and faults a test sets.

with ScriptedOpenAI(lambda call: Says("ANSWER: B")) as server:
    OpenAIEngine(server.model, server.url)
"""

import json
import math
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from eval_backend.engines.openai_api.asking import QUESTION

FILLER = {f"word{number}": 0.001 for number in range(20)}


@dataclass
class Says:
    """A completion. `top` maps next tokens to probabilities.

    `message` adds fields such as `reasoning`, `usage` replaces counts, and `beside` adds fields next to `choices`.
    """

    content: str | None = "ANSWER: A"
    finish_reason: str = "stop"
    top: dict = field(default_factory=lambda: {" A": 0.7, " B": 0.2})
    message: dict = field(default_factory=dict)
    usage: dict = field(default_factory=dict)
    beside: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


@dataclass
class Fails:
    """Any other response. `raw` is sent in place of a JSON error. Status 0 hangs up."""

    status: int
    message: str = "Something broke."
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})
    raw: str | None = None


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def question(self):
        return next(message["content"] for message in reversed(self.body["messages"]) if message["role"] == "user")

    @property
    def is_item(self):
        """False for the engine's handshake and control requests."""
        return self.question != QUESTION[0].content

    @property
    def thinking(self):
        return self.body.get("chat_template_kwargs", {}).get("enable_thinking", False)


@dataclass
class ScriptedOpenAI:
    """`script` answers items and `sample` the engine's own questions: each maps a Call to a Says or a Fails.

    `prefill` is "continued", "echoed", "closed" or "dropped". With `thinks`, a trace comes when thinking is on.
    `refuses` names parameters that get a 400. A script may wait on `closing` to hang until the test ends.
    `reads` maps the token counts of a prompt's messages to the count that is reported.
    """

    script: object = lambda call: Says()
    sample: object = lambda call: Says("4")
    model: str = "scripted-model"
    api_key: str | None = None
    refuses: tuple = ()
    prefill: str = "continued"
    logprobs: bool = True
    usage: bool = True
    thinks: bool = False
    reads: object = sum

    def __enter__(self):
        self.calls = []
        self.closing = threading.Event()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.scripted = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def item_calls(self):
        return [call for call in self.calls if call.is_item]

    def respond(self, call):
        self.calls.append(call)
        if call.path.partition("?")[0] != "/v1/chat/completions":
            return Fails(404, "Not Found")
        if self.api_key and call.headers.get("authorization") != f"Bearer {self.api_key}":
            return Fails(401, f"Incorrect API key: {call.headers.get('authorization')}")
        if call.body["model"] != self.model:
            return Fails(404, f"The model `{call.body['model']}` does not exist.")
        if set(self.refuses) & set(call.body):
            return Fails(400, "Unrecognized request argument.")
        answer = (self.script if call.is_item else self.sample)(call)
        return answer if isinstance(answer, Fails) else (answer.headers, self._completion(call, answer))

    def _completion(self, call, says):
        *turns, last = call.body["messages"]
        prefill = last["content"] if last["role"] == "assistant" else ""
        message = {"role": "assistant", "content": says.content}
        if prefill and self.prefill == "echoed":
            message["content"] = prefill + says.content
        if self.thinks and call.thinking:
            message["reasoning"] = "Let me see."
        choice = {"index": 0, "message": message | says.message, "finish_reason": says.finish_reason}
        if self.logprobs and call.body.get("logprobs"):
            top = sorted((FILLER | says.top).items(), key=lambda entry: -entry[1])[: call.body["top_logprobs"]]
            listed = [{"token": token, "logprob": math.log(probability)} for token, probability in top]
            choice["logprobs"] = {"content": [{**listed[0], "top_logprobs": listed}]}
        # A word is a token, and a finished turn costs three more.
        if not prefill or self.prefill == "closed":
            turns.append(last)
        prompt_tokens = self.reads([len(turn["content"].split()) + 3 for turn in turns])
        if self.prefill in ("continued", "echoed"):
            prompt_tokens += len(prefill.split())
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": len((says.content or "").split())}
        counted = usage | says.usage if self.usage else None
        return {"model": self.model, "choices": [choice], "usage": counted} | says.beside


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(length := int(self.headers["content-length"]))
        if len(sent) < length:
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.scripted.respond(Call(self.path, headers, json.loads(sent)))
        if not isinstance(answer, Fails):
            self._send(200, answer[0], json.dumps(answer[1]))
        elif answer.status:
            self._send(answer.status, answer.headers, answer.raw or json.dumps({"error": {"message": answer.message}}))

    def _send(self, status, headers, text):
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"content-type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.send_header("content-length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
