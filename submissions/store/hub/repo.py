"""The few calls that a store makes to its dataset repository, each with a timeout and a plain error."""

import itertools
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

import httpx2
from huggingface_hub import (
    CommitOperationAdd,
    CommitOperationDelete,
    HfApi,
    RepoFile,
    errors,
    get_session,
    hf_hub_url,
    set_client_factory,
)
from huggingface_hub.utils import (
    build_hf_headers,
    disable_progress_bars,
    hf_raise_for_status,
    paginate,
    parse_ratelimit_headers,
)

from submissions.durations import describe_duration
from submissions.hub import describe_outage
from submissions.settings import Settings
from submissions.store.hub.retrying import HubAway, Moved, NoAccess, Unconfirmed, WriteRefused, retry_outages

# The client skips a commit that changes nothing, without a look at its parent. This file changes in every one.
TOKEN_FILE = ".last-commit"
MOST_COMMITS_SEARCHED = 500
COMMIT_TIMEOUTS = 4  # the Hub takes longer over a commit than over a question
UPLOAD_TIMEOUT_SECONDS = 300
_timeout: ContextVar[float | None] = ContextVar("timeout", default=None)


class Head(NamedTuple):
    sha: str
    private: bool


class Repo:
    def __init__(self, repo_id: str, setting: str, settings: Settings) -> None:
        self.id = repo_id
        self.location = f"hf://datasets/{repo_id}"
        self._setting = setting
        self._settings = settings
        self._api = HfApi()
        self._limited_until = {"read": 0.0, "write": 0.0}  # commits have a quota of their own

    def head(self) -> Head:
        with self._calling("read"):
            info = self._api.dataset_info(self.id, expand=["sha", "private"])
        return Head(info.sha or "", info.private is True)

    def files(self, sha: str) -> dict[str, str]:
        """The hash of each file by its path, without hidden ones. No path leads out of a folder."""
        with self._calling("read"):
            entries = self._api.list_repo_tree(self.id, recursive=True, revision=sha, repo_type="dataset")
            return {
                entry.path: entry.lfs.sha256 if entry.lfs else entry.blob_id
                for entry in entries
                if isinstance(entry, RepoFile) and _is_plain(entry.path)
            }

    def download(self, sha: str, name: str, target: Path) -> None:
        """One request, where the client's own download takes two and keeps a second copy."""
        url = hf_hub_url(self.id, name, repo_type="dataset", revision=sha, endpoint=self._api.endpoint)
        with self._calling("read"), get_session().stream("GET", url, headers=build_hf_headers()) as response:
            hf_raise_for_status(response)
            with target.open("wb") as file:
                file.writelines(response.iter_bytes())

    def commit(self, parent: str, files: Mapping[str, Path | None], title: str, outage_seconds: float) -> str:
        """The new head. None deletes a file. However often this sends it, the parent lets only one copy land."""
        token, unsure = secrets.token_hex(8), False

        def attempt() -> str:
            nonlocal unsure
            if unsure and (landed := self._find(token, parent)):
                return landed
            try:
                sha = self._commit_once(parent, files, title, token)
            except HubAway as away:
                unsure = unsure or not away.retry_in
                raise
            except Moved:
                if unsure and (landed := self._find(token, parent)):
                    return landed
                raise
            # If an earlier copy landed just now, the client has skipped this one and named whatever the head is.
            return (unsure and self._find(token, parent)) or sha

        try:
            return retry_outages(attempt, outage_seconds)
        except HubAway as away:
            raise (Unconfirmed(str(away)) if unsure else away) from None

    def _commit_once(self, parent: str, files: Mapping[str, Path | None], title: str, token: str) -> str:
        operations = [
            CommitOperationAdd(name, file) if file else CommitOperationDelete(name, is_folder=False)
            for name, file in files.items()
        ]
        with self._calling("write"), disable_progress_bars():  # they would flood a log, three for each run
            return self._api.create_commit(
                self.id,
                [*operations, CommitOperationAdd(TOKEN_FILE, token.encode())],
                commit_message=f"{title} [{token}]",
                repo_type="dataset",
                parent_commit=parent or None,
            ).oid

    def _find(self, token: str, parent: str) -> str | None:
        """The client's `list_repo_commits` would fetch the whole history."""
        url = f"{self._api.endpoint}/api/datasets/{self.id}/commits/main"
        with self._calling("read"):
            for commit in itertools.islice(paginate(url, {}, build_hf_headers()), MOST_COMMITS_SEARCHED):
                if commit["id"] == parent:
                    break
                if token in commit["title"]:
                    return str(commit["id"])
        return None

    @contextmanager
    def _calling(self, purpose: str) -> Iterator[None]:
        if (wait := self._limited_until[purpose] - time.monotonic()) > 0:
            raise self._limited(wait)
        _hook_into_client()
        restore = _timeout.set(self._settings.hub_timeout_seconds * (COMMIT_TIMEOUTS if purpose == "write" else 1))
        try:
            yield
        except errors.HfHubHTTPError as error:
            raise self._explain(error, purpose) from None
        # The client's uploads fail with RuntimeError, and an answer that is not the Hub's with one of the last three.
        except (
            *(httpx2.HTTPError, ConnectionError, TimeoutError, RuntimeError),
            *(ValueError, KeyError, TypeError),
        ) as error:
            raise self.away(describe_outage(error)) from None
        finally:
            _timeout.reset(restore)

    def away(self, why: str) -> HubAway:
        return HubAway(f"The Hub, which holds {self.location}, cannot be reached ({why}).")

    def _limited(self, wait: float) -> HubAway:
        return HubAway(f"The Hub's rate limit holds {self.location} back for {describe_duration(wait)}.", wait)

    def _explain(self, error: errors.HfHubHTTPError, purpose: str) -> Exception:
        status = error.response.status_code
        if status == 429:
            wait = _asked_wait(error.response) or max(self._settings.hub_retry_seconds, 1)
            self._limited_until[purpose] = time.monotonic() + wait
            return self._limited(wait)
        if status >= 500 or status == 408:
            return self.away(f"HTTP {status}")
        if status in (409, 412) or isinstance(error, errors.RevisionNotFoundError | errors.RemoteEntryNotFoundError):
            return Moved(f"Someone else changed {self.location} at the same moment.")
        if purpose == "read":
            return NoAccess(
                f"{self.location} does not exist, or is closed to this token (HTTP {status}). "
                f"Create it with `prefboard deploy`, set HF_TOKEN, or correct {self._setting}."
            )
        cure = "Set HF_TOKEN to a token that may write to it" if status in (401, 403, 404) else "Check it on the Hub"
        said = f": {error.server_message[:200].rstrip('.')}" if error.server_message else ""
        return WriteRefused(f"{self.location} refused a commit (HTTP {status}{said}). {cure}.")


def _is_plain(name: str) -> bool:
    return "\\" not in name and all(part and not part.startswith(".") for part in name.split("/"))


def _asked_wait(response: httpx2.Response) -> float:
    limit, after = parse_ratelimit_headers(response.headers), response.headers.get("Retry-After", "")
    if limit and limit.remaining == 0:
        return max(limit.reset_in_seconds, 1)
    return int(after) if after.isdecimal() else 0


def _hook_into_client() -> None:
    """Listing and committing take no timeout, and sleep through 5xx and 429 while our locks are held."""
    hooks = get_session().event_hooks
    if _fail_at_once not in hooks["response"]:
        hooks["request"].append(_fill_in_timeout)
        hooks["response"].append(_fail_at_once)
        # The client replaces its session after a failed connection. Setting a factory closes the present one.
        set_client_factory(lambda: httpx2.Client(event_hooks=hooks, follow_redirects=True, timeout=None))


def _fill_in_timeout(request: httpx2.Request) -> None:
    # The client uploads large files in threads of its own, which know nothing of our call.
    if seconds := UPLOAD_TIMEOUT_SECONDS if request.method == "PUT" else _timeout.get():
        request.extensions["timeout"] = httpx2.Timeout(seconds).as_dict()


def _fail_at_once(response: httpx2.Response) -> None:
    if _timeout.get() and (response.status_code >= 500 or response.status_code in (408, 429)):
        response.read()
        hf_raise_for_status(response)
