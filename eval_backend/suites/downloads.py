"""Fetches a publisher's files from a Hub dataset or from GitHub, all at one commit."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, constants, errors, hf_hub_download

from eval_backend.benchmarks.protocol import Release
from submissions.errors import PrefboardError
from submissions.hashing import file_digest
from submissions.hub import describe_outage
from submissions.settings import Settings


def download_dataset(
    dataset: str,
    patterns: Sequence[str],
    settings: Settings,
    report: Callable[[str], None],
    revision: str | None = None,
    choose: Callable[[list[str]], list[str]] = list,
) -> tuple[Path, str]:
    """The folder that holds the matching files, or those chosen among them, and their commit."""
    try:
        timeout = settings.hub_timeout_seconds
        info = HfApi().dataset_info(dataset, revision=revision, timeout=timeout, files_metadata=True)
        wanted = [file for file in info.siblings or [] if any(fnmatchcase(file.rfilename, p) for p in patterns)]
        if not wanted:
            raise PrefboardError(f"{dataset} no longer has {' or '.join(patterns)}.")
        chosen = set(choose([file.rfilename for file in wanted]))
        wanted = [file for file in wanted if file.rfilename in chosen]
        for number, file in enumerate(wanted, start=1):
            if (file.size or 0) > settings.max_data_megabytes * 1e6:
                raise PrefboardError(f"{file.rfilename} in {dataset} is larger than PREFBOARD_MAX_DATA_MEGABYTES.")
            report(f"Downloading {file.rfilename} from {dataset} (file {number} of {len(wanted)})")
            path = Path(hf_hub_download(dataset, file.rfilename, repo_type="dataset", revision=info.sha))
    except PrefboardError:
        raise
    except errors.RevisionNotFoundError:
        raise PrefboardError(f"{dataset} no longer has the pinned commit {revision}.") from None
    except errors.GatedRepoError:
        raise PrefboardError(f"{dataset} is gated: accept its terms on the Hub and set HF_TOKEN.") from None
    except Exception as error:
        raise PrefboardError(f"{dataset} could not be fetched from the Hub ({describe_outage(error)}).") from None
    return path.parents[file.rfilename.count("/")], str(info.sha)


def download_release(release: Release, folder: Path, settings: Settings, report: Callable[[str], None]) -> None:
    """Into `folder`. Every file must have its pinned hash."""
    repository = release.repository
    for number, (name, sha256) in enumerate(release.files.items(), start=1):
        report(f"Downloading {name} from {repository} (file {number} of {len(release.files)})")
        url = f"{settings.github_url.rstrip('/')}/{repository}/{release.commit}/{name}"
        if problem := _fetch(url, folder / name, settings):
            raise PrefboardError(f"{name} of {repository} could not be fetched from GitHub ({problem}).")
        if file_digest(folder / name) != sha256:
            raise PrefboardError(f"{name} of {repository} arrived with another SHA-256 than the release's.")


def _fetch(url: str, path: Path, settings: Settings) -> str | None:
    """What went wrong, if anything. It does not use the Hub's client, so no token goes along."""
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        asking = httpx2.stream("GET", url, timeout=settings.hub_timeout_seconds, follow_redirects=True)
        with asking as response, path.open("wb") as file:
            if response.status_code != httpx2.codes.OK:
                return f"HTTP {response.status_code}"
            for chunk in response.iter_bytes():
                file.write(chunk)
                if file.tell() > settings.max_data_megabytes * 1e6:
                    return "it is larger than PREFBOARD_MAX_DATA_MEGABYTES"
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        return describe_outage(error)
    return None
