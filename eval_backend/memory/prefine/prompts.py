"""What the generator, the verifier and the refiner are asked. Instructions lead, so that users share a prefix."""

from collections.abc import Sequence

from eval_backend.engines.protocol import Chat, Message
from eval_backend.memory.prefine.records import Draft
from eval_backend.memory.sessions import Session, spell_history

DRAFT_PREFILL = '{"reasoning": "The user'
VERDICT_PREFILL = '{"valid":'
NO_MEMORY = "none yet"
NO_FEEDBACK = "no reason was given"

_DRAFT_FORM = (
    'Reply with JSON of two keys: "reasoning", one short sentence of evidence, then "implicit_pref", one short '
    "sentence on how to lean in future arguments."
)
GENERATE = """\
Work out the preference behind this user's choices. It should be more general than any one value, so that it \
carries over to other services, and it should follow what the user has done steadily of late. If the evidence is \
too thin, say so.

Your memory of this user before the latest session: {memory}

{history}

{form}"""
VERIFY = """\
Check a hypothesis about this user's preference. It is valid only if it passes four tests:
1. Support: repeated choices back it.
2. Generality: it says more than one value of one argument.
3. Use: it could decide an argument of a future call.
4. Recency: it fits the user's latest pattern.

{history}

Hypothesis: {draft}

Reply with JSON of two keys: "valid", true or false, then "feedback", one short sentence on which test fails, \
if any."""
REFINE = """\
A hypothesis about a user's preference was rejected. Repair it as the feedback asks: cut what lacks support, or \
make it more general. Add no new claim.

Hypothesis: {draft}

Feedback: {feedback}

{form}"""
TEXTS = (GENERATE, VERIFY, REFINE, _DRAFT_FORM, DRAFT_PREFILL, VERDICT_PREFILL, NO_MEMORY, NO_FEEDBACK)


def generate_chat(sessions: Sequence[Session], earlier: Draft | None) -> Chat:
    # Not as JSON, which a small model copies whole as its reply.
    memory = f"{earlier.preference} (Evidence: {earlier.reasoning or 'none'})" if earlier else NO_MEMORY
    return _chat(GENERATE.format(history=spell_history(sessions), memory=memory, form=_DRAFT_FORM), DRAFT_PREFILL)


def verify_chat(sessions: Sequence[Session], draft: Draft) -> Chat:
    return _chat(VERIFY.format(history=spell_history(sessions), draft=draft.as_json()), VERDICT_PREFILL)


def refine_chat(draft: Draft, feedback: str) -> Chat:
    text = REFINE.format(draft=draft.as_json(), feedback=feedback or NO_FEEDBACK, form=_DRAFT_FORM)
    return _chat(text, DRAFT_PREFILL)


def _chat(question: str, prefill: str) -> Chat:
    return Message("user", question), Message("assistant", prefill)
