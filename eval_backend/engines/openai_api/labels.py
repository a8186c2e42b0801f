"""Reads label scores from a server's list of the likeliest next tokens."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eval_backend.engines.openai_api.replies import Candidate
from eval_backend.engines.protocol import Failure, LabelScores

# Some servers list tokens as their vocabulary spells them.
SPACE_MARK = re.compile("^[Ġ▁]")
# Servers round log-probabilities, so the mass that they leave unlisted is known no better than this.
ROUNDING = 1e-6


class LabelReading(NamedTuple):
    result: LabelScores | Failure
    unlisted: int = 0  # how many of the labels were not in the list


def read_labels(candidates: Sequence[Candidate], labels: Sequence[str]) -> LabelReading:
    """A label scores the sum of its listed spellings, "A" and " A". One that is not listed scores an upper bound."""
    listed = [
        (SPACE_MARK.sub(" ", entry.token), entry.logprob)
        for entry in candidates
        if entry.logprob is not None and entry.logprob != -math.inf
    ]
    if not listed or not all(logprob <= ROUNDING for _, logprob in listed):
        return LabelReading(Failure("error", "The server gave no usable log-probabilities for this item."))
    found = [[logprob for token, logprob in listed if token in (label, f" {label}")] for label in labels]
    unlisted = found.count([])
    if unlisted == len(labels):
        reason = f"No label is among the {len(listed)} likeliest next tokens, which are all that the server gives."
        return LabelReading(Failure("error", reason), unlisted)

    leftover = max(0.0, 1 - sum(math.exp(logprob) for _, logprob in listed)) + ROUNDING
    # Strictly below the last listed token, or an unlisted label could win a tie.
    bound = min(math.nextafter(min(logprob for _, logprob in listed), -math.inf), math.log(leftover))
    scores = tuple(min(0.0, float(np.logaddexp.reduce(spellings))) if spellings else bound for spellings in found)

    unseen = {spelling for label in labels for spelling in (label, f" {label}")} - {token for token, _ in listed}
    likelier = [token for token, logprob in listed if token and logprob > max(scores)]
    if any(spelling.startswith(token) for spelling in unseen for token in likelier):
        reason = "The model may be starting a label of several tokens, and the server scores only the first."
        return LabelReading(Failure("error", reason), unlisted)
    return LabelReading(LabelScores(scores), unlisted)
