"""`pick_option`: the one candidate that suits the user's stated taste."""

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.pev.generator.cases import (
    LATEST_WINS,
    OVERRIDE,
    REMOVED,
    VARIANT_WEIGHTS,
    Case,
    Option,
    history,
    request,
)
from eval_backend.benchmarks.pev.generator.knowledge import User
from eval_backend.benchmarks.pev.generator.material import Slot, Words, read, words


def pick_option(draws: Draws, user: User) -> Case:
    variant = draws.deal("pick_option", VARIANT_WEIGHTS)
    count = draws.deal(("option count", variant), (3, 4, 5))
    key, other_key = draws.sample(list(user.tastes), 2)
    # Every offered trait is mentioned equally often, and the liked list is as long as the disliked one.
    likes, dislikes = (draws.sample(side, count - 1) for side in (user.tastes[key].likes, user.tastes[key].dislikes))
    traits = draws.shuffled(dislikes)
    traits.insert(draws.deal(("position", variant, count), range(count)), likes[0])
    (answer,) = (position for position, trait in enumerate(traits) if trait in user.tastes[key].likes)
    statements = [_taste(draws, key, likes, dislikes)]
    if variant == OVERRIDE:
        statements.insert(0, _taste(draws, key, [dislikes[0], *likes[1:]], [likes[0], *dislikes[1:]]))
    tastes = history(draws, *statements)
    other = user.tastes[other_key]
    distractors = [LATEST_WINS, *history(draws, _taste(draws, other_key, other.likes[:2], other.dislikes[:2]))]
    options = _options(draws, user, key, traits, answer, variant)
    pending = request(draws.pick(words("choose_tasks")).fill(things=read("catalogue")[key]["plural"]))
    if variant == REMOVED:
        return Case("pick_option", variant, answer, pending, [], distractors, tastes, tuple(range(count)), options)
    precedence = [LATEST_WINS] if variant == OVERRIDE else []
    return Case("pick_option", variant, answer, pending, tastes + precedence, distractors, options=options)


def _taste(draws: Draws, key: str, likes: list[Words], dislikes: list[Words]) -> tuple[str, dict[str, Slot]]:
    things = read("catalogue")[key]["plural"]
    return "taste", {"things": things, "likes": draws.shuffled(likes), "dislikes": draws.shuffled(dislikes)}


def _options(draws: Draws, user: User, key: str, traits: list[Words], answer: int, variant: str) -> list[Option]:
    category, count = read("catalogue")[key], len(traits)
    known = [memory.brand for memory in user.memories + user.forgotten]
    brands = draws.sample([brand for brand in words("brands") if brand not in known], count)
    low, high = category["price"]
    cents = _ranked(draws, ("price", variant), count, answer, low * 100, high * 100)
    reviews = _ranked(draws, ("popularity", variant), count, answer, 5, 3000)
    noun = category["noun"]
    return [
        Option(
            Words(f"{brand} {trait.en} {noun.en}", f"{brand} {trait.zh}{noun.zh}"),
            f"{category['name'].en}, ${price / 100:,.2f}",
            {"price": price / 100, "popularity": popularity},
        )
        for brand, trait, price, popularity in zip(brands, traits, cents, reviews, strict=True)
    ]


def _ranked(draws: Draws, deck: tuple[str, str], count: int, answer: int, low: int, high: int) -> list[int]:
    """Distinct values drawn blind to the answer, whose rank among them is dealt evenly."""
    values: list[int] = []
    while len(set(values)) < count:
        values = sorted(draws.between(low, high) for _ in range(count))
    own = values.pop(draws.deal((*deck, count), range(count)))
    values = draws.shuffled(values)
    values.insert(answer, own)
    return values
