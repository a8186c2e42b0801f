"""A model's page as files for its Hub repository. It writes aggregates only, and uploads nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml
from huggingface_hub import EvalResultEntry, eval_result_entries_to_yaml

from leaderboard.queries.board import Board
from leaderboard.queries.model_profile import ModelProfile
from leaderboard.queries.standings import Entry, entry_for
from leaderboard.rerunning import commands_for
from leaderboard.tables.export import markdown_rows, markdown_safe
from leaderboard.tables.findings import METHOD
from leaderboard.tables.latex import latex_text
from leaderboard.tables.model import Table, cell_text, marks_of
from leaderboard.tables.model_profile import effects_table, place_name, places_table, runs_table, slices_table
from leaderboard.tables.sentences import PAPER_CAVEAT, finding_sentence, verdict_sentence
from leaderboard.tabs import model as model_tab
from leaderboard.tabs.address import Address
from leaderboard.tabs.page import Page
from leaderboard.web.rendering import templates
from submissions.errors import InputError, quoted
from submissions.settings import is_on_hub

CARD_SECTION, FIGURE, BIBTEX = "prefboard.md", "prefboard.svg", "prefboard.bib"
NO_DATASET = "local/prefboard"


@dataclass(frozen=True)
class Report:
    profile: ModelProfile
    dataset: str
    files: dict[str, str]  # by their paths in the repository

    def write(self, folder: Path) -> list[Path]:
        try:
            for name, text in self.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"{folder} cannot be written: {error.strerror}. Give another folder.") from None
        return [folder / name for name in self.files]


def report_on(board: Board, name: str, dataset: str | None = None) -> Report:
    """`dataset` is the Hub data set that the results are filed under, by default the board's store."""
    location = board.store.location
    dataset = dataset or (location.split("/", 3)[3] if is_on_hub(location) else NO_DATASET)
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", dataset):
        raise InputError(f"{quoted(dataset)} is no data set's ID. Give --dataset as ORG/NAME.")
    page = Page(Board(board.store, board.settings, for_visitors=True), Address({"tab": "model", "model": name}))
    shown = model_tab.build(page).values
    profile: ModelProfile = shown["profile"]
    if profile.entrant.method and name.strip().casefold() == profile.entrant.model:
        raise InputError(f"{quoted(name)} has run only with a method. Name that too, as {profile.name}.")
    if not profile.places:
        raise InputError(f"{profile.name} has no ranked run, so there is nothing to report. Its runs' pages say why.")
    link = f"{board.settings.board_url}/{page.permalink()}" if board.settings.public_url else None
    files = dict(_eval_results(profile, dataset, link))
    files |= {CARD_SECTION: _card_section(profile, shown["overall"], link), FIGURE: _figure(profile)}
    files[BIBTEX] = _bibtex(profile, link)
    return Report(profile, dataset, files)


def _eval_results(profile: ModelProfile, dataset: str, link: str | None) -> Iterator[tuple[str, str]]:
    by_suite: dict[str, list[EvalResultEntry]] = {}
    # A method's score must never pass for the model's own, or overwrite it.
    method = f"+{profile.entrant.method}" if profile.entrant.method else ""
    for scope, entry in profile.runs:
        is_result = entry.score.rank and scope.split != scope.card.fit_split
        if entry.run.entrant == profile.entrant and is_result and entry.value is not None:
            made = EvalResultEntry(
                dataset_id=dataset,
                task_id=f"{scope.card.name}_{scope.split}_{scope.mode}{method}",
                value=round(entry.value, 6),
                date=entry.run.created_at.isoformat(timespec="seconds"),
                source_url=link,
                source_name="Prefboard" if link else None,
                notes=_notes_on(entry),
            )
            by_suite.setdefault(scope.card.name, []).append(made)
    for suite, entries in by_suite.items():
        listed = eval_result_entries_to_yaml(entries)
        yield (
            f".eval_results/prefboard-{suite}{method}.yaml",
            yaml.safe_dump(listed, sort_keys=False, allow_unicode=True),
        )


def _notes_on(entry: Entry) -> str:
    score = f"{entry.card.headline.label} as a fraction; in percent {cell_text('estimate', entry.score.estimate)}"
    name = entry.run.entrant.name(commit=True, precision=True, version=True)
    facts = [score, name, entry.card.key, f"run {entry.run.id}"]
    return " ".join([f"{'; '.join([*facts, *marks_of(entry)])}.", *entry.card.notes])


def _card_section(profile: ModelProfile, overall: str | None, link: str | None) -> str:
    def section(table: Table) -> list[str]:
        notes = map(markdown_safe, [*table.notes, *(f"† {warning}" for warning in table.warnings)])
        return [f"### {table.title}", "\n".join(markdown_rows(table)), *notes] if table.rows else []

    cards = [place.scope.card for place in profile.places]
    found = [
        f"- **{finding.verdict.capitalize()}:** "
        + markdown_safe(f"{finding.claim.statement} {finding_sentence(finding)} {verdict_sentence(finding)}")
        + f" The paper: {markdown_safe(finding.claim.paper)}"
        for finding in sorted(profile.findings, key=lambda finding: -finding.strength)
        if finding.measured
    ]
    commands = commands_for(profile)
    parts = [
        "## Prefboard: does it notice what its user wants?",
        f"Results for {markdown_safe(profile.entrant.name(commit=True, precision=True, version=True))}, "
        "in percent, with 95% "
        f"intervals.{f' They are [on the board]({link}), down to each item.' if link else ''}",
        *filter(None, [overall]),
        f"![Its score on each suite, beside chance and the best trivial rule]({FIGURE})",
        *section(places_table(profile)),
        *section(effects_table(profile)),
        *(
            ["### The papers' claims", f"{METHOD} The papers' figures were {PAPER_CAVEAT}.", "\n".join(found)]
            * bool(found)
        ),
        *section(slices_table(profile)),
        *section(runs_table(profile)),
        *(["### Run it again", "\n".join(f"    {' '.join(line.splitlines())}" for line in commands)] * bool(commands)),
        "### Sources",
        "\n".join(f"- {markdown_safe(' '.join([f'{c.key}:', *c.notes, c.about.citation]))}" for c in cards),
    ]
    return "\n\n".join(parts) + "\n"


def _figure(profile: ModelProfile) -> str:
    rows = [
        (place_name(place), estimate, place.scope.chance, entry_for(place.scope, best).value if best else None)
        for place in profile.places
        if (estimate := place.entry.score.estimate)
        for best in [place.margins.best if place.margins else None]
    ]
    return templates().get_template("report.svg").render(name=profile.name, rows=rows)


def _bibtex(profile: ModelProfile, link: str | None) -> str:
    runs = [place.entry.run for place in profile.places]
    listed = ", ".join(f"{run.id} on {run.manifest.suite_key} {run.manifest.split}" for run in runs)
    fields = {
        "title": "{"
        + latex_text(f"Prefboard results for {profile.entrant.name(commit=True, precision=True, version=True)}")
        + "}",
        "author": "{Prefboard}",
        "year": str(max(run.created_at for run in runs).year),
        "note": latex_text(f"Runs {listed}"),
        **({"url": link} if link else {}),
    }
    key = re.sub(r"[^a-z0-9]+", "-", profile.name.lower()).strip("-")
    return f"@misc{{prefboard-{key},\n" + "".join(f"  {name} = {{{text}}},\n" for name, text in fields.items()) + "}\n"
