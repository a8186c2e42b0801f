import pytest

from submissions.records.decoding import decoded_alike

OLD = {"profile": '{"max_new_tokens": 64}', "parser": "a"}


@pytest.mark.parametrize(
    ("other", "alike"),
    [
        (OLD, True),
        (OLD | {"profile": '{"max_new_tokens": 64, "thought_tokens": 4096}'}, True),
        (OLD | {"profile": '{"max_new_tokens": 32, "thought_tokens": 4096}'}, False),
        (OLD | {"parser": "b"}, False),
        ({"profile": OLD["profile"]}, False),
    ],
)
def test_only_a_field_added_to_a_setting_is_no_difference(other, alike):
    assert decoded_alike(OLD, other) == decoded_alike(other, OLD) == alike
