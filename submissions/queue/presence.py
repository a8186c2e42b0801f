"""Which workers there are. Each says so in a file of its own."""

from datetime import timedelta

from submissions.records.base import now
from submissions.records.request import WorkerInfo
from submissions.settings import Settings
from submissions.store.folder import Store


class Presence:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings

    def announce(self, worker: WorkerInfo) -> None:
        self.store.write(
            self.store.root / "workers" / f"{worker.id}.json", worker.model_copy(update={"seen_at": now()})
        )

    def workers(self) -> list[WorkerInfo]:
        """Most recently seen first."""
        workers = self.store.read_all((self.store.root / "workers").glob("*.json"), WorkerInfo)
        return sorted(workers, key=lambda worker: worker.seen_at, reverse=True)

    def live_workers(self) -> list[WorkerInfo]:
        return [worker for worker in self.workers() if worker.seen_at + self._lease_time > now()]

    def forget_old_workers(self) -> None:
        """Keeps those seen in the last day, and the latest on each kind of device."""
        devices = set()
        for worker in self.workers():
            if worker.device in devices and now() - worker.seen_at > timedelta(days=1):
                self.store.remove(self.store.root / "workers" / f"{worker.id}.json")
            devices.add(worker.device)

    @property
    def _lease_time(self) -> timedelta:
        return timedelta(seconds=self.settings.lease_seconds)
