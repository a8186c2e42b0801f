"""Small helpers for talking to the Hugging Face Hub."""

from dataclasses import dataclass

import httpx2
from huggingface_hub import constants, errors, get_session, hf_hub_url, set_client_factory
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

from submissions.settings import Settings

MAX_CONFIG_BYTES = 5_000_000


def fetch_small_file(repo_id: str, name: str, revision: str | None, timeout: float) -> bytes | None:
    """A repository's configuration file, or None if it is not of a sane size. Nothing is cached or retried."""
    url = hf_hub_url(repo_id, name, revision=revision)
    body = b""
    with get_session().stream("GET", url, headers=build_hf_headers(), timeout=timeout) as response:
        hf_raise_for_status(response)
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_CONFIG_BYTES:
                return None
    return body


def check_access(model_id: str, timeout: float) -> None:
    """What the client's `auth_check` does, which takes no timeout."""
    url = f"{constants.ENDPOINT}/api/models/{model_id}/auth-check"
    hf_raise_for_status(get_session().get(url, headers=build_hf_headers(), timeout=timeout))


def limit_hub_waits(seconds: float) -> None:
    """Gives a timeout to every call of this process that names none. A download's file listing is one."""
    hooks = dict(get_session().event_hooks)
    # An earlier limit would be filled in first, and so outlast this one.
    others = [hook for hook in hooks["request"] if not isinstance(hook, _DefaultTimeout)]
    hooks["request"] = [*others, _DefaultTimeout(seconds)]
    set_client_factory(lambda: httpx2.Client(event_hooks=hooks, follow_redirects=True, timeout=None))


@dataclass(frozen=True)
class _DefaultTimeout:
    """The client passes `timeout=None` outright, which overrides a session's default."""

    seconds: float

    def __call__(self, request: httpx2.Request) -> None:
        limits = request.extensions["timeout"]
        request.extensions["timeout"] = {step: limit or self.seconds for step, limit in limits.items()}


def lengthen_hub_timeout(settings: Settings) -> None:
    """Gives the Hub longer to answer, in a process that loads a model: nobody is waiting at a page there."""
    limit_hub_waits(4 * settings.hub_timeout_seconds)


def is_outage(error: BaseException | None) -> bool:
    """Whether this error, or one that caused it, comes from a Hub that is away or busy."""
    if isinstance(error, errors.HfHubHTTPError):
        return error.response.status_code >= 500 or error.response.status_code == 429
    return error is not None and (isinstance(error, httpx2.TransportError) or is_outage(error.__cause__))


def describe_outage(error: BaseException) -> str:
    """A few words that hold no address or token."""
    if isinstance(error, errors.HfHubHTTPError):
        return f"HTTP {error.response.status_code}"
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    kind = type(error).__name__
    return "timed out" if "Timeout" in kind else "no connection" if "Connect" in kind else kind
