"""Keeps a view's query string from Gradio's server, which would read some of its names as its own."""

from urllib.parse import quote_from_bytes

from starlette.types import ASGIApp, Receive, Scope, Send

# Gradio reads `page` there as one of an app's several pages, and `deep_link` as a saved state. We have neither.
_APP_PATHS = ("/", "/config")
# Its sign-in button appends the view's query unquoted, so all but the first pair would be lost on the way back.
_SIGN_IN_PATHS = ("/login/huggingface", "/logout")
_TARGET = b"_target_url="


class OwnQuery:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["path"].removeprefix(scope.get("root_path", ""))
            scope = {**scope, "query_string": _for_gradio(path, scope["query_string"])}
        await self.app(scope, receive, send)


def _for_gradio(path: str, query: bytes) -> bytes:
    if path in _APP_PATHS:
        return b""  # the page's script reads the address in the browser
    if path in _SIGN_IN_PATHS and query.startswith(_TARGET + b"/?"):
        return _TARGET + quote_from_bytes(query.removeprefix(_TARGET)).encode()
    return query
