"""No memory: what a model scores by guessing."""

from eval_backend.memory import Method

METHOD = Method("The model sees the request and nothing of the user's past.", context=lambda request: "")
