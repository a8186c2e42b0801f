import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from submissions.models.chat_templates import can_think, find_template, has_thinking_switch


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{%- if enable_thinking is defined and enable_thinking is false %}<think></think>{%- endif %}", True),
        ("{% if not thinking is defined %}{% set thinking = false %}{% endif %}", True),
        ("{% set enable_thinking = enable_thinking | default(true) %}", True),
        ("{% generation %}{{ '<think>' if thinking else '' }}{% endgeneration %}", True),
        ("{% set state = namespace(on=enable_thinking) %}", True),
        ("Do some thinking first. {# enable_thinking #}{{ 'enable_thinking' }}<think>", False),
        ("{% if 'thinking' in message %}{{ message.thinking }}{{ message['thinking'] }}{% endif %}", False),
        ("{% set thinking = message.reasoning %}{% if thinking %}{{ thinking }}{% endif %}", False),
        ("{% set state = namespace(thinking=false) %}{{ state.thinking }}", False),
        ("{{ 'unclosed", False),
    ],
)
def test_a_switch_is_a_variable_that_the_caller_sets(template, expected):
    assert has_thinking_switch(template) is expected


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{% if add_generation_prompt and not ns.is_tool %}{{'<｜Assistant｜><think>\\n'}}{% endif %}", True),
        ("{% if add_generation_prompt %}assistant\n[THINK]\n{% endif %}", True),
        ("{{ '<|channel|>analysis<|message|>' + message.thinking }}", True),
        ("{% if add_generation_prompt and enable_thinking %}Think.{% endif %}", True),
        ("{% if add_generation_prompt %}{{ '<think>' }}{{ '</think>' }}{% endif %}", False),
        ("{{ content.split('<think>')[0] }}{% if add_generation_prompt %}assistant{% endif %}", False),
    ],
)
def test_a_model_that_always_thinks_needs_no_switch(template, expected):
    assert can_think(template) is expected


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(["{{", "}}", "{%", "%}", "{#", "'", ")", " set ", " x ", ".", "=", "\n", "\\", "é"])))
def test_broken_templates_that_name_no_switch_have_none(parts):
    assert not has_thinking_switch("".join(parts))


def test_files_are_read_in_the_order_of_transformers():
    named = [{"name": "tool_use", "template": "tools"}, {"name": "default", "template": "config"}]
    files = {
        "chat_template.jinja": b"jinja",
        "tokenizer_config.json": json.dumps({"chat_template": named}).encode("utf-8-sig"),
        "chat_template.json": b'{"chat_template": "processor"}',
    }
    for name, expected in zip(list(files), ("jinja", "config", "processor"), strict=True):
        assert find_template(files.get) == expected
        del files[name]
    assert find_template({"tokenizer_config.json": b"[broken"}.get) is None
