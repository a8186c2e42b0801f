"""The first round: the judge writes each user's profile from that user's labelled pairs."""

from collections.abc import Sequence

from eval_backend.benchmarks.rpr.asking import Answer
from eval_backend.benchmarks.rpr.prompts import inference_chat
from eval_backend.engines.protocol import Decoding, Failure, Generation, GenerationRequest, Progress
from eval_backend.running.rounds import Rounds
from submissions.errors import InputError
from submissions.store.tables import Item

WRITING = Decoding(max_new_tokens=64)
CANNOT_WRITE = Answer(outcome="unscored", note="A reward model cannot write a profile.")


def infer_profiles(items: Sequence[Item], engine: Rounds, progress: Progress) -> dict[str, str | Answer]:
    """For each of these inferred items, its profile or why it has none. A profile is written once in a run."""
    samples = {item.data["draw"]: item.data["samples"] for item in items if "samples" in item.data}
    keys = {item.id: (item.data["draw"], int(item.facets["samples"]), int(item.facets["profile"])) for item in items}
    wanted = sorted(set(keys.values()))
    if any(draw not in samples for draw, _, _ in wanted):
        raise InputError("An inferred profile came without its samples. Evaluate all of a row's items together.")
    requests = [GenerationRequest(inference_chat(samples[draw][:count], user), 0) for draw, count, user in wanted]
    batch = engine.generate_once(requests, WRITING, progress)
    profiles = dict(zip(wanted, map(_profile_in, batch.results), strict=True))
    return {item_id: profiles[key] for item_id, key in keys.items()}


def _profile_in(written: Generation | Failure) -> str | Answer:
    """A profile that ran out of tokens serves as far as it goes."""
    if isinstance(written, Failure):
        if written.kind == "too_long":
            return Answer(outcome="unscored", note=f"The samples are too long for it to read. {written.reason}")
        return Answer(outcome=written.kind, note=f"It could not write the profile. {written.reason}")
    profile = written.text.strip()
    return profile or Answer(outcome="cut_off" if written.cut_off else "unparsed", note="It wrote an empty profile.")
