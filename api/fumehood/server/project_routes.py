"""Routes for stored projects, and for the settings of every run."""

from fastapi import APIRouter

from fumehood_runner.errors import InvalidInput
from fumehood_runner.fix.projects import Projects
from fumehood_runner.fix.requests import FixSettings, Project, ShownSettings


def project_routes(projects: Projects) -> APIRouter:
    router = APIRouter(tags=["fix"])

    @router.get("/fix-projects")
    def list_projects() -> list[Project]:
        return projects.listed()

    @router.get("/fix-projects/{name}")
    def get_project(name: str) -> Project:
        return projects.get(name)

    @router.put("/fix-projects/{name}")
    def put_project(name: str, project: Project) -> Project:
        """Add a project, or replace the whole of one. Needs the scope `approve`."""
        if project.name != name:
            raise InvalidInput(f"The project is named {project.name!r}, so put it at /v1/fix-projects/{project.name}.")
        projects.save(project)
        return project

    @router.delete("/fix-projects/{name}", status_code=204)
    def delete_project(name: str) -> None:
        """Its runs stay."""
        projects.remove(name)

    @router.get("/settings/fix")
    def get_fix_settings() -> ShownSettings:
        """What is stored, and each stage's built-in prompt and timeout."""
        return projects.shown()

    @router.put("/settings/fix")
    def put_fix_settings(settings: FixSettings) -> ShownSettings:
        """Replaces them all. A stage's setting takes effect with its next job."""
        projects.save_settings(settings)
        return projects.shown()

    return router
