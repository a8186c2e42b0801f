"""The one error type that users see."""


class PrefboardError(Exception):
    """A failure whose message names the cause and the cure. It is shown as it is, with no traceback."""
