import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_backend.files.data_files import read_json_records, read_json_values, tidy_fields
from submissions.errors import PrefboardError
from submissions.settings import Settings

TEXT = st.text('[]{}"\\ ,:\né\u2028a', max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("data") / "data.json"


def read(file, content, reader=read_json_records, **limits):
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return reader(file, Settings(**limits))


def depth(value):
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(depth, value), default=0) if isinstance(value, list) else 0


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(VALUES, min_size=1, max_size=4), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_any_lines_of_json_read_back_exactly_up_to_the_depth_limit(file, values, encoding):
    content = "\r\n".join(json.dumps(value, ensure_ascii=False) for value in values).encode(encoding)
    deepest = max(map(depth, values))
    assert read(file, content, read_json_values, max_json_depth=max(deepest, 1)) == values
    if deepest > 1:
        with pytest.raises(PrefboardError, match="PREFBOARD_MAX_JSON_DEPTH"):
            read(file, content, max_json_depth=deepest - 1)


def test_a_list_cut_off_anywhere_is_refused(file):
    text = json.dumps([{"a": 'x"[', "b": [1, None]}, {"a": 2.5}])
    for end in range(1, len(text)):
        with pytest.raises(PrefboardError, match=r"data\.json, line 1, column \d+: this is not valid JSON"):
            read(file, text[:end])


@pytest.mark.parametrize("text", ['[{"a": 1, "b": 2}]', '{"items": [{"a": 1, "b": 2}]}', '\n{"a": 1, "b": 2}\n\n'])
def test_a_list_a_wrapped_list_and_lines_give_the_same_records(file, text):
    assert read(file, text) == [{"a": 1, "b": 2}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        ('[\n"café"]'.encode("cp1252"), "line 2: this is not UTF-8"),
        (b"PK\x03\x04\x14\0[Content_Types].xml", "workbook. This takes JSON"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b'{"a": 1}\n{"a": 2}\n{"a": oops}\n', "line 3, column 7"),
        (b"[" * 100_000, "nested more than 64 levels"),
        (b"[" + b"9" * 5000 + b"]", "not valid JSON"),
        (b'["' + b'\\"' * 200_000, "not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(file, content, message):
    with pytest.raises(PrefboardError, match=rf"data\.json.*{message}"):
        read(file, content)


def test_a_depth_limit_beyond_what_python_can_parse_still_gives_a_message(file):
    with pytest.raises(PrefboardError, match="not valid JSON"):
        read(file, "[" * 100_000, max_json_depth=10**6)


def test_the_size_limit_is_exact_and_names_its_setting(file):
    assert read(file, "[1]".ljust(1000), max_data_megabytes=0.001) == [1]
    with pytest.raises(PrefboardError, match=r"over the limit of 1 kB.*PREFBOARD_MAX_DATA_MEGABYTES"):
        read(file, "[1]".ljust(1001), max_data_megabytes=0.001)


@pytest.mark.parametrize("name", ["absent.json", "."])
def test_a_path_that_is_no_file_is_named(tmp_path, name):
    with pytest.raises(PrefboardError, match=f"{tmp_path.name}.* cannot be read"):
        read_json_records(tmp_path / name, Settings())


def test_field_names_are_tidied():
    assert tidy_fields({" Event Text ": 1, "N-TURNS": 2, "n_turns": 2}, "here") == {"event_text": 1, "n_turns": 2}


@pytest.mark.parametrize("text", ['[{"a": 1, "a": 2}]', '[{"a": 1, "A": 2}]'])
def test_a_field_given_twice_is_not_settled_silently(file, text):
    with pytest.raises(PrefboardError, match="here, field 'a': it is given twice"):
        tidy_fields(read(file, text)[0], "here")
