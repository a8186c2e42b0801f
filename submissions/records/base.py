from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, protected_namespaces=())


def now() -> datetime:
    return datetime.now(UTC)
