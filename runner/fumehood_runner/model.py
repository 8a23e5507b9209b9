"""Which model a job may use, and where its key is kept while the job lasts."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from .errors import InvalidInput
from .home import write_private
from .model_variables import ANTHROPIC
from .settings import ModelChoice, ModelSettings

NO_MODEL = (
    "No model is set. Set FUMEHOOD_MODEL, FUMEHOOD_MODEL_KEY and, for a provider other than Anthropic, "
    "FUMEHOOD_MODEL_URL; or set them under model in the controller's settings.yaml."
)


@dataclass(frozen=True)
class Model:
    # Empty where only the provider is known, which is enough to list its models.
    name: str
    # Without the closing /v1.
    url: str
    key: str = field(repr=False)


def choose_model(settings: ModelSettings, caller: ModelChoice | None) -> Model | None:
    """The operator's key goes to the operator's URL and nowhere else."""
    if caller and not settings.from_callers:
        raise InvalidInput(
            "This controller uses only its own model (model.from_callers). Unset FUMEHOOD_MODEL* and REVIEW_*."
        )
    provider = caller if caller and (caller.url or caller.key) else settings
    name = (caller and caller.name) or settings.name or ""
    if not provider.url and not provider.key:
        if name:
            raise InvalidInput(f"The model {name} has no key or URL. Set FUMEHOOD_MODEL_KEY or FUMEHOOD_MODEL_URL.")
        return None
    # A caller who gives only a key has the operator's provider in mind.
    url = (provider.url or settings.url or ANTHROPIC).rstrip("/").removesuffix("/v1/messages").removesuffix("/v1")
    return Model(name, url, provider.key.get_secret_value() if provider.key else "")


class CallerKeys:
    """A caller's key stays out of the database, and is erased when the job ends."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, job_id: str, key: str) -> None:
        write_private(self._folder / job_id, key.encode())

    def get(self, job_id: str) -> str | None:
        with suppress(FileNotFoundError):
            return (self._folder / job_id).read_text("utf-8")
        return None

    def erase(self, job_id: str) -> None:
        (self._folder / job_id).unlink(missing_ok=True)

    def keep_only(self, job_ids: set[str]) -> None:
        for path in self._folder.glob("*"):
            if path.name not in job_ids:
                path.unlink()


class StoredModel:
    """The controller's own model: the one saved from the page if there is one, and else the operator's."""

    def __init__(self, path: Path, settings: ModelSettings) -> None:
        self._path = path
        self._settings = settings

    @property
    def is_saved(self) -> bool:
        return self._path.exists()

    @property
    def current(self) -> ModelSettings:
        with suppress(FileNotFoundError):
            return self._settings.model_copy(update=dict(ModelChoice.model_validate_json(self._path.read_bytes())))
        return self._settings

    def save(self, choice: ModelChoice) -> None:
        before = self.current
        key = choice.key or (before.key if choice.url == before.url else None)
        # Refuses a model that no job could use.
        choose_model(self._settings.model_copy(update=dict(choice) | {"key": key}), None)
        write_private(self._path, json.dumps(choice.model_dump() | {"key": key and key.get_secret_value()}).encode())

    def reset(self) -> None:
        self._path.unlink(missing_ok=True)
