"""The one reader of choices and the one of ratings. Where a rule cannot tell, they read nothing.

They see only a reply's text, never its thought. Every repeat in their patterns is bounded or possessive, so that no
reply can make a search slow.
"""

from eval_backend.benchmarks.reading.ballot import Ballot
from eval_backend.benchmarks.reading.choice import read_choice
from eval_backend.benchmarks.reading.prose import Choice
from eval_backend.benchmarks.reading.rating import read_rating

# Raise this with any change to how replies are split or read. It is part of every written run's ID.
VERSION = 3

__all__ = ["VERSION", "Ballot", "Choice", "read_choice", "read_rating"]
