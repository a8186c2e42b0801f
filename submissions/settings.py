"""Settings, from flags, then `PREFBOARD_*` variables, then `prefboard.toml` in the working folder."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, InitSettingsSource, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from submissions.errors import InputError
from submissions.space import needs_sign_in

SETTINGS_FILE = Path("prefboard.toml")
COMMITS_PER_LEASE = 3
USUAL_CPU_BILLIONS = 2
# Far past any use, and short of where a timer, a size in bytes or a stored number overflows.
_MOST = 10**9
_LONGEST_SECONDS = 10**6


def is_on_hub(location: str) -> bool:
    return location.lower().startswith("hf://")


def _usual_lease(earlier: dict[str, Any]) -> float:
    """On the Hub a lease is renewed only by a commit, and must outlast a few that fail."""
    on_hub = is_on_hub(earlier.get("store", ""))
    return COMMITS_PER_LEASE * earlier.get("hub_commit_seconds", 0) if on_hub else 60


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PREFBOARD_",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
    )

    store: str = Field(default="prefboard-store", min_length=1)
    private_store: str | None = None
    public: bool | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=7860, ge=1, le=65535)
    public_url: str | None = None
    fetch_official: bool = True
    github_url: str = "https://raw.githubusercontent.com"
    starter: bool = True
    operators: Annotated[tuple[str, ...], NoDecode] = ()
    submissions_per_day: int = Field(default=5, ge=1)
    fresh_seed: str | None = Field(default=None, min_length=16, repr=False, exclude=True)
    log_format: Literal["text", "json"] = "text"
    hub_timeout_seconds: float = Field(default=15, gt=0, le=_LONGEST_SECONDS)
    hub_retry_seconds: float = Field(default=30, ge=0, le=_LONGEST_SECONDS)
    hub_commit_seconds: float = Field(default=600, gt=0, le=28800)
    hub_poll_seconds: float = Field(default=60, gt=0, le=_LONGEST_SECONDS)
    hub_mirror: str | None = None

    device: Literal["auto", "cpu", "cuda"] = "auto"
    engine: Literal["auto", "transformers", "vllm"] = "auto"
    tensor_parallel: int | None = Field(default=None, ge=1)
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    lease_seconds: float = Field(default_factory=_usual_lease, gt=0, le=86400)
    max_attempts: int = Field(default=3, ge=1)
    shard_items: int = Field(default=288, ge=1, le=_MOST)
    cpu_run_minutes: float = Field(default=30, gt=0, le=_MOST)
    methods_folder: str | None = None
    method_timeout_seconds: float = Field(default=120, gt=0, le=_LONGEST_SECONDS)

    server_concurrency: int = Field(default=8, ge=1, le=_MOST)
    server_timeout_seconds: float = Field(default=300, gt=0, le=_LONGEST_SECONDS)
    server_retries: int = Field(default=5, ge=0)
    server_crash_is_error: bool = False

    cpu_max_billions: float | None = Field(default=None, gt=0, le=_MOST)
    gpu_max_billions: float = Field(default=80, gt=0, le=_MOST)
    max_upload_megabytes: float = Field(default=50, gt=0, le=_MOST)
    max_data_megabytes: float = Field(default=1000, gt=0, le=_MOST)
    max_json_depth: int = Field(default=64, ge=1)

    @field_validator("operators", mode="before")
    @classmethod
    def _as_names(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("device", "engine", "dtype", "log_format", mode="before")
    @classmethod
    def _in_any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, _read_settings_file())

    @property
    def board_url(self) -> str:
        return (self.public_url or f"http://{self.host}:{self.port}").rstrip("/")

    @property
    def has_visitors(self) -> bool:
        """Whether a board may be seen by others than its operator, and so must keep private suites' items back."""
        if self.public is not None:
            return self.public
        return needs_sign_in() or self.public_url is not None or self.host not in ("127.0.0.1", "localhost", "::1")

    @property
    def commit_seconds(self) -> float:
        """How long a worker's writes wait for the Hub. A short lease shortens it."""
        return min(self.hub_commit_seconds, self.lease_seconds / COMMITS_PER_LEASE)

    def is_operator(self, user: str) -> bool:
        return user.casefold() in (name.casefold() for name in self.operators)

    def max_parameters(self, device: str) -> float:
        """With no limit set, a CPU that is fast enough takes more than this."""
        return 1e9 * (self.cpu_max_billions or USUAL_CPU_BILLIONS if device == "cpu" else self.gpu_max_billions)


def load_settings(**flags: Any) -> Settings:
    """Flags that are None are left to the environment and the file."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        problem = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"].lower()
        raise InputError(
            f"Setting '{name}': {problem}. Correct the flag, PREFBOARD_{name.upper()} or {SETTINGS_FILE}."
        ) from None


def _read_settings_file() -> dict[str, Any]:
    if not SETTINGS_FILE.is_file():
        return {}
    try:
        values = tomllib.loads(SETTINGS_FILE.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{SETTINGS_FILE} is not valid UTF-8 TOML: {error}.") from None
    except OSError as error:
        raise InputError(f"{SETTINGS_FILE} cannot be read: {error.strerror}.") from None
    return {name.lower(): value for name, value in values.items()}
