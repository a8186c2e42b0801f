"""The loopback Hub, with accounts, a sign-in, Spaces and Jobs. Models are served as FakeHub serves them."""

import base64
import hashlib
import json
import re
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.fake_hub import FakeHub

CLIENT_ID = "invented-client"
SHA = "c" * 40
_REPO = re.compile(
    r"(?:/api)?/(?P<kind>space|dataset)s/(?P<id>[^/]+/[^/]+)(?:/(?P<page>[^/]+)(?:/[^/]+/?(?P<name>.*))?)?"
)
_JOBS = re.compile(r"/api/(?P<kind>jobs|scheduled-jobs)/(?P<namespace>[^/]+)(?:/(?P<id>.+))?")
_SIZES = {"prettyName": "", "cpu": "", "ram": "", "unitCostMicroUSD": 0, "unitLabel": "minute"}
HARDWARE = [
    {"name": "cpu-basic", "unitCostUSD": 0.001, **_SIZES},
    {"name": "a100-large", "unitCostUSD": 0.05, **_SIZES},
]


@dataclass
class Hosted:
    private: bool = False
    files: dict = field(default_factory=lambda: {".gitattributes": b""})
    variables: dict = field(default_factory=dict)
    secrets: dict = field(default_factory=dict)


def space_environment(hub):
    """What a Space with `hf_oauth: true` is given."""
    oauth = {"OAUTH_CLIENT_ID": CLIENT_ID, "OAUTH_CLIENT_SECRET": "invented", "OAUTH_SCOPES": "openid profile"}
    return {"SYSTEM": "spaces", "SPACE_ID": "lab/board", **oauth, "OPENID_PROVIDER_URL": hub.url}


class HostingHub(FakeHub):
    """`writes` lists what was changed. `browser_user` is who signs in next, and `paid` whether the account can pay."""

    def __init__(self, home):
        super().__init__(home)
        self._server.RequestHandlerClass = _Handler
        self.accounts, self.hosted, self.jobs, self.schedules, self.writes = {}, {}, [], {}, []
        self.paid, self.browser_user = True, None
        self._key = None

    def token_of(self, name, role="write", kind="user", prefix="hf_"):
        token = prefix + hashlib.sha1(f"{name}{role}".encode()).hexdigest()
        self.accounts[token] = {"name": name, "type": kind, "auth": {"accessToken": {"role": role}}}
        return token

    def respond(self, method, path, query, body, token):
        if self.outage and self.outage_on in path:
            return self.answer(path)
        if path.startswith(("/.well-known/", "/oauth/")):
            return self._sign_in(path, query, body)
        if path == "/api/whoami-v2":
            return (200, {}, self.accounts[token]) if token in self.accounts else (401, {}, {})
        if path == "/api/jobs/hardware":
            return 200, {}, HARDWARE
        if path == "/api/validate-yaml":
            return 200, {}, {}
        if method != "GET" and method != "HEAD":
            if token not in self.accounts:
                return 401, {}, {}
            self.writes.append(path)
        if path == "/api/repos/create":
            return self._create(json.loads(body))
        if match := _JOBS.fullmatch(path):
            return self._job(method, match, body)
        if match := _REPO.fullmatch(path):
            return self._repo(method, match, body)
        return self.answer(path)

    def _create(self, asked):
        key = asked["type"], f"{asked['organization']}/{asked['name']}"
        if key in self.hosted:
            return 409, {}, {"error": "You already created this repo"}
        if key[0] == "space" and not self.paid:
            return 402, {}, {}
        self.hosted[key] = Hosted(asked.get("visibility") == "private")
        return 200, {}, {"url": f"{self.url}/{key[0]}s/{key[1]}"}

    def _repo(self, method, match, body):
        repo, page = self.hosted.get((match["kind"], match["id"])), match["page"]
        if repo is None:
            return 404, {"X-Error-Code": "RepoNotFound"}, {}
        if page in ("variables", "secrets"):
            values = getattr(repo, page)
            if method == "POST":
                values[json.loads(body)["key"]] = json.loads(body)["value"]
            return 200, {}, {key: {"value": value} if page == "variables" else {} for key, value in values.items()}
        if page == "tree":
            files = repo.files.items()
            return 200, {}, [{"type": "file", "path": name, "size": len(b), "oid": _blob_id(b)} for name, b in files]
        if page == "resolve":
            content = repo.files[unquote(match["name"])]
            return 200, {"X-Repo-Commit": SHA, "ETag": f'"{_blob_id(content)}"'}, content
        if page == "preupload":
            modes = {"uploadMode": "regular", "shouldIgnore": False}
            return 200, {}, {"files": [{"path": file["path"], **modes} for file in json.loads(body)["files"]]}
        if page == "commit":
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    repo.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del repo.files[line["value"]["path"]]
            return 200, {}, {"commitUrl": f"{self.url}/spaces/{match['id']}/commit/{SHA}", "commitOid": SHA}
        siblings = [{"rfilename": name} for name in repo.files]
        return 200, {}, {"id": match["id"], "sha": SHA, "private": repo.private, "siblings": siblings}

    def _job(self, method, match, body):
        if method == "GET":
            return 200, {}, list(self.schedules.values())
        if method == "DELETE":
            return 200, {}, self.schedules.pop(match["id"])
        if not self.paid:
            return 402, {}, {}
        owner = {"id": "1", "name": match["namespace"], "type": "user"}
        job = {**json.loads(body), "id": f"job{len(self.writes)}", "owner": owner, "status": {"stage": "RUNNING"}}
        if match["kind"] == "jobs":
            self.jobs.append(job)
        else:
            self.schedules[job["id"]] = job
        return 200, {}, job

    def _sign_in(self, path, query, body):
        """OpenID Connect's code flow. The code carries all that its exchange needs."""
        from joserfc import jwt
        from joserfc.jwk import ECKey

        self._key = self._key or ECKey.generate_key("P-256", {"kid": "only"})
        if path == "/oauth/authorize":
            answer = {"code": f"{self.browser_user} {query['nonce']}", "state": query["state"]}
            return 302, {"Location": f"{query['redirect_uri']}&{urlencode(answer)}"}, {}
        if path == "/oauth/token":
            user, nonce = dict(parse_qsl(body.decode()))["code"].split()
            claims = {"iss": self.url, "aud": CLIENT_ID, "sub": user, "nonce": nonce, "iat": int(time.time())}
            claims |= {"exp": claims["iat"] + 600, "name": "A. Name", "preferred_username": user}
            signed = jwt.encode({"alg": "ES256", "kid": "only"}, claims | {"profile": "", "picture": ""}, self._key)
            grant = {"access_token": "hf_oauth_invented", "token_type": "bearer", "scope": "openid profile"}
            return 200, {}, {**grant, "expires_in": 600, "id_token": signed}
        if path == "/oauth/jwks":
            return 200, {}, {"keys": [self._key.as_dict(private=False)]}
        pages = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "jwks"}
        described = {name: f"{self.url}/oauth/{page}" for name, page in pages.items()}
        return 200, {}, {"issuer": self.url, "id_token_signing_alg_values_supported": ["ES256"], **described}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        answer = self.server.hub.respond(self.command, url.path, dict(parse_qsl(url.query)), body, token)
        if answer is None:
            return
        status, headers, content = answer
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_HEAD = do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass


def _blob_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
