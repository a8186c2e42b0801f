"""Reads a written reply: the option that it picks, by which rule, and which part of it is the trace."""

from eval_backend.benchmarks.choices import Reading
from eval_backend.benchmarks.pev.prompts import labels_of
from eval_backend.benchmarks.pev.records import SCORE
from eval_backend.benchmarks.reading import Ballot, read_choice
from eval_backend.benchmarks.reading.words import TAG
from eval_backend.engines.protocol import Generation
from submissions.store.tables import Item


def read(reply: Generation, item: Item) -> Reading:
    text = reply.text.strip()
    choice = read_choice(text, _ballot(item), reply.cut_off)
    if choice is None:
        trace = reply.thought or TAG.sub("", text).strip()
        return Reading(text, trace or None, "cut_off" if reply.cut_off else "unparsed")
    trace = reply.thought or text[: choice.start].strip() or text[choice.end :].strip(" ,.*\n")
    return Reading(text, trace or None, choice.method, choice.option, (choice.start, choice.end))


def _ballot(item: Item) -> Ballot:
    """A level goes by the first words of its description."""
    levels = [description.partition(":")[0] for description in item.data["descriptions"]]
    return Ballot(item.options, labels_of(item), levels if item.facets["type"] == SCORE else item.options)
