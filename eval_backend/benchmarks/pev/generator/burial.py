"""Buries a state's paragraphs among other people's mail and reviews, none of which bears on a label."""

from collections.abc import Iterator

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.pev.generator.material import Language, Words, read, spell

# Small models' tokenizers spend more than one token on a Chinese character.
CHARACTERS_PER_TOKEN = {"en": 4.0, "zh": 0.65}
FEWEST_SENTENCES, MOST_SENTENCES = 3, 5


def bury(draws: Draws, paragraphs: list[str], language: Language, tokens: int) -> list[str]:
    gaps: list[list[str]] = [[] for _ in paragraphs[1:]]
    left = tokens * CHARACTERS_PER_TOKEN[language]
    for filler in _fillers(draws, language):
        draws.pick(gaps).append(filler)
        left -= len(filler)
        if left <= 0:
            break
    return [paragraphs[0], *(part for gap, own in zip(gaps, paragraphs[1:], strict=True) for part in (*gap, own))]


def _fillers(draws: Draws, language: Language) -> Iterator[str]:
    """Uses no sentence pattern and no heading twice, and ends when the patterns run out."""
    kinds = read("filler")["kinds"]
    unused = {kind: draws.shuffled(kinds[kind]["sentences"]) for kind in kinds}
    headings: set[str] = set()

    def written(pattern: Words) -> str:
        return spell(pattern, language).format_map(_Slots(draws, language))

    while open_kinds := [kind for kind, patterns in unused.items() if len(patterns) >= FEWEST_SENTENCES]:
        kind = draws.pick(open_kinds)
        heading = written(draws.pick(kinds[kind]["headings"]))
        if heading in headings:
            continue
        headings.add(heading)
        count = min(draws.between(FEWEST_SENTENCES, MOST_SENTENCES), len(unused[kind]))
        sentences = [written(unused[kind].pop()) for _ in range(count)]
        yield heading + "\n" + (" " if language == "en" else "").join(sentences)


class _Slots:
    """Draws a value only for the slots that a pattern has."""

    def __init__(self, draws: Draws, language: Language) -> None:
        self._draws, self._language = draws, language

    def __getitem__(self, name: str) -> str:
        return spell(self._draws.pick(read("filler")["slots"][name]), self._language)
