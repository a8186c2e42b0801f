"""Reads a Hub model ID out of whatever a submitter pasted."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from submissions.errors import InputError, PrefboardError, quoted

EXAMPLE = "HuggingFaceTB/SmolLM2-135M-Instruct"
_HUB_PREFIX = re.compile(r"(?:https?://)?(?:www\.)?(?:huggingface\.co|hf\.co)/|hf://(?:models/)?", re.IGNORECASE)
_PART = re.compile(r"[A-Za-z0-9_](?:[A-Za-z0-9_.-]{0,94}[A-Za-z0-9_])?")
_REVISION = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_./+-]{0,199}")
_OTHER_PAGES = {"datasets": "a dataset", "spaces": "a Space", "collections": "a collection", "papers": "a paper"}
_REVISION_PAGES = ("tree", "blob", "resolve", "commit", "commits")
# Spaces, quotes, brackets and zero-width characters come along when an ID is copied from a page.
_WRAPPING = " \t\r\n\u00a0\u200b\ufeff\"'`<>“”‘’"


class ModelId(NamedTuple):
    id: str
    revision: str | None


def parse_model_id(text: str, revision: str | None = None) -> ModelId:
    """An explicit revision wins over one in a URL."""
    pasted = text.strip(_WRAPPING)
    url = _HUB_PREFIX.match(pasted)
    if url:
        parts = re.split(r"[?#]", pasted[url.end() :])[0].strip("/").split("/")
    elif "://" in pasted:
        raise _malformed(pasted, "is not on huggingface.co")
    elif looks_like_path(pasted):
        raise _malformed(pasted, "is a local path, and only Hub models can be submitted")
    else:
        parts = pasted.rstrip("/").split("/")

    if len(parts) > 1 and parts[0].lower() in _OTHER_PAGES:
        raise _malformed(pasted, f"is {_OTHER_PAGES[parts[0].lower()]}, not a model")
    page_revision = None
    if url:
        # The oldest models have no owner in their ID.
        length = 1 if len(parts) > 2 and parts[1] in _REVISION_PAGES else 2
        parts, page_revision = parts[:length], _revision_in(parts[length:])
        parts[-1] = parts[-1].removesuffix(".git")
    if len(parts) > 2 or not all(_PART.fullmatch(part) and not re.search(r"--|\.\.|\.git$", part) for part in parts):
        raise _malformed(pasted, "is not a valid model ID")

    chosen = (revision or "").strip(_WRAPPING) or page_revision
    if chosen and (not _REVISION.fullmatch(chosen) or ".." in chosen):
        raise InputError(f"{quoted(chosen)} is not a valid revision. Give a branch, a tag or a commit hash.")
    return ModelId("/".join(parts), chosen)


def looks_like_path(text: str) -> bool:
    return re.match(r"[/\\.~]|[A-Za-z]:[/\\]", text) is not None


def _revision_in(page: list[str]) -> str | None:
    if len(page) < 2 or page[0] not in _REVISION_PAGES:
        return None
    return unquote("/".join(page[1:4]) if page[1] == "refs" else page[1])


def _malformed(pasted: str, problem: str) -> PrefboardError:
    subject = f"{quoted(pasted, 120)} {problem}" if pasted else "No model was given"
    return InputError(f"{subject}. Give a Hub model ID or its URL, such as {EXAMPLE}.")
