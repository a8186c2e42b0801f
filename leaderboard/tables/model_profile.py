"""The tables of a model's page and of its report."""

from collections.abc import Callable

from leaderboard.queries.model_profile import ModelProfile, Place
from leaderboard.queries.slices import Slice
from leaderboard.queries.standings import Entry, entry_for
from leaderboard.queries.training import Effect
from leaderboard.stats import ALPHA
from leaderboard.tables.model import Column, Table, TableRow, cell_text, marks_of, percent
from submissions.durations import describe_duration

Link = Callable[[Entry, str], str]  # to a tab, about a run


def places_table(profile: ModelProfile, link: Link = lambda entry, tab: "") -> Table:
    columns = [
        Column("suite", "Suite", "name"),
        Column("score", "Score", "estimate", "The suite's headline."),
        Column("place", "Rank", help="A range that holds at 95% for all ranked runs at once."),
        Column("chance", "Chance", "score"),
        Column("rule", "Best trivial rule"),
        Column("margin", "Lead over it", "difference", "Paired, and allowing for the best having been picked."),
        Column("reading", "Verdict", "sentence"),
        Column("cautions", "Read with care", "remark"),
    ]
    rows = []
    for place in profile.places:
        entry, found = place.entry, place.margins
        best = entry_for(place.scope, found.best) if found and found.best else None
        cells = {
            "suite": place_name(place),
            "score": entry.score.estimate,
            "place": entry.score.rank and f"{cell_text('rank', entry.score.rank)} of {place.n_ranked}",
            "chance": place.scope.chance,
            "rule": best and f"{best.name}, {percent(best.value)}",
            "margin": found and found.over_best,
            "reading": found and f"It {found.verdict}.",
            "cautions": "; ".join(marks_of(entry)),
        }
        links = {"suite": link(entry, "run"), "place": link(entry, "leaderboard"), "rule": link(entry, "shortcuts")}
        rows.append(TableRow(entry.run.id, cells, links, about=[entry]))
    return Table("places", "Its place on each benchmark", columns, rows)


def effects_table(profile: ModelProfile, link: Callable[[Effect], str] = lambda effect: "") -> Table:
    columns = [
        Column("suite", "Suite", "name"),
        Column("part", "Headline items"),
        Column("base", "Its base", "score"),
        Column("score", "Trained", "score"),
        Column("gain", "Gain", "difference", "On the same items, with a paired 95% interval."),
        Column("verdict", "Verdict", "remark"),
        Column("n_items", "Items", "count"),
    ]
    rows = [
        TableRow(
            f"{effect.entry.run.id}-{number}",
            {"suite": place_name(effect), "part": effect.part, "base": effect.paired.second}
            | {"score": effect.paired.first, "gain": effect.paired.difference, "verdict": effect.verdict}
            | {"n_items": effect.paired.n_items},
            {"gain": link(effect)},
            about=[effect.entry, effect.base],
        )
        for number, effect in enumerate(profile.effects)
    ]
    note = "A verdict allows for the number of rows (Holm). A suite shows once its base has been asked in the same way."
    return Table("effects", "What training changed", columns, rows, notes=[note])


def slices_table(profile: ModelProfile, link: Callable[[Place, Slice], str] = lambda place, part: "") -> Table:
    columns = [
        Column("suite", "Suite", "name"),
        Column("slice", "Headline items where", "sentence"),
        Column("score", "Score", "estimate"),
        Column("chance", "Chance", "score"),
        Column("gap", "Gap to the rest", "difference", "The interval holds for all the slices searched at once."),
        Column("p_holm", "Holm p", "p", "Corrected for all the slices searched on this suite."),
        Column("reading", "Verdict"),
        Column("n_items", "Items", "count"),
        Column("n_searched", "Slices searched", "count"),
    ]
    rows = [
        TableRow(
            f"{place.entry.run.id}-{number}",
            {"suite": place_name(place), "slice": f"{part.facet.label} is {part.value}", "score": part.estimate}
            | {"chance": part.chance, "gap": part.gap, "p_holm": part.p_holm, "n_items": part.n_items}
            | {"reading": "really worse" if part.p_holm < ALPHA and (part.gap.high or 0) < 0 else "could be noise"}
            | {"n_searched": place.worst.n_searched},
            {"slice": link(place, part)},
            about=[place.entry],
        )
        for place in profile.places
        for number, part in enumerate(place.worst.slices)
    ]
    note = (
        "Every value of every facet was tried, so each gap's interval and p are corrected for that search. "
        "A slice is really worse only if both say so."
    )
    return Table("slices", "Where it does worst", columns, rows, notes=[note])


def runs_table(profile: ModelProfile, link: Link = lambda entry, tab: "") -> Table:
    names = ("suite", "split", "mode", "commit", "dtype", "method")
    columns = [
        *(Column(name, "Precision" if name == "dtype" else name.capitalize()) for name in names),
        Column("score", "Score", "estimate"),
        Column("prompt_tokens", "Prompt tokens", "count"),
        Column("completion_tokens", "Written tokens", "count", "Thoughts included."),
        Column("build_tokens", "Method's tokens", "count", "Read and written for the method's own calls."),
        Column("time", "Time", help="On the machine that made the run, which differs from run to run."),
        Column("cautions", "Read with care", "remark"),
    ]
    rows = []
    for _, entry in profile.runs:
        run, manifest = entry.run, entry.run.manifest
        device = f" on {manifest.engine['device']}" if "device" in manifest.engine else ""
        cells = {
            **manifest.model_dump(include={"suite", "split", "mode", "method"}),
            **{"commit": (manifest.revision or "")[:7], "dtype": run.entrant.precision, "score": entry.score.estimate},
            **{
                name: getattr(run.usage, name) or None
                for name in ("prompt_tokens", "completion_tokens", "build_tokens")
            },
            "time": describe_duration(run.usage.seconds) + device if run.usage.seconds else None,
            "cautions": "; ".join(marks_of(entry)),
        }
        rows.append(TableRow(run.id, cells, {"suite": link(entry, "run")}, about=[entry]))
    note = (
        "A run that took over stored answers from an earlier edition counts the tokens and time of its new ones only."
    )
    return Table("runs", "All its runs", columns, rows, notes=[note])


def place_name(place: Place | Effect) -> str:
    return f"{place.scope.card.name} {place.scope.split} ({place.scope.mode})"
