import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_backend.engines.protocol import Failure, Generation
from eval_backend.memory import Request, Session, standalone
from eval_backend.memory.methods import prefine
from eval_backend.memory.prefine.loop import build_memories
from eval_backend.memory.prefine.reading import read_draft, read_verdict
from eval_backend.running.rounds import Rounds
from submissions.errors import PrefboardError
from tests.support.scripted_engine import ScriptedEngine
from tests.support.scripted_memory import step_of

SESSIONS = tuple(Session([("User", f"Errand {n}."), ("Assistant", "Done.")], [f'Book(item="{n}")']) for n in (1, 2, 3))
YES, NO, NOISE = ' true, "feedback": "Fine."}', ' false, "feedback": "Too narrow."}', " blah"


def draft(preference):
    return f' saves.", "implicit_pref": "{preference}"}}'


def scripted(*replies):
    left = list(replies)
    return ScriptedEngine(reply=lambda request, decoding: left.pop(0))


def build(engine, *histories):
    return build_memories(histories, Rounds(engine), lambda share: None)


def test_a_rejected_draft_is_refined_from_its_feedback_and_the_next_session_starts_from_the_result():
    engine = scripted(draft("Benches."), NO, draft("Thrift."), YES, draft("Thrift still."), YES)
    (memory,) = build(engine, SESSIONS[:2])
    assert list(map(step_of, engine.requests)) == ["generate", "verify", "refine", "verify", "generate", "verify"]
    first, check, refine, _, second, last = (request.messages[0].content for request in engine.requests)
    assert all("Errand 1." in text and "Errand 2." not in text for text in (first, check))
    assert all(f"{test}:" in check for test in ("Support", "Generality", "Use", "Recency")) and "Benches." in check
    assert "Benches." in refine and "Too narrow." in refine
    assert "Thrift." in second and "Benches." not in second
    assert all(part in text for text in (second, last) for part in ("Errand 1.", "Errand 2.", 'Book(item="1")'))
    assert memory.preference == "Thrift still." and [a.accepted for a in memory.attempts] == [False, True, True]
    written = sum(len(reply.split()) for reply in (draft("a"), NO, draft("a"), YES, draft("a b"), YES))
    assert memory.tokens == written + sum(len(m.content.split()) for r in engine.requests for m in r.messages)


@pytest.mark.parametrize(
    ("replies", "steps", "preference", "verdicts"),
    [
        ([draft("A."), NO, draft("B."), NO, draft("C."), NO], "gvrvrv", "C.", ["rejected"] * 3),
        ([NOISE, NOISE, NOISE], "ggg", None, ["no verdict"] * 3),
        ([NOISE, draft("A."), NO, NOISE], "ggvr", "A.", ["no verdict", "rejected", "no verdict"]),
        ([draft("A."), NOISE, draft("B."), YES], "gvrv", "B.", ["unreadable, so rejected", "accepted"]),
        ([Generation(draft("Half of")[:-2], 9, True), draft("A."), YES], "ggv", "A.", ["no verdict", "accepted"]),
    ],
)
def test_a_bad_draft_uses_one_of_three_attempts_and_a_bad_verdict_rejects(replies, steps, preference, verdicts):
    engine = scripted(*replies)
    (recalled,) = prefine.recall([Request(SESSIONS[:1], "Book it.")], Rounds(engine), lambda share: None)
    assert "".join(step_of(request)[0] for request in engine.requests) == steps
    assert [row[4] for row in recalled.panels[0].rows] == verdicts
    assert ("accepted" in recalled.panels[0].note) == (verdicts[-1] == "accepted")
    assert (f'"implicit_pref": "{preference}"' if preference else "none yet") in recalled.context
    assert 'Book(item="1")' in recalled.context and "Errand" not in recalled.context


def test_a_session_with_no_readable_draft_leaves_the_memory_as_it_was():
    (memory,) = build(scripted(draft("A."), YES, NOISE, NOISE, NOISE), SESSIONS[:2])
    assert memory.preference == "A." and len(memory.attempts) == 4


@pytest.mark.parametrize("kind", ["too_long", "error"])
def test_no_reply_is_no_verdict_and_ends_the_building(kind):
    (memory,) = build(scripted(draft("A."), Failure(kind, "Why.")), SESSIONS)
    assert memory.failure == Failure(kind, "PRefine stopped at session 1. Why.")
    assert [attempt.verdict for attempt in memory.attempts] == [None]


def by_seed(request, decoding):
    draw = random.Random(request.seed)
    return draw.choice([YES, NO, NOISE] if step_of(request) == "verify" else [draft(f"No. {draw.random()}"), NOISE])


def test_users_share_rounds_and_get_the_memory_that_they_would_get_alone():
    histories = [[Session([("User", f"{user} {n}")]) for n in range(user % 4)] for user in range(12)]
    engine, batches = ScriptedEngine(reply=by_seed), []
    generate = engine.generate
    engine.generate = lambda requests, *rest: batches.append(len(requests)) or generate(requests, *rest)
    together = build(engine, *histories)
    assert together == [build(ScriptedEngine(reply=by_seed), history)[0] for history in histories]
    assert batches[0] == 9 and len(batches) <= 3 * 3 * 2


@pytest.mark.parametrize(
    ("reply", "cut_off", "expected"),
    [
        ('Sure:\n```json\n{\n "implicit_pref": "Cheap.",\n "reasoning": "Twice."\n}\n```', False, ("Twice.", "Cheap.")),
        (
            '{"reasoning": "Chose seat="bench", twice.", "implicit_pref": "Cheap."}',
            False,
            ('Chose seat="bench", twice.', "Cheap."),
        ),
        ("{'reasoning': 'It's so.', 'implicit_pref': 'Cheap.'}", False, ("It's so.", "Cheap.")),
        ("**Reasoning:** Twice.\n**Implicit preference:** Cheap.", False, ("Twice.", "Cheap.")),
        ('{"reasoning": "So.", "implicit_pref": "Cheap.", "more_implicit_pref": "De', True, ("So.", "Cheap.")),
        ('{"reasoning": "So.", "implicit_pref": "Cheap.", "mo', True, ("So.", "Cheap.")),
        ('{"reasoning": "So.", "implicit_pref": "Cheap.", "implicit_pref": "Dear."}', False, ("So.", "Cheap.")),
        ('{"implicit_pref": "Cheap \\ud83d"}', False, ("", "Cheap ?")),
        ('{"reasoning": "So.", "implicit_pref": "Cheap unless', True, None),
        ('{"reasoning": "So.", "implicit_pref": null}', False, None),
        ('{"reasoning": "So.", "implicit_pref": {"seat": "bench"}}', False, None),
        ('{"reasoning": "So.", "implicit_pref": "..."}', False, None),
        ("The user likes cheap things.", False, None),
    ],
)
def test_drafts_are_read_tolerantly(reply, cut_off, expected):
    assert read_draft(reply, cut_off) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"valid": true, "reliable": false, "reli', (True, "")),
        ('{"valid": "False", "feedback": "It rests on one', (False, "It rests on one")),
        ('{"feedback": "It says valid: true", "valid": false', (False, "It says valid: true")),
        ("Valid: true\nFeedback: Fine.", (True, "Fine.")),
        ('{"valid": true or false, "feedback": "..."}', None),
        ('{"valid": "maybe"}', None),
        ('{"invalid": true}', None),
        ('{"not valid": true}', None),
        ("That is true and valid.", None),
    ],
)
def test_a_verdict_is_read_only_where_one_is_given(reply, expected):
    assert read_verdict(reply) == expected


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("ab \"'\\{}:,é\n").map(lambda text: f"So {text}"), st.booleans(), st.integers(0, 80))
def test_json_is_read_exactly_and_no_part_of_it_gives_another_verdict(text, valid, length):
    tidy, verdict = " ".join(text.split()), json.dumps({"valid": valid, "feedback": text})
    assert read_draft(json.dumps({"reasoning": text, "implicit_pref": text}), False) == (tidy, tidy)
    assert read_verdict(verdict) == (valid, tidy)
    assert (read_verdict(verdict[:length]) or [valid])[0] == valid


@pytest.mark.parametrize(
    ("turns", "calls"),
    [([{"role": "user", "content": "Hi"}], []), ("Hi", []), (["Hi"], []), ([("User", None)], []), ([], "Book()")],
)
def test_a_session_of_another_shape_is_refused_with_an_example(turns, calls):
    with pytest.raises(PrefboardError, match="such as"):
        Session(turns, calls)


def test_from_python_a_later_session_costs_only_its_own_steps(monkeypatch, tmp_path):
    engine = scripted(draft("A."), YES, draft("B."), YES, Failure("too_long", "The window is 9."))
    monkeypatch.setattr(standalone, "open_engine", lambda source, settings: engine)
    (tmp_path / "model.safetensors").touch()
    builder = standalone.PRefine(tmp_path)
    assert [builder.build(SESSIONS[:count]).preference for count in (0, 1, 2)] == [None, "A.", "B."]
    with pytest.raises(PrefboardError, match=r"session 3\. The window is 9\. Give fewer sessions"):
        builder.build(SESSIONS)
    with pytest.raises(PrefboardError, match="list of sessions"):
        builder.build(SESSIONS[0])
