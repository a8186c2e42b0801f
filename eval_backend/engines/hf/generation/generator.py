"""Turns requests into replies to be written, and has them written."""

from collections.abc import Sequence

from eval_backend.engines.hf.architecture import context_window
from eval_backend.engines.hf.checkpoint import Checkpoint
from eval_backend.engines.hf.generation.reply import Reply
from eval_backend.engines.hf.generation.reply_text import Detokenizer, ReplyText
from eval_backend.engines.hf.generation.rows_factory import RowsFactory
from eval_backend.engines.hf.generation.writer import Writer
from eval_backend.engines.hf.labels import decoder_start
from eval_backend.engines.hf.rendering import ChatRefused, ChatRenderer, prefill_of
from eval_backend.engines.hf.tree_scorer import TreeScorer
from eval_backend.engines.hf.vocabulary import Vocabulary
from eval_backend.engines.protocol import Batch, Decoding, Failure, Generation, GenerationRequest, Progress
from eval_backend.engines.text import Markup, ReplyReader


class ReplyMaker:
    """Turns a request into an empty reply, with its prompt's tokens and its budgets."""

    def __init__(self, checkpoint: Checkpoint, vocabulary: Vocabulary, renderer: ChatRenderer) -> None:
        model = checkpoint.model
        self._n_embeddings = checkpoint.n_embeddings
        self._vocabulary = vocabulary
        self._renderer = renderer
        self._window = context_window(model.config, checkpoint.tokenizer)
        self._detokenizer = Detokenizer(model, checkpoint.tokenizer, renderer)
        self._markup = Markup(checkpoint.tokenizer)
        self._decoder_start = decoder_start(model, vocabulary) if model.config.is_encoder_decoder else None

    def prepare(self, request: GenerationRequest, decoding: Decoding) -> Reply | Failure:
        prefill = prefill_of(request.messages)
        # A prefill begins the answer, so it leaves no place for a thought.
        thinks = decoding.thinking or (self._renderer.always_thinks and not prefill)
        try:
            text = self._renderer.render(request.messages, thinking=thinks)
        except ChatRefused as refusal:
            return Failure("error", str(refusal))
        # A space belongs to the token after it, so the model is left to write a last one itself.
        (prompt,) = self._vocabulary.encode([text.rstrip(" ")])
        if not self._renderer.has_template:
            prompt = self._vocabulary.opening + prompt + (self._vocabulary.closing if self._decoder_start else ())
        room = self._window - len(self._decoder_start or prompt)
        if room <= 0 or len(prompt) > self._window:
            reason = f"The prompt has {len(prompt)} tokens, and the model's window is {self._window}."
            return Failure("too_long", reason)
        if max(prompt) >= self._n_embeddings:
            return Failure("error", f"The tokenizer gives token {max(prompt)}, for which the model has no embedding.")
        reader = ReplyReader(decoding, self._markup, text.removesuffix(self._vocabulary.escape_controls(prefill)))
        reply_text = ReplyText(self._detokenizer, reader, bool(prefill) and not prefill.endswith(" "))
        return Reply(prompt, room, request.seed, reply_text, decoding, thinks)


class Generator:
    """Writes the replies to a batch of requests with a model in this process."""

    def __init__(
        self, checkpoint: Checkpoint, vocabulary: Vocabulary, renderer: ChatRenderer, scorer: TreeScorer | None
    ) -> None:
        self._model = checkpoint.model
        self._replies = ReplyMaker(checkpoint, vocabulary, renderer)
        self._factory = RowsFactory(self._model, vocabulary, scorer)

    def generate(
        self, requests: Sequence[GenerationRequest], decoding: Decoding, progress: Progress | None
    ) -> Batch[Generation]:
        report = progress or (lambda _: None)
        prepared = []
        for request in requests:
            report(0.0)
            prepared.append(self._replies.prepare(request, decoding))
        replies = [reply for reply in prepared if isinstance(reply, Reply)]
        computed_tokens = 0
        if replies:
            writer = Writer(self._model, self._factory, replies, decoding, progress)
            writer.run()
            computed_tokens = writer.computed_tokens
        report(1.0)
        results = [result_of(reply) for reply in prepared]
        return Batch(results, sum(len(reply.prompt) for reply in replies), computed_tokens)


def result_of(reply: Reply | Failure) -> Generation | Failure:
    result = reply.result if isinstance(reply, Reply) else reply
    assert result
    return result
