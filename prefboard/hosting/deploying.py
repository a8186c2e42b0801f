"""Works out what a Space and its two datasets still lack, and supplies it. Running it again changes nothing."""

import hashlib
import secrets
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoFile, errors, get_token

from prefboard.hosting.hub_calls import (
    UNKNOWN_OWNER,
    CannotLook,
    account_name,
    calling,
    dataset_id,
    lasting_token,
    space_id,
)
from prefboard.hosting.product import find_product
from prefboard.hosting.space_files import space_files
from prefboard.hosting.variables import BOARD_ONLY, PRIVATE_STORE, SHARED, STORE, variables_for
from submissions.errors import PrefboardError
from submissions.settings import Settings
from submissions.sizes import describe_bytes
from submissions.store.layout import MARKER

PAID_PLAN = "a paid plan (PRO for a user, Team or Enterprise for an organisation)"
TOKEN, SEED, OPERATORS = "HF_TOKEN", "PREFBOARD_FRESH_SEED", "PREFBOARD_OPERATORS"
_KEPT = {".gitattributes"}  # the Hub's own
_AS_CREATED = {*_KEPT, "README.md"}


@dataclass(frozen=True)
class Step:
    what: str  # never holds a secret
    action: Callable[[], object] = field(repr=False)
    secret: str | None = field(default=None, repr=False)

    def take(self) -> None:
        with calling(self.what, PAID_PLAN, self.secret):
            self.action()


@dataclass(frozen=True)
class Deployment:
    space: str
    store: str
    private_store: str
    files: list[str]
    steps: list[Step]
    needs: list[str]
    notes: list[str]


@dataclass(frozen=True)
class _Repo:
    private: bool
    files: dict[str, str]  # each one's hash


def plan_deployment(settings: Settings, space: str | None, new_token: bool, dry_run: bool) -> Deployment:
    """Only reads. Every refusal comes from here, before anything is changed."""
    try:
        api = HfApi()
        return _plan(api, settings, account_name(api), space, new_token, look=True)
    except CannotLook as reason:
        if not dry_run:
            raise
        plan = _plan(api, settings, UNKNOWN_OWNER, space, new_token, look=False)
        plan.notes.append(f"This plan takes it that nothing exists yet. {reason}")
        return plan


def _plan(api: HfApi, settings: Settings, owner: str, given: str | None, new_token: bool, look: bool) -> Deployment:
    space, product = space_id(given, settings, owner), find_product()
    found = _find(api, space, "space") if look else None
    if found and found.files.keys() - _AS_CREATED and "leaderboard/web/app.py" not in found.files:
        raise PrefboardError(f"The Space {space} holds another app, whose files this would remove. Give another name.")
    with calling(f"read the settings of {space}"):
        had = {key: variable.value for key, variable in api.get_space_variables(space).items()} if found else {}
        had_secrets = set(api.get_space_secrets(space)) if found else set()
    if exposed := had.keys() & {TOKEN, SEED}:
        raise PrefboardError(
            f"{min(exposed)} is a variable of {space}, which anyone can read. Delete it there, and use a new value."
        )
    variables = {OPERATORS: owner, **variables_for(space, settings, (*SHARED, *BOARD_ONLY), had)}
    public, private = (dataset_id(variables[key], key) for key in (STORE, PRIVATE_STORE))
    files = space_files(product, public, (get_token(), settings.fresh_seed))

    # The Space comes first, so that an account without a plan is left with nothing new, and its files last.
    create = partial(api.create_repo, space, repo_type="space", space_sdk="gradio", private=False)
    steps = [] if found else [Step(f"create the Space {space}", create)]
    steps += _dataset_steps(api, public, look, private=False) + _dataset_steps(api, private, look, private=True)
    steps += [
        Step(f"set the variable {key} to {value}", partial(api.add_space_variable, space, key, value))
        for key, value in variables.items()
        if had.get(key) != value
    ]
    notes = []
    if new_token or TOKEN not in had_secrets:
        steps.append(_secret_step(api, space, TOKEN, "your token", lasting_token()))
    if SEED not in had_secrets:
        told = "your seed" if settings.fresh_seed else "a new random seed"
        steps.append(_secret_step(api, space, SEED, told, settings.fresh_seed or secrets.token_urlsafe(32)))
    elif settings.fresh_seed:
        notes.append(f"The Space keeps the {SEED} that it has. To change it, delete it in the Space's settings first.")
    steps += _file_steps(api, space, files, found.files if found else {})
    if product.untracked:
        notes.append(f"Left out, since git does not track them: {', '.join(product.untracked)}.")
    needs = [] if found else [f"A new Gradio Space needs {PAID_PLAN}. Its basic hardware costs nothing more."]
    needs.append("A GPU worker on Hugging Face Jobs needs credit: `prefboard job --dry-run` says how much.")
    return Deployment(space, variables[STORE], variables[PRIVATE_STORE], sorted(files), steps, needs, notes)


def _find(api: HfApi, repo_id: str, kind: str) -> _Repo | None:
    with calling(f"look at the {kind} {repo_id}"):
        try:
            info = api.repo_info(repo_id, repo_type=kind)
        except errors.RepositoryNotFoundError:
            return None
        # Of a store, the top folder tells enough.
        entries = api.list_repo_tree(repo_id, repo_type=kind, recursive=kind == "space")
        files = {e.path: e.lfs.sha256 if e.lfs else e.blob_id for e in entries if isinstance(e, RepoFile)}
    return _Repo(info.private is True, files)


def _dataset_steps(api: HfApi, repo_id: str, look: bool, private: bool) -> list[Step]:
    found, setting = _find(api, repo_id, "dataset") if look else None, PRIVATE_STORE if private else STORE
    if found is None:
        create = partial(api.create_repo, repo_id, repo_type="dataset", private=private)
        return [Step(f"create the {'private' if private else 'public'} dataset {repo_id}", create)]
    if private and not found.private:
        raise PrefboardError(
            f"{repo_id} is a public dataset, where anyone could read gated and fresh items. "
            f"Make it private in its settings, or set {setting} to another."
        )
    if MARKER not in found.files and any(name not in _AS_CREATED and name[0] != "." for name in found.files):
        raise PrefboardError(f"The dataset {repo_id} holds other files and is no store. Set {setting} to another.")
    return []


def _secret_step(api: HfApi, space: str, key: str, told: str, value: str) -> Step:
    return Step(f"set the secret {key} to {told}", partial(api.add_space_secret, space, key, value), value)


def _file_steps(api: HfApi, space: str, files: dict[str, bytes], there: dict[str, str]) -> list[Step]:
    """One commit, since each restarts the Space, and half of a new version would not start."""
    changed = [name for name, content in files.items() if there.get(name) not in _hashes(content)]
    stale = sorted(there.keys() - files.keys() - _KEPT)

    def commit() -> None:
        additions = [CommitOperationAdd(name, files[name]) for name in changed]
        removals = [CommitOperationDelete(name, is_folder=False) for name in stale]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*about to commit a data file")  # the starter runs
            api.create_commit(space, [*additions, *removals], commit_message="Deploy Prefboard", repo_type="space")

    size = describe_bytes(sum(len(files[name]) for name in changed))
    removal = f", and remove {', '.join(stale)}" if stale else ""
    what = f"upload {len(changed)} of {len(files)} files ({size}){removal}"
    return [Step(what, commit)] if changed or stale else []


def _hashes(content: bytes) -> tuple[str, str]:
    """As git knows a file, and as large-file storage does."""
    blob = b"blob %d\0%b" % (len(content), content)
    return hashlib.sha1(blob, usedforsecurity=False).hexdigest(), hashlib.sha256(content).hexdigest()
