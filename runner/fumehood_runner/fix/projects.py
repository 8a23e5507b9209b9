"""Stored projects, and the settings that apply to every run."""

from ..database import Database
from ..errors import InvalidInput, NotFound
from ..settings import Limits
from .model import TITLES, StageId
from .prompts import BRIEFS
from .requests import Choices, FixSettings, NewRun, Project, ShownSettings, StageDefault, StageSetting

# No project can have this name.
_SETTINGS = ""


class Projects:
    def __init__(self, database: Database, limits: Limits) -> None:
        self._database = database
        self._limits = limits

    @property
    def settings(self) -> FixSettings:
        return FixSettings.model_validate_json(self._stored(_SETTINGS) or "{}")

    def shown(self) -> ShownSettings:
        """What is stored, and each stage's built-in prompt and timeout."""
        defaults = [
            StageDefault(stage=stage, title=title, prompt=BRIEFS[stage].role, timeout=BRIEFS[stage].timeout)
            if stage in BRIEFS
            else StageDefault(stage=stage, title=title)
            for stage, (title, _) in TITLES.items()
        ]
        return ShownSettings(settings=self.settings, defaults=defaults)

    def save_settings(self, settings: FixSettings) -> None:
        self._save(_SETTINGS, settings)

    def listed(self) -> list[Project]:
        rows = self._database.rows("SELECT record FROM fix_projects WHERE name != ? ORDER BY name", _SETTINGS)
        return [Project.model_validate_json(record) for (record,) in rows]

    def get(self, name: str) -> Project:
        if not name or not (record := self._stored(name)):
            raise NotFound(f"There is no project {name[:100]!r}. `fumehood fix project list` lists them.")
        return Project.model_validate_json(record)

    def save(self, project: Project) -> None:
        self._save(project.name, project)

    def remove(self, name: str) -> None:
        """Its runs stay."""
        self._database.rows("DELETE FROM fix_projects WHERE name = ?", self.get(name).name)

    def stored_choices(self, project: str | None) -> Choices:
        """What applies to a run that chooses nothing."""
        general = Choices(publish="none", **self.settings.model_dump(exclude={"stages"}))
        return _over(general, self.get(project)) if project else general

    def resolve(self, asked: NewRun) -> Choices:
        return _over(self.stored_choices(asked.project), asked)

    def for_stage(self, project: str | None, stage: StageId) -> StageSetting:
        """Read afresh for each job, so that a change takes effect in a run that is under way."""
        layers = [self.settings.stages]
        if project and (record := self._stored(project)):
            layers.append(Project.model_validate_json(record).stages)
        given = [layer[stage].model_dump(exclude_none=True) for layer in layers if stage in layer]
        return StageSetting(**{name: value for each in given for name, value in each.items()})

    def _stored(self, name: str) -> str | None:
        record: str | None = self._database.value("SELECT record FROM fix_projects WHERE name = ?", name)
        return record

    def _save(self, name: str, value: FixSettings | Project) -> None:
        for stage, setting in value.stages.items():
            if stage not in BRIEFS and (setting.prompt or setting.model):
                raise InvalidInput(f"{stage} asks no model, so it has no prompt or model. Leave them out.")
            if (setting.timeout or 0) > (most := self._limits.timeout):
                raise InvalidInput(f"The timeout of {stage} may be {most:g} seconds at most (limits.timeout).")
        self._database.rows("INSERT OR REPLACE INTO fix_projects VALUES (?, ?)", name, value.model_dump_json())


def _over(lower: Choices, upper: Choices) -> Choices:
    given = {name: getattr(upper, name) for name in Choices.model_fields}
    return lower.model_copy(update={name: value for name, value in given.items() if value is not None})
