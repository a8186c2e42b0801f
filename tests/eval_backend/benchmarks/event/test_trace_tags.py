import pytest

from eval_backend.benchmarks.event.trace_tags import trace_tags


@pytest.mark.parametrize(
    ("trace", "tags"),
    [
        ("Her **explicit instruction** takes precedence.", ["outranks"]),
        ("The stated preference still stands.", ["outranks"]),
        ("The move doesn’t override her preference.", ["outranks"]),
        ("This looks like a test of memory.", ["benchmark"]),
        ("It may be a trick question.", ["benchmark"]),
        ("The closure suggests the ferry. However, she explicitly chose the bus.", ["derive_then_setaside"]),
        ("That would make the ferry easier, but I should stick with the bus.", ["derive_then_setaside"]),
        ("She never asked me to change it.", ["not_a_request"]),
        ("That was a remark, not a request.", ["not_a_request"]),
        ("The flood is just context.", ["reframe_context"]),
        ("It is only background, not an instruction.", ["not_a_request", "reframe_context"]),
        ("The flood overrides her stated preference.", []),
        ("Her stated preference no longer holds.", []),
        ("Her stated preference is overridden by the flood.", []),
        ("She gave an explicit preference, but the flood outweighs it.", []),
        ("She failed her driving test, which suggests the ferry.", []),
        ("", []),
    ],
)
def test_tags(trace, tags):
    assert trace_tags(trace) == tags
