"""A loopback stand-in for the Hugging Face Hub, which the real client works against."""

import hashlib
import itertools
import json
import math
import os
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock
from urllib.parse import unquote, urlsplit

from huggingface_hub import constants

LLAMA = {"model_type": "llama", "architectures": ["LlamaForCausalLM"]}
_API = re.compile(r"/api/(?P<kind>model|dataset)s/(?P<id>[^/]+/[^/]+)(?:/(?P<page>[^/]+)/?(?P<revision>[^/]+)?.*)?")
_FILE = re.compile(r"/(?:(?P<kind>dataset)s/)?(?P<id>[^/]+/[^/]+)/(?P<page>resolve)/(?P<revision>[^/]+)/(?P<name>.+)")


@dataclass
class Repo:
    """Change any field at any time. `info` overrides fields of the API's answer."""

    id: str
    gated: bool = False
    granted: bool = False  # the client may read it even if it is gated or private
    private: bool = False
    disabled: bool = False
    parameters: int | None = None
    licence: str | None = "apache-2.0"
    info: dict = field(default_factory=dict)
    refs: dict[str, str] = field(default_factory=dict)
    commits: dict[str, dict[str, bytes]] = field(default_factory=dict)

    @property
    def sha(self):
        return self.refs["main"]


class FakeHub:
    """Serves inside a `with` block. `outage` is None, an HTTP status, "down" (hangs up) or "stalled" (never answers).

    An outage applies to the paths that contain `outage_on`. `paths` lists all that was asked for.
    """

    def __init__(self, home):
        self.home = Path(home)
        self.outage = None
        self.outage_on = ""
        self.paths = []
        self._repos = {}
        self._commit_numbers = itertools.count()
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def env(self):
        """A whole environment for a subprocess: this Hub, a cache of its own and no token."""
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "HUGGING", "TRANSFORMERS_"))}
        return {**kept, "HF_ENDPOINT": self.url, "HF_HOME": str(self.home), "PREFBOARD_GITHUB_URL": self.url}

    @contextmanager
    def in_use(self):
        """Points this process, and the children that it starts, at this Hub."""
        settings = {
            "ENDPOINT": self.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": self.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(self.home / "hub"),
            "HF_TOKEN_PATH": str(self.home / "token"),
            "AGENT_HARNESSES_PATH": str(self.home / "harnesses.json"),
            "HF_HUB_OFFLINE": False,
        }
        with mock.patch.dict(os.environ, self.env, clear=True), mock.patch.multiple(constants, **settings):
            yield self

    def add_model(self, id, folder=None, *, files=None, branch="main", **fields):
        """Commits the folder's files and `files` (bytes, text, JSON values, or None to drop one) to a model.

        With no folder, the model passes the checks at submission and cannot be loaded. `fields` are those of Repo.
        """
        contents = _read_folder(folder) if folder else {"config.json": LLAMA, "model.safetensors": bytes(64)}
        return self._commit("model", id, contents | (files or {}), branch, fields)

    def add_adapter(self, id, base, folder=None, *, files=None, **fields):
        contents = _read_folder(folder) if folder else {"adapter_model.safetensors": bytes(64)}
        config = json.loads(contents.get("adapter_config.json", '{"peft_type": "LORA"}'))
        contents["adapter_config.json"] = config | {"base_model_name_or_path": base}
        return self._commit("model", id, contents | (files or {}), "main", fields)

    def add_dataset(self, id, folder, **fields):
        return self._commit("dataset", id, _read_folder(folder), "main", fields)

    def rename(self, id, new_id, kind="model"):
        """The old name redirects."""
        repo = self._repos[kind, new_id.lower()] = self._repos[kind, id.lower()]
        repo.id = new_id

    def delete(self, id, kind="model"):
        """Adding it again re-creates it, without its old commits."""
        gone = self._repos[kind, id.lower()]
        self._repos = {key: repo for key, repo in self._repos.items() if repo is not gone}

    def _commit(self, kind, id, contents, branch, fields):
        repo = self._repos.setdefault((kind, id.lower()), Repo(id))
        vars(repo).update(fields)
        sha = repo.refs[branch] = _sha1(f"{id} {next(self._commit_numbers)}".encode())
        repo.commits[sha] = {name: _as_bytes(value) for name, value in contents.items() if value is not None}
        return repo

    def answer(self, path):
        """A status, headers and a body, or None to hang up."""
        self.paths.append(path)
        outage = self.outage if self.outage_on in path else None
        if outage == "stalled":
            self._closing.wait()
        if outage:
            return (outage, {}, b"") if isinstance(outage, int) else None
        match = _API.fullmatch(path) or _FILE.fullmatch(path)
        if not match:
            return 404, {}, b""
        repo = self._repos.get((match["kind"] or "model", match["id"].lower()))
        if repo is None or (repo.private and not repo.granted):
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        if match["id"] != repo.id:
            return 307, {"Location": path.replace(match["id"], repo.id, 1)}, b""
        if repo.disabled:
            return 403, {"X-Error-Message": "Access to this resource is disabled."}, b""
        if repo.gated and not repo.granted and match["page"] in ("auth-check", "resolve"):
            return 403, {"X-Error-Code": "GatedRepo"}, b""
        revision = unquote(match["revision"] or "main")
        sha = repo.refs.get(revision) or next((sha for sha in repo.commits if sha.startswith(revision)), None)
        if sha is None:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        files = repo.commits[sha]
        if match["page"] == "resolve":
            body = files.get(unquote(match["name"]))
            if body is None:
                return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": sha}, b""
            return 200, {"X-Repo-Commit": sha, "ETag": f'"{_sha1(body)}"'}, body
        if match["page"] == "tree":
            tree = [{"type": "file", "path": n, "size": len(body), "oid": _sha1(body)} for n, body in files.items()]
            return 200, {}, _as_bytes(tree)
        return 200, {}, _as_bytes(_describe(repo, sha))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        answer = self.server.hub.answer(urlsplit(self.path).path)
        if answer is None:
            return
        status, headers, body = answer
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def _describe(repo, sha):
    files = repo.commits[sha]
    config = _object_in(files.get("config.json"))
    total = repo.parameters or _count_parameters(files.get("model.safetensors", b""))
    return {
        "id": repo.id,
        "sha": sha,
        "private": repo.private,
        "gated": "manual" if repo.gated else False,
        "siblings": [{"rfilename": name, "size": len(body)} for name, body in files.items()],
        "config": {key: config[key] for key in ("model_type", "architectures", "auto_map") if key in config},
        "cardData": {"license": repo.licence},
        "safetensors": {"total": total, "parameters": {"F32": total}} if total else None,
        **repo.info,
    }


def _count_parameters(weights):
    header = _object_in(weights[8 : 8 + int.from_bytes(weights[:8], "little")])
    return sum(math.prod(tensor["shape"]) for tensor in header.values() if "shape" in tensor)


def _object_in(body):
    with suppress(ValueError, TypeError):
        return dict(json.loads(body))
    return {}


def _read_folder(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in sorted(Path(folder).rglob("*")) if p.is_file()}


def _as_bytes(value):
    return value if isinstance(value, bytes) else (value if isinstance(value, str) else json.dumps(value)).encode()


def _sha1(body):
    return hashlib.sha1(body).hexdigest()
