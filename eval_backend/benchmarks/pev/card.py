"""How a Pev suite describes itself to the board. A private suite's card is public, so it quotes no record."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from eval_backend.benchmarks.pev.baselines import PRICIEST
from eval_backend.benchmarks.pev.card_metrics import metrics_for
from eval_backend.benchmarks.pev.claims import claims_for
from eval_backend.benchmarks.pev.failure_kinds import FAILURE_KINDS
from eval_backend.benchmarks.pev.items import HALVES, PICK_OPTION, is_scorable
from eval_backend.benchmarks.pev.loading import LoadedSplits
from eval_backend.benchmarks.pev.modes import GENERATE, PROBE
from eval_backend.benchmarks.pev.published import by_family, figures
from eval_backend.benchmarks.protocol import Splits, StoredSplits, describe_split
from submissions.errors import InputError
from submissions.records.suite import LABEL_TOKEN, LITE, TEST, VAL, About, Facet, Headline, Mode, Split, SuiteCard
from submissions.store.tables import Item

UPLOAD_FORMAT = "pev-predictions"
CITATION = 'EnvLoop Research, "Pev: A Calibrated Fast-Decision Model for Personal Agents".'
OUR_PROMPTS = (
    "The prompts are Prefboard's own. Reported rows are the publisher's figures, made with other prompts and not "
    "reproduced here, and Pev-27B was trained on this benchmark's generator."
)
OUR_ITEMS = (
    "These are Prefboard's own generated questions, in the style of Pev-Bench. They are not the official data, and "
    "scores cannot be set against the published ones."
)
OTHER_DATA = (
    "The test data here does not have the published SHA-256 of Pev-Bench's TEST: it is another revision or another "
    "set, and scores on it cannot be set against the published ones."
)
UNCHECKED = "The data is not in this store, so its hash has not been checked. The counts are the published ones."
SHARED_STATES = "Some states are in both val and test, so the calibration on test is partly fitted on itself."

_SPLITS = {
    VAL: "Fits each model's temperature and threshold. Its own calibration figures are in-sample.",
    LITE: "Up to 100 states of test, over every family and many users. Its buried states are among the shorter ones.",
    TEST: "Every test state.",
    "dev": "The publisher's split for choosing among models.",
    "test_a": "Half A of test, which the publisher had gpt-6-astra write.",
    "test_b": "Half B of test, which the publisher had Claude Opus 5.5 write.",
}
_FACETS = {"variant": "Variant", "style": "Style", "burial": "Burial", "half": "Half", "type": "Question type"}
_MODES = [
    Mode(
        name=PROBE,
        description="One forward pass reads the probabilities of the answer labels.",
        instead={"low_label_mass": GENERATE},
    ),
    Mode(name=GENERATE, description="The model reasons briefly and writes its answer. It gives no probabilities."),
]

_UPLOAD_HELP = (
    "Send a JSON Lines file for each split, with a line for each question, such as "
    '`{"id": "muse/test-a/0/0", "qid": "needs_approval", "options": ["false", "true"], "logits": [-1.4, -0.4]}`. '
    "`id` names a record, which is one user's context, and `qid` one of the questions asked about it. "
    "Copy both, and `options`, from the question. `logits` has a number for each option, the highest for your answer. "
    "In a file of questions, `messages` is the chat that we send, and `labels` are the words whose logits we read."
)


def describe(splits: Splits, **identity: Any) -> SuiteCard:
    items = [item for split in splits.values() for item in split]
    first = next(iter(splits.values()))
    official_hashes = {split["sha256"] for split in figures()["splits"].values()}
    if isinstance(splits, LoadedSplits) and splits.test_sha256 in official_hashes and not identity["private"]:
        raise InputError("This is Pev-Bench's gated data, which may not be shown. Add it without --public.")
    return _card(
        identity,
        notes=_notes(splits, identity["official"]),
        families=sorted({item.family for item in items}),
        facets={name: sorted({item.facets[name] for item in items}) for name in _FACETS},
        splits=[_split(name, split) for name, split in splits.items()],
        example=min(filter(is_scorable, first), key=lambda item: len(item.data["state"])).id,
    )


def describe_without_data(**identity: Any) -> SuiteCard:
    return _card(
        identity,
        notes=[OUR_PROMPTS, UNCHECKED],
        families=figures()["families"],
        facets={"half": list(HALVES.values())},
        splits=[_published_split(name, sizes) for name, sizes in figures()["splits"].items()],
        example="",
    )


def _card(
    identity: Mapping[str, Any],
    notes: list[str],
    families: list[str],
    facets: Mapping[str, list[str]],
    splits: list[Split],
    example: str,
) -> SuiteCard:
    by_name = {split.name: split for split in splits}
    return SuiteCard(
        **identity,
        about=_about(identity.get("recipe") is not None, example),
        notes=notes,
        families=families,
        facets=[Facet(name=name, label=_FACETS[name], values=values) for name, values in facets.items()],
        cluster_unit="state",
        headline=Headline(
            label="Accuracy", description="Family-macro accuracy over the questions that have one answer.", where={}
        ),
        chance=fmean(by_name[TEST].family_chance.values()),
        metrics=metrics_for(families, facets["half"]),
        claims=claims_for(families),
        failure_kinds=FAILURE_KINDS,
        splits=splits,
        modes=_MODES,
        default_mode=PROBE,
        fit_split=VAL if VAL in by_name else None,
        training=LABEL_TOKEN,
        unseen_facet="style" if "style" in facets else None,
        upload_format=UPLOAD_FORMAT,
        upload_help=_UPLOAD_HELP,
    )


def _notes(splits: Splits, official: bool) -> list[str]:
    if not isinstance(splits, LoadedSplits | StoredSplits):
        return [OUR_ITEMS]
    fitted_on = {item.data["state"] for item in splits.get(VAL, ())}
    applies = {
        OUR_PROMPTS: official,
        OTHER_DATA: OTHER_DATA in splits.card.notes
        if isinstance(splits, StoredSplits)
        else splits.test_sha256 != figures()["splits"][TEST]["sha256"],
        SHARED_STATES: any(item.data["state"] in fitted_on for item in splits[TEST]),
    }
    return [note for note, wanted in applies.items() if wanted]


def _split(name: str, items: Sequence[Item]) -> Split:
    chances = defaultdict(list)
    for item in filter(is_scorable, items):
        chances[item.family].append(1 / len(item.options))
    family_chance = {family: fmean(values) for family, values in sorted(chances.items())}
    return describe_split(name, _SPLITS[name], items).model_copy(
        update={
            "chance": fmean(family_chance.values()),
            "family_chance": family_chance,
            "family_notes": {PICK_OPTION: _price_note(items)} if PICK_OPTION in chances else {},
        }
    )


def _price_note(items: Sequence[Item]) -> str:
    credit = {row.id: row.num for row in PRICIEST.answer(items)}
    if not credit:
        return "No question here lists prices, so the price shortcut does not apply."
    correct, chance = sum(credit.values()), fmean(1 / len(item.options) for item in items if item.id in credit)
    return (
        f"Always picking the priciest option scores {correct / len(credit):.1%} "
        f"({correct:.0f} of the {len(credit)} questions with prices), where chance is {chance:.1%}."
    )


def _published_split(name: str, sizes: Mapping[str, Any]) -> Split:
    chance, (correct, priced) = by_family(sizes["chance"]), sizes["priciest_inferred"]
    note = (
        f"As published, always picking the priciest option scores {sizes['priciest']:.1%} on the questions with "
        f"prices ({correct} of {priced}, inferred from that ratio). Chance is {chance[PICK_OPTION]:.1%} on all "
        f"{by_family(sizes['scorable'])[PICK_OPTION]}."
    )
    return Split(
        name=name,
        description=_SPLITS[name],
        n_items=sizes["questions"],
        n_clusters=sizes["states"],
        chance=fmean(chance.values()),
        family_chance=chance,
        family_notes={PICK_OPTION: note},
    )


def _about(generated: bool, example: str) -> About:
    data_limit = (
        "States come from model-written templates, and labels from rules. No person has rated them."
        if generated
        else f"In the official data a model wrote each state, and the price of an option hints at {PICK_OPTION}."
    )
    return About(
        title="Pev-Bench: a personal assistant's decisions",
        measures="An assistant holds a user's memories, rules and later changes to them. Does it make the small "
        "decisions that follow from them, and does it know when it is unsure?",
        method=[
            "Each state is an assistant's context, with questions about it: yes or no, a level, or a choice.",
            "A later update may override a rule, the deciding fact may be removed, or filler may bury the evidence.",
            "Every score is a mean over families. Questions about one state are resampled together.",
            "Where the evidence leaves several answers open, a question counts in Brier, NLL and ECE only.",
            "One temperature and one confidence threshold are fitted for each model, on val alone.",
            "A question with no answer is wrong, is never accepted, counts as an even guess in Brier and NLL, and is "
            "left out of ECE and of the fit.",
        ],
        limits=[
            "The personal rules are drawn at random, so this measures following them and not guessing real people's.",
            data_limit,
        ],
        licence="Apache-2.0"
        if generated
        else "The official data is gated, for non-commercial research only: CC-BY-NC-4.0 for its authors' part, and "
        "no rights in the reviews and emails that it quotes. Other data keeps its owner's terms.",
        citation=f"Prefboard's open items, after {CITATION}" if generated else CITATION,
        example_item=example,
    )
