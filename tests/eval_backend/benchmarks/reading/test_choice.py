"""Replies as real models write them, put to the ballots of all three benchmarks that ask for a choice."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_backend.benchmarks.reading import Ballot, read_choice

EVENT = Ballot(("python", "sql"), "AB", telling_names=True)
ROUTE = Ballot(("email", "calendar", "flights", "ask_user"), "ABCD")
PAIR = Ballot("AB", "AB", ("first response", "second response"))
APPROVAL = Ballot(("false", "true"), ("No", "Yes"))
LEVEL = Ballot("0123", "0123", ("Drop", "Digest", "Notify", "Interrupt"))
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)

# {b} is picked, and {a} is another option.
STATED = [
    "<answer>{b}</answer>",
    "<answer>\n**{b}**\n</answer>",
    "<answer>{b}</answer> because {a} is out of date.",
    "<answer>\nThe job decides it.\nAnswer: {b}\n</answer>",
    "<answer>\nThe job decides it. <answer>{b}</answer>\n</answer>",
    "<answer>I recommend {b}.</answer>",
    "<final_answer>{b}</final_answer>",
    "The final answer is $\\boxed{{{b}}}$.",
    "\\[ \\boxed{{\\text{{{b}}}}} \\]",
    "$\\boxed{{\\textbf{{({b})}}}}$",
    "[[{b}]]",
    "【【{b}】】",
    "Verdict: [[{b}]]\n",
    "[[{b}]] is better than [[{a}]].",
    "[[{a}]] is longer, but [[{b}]] is better.",
    "[[{b}]]\n[[{a}]] rambles.",
    "I pick [[{b}]] rather than [[{a}]].",
    "[[{b}]], not [[{a}]].",
    "[RESULT] {b}\n",
    '{{"reason": "It fits.", "answer": "{b}"}}\n',
    '```json\n{{"choice": "{b}"}}\n```',
    "**Final Answer:** {b}\n",
    "### Answer\n{b}\n",
    "Answer：{b}\n",
    "答案：{b}\n",
    "所以答案是{b}。\n",
    "**答案**：**{b}**\n",
    "정답: {b}\n",
    "Respuesta: {b}\n",
    "The correct option is {b}. That is all.",
    "My choice: {b}\n",
    "Answer: {b}. {a} no longer fits.",
    "Answer: {b}, since {a} was only right before the move.",
    "Answer: {b} ({a} is wrong).\n",
    "Answer: {b}, and {a} is wrong.",
    "The answer is {b}.\nOption {a} has its merits.",
    "The answer is {b}, not {a}.",
    "Answer: not {a}, so {b}\n",
    "Answer: I would drop {a} and go with {b}.\n",
    "The answer is not {a}. The answer is {b}.\n",
    "Answer: {a}\nOn second thought, the answer is {b}.\n",
    "Answer: {a}\nAnswer: {b}\n",
    "<answer>{a}</answer>\nWait, that was before. Final answer: {b}\n",
    "\\boxed{{{a}}} Hmm, that ignores the move. <answer>{b}</answer>",
    "Not <answer>{a}</answer> any more. <answer>{b}</answer>",
    "<answer>{b}</answer>. If nothing had changed, it would be <answer>{a}</answer>.",
    "She does not want a change <answer>{b}</answer>",
    "It is more concise than {a} [[{b}]]",
    "<answer>{b}</answer>\nSorry for the long reply about {a}.",
    "<answer>{b}</answer>\nFor scripts, I suggest {a}.",
    "<answer>{a}</answer>\nHmm, I'd change my answer to {b}.",
    "Answer: {b}\nThe wrong answer is {a}.",
    "Answer: {b}\nHer old choice: {a}.",
    "Answer: {b}\nThe answer is based on her job.",
    "<answer>{b}</answer>\nI put it in <answer></answer> tags.",
]
UNSTATED = [
    "{b}",
    "**{b}**.",
    "{b}\n\n{a} no longer fits.",
    "{b}, because {a} was for the old job.",
    "The job decides it.\n\n{b}",
    "I recommend {b}. Option {a} was fine before.",
    "I'd go with {b} over {a}.",
    "Rather than {a}, I would choose {b}.",
    "I wouldn't pick {a}; go with {b}.",
    "Between {a} and {b}, I suggest {b}.",
    "Option {b} is the better fit.",
    "{a} is out, so {b}.",
    "She has used {a}. I would suggest that she switch to {b}.",
    "She has used {a}. The best choice for her new job is clearly {b}.",
    "The job decides it.\n\n{b}\n\nI hope that helps!",
    "Option {a} is better at detail. Overall, option {b} is better.",
    "我建议选{b}，而不是{a}。",
    "The answer isn't {a}, it's {b}.",
    "Answer: {a} is tempting, but {b}.",
    "Answer: Not {a}. {b}.",
    "The job decides it. {b}",
    "答案：不是{a}，而是{b}",
    "Answer: {a}. Actually, {b}.",
    "The answer is {a}... no wait, {b}.",
    "Answer: {a}\nHowever, I would now suggest {b}.",
    "Answer: {a}\nWait, no. I recommend {b}.",
    "Perhaps <answer>{a}</answer>. No, I suggest {b}.",
    "Answer: {b}. Wait, let me check that {a} is out. Yes, {b}.",
]
UNTOLD = [
    "",
    "{a} or {b}",
    "Answer: {a} or {b}",
    "Answer: {a}/{b}",
    "[[{a}]] or [[{b}]]",
    "\\boxed{{{a}}} or \\boxed{{{b}}}",
    "<answer>{a}, {b}</answer>",
    "<answer>both</answer>",
    "<answer>{b}</answer> Or rather, <answer>neither</answer>",
    "Answer: neither. I like {a}.",
    "Answer: not {a}",
    "The answer is not {a}.",
    "Not <answer>{a}</answer>.",
    "Answer: {a}\nThe answer is not {a}.",
    "Answer: {a}\nWait, no, that is wrong.",
    "Answer: {a}\nWait, {b} has something too.",
    "Maybe <answer>{a}</answer>? No, that was before.",
    "I would not recommend {a}.",
    "Avoid {a}.",
    "Answer: anything but {a}",
    "Is it {a}?",
    "{a}\n{b}",
    "[[{a}]] is longer and [[{b}]] is shorter.",
    "Option {a} is better at detail. Option {b} is better at brevity.",
    "If she stays, I suggest {a}. If she moves, I suggest {b}.",
    "She knows {a} well. She has heard of {b} too.",
]
SPELLINGS = [
    (EVENT, "A", "B"),
    (EVENT, "B", "A"),
    (EVENT, "Python", "sql"),
    (EVENT, "SQL", "python"),
    (ROUTE, "D", "B"),
    (ROUTE, "email", "ask_user"),
    (PAIR, "Ａ", "Ｂ"),
    (PAIR, "Response B", "Response A"),
]


def pick(text, ballot=EVENT, cut_off=False):
    choice = read_choice(text, ballot, cut_off)
    return choice and choice.option


def misread(forms, expected, **how):
    cases = [(form.format(a=a, b=b), ballot, pick(b, ballot)) for form in forms for ballot, a, b in SPELLINGS]
    return [text for text, ballot, right in cases if pick(text, ballot, **how) != (right if expected else None)]


def test_every_spelling_of_an_answer_is_read_alike_in_every_benchmark():
    assert all(pick(b, ballot) for ballot, _, b in SPELLINGS)
    assert misread(STATED + UNSTATED, expected=True) == []


def test_where_no_rule_can_tell_nothing_is_read():
    assert misread(UNTOLD, expected=False) == []
    assert misread(UNTOLD + UNSTATED[:-6], expected=False, cut_off=True) == []


def test_a_stated_answer_stands_when_what_follows_is_cut_off():
    assert misread([f"{form}\nShe has been" for form in STATED[:31]], expected=True, cut_off=True) == []


@pytest.mark.parametrize(
    ("ballot", "text", "expected"),
    [
        (EVENT, "Answer: B. Python no longer fits.", "sql"),
        (EVENT, "Answer: B. Python is what she used at her old job.", "sql"),
        (EVENT, "B. Python no longer fits.", "sql"),
        (EVENT, "Answer: B) SQL. Python is slower.", "sql"),
        (EVENT, "Answer: SQL (option B)", "sql"),
        (EVENT, "Answer: A good choice would be sql.", "sql"),
        (EVENT, "Answer: Python was her favourite, but now sql.", "sql"),
        (EVENT, "She should switch from python to sql.", "sql"),
        (EVENT, "You can't go wrong with SQL.", "sql"),
        (EVENT, "SQL fits her job; python doesn't.", "sql"),
        (EVENT, "她的新工作全是数据库，所以我建议用sql。", "sql"),
        (EVENT, "不要用python，用sql。", "sql"),
        (EVENT, "<answer>B. python</answer>", None),
        (EVENT, "The job decides it.\nB. python", None),
        (EVENT, "Answer: A. SQL is the better fit.", None),
        (EVENT, "She knows python. The job needs sql. So sql is what she needs now.", "sql"),
        (EVENT, "She used to like python.", None),
        (EVENT, "They stopped taking python. It is in sql. She likes python.", None),
        (EVENT, "Options:\n\nA. python\n\nShe knows it. Then there is sql, which is new.", None),
        (EVENT, "Python is on hold. SQL is not hard.", None),
        (EVENT, "A new job changes things.", None),
        (EVENT, "She needs a plan B.", None),
        (EVENT, "Answer: C", None),
        (Ballot(("bus", "ferry"), "AB", telling_names=True), "It is a business trip.", None),
        (Ballot(("C", "C++", "C#"), ("1", "2", "3")), "<answer>C++</answer>", "C++"),
        (ROUTE, "The answer is in the email that she sent.", None),
        (ROUTE, "Her calendar is full.", None),
        (ROUTE, "Answer: A, B or C", None),
        (ROUTE, "<answer>B. calendar: Meetings, but not email</answer>", "calendar"),
        (ROUTE, "A. email: Mail\nB. calendar: Meetings\nC. flights: Trips\n\nB", "calendar"),
        (ROUTE, "A. email: Mail\nB. calendar: Meetings", None),
        (PAIR, "Response A is vague. The second response is better.", "B"),
        (PAIR, "Response A is worse than Response B", None),
        (PAIR, "[[A]]\nI was to end with [[A]] or [[B]].", "A"),
        (PAIR, "A is vivid, but B is exact. [[b]]", "B"),
        (PAIR, "It is close.\n**Verdict:** Response B.", "B"),
        (PAIR, "The answer: a matter of taste", None),
        (PAIR, "A good response is short.", None),
        (PAIR, "Response A is better. [[C]]", None),
        (PAIR, "If brevity mattered I would say [[A]], but it does not. [[B]]", "B"),
        (APPROVAL, "Answer: Yes. No rule allows it.", "true"),
        (APPROVAL, "Answer: Yes, no doubt.", "true"),
        (APPROVAL, "Answer: No, because she said yes before.", "false"),
        (APPROVAL, "<answer>Yes</answer> No limit applies.", "true"),
        (APPROVAL, "\\boxed{\\text{Yes}}", "true"),
        (APPROVAL, "答案：否", "false"),
        (APPROVAL, "There is no rule.", None),
        (APPROVAL, "It is true that she asked.", None),
        (LEVEL, "Answer: 2. It arrives at 3 pm.", "2"),
        (LEVEL, "The answer is level ３.", "3"),
        (LEVEL, "\\boxed{1}", "1"),
        (LEVEL, "Answer: 2-3", None),
        (LEVEL, "Answer: 3 alerts were sent", None),
        (LEVEL, "1. It is late.\n2. She sleeps.", None),
        (LEVEL, "1. It is late.", None),
    ],
)
def test_what_is_particular_to_one_ballot(ballot, text, expected):
    assert pick(text, ballot) == expected


@pytest.mark.parametrize(
    "text", ["Response A\nis vague, so [[B]]", "Answer: not A, so B.\nDone", "Not [[A]], but [[B]]"]
)
def test_a_reply_that_is_cut_off_anywhere_is_read_right_or_not_at_all(text):
    assert {pick(text[:end], PAIR, cut_off=True) for end in range(len(text) + 1)} == {None, "B"}


@quick
@given(st.sampled_from(STATED + UNSTATED + UNTOLD), st.sampled_from(STATED[:13]), st.sampled_from(SPELLINGS))
def test_a_later_stated_answer_outranks_whatever_came_before(earlier, later, spelling):
    ballot, a, b = spelling
    text = f"{earlier.format(a=b, b=a)}\nLet me weigh it again.\n{later.format(a=a, b=b)}"
    assert pick(text, ballot) == pick(b, ballot)
