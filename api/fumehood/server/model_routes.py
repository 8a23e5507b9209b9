"""Routes about the model that reviews."""

from fastapi import APIRouter, Request
from pydantic import BaseModel

from fumehood_runner.controller import Controller
from fumehood_runner.errors import InvalidInput
from fumehood_runner.model import NO_MODEL
from fumehood_runner.settings import ModelChoice

from .access import local_only


class ShownModel(BaseModel):
    name: str | None
    url: str | None
    has_key: bool
    saved: bool
    """Whether it was set through this route, in place of settings.yaml and the controller's variables."""


def model_routes(controller: Controller) -> APIRouter:
    router, stored = APIRouter(tags=["model"]), controller.model

    @router.post("/models")
    def list_models(request: Request, model: ModelChoice | None = None) -> list[str]:
        """The models that the provider offers."""
        if not (provider := controller.provider(local_only(request, model))):
            raise InvalidInput(NO_MODEL)
        return provider.list_models()

    @router.get("/settings/model")
    def get_model() -> ShownModel:
        """The controller's own model. The key is never returned."""
        now = stored.current
        return ShownModel(name=now.name, url=now.url, has_key=bool(now.key), saved=stored.is_saved)

    @router.put("/settings/model")
    def set_model(choice: ModelChoice) -> ShownModel:
        """With no key, the last one is kept if the URL is the same."""
        stored.save(choice)
        return get_model()

    @router.delete("/settings/model")
    def reset_model() -> ShownModel:
        """Go back to settings.yaml and the controller's variables."""
        stored.reset()
        return get_model()

    return router
