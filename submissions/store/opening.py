"""Opens the store that the settings name: a folder, a repository on the Hub, or a folder with a private repository."""

from submissions.settings import Settings, is_on_hub
from submissions.store.folder import Store


def open_store(settings: Settings) -> Store:
    if is_on_hub(settings.store):
        return _open_on_hub(settings)
    if is_on_hub(settings.private_store or ""):
        return Store(settings.store, lambda public: _open_on_hub(settings, public), settings.hub_poll_seconds)
    return Store(settings.store, settings.private_store)


def _open_on_hub(settings: Settings, beside: Store | None = None) -> Store:
    from submissions.store.hub.store import HubStore  # the Hub's client is slow to import

    return HubStore(settings, beside)
