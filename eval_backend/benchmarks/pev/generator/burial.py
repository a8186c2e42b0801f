"""Buries a state's paragraphs among other people's mail and reviews, none of which bears on a label."""

from collections.abc import Iterator

from eval_backend.benchmarks.pev.generator.draws import Draws
from eval_backend.benchmarks.pev.generator.material import Language, read, spell

# Small models' tokenizers spend more than one token on a Chinese character.
CHARACTERS_PER_TOKEN = {"en": 4.0, "zh": 0.65}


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
    material = read("filler")
    unused: dict[str, list[str]] = {kind: [] for kind in material["kinds"]}
    while True:
        kind = draws.pick(list(unused))
        count = draws.between(3, 5)
        # A sentence pattern returns only once the rest have had their turn.
        if len(unused[kind]) < count:
            unused[kind] = draws.shuffled(material["kinds"][kind]["sentences"])
        patterns = [draws.pick(material["kinds"][kind]["headings"]), *(unused[kind].pop() for _ in range(count))]
        heading, *sentences = (spell(pattern, language).format_map(_Slots(draws, language)) for pattern in patterns)
        yield heading + "\n" + (" " if language == "en" else "").join(sentences)


class _Slots:
    """Draws a value only for the slots that a pattern has."""

    def __init__(self, draws: Draws, language: Language) -> None:
        self._draws, self._language = draws, language

    def __getitem__(self, name: str) -> str:
        return spell(self._draws.pick(read("filler")["slots"][name]), self._language)
