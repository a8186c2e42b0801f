"""Who is calling, and what they may do. Only a Space has a sign-in."""

import re

import gradio as gr
from huggingface_hub import constants, errors, get_session
from huggingface_hub.utils import hf_raise_for_status

from leaderboard.queries.board import Board
from submissions.errors import PrefboardError
from submissions.hub import describe_outage
from submissions.settings import Settings
from submissions.space import has_sign_in, needs_sign_in

_TOKEN = re.compile(r"[\w.~+/=-]{1,4000}", re.ASCII)


def may_have_operator(board: Board) -> bool:
    return has_sign_in() or not (needs_sign_in() or board.for_visitors)


def caller(settings: Settings, profile: gr.OAuthProfile | None, token: gr.OAuthToken | None = None) -> str | None:
    """The user's name on a Space, and None elsewhere. A browser has a profile, and an API client a token."""
    if not needs_sign_in():
        return None
    if not has_sign_in():
        raise PrefboardError(
            "This Space has no sign-in, so nothing can be sent to it. "
            "Its operator must put `hf_oauth: true` in its README, as `prefboard deploy` does."
        )
    if profile is not None:
        return str(profile.username)
    if token is None:
        raise PrefboardError(
            "Sign in with Hugging Face first. An API client gives its token as Client(..., oauth_token=TOKEN)."
        )
    return _owner_of(token.token.strip(), settings.hub_timeout_seconds)


def check_operator(board: Board, profile: gr.OAuthProfile | None, token: gr.OAuthToken | None = None) -> None:
    """A board with no visitors is its operator's own."""
    user = caller(board.settings, profile, token)
    if user is None and board.for_visitors:
        raise PrefboardError(
            "This board has no sign-in, so its entries are changed only with `prefboard cancel`, `retry` and `hide`."
        )
    if user is not None and not board.settings.is_operator(user):
        raise PrefboardError(f"Only this board's operators can change an entry, and {user} is not one of them.")


def _owner_of(token: str, timeout: float) -> str:
    """The client's `whoami` takes no timeout. No message here may quote the token."""
    refused = PrefboardError("That is not the token of a Hugging Face user. Make one in your account's settings.")
    if not _TOKEN.fullmatch(token):
        raise refused
    try:
        url = f"{constants.ENDPOINT}/api/whoami-v2"
        response = get_session().get(url, headers={"Authorization": f"Bearer {token}"}, timeout=timeout)
        hf_raise_for_status(response)
        account = dict(response.json())
    except Exception as error:
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (401, 403):
            raise refused from None
        raise PrefboardError(
            f"The Hugging Face Hub is unreachable ({describe_outage(error)}), so your token could not be checked. "
            "Try again in a few minutes."
        ) from None
    if account.get("type") != "user" or not account.get("name"):
        raise refused
    return str(account["name"])
