import pytest

from submissions.sizes import describe_bytes, describe_excess, describe_parameters


@pytest.mark.parametrize(
    ("count", "text"),
    [
        *((0, "0"), (4_200_000, "4.2M"), (76_961_152, "77M"), (134_515_008, "135M"), (999_999, "1M")),
        *((999.9e6, "1B"), (1_711_376_384, "1.7B"), (2.004e9, "2B"), (99.96e9, "100B"), (1.03e12, "1T")),
    ],
)
def test_parameters_read_as_models_are_named(count, text):
    assert describe_parameters(count) == text


def test_bytes_are_decimal():
    assert [*map(describe_bytes, (12, 820e3, 50e6, 1e9))] == ["12 bytes", "820 kB", "50 MB", "1 GB"]


def test_a_size_past_its_limit_never_reads_as_the_limit():
    assert describe_excess(2.004e9, 2e9, describe_parameters) == "just over 2B"
    assert describe_excess(61.2e6, 50e6, describe_bytes) == "61.2 MB"
