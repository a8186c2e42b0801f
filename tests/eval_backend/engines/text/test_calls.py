"""A native tool call is the same call as its plain spelling."""

import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_backend.engines.protocol import Generation
from eval_backend.engines.text import read_reply

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
# Each takes the arguments as JSON.
AROUND_JSON = [
    "[TOOL_CALLS]Book[ARGS]%s",
    "[TOOL_CALLS]Book[CALL_ID]a1B2c3D4e[ARGS]%s",
    '[TOOL_CALLS][{"name": "Book", "arguments": %s, "id": "a1"}]',
    "Book%s",
    "Book(%s)",
    "Book(**%s)",
    "<function=Book>%s</function>",
    '<tool_call>\n{"name": "Book", "arguments": %s}\n</tool_call>',
    '<tool_call>\n{"arguments": %s, "name": "functions.Book"}\n</tool_call>',
    '<|python_tag|>{"type": "function", "name": "Book", "parameters": %s}<|eom_id|>',
    '<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "Book", "parameters": %s}]<|END_ACTION|>',
    '{"tool_calls": [{"id": "1", "type": "function", "function": {"name": "Book", "arguments": %s}}]}',
    '```json\n{"action": "Book", "action_input": %s}\n```',
    'json{"function": "Book", "args": %s}',
    '{"Book": %s}',
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>Book\n```json\n%s\n```<｜tool▁call▁end｜>",
    "<｜tool▁call▁begin｜>Book<｜tool▁sep｜>%s<｜tool▁call▁end｜>",
    "functionBook\n```json\n%s\n```",
    "<|tool_call_begin|>functions.Book:0<|tool_call_argument_begin|>%s<|tool_call_end|>",
    "functions.Book:0%s",
    "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary to=functions.Book "
    "<|constrain|>json<|message|>%s<|call|>",
    "<|start|>assistant to=functions.Book<|channel|>commentary json<|message|>%s",
    "analysisHm.assistantcommentary to=functions.Book json%s",
    "analysisHm.assistant to=functions.Bookcommentary json%s",
    "✿FUNCTION✿: Book\n✿ARGS✿: %s",
    "<tool_call><name>Book</name><arguments>%s</arguments></tool_call>",
    "Thought: a room.\nAction: Book\nAction Input: %s",
    "I call `Book` with these arguments:\n```json\n%s\n```",
]
IN_XML = [
    ("<invoke><tool_name>Book</tool_name><parameters>%s</parameters></invoke>", "<{0}>{1}</{0}>"),
    ("<tool_call>\n<function=Book>\n%s</function>\n</tool_call>", "<parameter={}>\n{}\n</parameter>\n"),
    ("<tool_call>Book\n%s</tool_call>", "<arg_key>{}</arg_key>\n<arg_value>{}</arg_value>\n"),
    ('<minimax:tool_call><invoke name="Book">%s</invoke></minimax:tool_call>', '<parameter name="{}">{}</parameter>'),
    (
        '<｜DSML｜invoke name="Book">\n%s</｜DSML｜invoke>',
        '<｜DSML｜parameter name="{}" string="true">{}</｜DSML｜parameter>\n',
    ),
]


def first(text):
    calls = read_reply(text).calls
    return calls and (calls[0].name, dict(calls[0].arguments))


@quick
@given(st.dictionaries(st.sampled_from(["town", "stars"]), st.text("ab 1,=:()[]{}\"'\\\né", max_size=8), min_size=1))
def test_json_is_the_same_call_wherever_its_name_stands(arguments):
    for form in AROUND_JSON:
        assert first(form % json.dumps(arguments)) == ("Book", arguments), form


@pytest.mark.parametrize(("form", "argument"), IN_XML)
def test_xml_is_the_same_call(form, argument):
    written = {"town": "O'Hare (a > b) & co", "wifi": "true", "stars": '["2", "3"]', "view": "null"}
    text = form % "".join(argument.format(*pair) for pair in written.items())
    assert first(text) == ("Book", {"town": "O'Hare (a > b) & co", "wifi": "True", "stars": "2"})


@pytest.mark.parametrize(
    "text",
    [
        '<|tool_call>call:BookInn{town:<|"|>Tarn, old<|"|>,wifi:true}<tool_call|>',
        "<start_function_call>call:BookInn{town:<escape>Tarn, old<escape>,wifi:true}<end_function_call>",
        '<|tool_call_start|>[BookInn(town="Tarn, old", wifi=True)]<|tool_call_end|>',
        '```tool_code\nprint(default_api.BookInn(town = "Tarn, old", wifi = True))\n```',
        'BookInn(\n  town="Tarn, old",  # as before\n  wifi=True  # always\n)',
        'BookInn(town: "Tarn, old", wifi: true)',
        "BookInn(town=“Tarn, old”, wifi=“true”)",
        '<BookInn town="Tarn, old" wifi="true"/>',
        '<|python_tag|>BookInn.call(town="Tarn, old", wifi=True)',
        'BookInn{town="Tarn, old", wifi=True}',
        "<BookInn>\n<town>Tarn, old</town>\n<wifi>true</wifi>\n</BookInn>",
        'BookInn\n{"town": "Tarn, old", "wifi": true}',
        'BookInn`: {"town": "Tarn, old", "wifi": true,}',
        "{'name': 'BookInn', 'arguments': {'town': 'Tarn, old', 'wifi': True}}",
        '<tool_call>{"name": "BookInn", "arguments": {"town": "Tarn, old", "wifi": true}</tool_call>',
        '{"call": "BookInn(town=\\"Tarn, old\\", wifi=True)"}',
    ],
)
def test_other_spellings(text):
    calls = [(call.name, dict(call.arguments)) for call in read_reply(text).calls if call.arguments]
    assert calls == [("BookInn", {"town": "Tarn, old", "wifi": "True"})]


def test_a_slot_may_be_called_name():
    assert first('Book{"name": "Ada", "stars": 2}') == ("Book", {"name": "Ada", "stars": "2"})


@pytest.mark.parametrize("text", ['{"town": "Tarn"}', 'The arguments: {"town": "Tarn"}', "\\boxed{B}", "a (b)"])
def test_arguments_without_a_function_are_no_call(text):
    assert not first(text)


def test_a_call_that_is_cut_off_anywhere_is_read_whole_or_not_at_all():
    arguments = {"town": "Tarn (old)}", "stars": "2"}
    texts = [form % json.dumps(arguments) for form in AROUND_JSON] + ['Book(town="Tarn (old)}", stars="2")']
    texts += [form % "".join(argument.format(*pair) for pair in arguments.items()) for form, argument in IN_XML]
    for text in texts:
        assert all(first(text[:end]) in ((), ("Book", arguments)) for end in range(len(text))), text


def test_a_reply_survives_a_cache():
    reply = read_reply('<think>Hm.</think>Book(town="Tarn")', 9)
    again = Generation.from_json(json.loads(json.dumps(asdict(reply))))
    assert again == reply and again.calls == reply.calls
