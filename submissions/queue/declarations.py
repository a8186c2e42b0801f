"""Who may mark a model as trained on a benchmark. The mark follows the commit into every row, whoever made that."""

from collections.abc import Sequence

from submissions.queue.presence import Presence
from submissions.records.request import PinnedModel, Request
from submissions.store.runs import Runs


def may_declare(
    queue: Presence, requests: Sequence[Request], model: PinnedModel, user: str | None, anonymous: bool
) -> bool:
    """An operator and the model's owner on the Hub may. Anyone else only where every row of it is their own."""
    user, name = (user or "").casefold(), model.id.casefold()
    if not anonymous and (not user or queue.settings.is_operator(user) or name.startswith(f"{user}/")):
        return True
    entries = [r for r in requests if (r.model.id.casefold(), r.model.revision) == (name, model.revision)]
    own = {request.id for request in entries if user and request.user == user}
    if any(request.id not in own and not request.hidden for request in entries):
        return False
    return all(
        run.provenance.request in {request.id for request in entries}
        for run in Runs(queue.store).all()
        # A server's run has no commit, and takes the marks of every commit of its name.
        if run.manifest.model.casefold() == name and run.manifest.revision in (model.revision, None)
        if not run.manifest.uploaded_by
    )


def why_not_marked(benchmarks: Sequence[str]) -> str:
    return (
        f"It was not marked as trained on {', '.join(benchmarks)}, since the mark would also stand on results that "
        "others brought. The operator can add it with `prefboard submit MODEL --trained-on BENCHMARK`."
    )
