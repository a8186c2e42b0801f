"""The model that the operator names, found but not yet loaded: in files, behind a server, or in memory."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from eval_backend.engines import selection
from eval_backend.engines.devices import HOW_TO_ADD_A_WORKER, can_run_models, choose_device
from eval_backend.engines.protocol import Engine, Gauge
from eval_backend.running.local_names import name_of, place_of
from eval_backend.running.subjects import Subject, resolve_subject
from submissions.errors import InputError
from submissions.hub import lengthen_hub_timeout
from submissions.models.chat_templates import can_think
from submissions.records.request import PinnedModel
from submissions.records.run import IN_MEMORY, Run
from submissions.settings import Settings

ENGINES = ("auto", "transformers", "vllm", "openai")


@dataclass(frozen=True)
class InFiles:
    """On the Hub, or in a folder."""

    subject: Subject
    settings: Settings
    place: str | None = None

    @property
    def model(self) -> PinnedModel:
        return self.subject.model

    def opened(self) -> AbstractContextManager[Engine]:
        return nullcontext(selection.open_engine(self.subject.source, self.settings))

    def gauge(self) -> Gauge | None:
        device = choose_device(self.settings)
        from eval_backend.engines.hf.gauge import ModelGauge

        return ModelGauge.of_files(self.subject.source, device, self.settings.dtype)


@dataclass(frozen=True)
class OnServer:
    model: PinnedModel
    base_url: str
    settings: Settings
    place = None

    def opened(self) -> AbstractContextManager[Engine]:
        key = os.environ.get("OPENAI_API_KEY")
        return nullcontext(selection.open_server(self.model.id, self.base_url, key, self.settings))

    def gauge(self) -> Gauge | None:
        """A server shows neither its tokenizer nor its speed without being asked, which may cost money."""
        return None


@dataclass(frozen=True)
class InMemory:
    model: PinnedModel
    loaded: Any
    tokenizer: Any
    settings: Settings
    place = IN_MEMORY

    def opened(self) -> AbstractContextManager[Engine]:
        return selection.borrowed_engine(self.loaded, self.tokenizer, self.settings)

    def gauge(self) -> Gauge | None:
        from eval_backend.engines.hf.borrowing import borrow
        from eval_backend.engines.hf.gauge import ModelGauge

        with borrow(self.loaded, self.tokenizer) as lent:
            return ModelGauge(lent.model, lent.tokenizer, lent.model.device, lent.model.dtype)


Candidate = InFiles | OnServer | InMemory


def engine_setting(engine: str | None, base_url: str | None) -> str | None:
    """The flag's part in the settings, which know only the engines that load weights."""
    if engine not in (None, *ENGINES):
        raise InputError(f"There is no engine '{engine}'. Choose from: {', '.join(ENGINES)}.")
    if (engine == "openai") != (base_url is not None):
        raise InputError("--engine openai and --base-url go together. Give both, or neither.")
    return str(engine) if engine and base_url is None else None


def find_candidate(
    model: Any,
    settings: Settings,
    *,
    revision: str | None = None,
    base_url: str | None = None,
    tokenizer: Any = None,
    runs: Sequence[Run] = (),
) -> Candidate:
    """`model` is a name, a path or a loaded model. A folder gets a name that those of `runs` have left free."""
    if not isinstance(model, str | os.PathLike):
        if revision or base_url:
            raise InputError("A loaded model runs as it is. Leave out revision and base_url, or give a model's name.")
        return InMemory(_pin_loaded(model, tokenizer, settings), model, tokenizer, settings)
    if tokenizer is not None:
        raise InputError("tokenizer= goes with a loaded model. A model that is named brings its own.")
    if base_url is not None:
        if revision:
            raise InputError("A server chooses its own weights, so --revision cannot pin them. Leave it out.")
        return OnServer(PinnedModel(id=os.fspath(model), revision=""), base_url, settings)
    lengthen_hub_timeout(settings)
    subject = resolve_subject(model if isinstance(model, str) else str(Path(model).absolute()), revision, settings)
    if subject.source.revision is not None:
        return InFiles(subject, settings)
    folder = Path(subject.source.name)
    named = subject.model.model_copy(update={"id": name_of(folder, subject.model.revision, runs)})
    return InFiles(replace(subject, model=named), settings, place_of(folder))


def _pin_loaded(model: Any, tokenizer: Any, settings: Settings) -> PinnedModel:
    """It may have been trained since it was loaded, so it never takes the name of the model that it came from."""
    if not can_run_models():
        raise InputError(HOW_TO_ADD_A_WORKER)
    from eval_backend.engines.hf.borrowing import borrow, has_score_head

    with borrow(model, tokenizer, settings.dtype) as lent:
        return PinnedModel(
            id=f"{Path(lent.name).name} (loaded)",
            revision=selection.weights_hash(model, tokenizer),
            thinking_switch=bool(tokenizer.chat_template) and can_think(tokenizer.get_chat_template()),
            reward_head=has_score_head(lent.model),
        )
