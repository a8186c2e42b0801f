"""lm-evaluation-harness's Hugging Face model, asked what a benchmark asks an engine."""

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

from eval_backend.engines.hf.labels import NO_SPACE_AFTER
from eval_backend.engines.hf.rendering import prefill_of


class Peer:
    """Prompts are written and tokenised by its own code, so that agreement checks the engine's too."""

    def __init__(self, model, device, dtype):
        self._harness = HFLM(model, device=device, dtype=dtype)
        self.model = self._harness.model

    def answer(self, work, batch_size):
        """For each request, its labels' log-probabilities or its reply."""
        self._harness.batch_size_per_gpu = batch_size
        if work.decoding:
            options = {"until": list(work.decoding.stop), "max_gen_toks": work.decoding.max_new_tokens}
            asked = [(self._prompt(request), options | {"do_sample": False}) for request in work.requests]
            return self._harness.generate_until(_instances("generate_until", asked), disable_tqdm=True)
        asked = [pair for request in work.requests for pair in self._pairs(request)]
        scores = iter(self._harness.loglikelihood(_instances("loglikelihood", asked), disable_tqdm=True))
        return [tuple(next(scores)[0] for _ in request.labels) for request in work.requests]

    def passes(self, request):
        """The token sequences that it reads for a request. Labels of one token share a sequence."""
        if not hasattr(request, "labels"):
            return {tuple(self._harness.tok_encode(self._prompt(request)))}
        return {tuple(self._harness.tok_encode(prompt + label)[:-1]) for prompt, label in self._pairs(request)}

    def _prompt(self, request):
        prefill = prefill_of(request.messages)
        turns = request.messages[:-1] if prefill else request.messages
        return self._harness.apply_chat_template([turn._asdict() for turn in turns]) + prefill

    def _pairs(self, request):
        prompt = self._prompt(request)
        space = "" if prompt.endswith((" ", *NO_SPACE_AFTER)) else " "
        return [(prompt, space + label) for label in request.labels]


def _instances(kind, arguments):
    return [Instance(kind, doc={}, arguments=each, idx=index) for index, each in enumerate(arguments)]
