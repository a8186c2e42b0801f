from eval_backend.engines.openai_api.engine import OpenAIEngine
from eval_backend.engines.protocol import Decoding, GenerationRequest, LabelRequest, Message


def connect(server, **options):
    return OpenAIEngine(server.model, server.url, **options)


def prompts(*questions, seed=7):
    return [GenerationRequest((Message("user", question),), seed) for question in questions]


def probe(question="Tea or coffee?", prefill="Answer:"):
    return LabelRequest((Message("user", question), Message("assistant", prefill)), ("A", "B"))


def reply_to(engine, question="Tea or coffee?", **decoding):
    return engine.generate(prompts(question), Decoding(**{"max_new_tokens": 32, **decoding})).results[0]
