"""Keeps a view's query string from Gradio's server, which would read some of its names as its own."""

from starlette.types import ASGIApp, Receive, Scope, Send

# Gradio reads `page` there as one of an app's several pages, and `deep_link` as a saved state. We have neither.
_GRADIO_PAGES = ("/", "/config")


class OwnQuery:
    """The page's script reads the address in the browser, so the server needs none of it to send the app."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].removeprefix(scope.get("root_path", "")) in _GRADIO_PAGES:
            scope = {**scope, "query_string": b""}
        await self.app(scope, receive, send)
