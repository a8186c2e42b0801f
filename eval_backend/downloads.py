"""Fetches a publisher's files from a Hub dataset, all at one commit."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from huggingface_hub import HfApi, errors, hf_hub_download

from submissions.errors import PrefboardError
from submissions.hub import describe_outage
from submissions.settings import Settings


def download_dataset(
    dataset: str,
    patterns: Sequence[str],
    settings: Settings,
    report: Callable[[str], None],
    revision: str | None = None,
) -> tuple[Path, str]:
    """The folder that holds the matching files, and their commit."""
    try:
        timeout = settings.hub_timeout_seconds
        info = HfApi().dataset_info(dataset, revision=revision, timeout=timeout, files_metadata=True)
        wanted = [file for file in info.siblings or [] if any(fnmatchcase(file.rfilename, p) for p in patterns)]
        if not wanted:
            raise PrefboardError(f"{dataset} no longer has {' or '.join(patterns)}.")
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
