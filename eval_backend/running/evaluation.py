"""One model on any number of suites, in this process and with no time limit: what `run` and `evaluate` do."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from eval_backend.methods.finding import Given, find_method, why_not
from eval_backend.running.candidates import Candidate, InFiles, OnServer, find_candidate
from eval_backend.running.estimating import Estimate, estimate
from eval_backend.running.local_names import checked_label
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Finished, Pace, Runner
from submissions.errors import InputError, NotFoundError, PrefboardError, counted, pick_name
from submissions.queue.planning import mode_for
from submissions.queue.requests import Queue
from submissions.queue.submit import declarable_benchmarks
from submissions.records.method import refusal
from submissions.records.run import Provenance
from submissions.records.suite import SuiteCard
from submissions.settings import Settings
from submissions.store.folder import Store
from submissions.store.runs import Runs
from submissions.store.suites import Suites

if TYPE_CHECKING:
    from eval_backend.running.cluster.driver import ClusterEngine

ALL_SUITES = "all"
Tell = Callable[[str], None]
# Given a run's label, a block in which it shows that run's pace.
Display = Callable[[str], AbstractContextManager[Callable[[Pace], None]]]


@dataclass(frozen=True)
class Options:
    """What to run, under the names of the flags of `prefboard run`."""

    model: Any
    suites: Sequence[str]
    split: str
    mode: str | None = None
    name: str | None = None
    limit: int | None = None
    again: bool = False
    fit: bool = True
    trained_on: Sequence[str] = ()
    revision: str | None = None
    base_url: str | None = None
    tokenizer: Any = field(default=None, repr=False)
    ray: str | None = None
    actors: int | None = None
    method: Given = None
    system: str | None = None

    def __post_init__(self) -> None:
        for flag, count in (("limit", self.limit), ("actors", self.actors)):
            if count is not None and (type(count) is not int or count < 1):
                raise InputError(f"--{flag} must be a whole number, 1 or more.")
        if not self.suites:
            raise InputError(f"Name at least one suite, or '{ALL_SUITES}'.")
        if self.ray is None and self.actors:
            raise InputError("--actors counts the actors on a Ray cluster. Give --ray too, or leave it out.")
        if self.ray is not None and self.base_url is not None:
            raise InputError("--ray loads the model on a cluster's nodes, and cannot use a server. Give one of them.")
        if self.ray is not None and callable(self.method):
            raise InputError("A cluster's nodes get a method from its file. Save the function as `prepare` in one.")

    @property
    def named_suites(self) -> list[str]:
        return [name for name in self.suites if name.strip().casefold() != ALL_SUITES]

    @property
    def wants_all(self) -> bool:
        return len(self.named_suites) < len(self.suites)


class Evaluation:
    """Making one checks all that it can, so that a mistake shows before any weights load. The suites must be stored."""

    def __init__(self, options: Options, store: Store, settings: Settings, tell: Tell) -> None:
        self._options, self._store, self._settings, self._tell = options, store, settings, tell
        self._label = None if options.name is None else checked_label(options.name)
        known = declarable_benchmarks(Suites(store))
        self._declared = {pick_name(name, known, "There is no benchmark") for name in options.trained_on}
        self._method = find_method(options.method, settings, options.system)
        named = [self._card(name) for name in options.named_suites]
        self._candidate: Candidate = find_candidate(
            options.model,
            settings,
            revision=options.revision,
            base_url=options.base_url,
            tokenizer=options.tokenizer,
            runs=Runs(store).all(),
        )
        planned = {card.key: self._assignments_on(card) for card in named} | self._on_all_other_suites(named)
        self._assignments = [assignment for assignments in planned.values() for assignment in assignments]

    def estimates(self) -> list[Estimate]:
        """Loads no weights, asks no server and stores no run."""
        gauge, model = self._candidate.gauge(), self._candidate.model.id
        return [estimate(assignment, model, gauge, self._settings) for assignment in self._assignments]

    def run(self, display: Display) -> Iterator[Finished]:
        """Each run as it is published. An error leaves the earlier ones, and running again resumes."""
        self._store.check_writable()
        model = self._candidate.model
        declared = self._declared | set(Queue(self._store, self._settings).trained_on(model))
        provenance = Provenance(trained_on=sorted(declared), place=self._candidate.place)
        for assignment in self._assignments:
            self._tell(f"{assignment.label}: {counted(len(assignment.items), 'item')}")
        if isinstance(self._candidate, OnServer) and not self._options.limit:
            self._tell("Each item is a request or more. --dry-run counts them, and --limit N tries a few.")
        self._tell(f"Loading {model.id}")
        with self._on_cluster() if self._options.ray else self._candidate.opened() as engine:
            runner = Runner(model, engine, self._settings.shard_items, provenance, again=self._options.again)
            runner.label = self._label
            for assignment in self._assignments:
                with display(assignment.label) as runner.watch:
                    if self._options.ray:
                        runner.make_shards = partial(engine.make_shards, watch=runner.watch)  # type: ignore[union-attr]
                    finished = runner.finish(assignment)
                self._remark_on(finished, declared)
                yield finished

    def _card(self, suite: str) -> SuiteCard:
        """Of a suite that has the split and the mode."""
        card = Suites(self._store).get(suite, self._options.split)
        card.check_runnable()
        card.split(self._options.split)
        self._check_method(card, card.mode_to_run(self._options.mode))
        return card

    def _check_method(self, card: SuiteCard, mode: str) -> None:
        if self._method and (why := why_not(self._method, card, mode)):
            raise InputError(refusal(self._method.name, card.name, why))

    def _assignments_on(self, card: SuiteCard) -> list[Assignment]:
        options = self._options
        asked = options.mode and card.mode(options.mode)
        # Only its engine can tell what a server's model can do.
        served = isinstance(self._candidate, OnServer)
        mode = card.mode(asked) if served else mode_for(card, asked, self._candidate.model)
        self._check_method(card, mode)
        fits = options.fit and not options.limit and mode == card.default_mode
        splits = dict.fromkeys([*([card.fit_split] if fits and card.fit_split else []), card.split(options.split).name])
        plain = [Assignment.load(self._store, card, split, mode, options.limit) for split in splits]
        return [replace(assignment, method=self._method) for assignment in plain]

    def _on_all_other_suites(self, named: Sequence[SuiteCard]) -> dict[str, list[Assignment]]:
        planned = {}
        others = Suites(self._store).runnable() if self._options.wants_all else []
        for name in [card.name for card in others if card.name not in {taken.name for taken in named}]:
            try:
                card = self._card(name)
                planned[card.key] = self._assignments_on(card)
            except PrefboardError as reason:
                self._tell(f"Leaving out {name}. {reason}")
        if not planned and not named:
            raise NotFoundError("No suite can be run with this model, split and mode.")
        return planned

    @contextmanager
    def _on_cluster(self) -> Iterator["ClusterEngine"]:
        from eval_backend.running.cluster.actor import load_subject
        from eval_backend.running.cluster.connection import connected, plan_pool

        if not isinstance(self._candidate, InFiles):
            raise InputError("A cluster's nodes load a model from its files. Save it, and give its folder.")
        settings = self._settings.model_copy(update={"fresh_seed": None})  # a secret that no actor needs
        with connected(str(self._options.ray)) as nodes:
            from eval_backend.running.cluster.driver import ClusterEngine

            load = partial(load_subject, self._candidate.subject, settings)
            yield ClusterEngine(load, plan_pool(nodes, settings, self._options.actors), settings.shard_items)

    def _remark_on(self, finished: Finished, declared: set[str]) -> None:
        run = finished.run
        if finished.reused:
            self._tell(f"The store already had the answers of run {run.id}. --again asks the model for them anew.")
        if not declared <= set(run.provenance.trained_on):
            self._tell("This run was published before and never changes. Declare --trained-on with `prefboard submit`.")
        for flag in run.summary.flags:
            self._tell(f"Flag on {run.manifest.suite} {run.manifest.split}: {flag.label}. {flag.reason}")
