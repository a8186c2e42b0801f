"""A loopback Hub with dataset repositories that take commits, and that fails on request.

It follows the client's source and the Hub's documentation. It has no Xet, so large files go by LFS.
"""

import base64
import hashlib
import json
import re
import socket
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple
from unittest import mock
from urllib.parse import parse_qs, unquote, urlsplit

from huggingface_hub import close_session, constants

from tests.support.fake_hub import FakeHub

_API = re.compile(r"/api/datasets/(?P<id>[^/]+/[^/]+)(?:/(?P<call>[a-z]+)/(?P<revision>[^/]+))?")
_FILE = re.compile(r"/datasets/(?P<id>[^/]+/[^/]+)/(?P<call>resolve)/(?P<revision>[^/]+)/(?P<name>.+)")
_LFS = re.compile(r"/datasets/(?P<id>[^/]+/[^/]+)\.git/info/(?P<call>lfs)/objects/(?P<name>.+)")


class Blob(NamedTuple):
    content: bytes
    oid: str
    lfs: bool = False

    @classmethod
    def of(cls, content):
        return cls(content, hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest())


class Commit(NamedTuple):
    sha: str
    title: str
    files: dict[str, Blob]
    changed: frozenset[str]


@dataclass
class Dataset:
    private: bool = False
    writable: bool = True
    lfs: bool = False  # for Parquet files
    history: list[Commit] = field(default_factory=list)

    @property
    def files(self):
        return {name: blob.content for name, blob in self.history[-1].files.items()}

    def change(self, changes, title="By hand"):
        """Bytes or a Blob by path, or None to delete."""
        files = dict(self.history[-1].files) if self.history else {}
        files |= {name: Blob.of(new) if isinstance(new, bytes) else new for name, new in changes.items()}
        sha = hashlib.sha1(f"{self.history[-1].sha if self.history else id(self)} {title}".encode()).hexdigest()
        kept = {name: blob for name, blob in sorted(files.items()) if blob}
        self.history.append(Commit(sha, title, kept, frozenset(changes)))

    def squash(self):
        self.change({}, "Squash")
        del self.history[:-1]


class Fault(NamedTuple):
    """`how` is an HTTP status, "hang up", "silence" or "garbage". `landed`: the request is carried out all the same."""

    how: int | str
    landed: bool = False
    wait: int = 1  # what a 429 asks for


class DatasetHub(FakeHub):
    """`calls` counts requests by kind. `trouble(call)` may return a Fault, or change a dataset just before the call."""

    page_size = 1000

    def __init__(self, home):
        super().__init__(home)
        self._server.RequestHandlerClass = _Handler
        self._server.socket.listen(128)
        self.datasets, self.calls, self.trouble = {}, Counter(), lambda call: None
        self._large, self._lock = {}, threading.Lock()

    @contextmanager
    def in_use(self):
        with (
            super().in_use(),
            mock.patch.object(constants, "HF_HUB_DISABLE_XET", True),
            # Loopback needs no certificates, and each process would spend 50 ms on loading them.
            mock.patch.dict("os.environ", HF_HUB_DISABLE_XET="1", SSL_CERT_FILE="", SSL_CERT_DIR=str(self.home)),
        ):
            try:
                yield self
            finally:
                close_session()

    def create(self, id, **fields):
        dataset = self.datasets[id.lower()] = Dataset(**fields)
        dataset.change({".gitattributes": b"*.parquet filter=lfs"}, "initial commit")
        return dataset

    def on_next(self, call, *happenings):
        """Each of the next calls of this kind meets one: a Fault, or a function, which may return one."""
        waiting = list(happenings)

        def trouble(made):
            happening = waiting.pop(0) if made == call and waiting else None
            return happening() if callable(happening) else happening

        self.trouble = trouble

    def serve(self, url, body):
        """A status, headers and a body, or None to hang up."""
        path, query = urlsplit(url).path, parse_qs(urlsplit(url).query)
        if path == "/api/validate-yaml":
            return _json({})
        match = _API.fullmatch(path) or _FILE.fullmatch(path) or _LFS.fullmatch(path)
        if not match or match["id"].lower() not in self.datasets:
            return self.answer(path)
        call = match["call"] or "info"
        self.calls[call] += 1
        fault, answer = self.trouble(call), None
        if fault is None or fault.landed:
            with self._lock:
                answer = self._carry_out(call, self.datasets[match["id"].lower()], match, query, body)
        if fault is None:
            return answer
        if fault.how == "silence":
            self._closing.wait(60)
        if fault.how == "garbage":
            return 200, {}, b"<html>Please wait</html>"
        headers = {"RateLimit": f'"api";r=0;t={fault.wait}'} if fault.how == 429 else {}
        return (fault.how, headers, b"") if isinstance(fault.how, int) else None

    def _carry_out(self, call, dataset, match, query, body):
        revision = match.groupdict().get("revision") or "main"
        commit = next((c for c in reversed(dataset.history) if revision in ("main", c.sha)), None)
        if commit is None:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        if call in ("preupload", "commit", "lfs") and not dataset.writable:
            return 403, {"X-Error-Message": "You have read access but not the required permissions"}, b""
        if call == "info":
            return _json({"id": match["id"], "sha": commit.sha, "private": dataset.private})
        if call == "tree":
            return self._page(match, query, list(commit.files.items()), _entry, self.page_size)
        if call == "commits":
            return self._page(match, query, dataset.history[::-1], lambda c: {"id": c.sha, "title": c.title}, 50)
        if call == "resolve":
            blob = commit.files.get(unquote(match["name"]))
            return (200, {}, blob.content) if blob else (404, {"X-Error-Code": "EntryNotFound"}, b"")
        if call == "preupload":
            return _json({"files": [_upload_mode(dataset, file["path"]) for file in json.loads(body)["files"]]})
        return self._upload(match, body) if call == "lfs" else self._commit_to(dataset, match["id"], body)

    def _page(self, match, query, things, describe, size):
        start = int(query.get("cursor", [0])[0])
        more = {"Link": f'<{self.url}{match[0]}?cursor={start + size}>; rel="next"'} if things[start + size :] else {}
        return _json([describe(thing) for thing in things[start : start + size]], more)

    def _upload(self, match, body):
        if match["name"] != "batch":
            self._large[hashlib.sha256(body).hexdigest()] = body
            return _json({})
        upload = {"upload": {"href": self.url + match[0].replace("batch", "content")}}
        return _json({"objects": [{**wanted, "actions": upload} for wanted in json.loads(body)["objects"]]})

    def _commit_to(self, dataset, id, body):
        header, *lines = map(json.loads, body.splitlines())
        head, changes = dataset.history[-1], {}
        if header["value"].get("parentCommit", head.sha) != head.sha:
            self.calls["clash"] += 1
            return 412, {"X-Error-Message": "A commit has happened since. Please refresh and try again."}, b""
        for key, value in ((line["key"], line["value"]) for line in lines):
            if key == "deletedFile" and value["path"] not in head.files:
                return 404, {"X-Error-Code": "EntryNotFound"}, b""
            if key == "lfsFile":
                changes[value["path"]] = Blob(self._large[value["oid"]], value["oid"], lfs=True)
            else:
                changes[value["path"]] = base64.b64decode(value["content"]) if key == "file" else None
        dataset.change(changes, header["value"]["summary"])
        sha = dataset.history[-1].sha
        return _json({"commitOid": sha, "commitUrl": f"{self.url}/datasets/{id}/commit/{sha}"})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        answer = self.server.hub.serve(self.path, body) if len(body) == length else None
        if answer is None:
            self.close_connection = True
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)  # a forked process may hold a copy of the socket
            return
        status, headers, content = answer
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


def _json(value, headers=None):
    return 200, headers or {}, json.dumps(value).encode()


def _entry(file):
    name, blob = file
    entry = {"type": "file", "path": name, "size": len(blob.content), "oid": blob.oid}
    # Git holds only a pointer to a large file, which has another hash than the content.
    pointer = {"oid": blob.oid[::-1][:40], "lfs": {"oid": blob.oid, "size": len(blob.content), "pointerSize": 130}}
    return entry | pointer if blob.lfs else entry


def _upload_mode(dataset, name):
    stored = dataset.history[-1].files.get(name)
    mode = "lfs" if dataset.lfs and name.endswith(".parquet") else "regular"
    return {"path": name, "uploadMode": mode, "shouldIgnore": False, "oid": stored and stored.oid}
