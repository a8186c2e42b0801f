"""Which split is meant where none is named, and what a reader must be told of the results that it leaves out."""

from collections.abc import Hashable, Mapping, Sequence, Set

from leaderboard.queries.identity import is_ours
from submissions.records.run import MODELESS, Run
from submissions.records.suite import LITE, TEST, SuiteCard


def pick_split(
    card: SuiteCard, runs: Sequence[Run], mode: str | None, named: Mapping[str, Sequence[Run]], fullest: bool
) -> tuple[str, str | None]:
    """The split, and a note on it. `named` has each name in the question, with the suite's runs that it could mean.

    A split that has all of those comes first. Otherwise it is `test`, or `lite` while `test` has no result.
    With `fullest`, it is also `lite` while `test` has few beside it.
    """
    main = TEST if TEST in card.split_names else card.split_names[-1]
    ours = [run for run in runs if is_ours(run) and mode in (None, run.manifest.mode)]
    on_main, on_lite = ({run.entrant for run in ours if run.manifest.split == split} for split in (main, LITE))
    usual, note = main, left_on_lite(on_main, on_lite, main)
    if on_lite and not on_main:
        in_mode = f" in mode {mode}" if mode else ""
        usual, note = LITE, f"Showing {LITE}, since {main} has only baselines{in_mode} so far."
    elif fullest and is_sparse(on_main, on_lite):
        usual, note = LITE, sparse_note(on_main, on_lite, main)

    # A baseline is on every split, and so says nothing of which one is meant.
    named = {name: own for name, own in named.items() if any(run.manifest.kind != "baseline" for run in own)}
    for wanted in (mode or card.default_mode, mode) if named else ():
        places = {name: {run.manifest.split for run in own if _is_in(run, wanted)} for name, own in named.items()}
        shared = [split for split in (main, LITE, *card.split_names) if all(split in own for own in places.values())]
        if not shared:
            continue
        if shared[0] == usual:
            return usual, note
        if shared[0] == main:
            return main, left_on_lite(on_main, on_lite, main)
        name = next(name for name, own in places.items() if main not in own)
        which = f"{wanted} run" if any(run.manifest.split == main for run in named[name]) else "run"
        return shared[0], f"Showing {shared[0]}, since {named[name][0].entrant.name()} has no {which} on {main}."
    return usual, note


def is_sparse(on_test: Set[Hashable], on_lite: Set[Hashable]) -> bool:
    """Half is the bar, and not all: a submission runs on both splits, so `lite` may always have a few more."""
    return bool(on_lite) and 2 * len(on_test) <= len(on_lite)


def sparse_note(on_test: Set[Hashable], on_lite: Set[Hashable], test: str = TEST) -> str:
    return f"Showing {LITE}, which has {_models(on_lite)}. So far {test} has {_models(on_test)}."


def left_on_lite(on_test: Set[Hashable], on_lite: Set[Hashable], test: str = TEST) -> str | None:
    if not (missing := on_lite - on_test):
        return None
    return f"Showing {test}, which lacks {_models(missing)} that {LITE} has. Choose the split {LITE} for more."


def _models(entrants: Set[Hashable]) -> str:
    return f"{len(entrants):,} model{'' if len(entrants) == 1 else 's'}"


def _is_in(run: Run, mode: str | None) -> bool:
    return mode in (None, run.manifest.mode) or run.manifest.kind in MODELESS
