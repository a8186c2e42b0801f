"""A server's address and credentials, and how both are kept out of everything that we write."""

import hashlib
import logging
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from eval_backend.failures import redact
from submissions.errors import InputError

HIDDEN = "[hidden]"
# A word that shares this many consecutive characters with a secret is a cut or escaped copy of it.
FRAGMENT = 8
DEFAULT_PORTS = {"http": 80, "https": 443}
CLIENT_LOGGERS = (
    "openai._base_client",
    "httpx2",
    *(f"httpcore2.{part}" for part in ("connection", "http11", "http2", "proxy", "socks")),
)
BAD_URL = "The base URL is not an http or https address. Give one like http://localhost:8000/v1."


class Endpoint:
    def __init__(self, base_url: str, api_key: str | None) -> None:
        try:
            parts = urlsplit(base_url.strip())
            port = parts.port or DEFAULT_PORTS.get(parts.scheme)
        except ValueError:
            raise InputError(BAD_URL) from None
        if parts.scheme not in DEFAULT_PORTS or not parts.hostname or re.search(r"[\x00-\x20\x7f]", parts.geturl()):
            raise InputError(BAD_URL)
        key = (api_key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("The API key holds characters that cannot be sent in a header. Copy it again.")
        userinfo, _, host = parts.netloc.rpartition("@")
        if key and userinfo:
            raise InputError("Both an API key and a user name in the base URL were given. Remove one of them.")
        user, _, password = userinfo.partition(":")
        basic = b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode() if userinfo else ""
        path = parts.path.rstrip("/").removesuffix("/chat/completions")

        self.url = f"{parts.scheme}://{host}{path}"
        self.query = dict(parse_qsl(parts.query, keep_blank_values=True))
        self.authorization = f"Bearer {key}" if key else f"Basic {basic}" if basic else None
        # A slow hash, since addresses are few enough to try one by one. A new key leaves it as it is.
        address = f"{parts.scheme}://{parts.hostname}:{port}{path}".encode()
        self.fingerprint = hashlib.scrypt(address, salt=b"prefboard", n=2**14, r=8, p=1, dklen=4).hex()

        values = [value or name for name, value in self.query.items()]
        secrets = {key, basic, user, unquote(user), password, unquote(password), parts.query, *values} - {""}
        secrets |= {quote(secret, safe="") for secret in secrets}
        self._distinctive = sorted(filter(_is_distinctive, secrets), key=len, reverse=True)
        private = secrets | {host, parts.hostname}
        pieces = {text[start : start + FRAGMENT] for text in private for start in range(len(text) - FRAGMENT + 1)}
        short = [rf"(?<![^\W_]){re.escape(text)}(?![^\W_])" for text in private if len(text) < FRAGMENT]
        # Servers also echo a key with its middle starred out.
        self._traces = re.compile("|".join([r"\*{3}", *map(re.escape, pieces), *short]))

    def clean_reply(self, text: str) -> str:
        """Hides whole secrets only, so that a placeholder key such as "EMPTY" cannot alter what a model said."""
        for secret in self._distinctive:
            text = text.replace(secret, HIDDEN)
        return text

    def clean_json(self, value: Any) -> Any:
        """`clean_reply`, for every string in a parsed reply."""
        if isinstance(value, dict):
            return {name: self.clean_json(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.clean_json(inner) for inner in value]
        return self.clean_reply(value) if isinstance(value, str) else value

    def clean_message(self, text: str) -> str:
        """One short line, less every word that holds a trace of a secret or of the host."""
        words = self.clean_reply(text).split()
        return redact(" ".join(HIDDEN if self._traces.search(word) else word for word in words))

    @contextmanager
    def cleaning_logs(self) -> Iterator[None]:
        """The HTTP libraries log each URL with its query, and the headers of each response."""

        def clean(record: logging.LogRecord) -> bool:
            record.msg, record.args, record.exc_info = self.clean_message(record.getMessage()), (), None
            return True

        loggers = [logging.getLogger(name) for name in CLIENT_LOGGERS]
        for logger in loggers:
            logger.addFilter(clean)
        try:
            yield
        finally:
            for logger in loggers:
                logger.removeFilter(clean)


def _is_distinctive(secret: str) -> bool:
    """Whether no model would write it by chance."""
    return len(secret) >= (2 * FRAGMENT if secret.isalpha() else FRAGMENT)
