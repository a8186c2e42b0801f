"""Which settings go to a Space and to a Job, as variables that anyone can read."""

from collections.abc import Iterable, Mapping

from prefboard.hosting.hub_calls import dataset_id
from submissions.errors import PrefboardError
from submissions.settings import Settings, is_on_hub

STORE, PRIVATE_STORE = "PREFBOARD_STORE", "PREFBOARD_PRIVATE_STORE"
# The board and its workers must agree on these.
SHARED = (
    *("cpu_max_billions", "gpu_max_billions", "lease_seconds", "max_attempts", "log_format"),
    *("hub_commit_seconds", "hub_poll_seconds", "hub_timeout_seconds"),
)
BOARD_ONLY = (
    *("operators", "submissions_per_day", "fetch_official", "starter"),
    *("max_upload_megabytes", "max_data_megabytes", "max_json_depth"),
)
WORKER_ONLY = ("engine", "dtype", "tensor_parallel", "shard_items")


def variables_for(space: str, settings: Settings, names: Iterable[str], on_space: Mapping[str, str]) -> dict[str, str]:
    """Each is what is set here, or else what the Space already has, so that an update moves nothing by accident."""
    store = settings.store if is_on_hub(settings.store) else on_space.get(STORE, f"hf://datasets/{space}")
    store = f"hf://datasets/{dataset_id(store, STORE)}"
    private = on_space.get(PRIVATE_STORE) or f"{store}-private"
    if settings.private_store and is_on_hub(settings.private_store):
        private = settings.private_store
    private = f"hf://datasets/{dataset_id(private, PRIVATE_STORE)}"
    if private.casefold() == store.casefold():
        raise PrefboardError(f"The private store is the public one. Set {PRIVATE_STORE} to another.")

    variables = {STORE: store, PRIVATE_STORE: private, "PREFBOARD_LOG_FORMAT": "json"}
    for name in names:
        key, value = f"PREFBOARD_{name.upper()}", getattr(settings, name)
        if name in settings.model_fields_set and value is not None:
            variables[key] = ",".join(value) if isinstance(value, tuple) else str(value)
        elif key in on_space:
            variables[key] = on_space[key]
    return variables
