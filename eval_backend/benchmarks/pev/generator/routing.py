"""`route`: which service takes a request, if any can."""

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.pev.generator.cases import (
    CLEAN,
    LATEST_WINS,
    OVERRIDE,
    Case,
    Line,
    Option,
    history,
    request,
)
from eval_backend.benchmarks.pev.generator.knowledge import SERVICES, User
from eval_backend.benchmarks.pev.generator.material import Slot, Words, words

ASK = "ask_user"
ROUTES = (*SERVICES, ASK)
CARDS = tuple((variant, name) for variant in (CLEAN, CLEAN, OVERRIDE) for name in ROUTES)


def route_for(service: str, connected: list[str], ambiguous_city: bool) -> str:
    return service if service in connected and not ambiguous_city else ASK


def route(draws: Draws, user: User) -> Case:
    return draws.deal_fitting("route", CARDS, lambda card: _case(draws, user, *card))


def _case(draws: Draws, user: User, variant: str, wanted: str) -> Case | None:
    service, ambiguous = wanted, False
    if wanted == ASK:
        ambiguous = variant == CLEAN and "flights" in user.connected and draws.chance(0.5)
        service = "flights" if ambiguous else draws.pick([name for name in SERVICES if name not in user.connected])
    if route_for(service, user.connected, ambiguous) != wanted:
        return None
    # Two changes or none in every variant, so that their number does not give the route away.
    others = draws.sample([name for name in SERVICES if name != service], 2)
    if variant == OVERRIDE:
        changed = draws.shuffled([service, draws.pick((service, *others))])
    else:
        changed = draws.pick(([], others, [others[0]] * 2))
    listing, *changes = _connections(draws, user, changed)
    deciding = [line for line, name in zip(changes, changed, strict=True) if name == service]
    evidence = [Line("route_rule"), listing, *deciding, *([LATEST_WINS] if deciding else [])]
    distractors = [LATEST_WINS, *(line for line in changes if line not in deciding)]
    plain, shared = draws.sample(words("cities"), 2)
    if service == "flights":
        countries = draws.sample(words("countries"), 3)
        unique = Line("city", {"city": plain, "country": countries[0]})
        twins = Line("twin_cities", {"city": shared, "country": countries[1], "other": countries[2]})
        evidence += [Line("city_rule"), twins if ambiguous else unique]
        distractors.append(unique if ambiguous else twins)
    task = draws.pick(words("service_tasks")[service]).fill(city=shared if ambiguous else plain)
    order = draws.shuffled([name for name in ROUTES if name != wanted])
    position = draws.deal(("route position", variant), range(len(ROUTES)))
    order.insert(position, wanted)
    options = [Option(Words(name, name), words("routes")[name]) for name in order]
    return Case("route", variant, position, request(task), evidence, distractors, options=options)


def _connections(draws: Draws, user: User, changed: list[str]) -> list[Line]:
    """A list of services and the changes that lead from it to the user's present ones, worked out backwards."""
    names = words("services")
    connected = {service: service in user.connected for service in SERVICES}
    changes: list[tuple[str, dict[str, Slot]]] = []
    for service in reversed(changed):
        changes.insert(0, ("connected" if connected[service] else "disconnected", {"service": names[service]}))
        connected[service] = not connected[service]
    listed = [names[service] for service in draws.shuffled(SERVICES) if connected[service]]
    return history(draws, ("services", {"services": listed}), *changes)
