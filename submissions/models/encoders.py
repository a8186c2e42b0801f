"""Says what a model is that transformers knows, but that writes no text."""

from collections.abc import Sequence

from submissions.errors import ModelError

_KINDS = {
    ("ForMaskedLM", "ForPreTraining"): "an encoder, which fills in masked words",
    ("ForTokenClassification", "ForQuestionAnswering", "ForMultipleChoice"): "an encoder with a head for another task",
    ("Model",): "an encoder or embedding model, which turns its input into vectors",
}


def check_not_encoder(name: str, classes: Sequence[str]) -> None:
    """`classes` are those of its config.json, of which none generates text."""
    for suffixes, kind in _KINDS.items():
        if any(declared.endswith(suffixes) for declared in classes):
            raise ModelError(
                f"{name} is {kind} ({', '.join(classes)[:80]}). It writes no text, so it cannot answer a question. "
                "Use a causal or encoder-decoder language model, or a reward model."
            )
