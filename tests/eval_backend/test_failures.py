import pytest

from eval_backend.failures import is_out_of_memory, redact


class OutOfMemoryError(RuntimeError):
    """Named as torch names its own."""


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (MemoryError(), True),
        (OutOfMemoryError(), True),
        (RuntimeError("CUDA error: out of memory"), True),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), True),
        (OSError(12, "Cannot allocate memory"), True),
        (RuntimeError("CUDA error: an illegal memory access was encountered"), False),
    ],
)
def test_a_lack_of_memory_is_told_from_other_errors(error, expected):
    assert is_out_of_memory(error) is expected


@pytest.mark.parametrize("name", ["HF_TOKEN", "OPENAI_API_KEY", "PREFBOARD_FRESH_SEED"])
def test_the_value_of_a_secret_variable_is_hidden(monkeypatch, name):
    monkeypatch.setenv(name, "an invented, secret value")
    assert redact("ValueError: an invented, secret value is wrong") == "ValueError: [hidden] is wrong"
