"""What an operator may set, each from an environment variable `LEAKAUDIT_<NAME>`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from leakaudit.core.limits import GIB, Limits
from leakaudit.engine.runtime import usable_cores
from leakaudit.models.endpoint.allow import split_patterns

PREFIX = "LEAKAUDIT_"


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    data_dir: Path = Path("leakaudit-data")
    database_url: SecretStr | None = None
    storage_url: str | None = None
    retention_days: Annotated[float, Field(gt=0, le=36_500)] | None = None

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65_535)] = 8000
    root_path: str = ""
    with_worker: bool = True
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    api_key: SecretStr | None = None
    metrics_key: SecretStr | None = None
    endpoint_allow: Annotated[tuple[str, ...], NoDecode] = ()
    trust_models: bool = False

    cores: PositiveInt = Field(default_factory=usable_cores)
    concurrent_audits: PositiveInt = 4
    worker_timeout_seconds: Annotated[float, Field(ge=3)] = 30
    stop_seconds: Annotated[int, Field(ge=0)] = 5

    max_upload_bytes: PositiveInt = 8 * GIB
    max_request_bytes: PositiveInt = 4 * 2**20
    max_queued_audits: PositiveInt = 1000
    max_wait_seconds: PositiveFloat = 25

    @field_validator("endpoint_allow", mode="before")
    @classmethod
    def _split_at_commas(cls, value: object) -> object:
        return split_patterns(value) if isinstance(value, str) else value

    @field_validator("root_path")
    @classmethod
    def _one_leading_slash(cls, value: str) -> str:
        return f"/{value.strip('/')}".rstrip("/")

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, value: str) -> str:
        return value.lower()

    @field_validator("database_url")
    @classmethod
    def _postgres(cls, value: SecretStr | None) -> SecretStr | None:
        if value and not value.get_secret_value().startswith("postgres"):
            raise ValueError("give a postgresql:// URL, or leave it unset for SQLite")
        return value

    @property
    def limits(self) -> Limits:
        """Without the secrets, so that they may be sent to a sandbox."""
        return Limits.model_validate(self.model_dump(include=set(Limits.model_fields)))
