"""What deploying and starting a Job share: the operator's account, the names of the repositories, and plain errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2
from huggingface_hub import HfApi, errors, get_token
from huggingface_hub.utils import validate_repo_id

from eval_backend.failures import redact
from submissions.errors import PrefboardError, quoted
from submissions.hub import describe_outage, is_outage
from submissions.settings import Settings, is_on_hub

DEFAULT_NAME = "prefboard"
UNKNOWN_OWNER = "YOUR-NAME"
_DATASET = re.compile(r"hf://datasets/(?P<id>.*?)/?", re.IGNORECASE)
_HOW_TO_GET_A_TOKEN = "Make a write token in your account's settings, and put it in HF_TOKEN."


class CannotLook(PrefboardError):
    """There is no token or no Hub. A dry run goes on without them."""


@contextmanager
def calling(what: str, payment: str = "a paid plan", secret: str | None = None) -> Iterator[None]:
    """`what` completes "could not ...". `secret` is being sent, and the Hub's answer might quote it."""
    try:
        yield
    except (httpx2.HTTPError, errors.OfflineModeIsEnabled) as error:
        if not isinstance(error, errors.HfHubHTTPError) or is_outage(error):
            raise CannotLook(
                f"Could not {what}: the Hub is unreachable ({describe_outage(error)}). Run this again later."
            ) from None
        status = error.response.status_code
        if status == 402:
            raise PrefboardError(
                f"The Hub asks for payment (HTTP 402) to {what}. That needs {payment}: see the billing settings of "
                "the account that pays, then run this again."
            ) from None
        said = (error.server_message or "").replace(secret, "[hidden]") if secret else error.server_message
        detail = f": {redact(said).rstrip('.')}" if said else ""
        cure = "Put a token that may do this in HF_TOKEN" if status in (401, 403) else "Correct that and try again"
        raise PrefboardError(f"Could not {what} (HTTP {status}{detail}). {cure}.") from None


def account_name(api: HfApi) -> str:
    if not get_token():
        raise CannotLook(f"No Hugging Face token was found. {_HOW_TO_GET_A_TOKEN}")
    with calling("check your token"):
        account = api.whoami()
    if account.get("auth", {}).get("accessToken", {}).get("role") == "read":
        raise PrefboardError(f"Your Hugging Face token can only read. {_HOW_TO_GET_A_TOKEN}")
    return str(account["name"])


def lasting_token() -> str:
    """The token to hand to a Space or a Job, which cannot renew one."""
    token = get_token() or ""
    if token.startswith("hf_oauth_"):
        raise PrefboardError(f"Your token comes from a browser login, and will expire. {_HOW_TO_GET_A_TOKEN}")
    return token


def space_id(given: str | None, settings: Settings, owner: str) -> str:
    """By default the name of the store on the Hub, or else `owner`/prefboard."""
    if not given and is_on_hub(settings.store):
        return dataset_id(settings.store, "PREFBOARD_STORE")
    name = (given or DEFAULT_NAME).strip().strip("/")
    name = name if "/" in name else f"{owner}/{name}"
    if not _is_repo_id(name):
        raise PrefboardError(f"{quoted(given or '')} is not the name of a Space. Give it as ORG/NAME.")
    return name


def dataset_id(location: str, setting: str) -> str:
    parts = _DATASET.fullmatch(location.strip())
    if not (parts and _is_repo_id(parts["id"])):
        raise PrefboardError(f"{setting} is {quoted(location)}. Give it as hf://datasets/ORG/NAME.")
    return parts["id"]


def _is_repo_id(name: str) -> bool:
    try:
        validate_repo_id(name)
    except errors.HFValidationError:
        return False
    return "/" in name
