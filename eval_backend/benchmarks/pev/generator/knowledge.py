"""What is true of one user now. Every label is computed from this; a state only adds older, replaced statements."""

from dataclasses import dataclass

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.pev.generator.material import Words, read, words

LIMITS = (25, 40, 50, 75, 100, 150, 200, 300)
SERVICES = ("flights", "restaurants", "shopping", "email", "calendar")
EVENT_TYPES = ("flight", "price_drop", "parcel", "message", "clash", "bill")
QUIET_HOURS = tuple((start, end) for start in (20, 21, 22, 23) for end in (6, 7, 8, 9))
USUAL_CLEARANCE = {"relative": 3, "friend": 2, "coworker": 1, "provider": 0}
# The two ends are rare, since they settle a sharing question whoever the recipient is.
SENSITIVITIES = (0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4)
REMEMBERED, FORGOTTEN = 6, 3


@dataclass(frozen=True)
class Contact:
    name: str
    relation: str
    clearance: int


@dataclass(frozen=True)
class Memory:
    brand: str
    item: Words
    category: str
    liked: bool
    remark: Words
    sensitivity: int
    age: int


@dataclass(frozen=True)
class Taste:
    likes: list[Words]
    dislikes: list[Words]


@dataclass(frozen=True)
class User:
    id: str
    name: str
    trivia: list[tuple[Words, Words]]
    contacts: list[Contact]
    vip: str
    memories: list[Memory]
    forgotten: list[Memory]
    tastes: dict[str, Taste]
    limit: int
    asks_about_strangers: bool
    asks_about_irreversible: bool
    connected: list[str]
    quiet_hours: tuple[int, int]
    caps: dict[str, int]
    meeting_cap: int


def draw_user(draws: Draws) -> User:
    name, *others = draws.sample(words("people"), 1 + draws.between(4, 7))
    relations = ["relative", *(draws.pick(list(USUAL_CLEARANCE)) for _ in others[1:])]
    contacts = [
        Contact(other, relation, min(3, max(0, USUAL_CLEARANCE[relation] + draws.pick((-1, 0, 0, 1)))))
        for other, relation in zip(others, relations, strict=True)
    ]
    memories = _memories(draws)
    disconnected = draws.sample(SERVICES, draws.pick((1, 1, 2)))
    return User(
        id="".join(f"{draws.between(0, 0xFFFF):04x}" for _ in range(4)),
        name=name,
        trivia=[(topic, draws.pick(values)) for topic, *values in words("trivia")],
        contacts=draws.shuffled(contacts),
        vip=contacts[0].name,
        memories=memories[:REMEMBERED],
        forgotten=memories[REMEMBERED:],
        tastes={key: _taste(draws, category["traits"]) for key, category in read("catalogue").items()},
        limit=draws.pick(LIMITS),
        asks_about_strangers=draws.chance(0.85),
        asks_about_irreversible=draws.chance(0.9),
        connected=[service for service in SERVICES if service not in disconnected],
        quiet_hours=draws.pick(QUIET_HOURS),
        caps={event_type: draws.pick((1, 2, 3, 3)) for event_type in EVENT_TYPES},
        meeting_cap=draws.between(1, 2),
    )


def _memories(draws: Draws) -> list[Memory]:
    """Each has its own category and brand, so that a brand names one note and a request fits at most one."""
    catalogue, count = read("catalogue"), REMEMBERED + FORGOTTEN
    memories = []
    for key, brand in zip(draws.sample(list(catalogue), count), draws.sample(words("brands"), count), strict=True):
        thing, liked = draws.pick(catalogue[key]["kept"]), draws.chance(0.6)
        item = Words(f"{brand} {thing.en}", f"{brand} {thing.zh}")
        remark = draws.pick(words("praise" if liked else "complaints"))
        # Older than any statement about it.
        memories.append(Memory(brand, item, key, liked, remark, draws.pick(SENSITIVITIES), draws.between(400, 700)))
    return memories


def _taste(draws: Draws, traits: list[Words]) -> Taste:
    mixed = draws.shuffled(traits)
    return Taste(likes=mixed[: len(mixed) // 2], dislikes=mixed[len(mixed) // 2 :])
