"""What a Hugging Face Space says about itself in its environment."""

import os

_OAUTH_VARIABLES = ("OAUTH_CLIENT_ID", "OAUTH_CLIENT_SECRET", "OAUTH_SCOPES", "OPENID_PROVIDER_URL")


def needs_sign_in() -> bool:
    """Either sign of a Space is enough, so that one which is half set up takes nothing."""
    return "SPACE_ID" in os.environ or os.environ.get("SYSTEM") == "spaces"


def has_sign_in() -> bool:
    """Both signs are needed, or Gradio would sign every visitor in as the owner of the board's own token."""
    return os.environ.get("SYSTEM") == "spaces" and all(map(os.environ.get, ("SPACE_ID", *_OAUTH_VARIABLES)))
