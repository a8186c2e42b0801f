"""Small helpers for talking to the Hugging Face Hub."""

import json

from huggingface_hub import errors, get_session, hf_hub_url
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

MAX_CONFIG_BYTES = 5_000_000


def fetch_small_json(repo_id: str, name: str, revision: str | None, timeout: float) -> object:
    """A repository's configuration file, or None if it is not JSON of a sane size. Nothing is cached or retried."""
    url = hf_hub_url(repo_id, name, revision=revision)
    body = b""
    with get_session().stream("GET", url, headers=build_hf_headers(), timeout=timeout) as response:
        hf_raise_for_status(response)
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_CONFIG_BYTES:
                return None
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def describe_outage(error: BaseException) -> str:
    """A few words that hold no address or token."""
    if isinstance(error, errors.HfHubHTTPError):
        return f"HTTP {error.response.status_code}"
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    kind = type(error).__name__
    return "timed out" if "Timeout" in kind else "no connection" if "Connect" in kind else kind
