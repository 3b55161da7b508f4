"""A home's settings. Flags override SONA_* variables, which override `sona.toml`."""

import os
import re
import tomllib
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)

from sona_assets.errors import SonaError
from sona_assets.text.normalization import decode_bytes

# A component's name is used in asset keys and file names.
NAME_PATTERN = r"^[A-Za-z][A-Za-z0-9_]{0,59}$"
ComponentName = Annotated[str, Field(pattern=NAME_PATTERN)]
ImportReference = Annotated[str, Field(pattern=r"^[\w.]+:[\w.]+$")]
_LOOPBACK_URL_PATTERN = re.compile(r"(?i)https?://(?:localhost|127(?:\.\d+){3}|\[::1\])(?::\d+)?(?:[/?]|$)")


class PluginConfig(BaseModel):
    """The configuration of a plugin feature set or model, or overrides for a built-in one."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    description: str | None = None
    params: dict[str, Any] = {}
    search: dict[str, Annotated[list[Any], Field(min_length=1)]] | None = None


class FeaturePluginConfig(PluginConfig):
    transformer: ImportReference | None = None


class ModelPluginConfig(PluginConfig):
    estimator: ImportReference | None = None


class ThreadConfig(BaseModel):
    """A user's thread. A rule in `include` or `exclude` is a phrase, or several that "+" joins."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    include: list[str] = []
    exclude: list[str] = []
    merge: list[str] = []
    split_from: str | None = None

    @model_validator(mode="before")
    @classmethod
    def check_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            raise ValueError('write a table such as [threads."Its title"], with include = ["a phrase"]')
        if unknown_keys := [key for key in table if key not in cls.model_fields]:
            raise ValueError(f"{unknown_keys[0]!r} is not one of {', '.join(cls.model_fields)}")
        return table

    @model_validator(mode="after")
    def check_rules(self) -> Self:
        if self.split_from and not self.include:
            raise ValueError("split_from needs include, which selects the sentences to move")
        if not (self.include or self.exclude or self.merge):
            raise ValueError("give include, exclude or merge")
        for rule in self.include + self.exclude:
            if not all(re.search(r"[^\W_]", phrase) for phrase in rule.split("+")):
                raise ValueError(f"the rule {rule!r} has a phrase without words")
        return self


class Settings(BaseModel):
    """The validated settings. docs/reference.md documents each field."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    title: str | None = None
    speakers: list[str] = []
    aliases: dict[str, str] = {}
    include_single_speech_speakers: bool = False
    topics: dict[str, list[str]] = {}
    threads: dict[str, ThreadConfig] = {}
    n_topics: Annotated[int, Field(ge=2, le=200)] | None = None
    stop_words: list[str] = []
    embedding_model: str = "minishlab/potion-base-8M"

    features: dict[ComponentName, FeaturePluginConfig] = {}
    models: dict[ComponentName, ModelPluginConfig] = {}
    grid: str = "default"
    grids: dict[str, list[str]] = {}
    finalists: NonNegativeInt | Literal["all"] | None = None
    seed: NonNegativeInt = 0
    workers: PositiveInt | None = None
    scheduler: str | None = None

    offline: bool = False
    fetch: bool | None = None
    archive_url: str = "https://raw.githubusercontent.com"
    site_url: str = "https://www.gov.za"
    listing_path: str = "/state-nation-address"
    feed_path: str = "/speeches-feed"
    known_addresses: str | None = None
    other_listings: list[str] | None = None
    other_urls: dict[date, list[str]] = {}
    pause_seconds: float = Field(default=2, ge=0)
    watch_months: list[int] = [2, 5, 6, 7]
    watch_minutes: float = Field(default=180, ge=0)
    reports_url: str | None = None
    webhook_url: str | None = None
    webhook_format: Literal["json", "discord", "teams"] | None = None

    @property
    def can_post_alerts(self) -> bool:
        """Whether `webhook_url` is set and may be requested. When `offline`, it must be a loopback URL."""
        is_loopback = bool(_LOOPBACK_URL_PATTERN.match(self.webhook_url or ""))
        return bool(self.webhook_url) and (is_loopback or not self.offline)

    @property
    def cache_key_fields(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"offline", "workers", "scheduler"})


def load_settings(home: Path | None, **flags: Any) -> Settings:
    file = home and home / "sona.toml"
    variables = {name: os.environ.get(f"SONA_{name.upper()}") for name in Settings.model_fields}
    overrides = {
        name: value
        for source in (variables, flags)
        for name, value in source.items()
        if value is not None and (value != "" or name == "embedding_model")
    }
    try:
        stored = tomllib.loads(decode_bytes(file.read_bytes())) if file and file.exists() else {}
        return Settings.model_validate(stored | overrides)
    except tomllib.TOMLDecodeError as error:
        raise SonaError(f"{file} is not valid TOML: {error}") from error
    except ValidationError as error:
        first_error = error.errors()[0]
        message = (
            "there is no such setting"
            if first_error["type"] == "extra_forbidden"
            else first_error["msg"].removeprefix("Value error, ")
        )
        if first_error["type"] == "string_pattern_mismatch":
            message = (
                "use letters, digits and _" if "[key]" in first_error["loc"] else "write it as module:name"
            )
        location = first_error["loc"][
            : 3 if first_error["loc"][0] in ("features", "models", "threads") else 1
        ]
        name = ".".join(str(part) for part in location if part != "[key]")
        raise SonaError(f"Check the setting {name!r} in {file}: {message}.") from error
