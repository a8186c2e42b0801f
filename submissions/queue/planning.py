"""Decides, from suite cards alone, which runs a request asks for and in what order."""

from collections.abc import Iterable, Sequence

from submissions.errors import InputError, ModelError, NotFoundError, PrefboardError, pick_name
from submissions.records.method import NO_HISTORY, MethodCard, refusal
from submissions.records.request import PinnedModel, Task
from submissions.records.run import Flag
from submissions.records.suite import LITE, SuiteCard


def pick_modes(cards: Sequence[SuiteCard], modes: Sequence[str]) -> list[str]:
    """Checks all that needs no model, and returns the modes as the cards spell them."""
    if not cards:
        raise NotFoundError("This store has no suite to run. Add one with `prefboard suites add`.")
    for card in cards:
        card.check_runnable()
    offered = dict.fromkeys(mode for card in cards for mode in card.mode_names)
    return [pick_name(mode, offered, "These suites have no mode") for mode in modes]


def plan_tasks(cards: Sequence[SuiteCard], modes: Sequence[str], model: PinnedModel) -> list[Task]:
    """With no modes: each suite's default, and the first of its trace modes that the model can do.

    A reward model gets only the suites that have a mode for it.
    """
    tasks = [
        Task(
            suite=card.name,
            suite_hash=card.hash,
            split=split.name,
            mode=mode,
            total=split.n_items,
            never_left_out=split.name in _essential_splits(card) and mode == _default_mode(card, model),
            fits=split.name == card.fit_split,
        )
        for card in cards
        for mode in _modes_on(card, modes, model)
        for split in card.splits
    ]
    if not tasks and model.reward_head:
        raise _no_reward_mode(cards, model)
    return in_running_order({task.key: task for task in tasks}.values())


def unplanned(cards: Sequence[SuiteCard], modes: Sequence[str], tasks: Sequence[Task]) -> list[str]:
    """A sentence for each suite that gets no run, or none in a mode that was asked for."""
    notes = []
    for card in cards:
        lacking = " or ".join(f"'{mode}'" for mode in dict.fromkeys(modes) if mode not in card.mode_names)
        if all(task.suite_key != card.key for task in tasks):
            why = f"it has no mode {lacking}" if lacking else "it has no mode for this kind of model"
            notes.append(f"{card.name} is not run: {why}. Its modes are {', '.join(card.mode_names)}.")
        elif lacking:
            notes.append(f"{card.name} has no mode {lacking}, and is run in the other modes.")
    return list(dict.fromkeys(notes))  # a `fresh` split has a card of its own


def with_method(tasks: Sequence[Task], cards: Sequence[SuiteCard], method: MethodCard) -> tuple[list[Task], list[str]]:
    """The tasks that the method can take, and a sentence on each suite that loses some."""
    by_key = {card.key: card for card in cards}
    taken, notes = [], []
    for task in tasks:
        card = by_key[task.suite_key]
        lacks_history = method.needs_history and not card.has_history
        if why := NO_HISTORY if lacks_history else method.refusals.get(card.benchmark, {}).get(task.mode):
            notes.append(refusal(method.name, task.suite, why))
        else:
            # A method can multiply the work, so a CPU's time limit holds for `lite` too.
            chosen = {"method": method.name, "method_version": method.version, "never_left_out": False}
            taken.append(task.model_copy(update=chosen))
    if not taken:
        raise InputError(notes[0])
    return taken, list(dict.fromkeys(notes))


def mode_for(card: SuiteCard, asked: str | None, model: PinnedModel) -> str:
    """The mode that was asked for, or else this model's default. Refuses one that the model cannot do."""
    mode = card.mode(asked or _default_mode(card, model))
    check_mode(card, mode, model)
    return mode


def check_mode(card: SuiteCard, mode: str, model: PinnedModel) -> None:
    possible = _possible_modes(card, model)
    if card.mode_to_run(mode) in possible:
        return
    if not possible:
        raise _no_reward_mode([card], model)
    if model.reward_head:
        problem = f"is a reward model, and mode '{mode}' needs one that writes text"
    elif card.modes[card.mode_names.index(mode)].needs_reward_head:
        problem = f"has no sequence-classification head, and mode '{mode}' needs one"
    else:
        problem = f"has no thinking switch in its chat template, and mode '{mode}' needs one"
    raise ModelError(f"{model.id} {problem}. Choose from: {', '.join(possible)}.")


def stand_ins(card: SuiteCard, task: Task, flags: Sequence[Flag], model: PinnedModel) -> list[Task]:
    """The runs to queue because this task's run earned these flags. None stands in for a run that only fits."""
    instead = {} if task.fits else card.modes[card.mode_names.index(task.mode)].instead
    return [
        Task(
            **task.model_dump(
                include={"suite", "suite_hash", "split", "total", "never_left_out", "method", "method_version"}
            ),
            mode=instead[flag.code],
            added_because=f"the {task.mode} run has the flag '{flag.label}'",
        )
        for flag in flags
        if instead.get(flag.code) in _possible_modes(card, model)
    ]


def in_running_order(tasks: Iterable[Task]) -> list[Task]:
    """`lite` first, so that a result shows early, though after the split that calibrates it."""
    tasks = list(tasks)
    urgent = {(task.suite_key, task.mode) for task in tasks if task.never_left_out}

    def place(task: Task) -> tuple[bool, bool]:
        return not (task.fits or task.split == LITE), (task.suite_key, task.mode) not in urgent

    return sorted(tasks, key=place)


def _essential_splits(card: SuiteCard) -> list[str]:
    """`lite`, and the split that calibrates it unless that is much larger."""
    if LITE not in card.split_names:
        return []
    small_enough = card.fit_split and card.split(card.fit_split).n_items <= 2 * card.split(LITE).n_items
    return [LITE, str(card.fit_split)] if small_enough else [LITE]


def _modes_on(card: SuiteCard, asked: Sequence[str], model: PinnedModel) -> list[str]:
    possible = _possible_modes(card, model)
    if not possible and not asked:
        return []
    traces = [mode for mode in card.trace_modes if mode in possible]
    modes = [mode for mode in asked if mode in card.mode_names] if asked else [_default_mode(card, model), *traces[:1]]
    for mode in modes:
        check_mode(card, mode, model)
    return modes


def _possible_modes(card: SuiteCard, model: PinnedModel) -> list[str]:
    of_its_kind = [mode for mode in card.modes if mode.needs_reward_head == model.reward_head and not mode.imported]
    return [mode.name for mode in of_its_kind if model.thinking_switch or not mode.needs_thinking]


def _default_mode(card: SuiteCard, model: PinnedModel) -> str:
    return next(iter(_possible_modes(card, model)), card.default_mode) if model.reward_head else card.default_mode


def _no_reward_mode(cards: Sequence[SuiteCard], model: PinnedModel) -> PrefboardError:
    return ModelError(
        f"{model.id} is a reward model, which scores replies and writes none, so it cannot run on "
        f"{' or '.join(card.name for card in cards)}. Choose a suite that has the mode 'reward', such as rpr-open."
    )
