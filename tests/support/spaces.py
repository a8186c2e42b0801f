"""A real board that takes itself to be on a Space, and a browser's side of its sign-in and its forms."""

import json
import os
import secrets
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import httpx
from gradio import http_server, oauth

from eval_backend.suites.importing import import_upload
from submissions.store.opening import open_store
from tests.support.serving import serving


@contextmanager
def on_a_space(settings, environment, **changes):
    """Yields its address. Gradio reads its OAuth variables on import, and its reloader needs a Space's own package."""
    store = open_store(settings)

    def upload(suite, paths, model, visitor):
        return [run.run for run in import_upload(store, settings, suite, paths, model, visitor).runs]

    given = {name: environment.get(name) for name in vars(oauth) if name.startswith(("OAUTH_", "OPENID_"))}
    with (
        mock.patch.dict(os.environ, environment),
        mock.patch.multiple(oauth, **given),
        mock.patch.object(http_server, "watchfn_spaces", lambda reloader: None),
        serving(settings, upload, **changes) as url,
    ):
        yield url


class Browser:
    """Sends what the page's script sends."""

    def __init__(self, url):
        self.http = httpx.Client(base_url=url, timeout=60, verify=False)  # plain HTTP: loading certificates is slow
        self.config = self.http.get("/config").json()
        self.session = {"session_hash": secrets.token_hex(6)}

    def open_submit_tab(self):
        """Fills the forms' choices."""
        for handler in self.config["dependencies"]:
            if any(event == "select" for _, event in handler["targets"]):
                self._call(handler["id"], [""] * len(handler["inputs"]))
        return self

    def sign_in(self, hub, user, page="/?tab=submit&model=acme%2Fowl&suites=a&suites=b"):
        """The whole code flow, which must lead back to `page`.

        The cookie is marked as secure, which a browser would still send to loopback.
        """
        hub.browser_user, address = user, f"/login/huggingface?_target_url={page}"  # as Gradio's button writes it
        while not address.startswith("/?"):
            reply = self.http.get(address)
            if "session" in reply.cookies:
                self.http.headers["Cookie"] = f"session={reply.cookies['session']}"
            address = reply.headers["location"]
        assert address == page
        return self

    def upload(self, path):
        (stored,) = self.http.post("/gradio_api/upload", files={"files": (path.name, path.read_bytes())}).json()
        self.uploaded = Path(stored)
        return [{"path": stored, "meta": {"_type": "gradio.FileData"}}]

    def press(self, label, *values):
        """The outputs, as text, of the handler of the button or panel with this label."""
        (target,) = (c["id"] for c in self.config["components"] if label in map(c["props"].get, ("value", "label")))
        (handler,) = (d["id"] for d in self.config["dependencies"] if target in (t[0] for t in d["targets"]))
        return self._call(handler, values)

    def report_item(self, **note):
        (page,) = (c["id"] for c in self.config["components"] if c["props"].get("elem_id") == "pb-main")
        (handler,) = (d["id"] for d in self.config["dependencies"] if [page, "submit"] in d["targets"])
        return self._call(handler, [], event_data=note, trigger_id=page)

    def _call(self, handler, values, **more):
        self.http.post("/gradio_api/queue/join", json={"fn_index": handler, "data": values, **more, **self.session})
        with self.http.stream("GET", "/gradio_api/queue/data", params=self.session) as events:
            for line in events.iter_lines():
                if '"process_completed"' in line:
                    return json.dumps(json.loads(line.removeprefix("data:"))["output"], ensure_ascii=False)
