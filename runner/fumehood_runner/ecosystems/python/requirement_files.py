"""Flattens pip's requirement files. Options that name an index are dropped: the operator chooses registries."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from posixpath import dirname, join, normpath

from ...errors import SetupFailed
from ...snapshots.store import Snapshot
from ...text import as_text

_OPTION = re.compile(r"(--[a-z-]+|-[a-z])[=\s]*(.*)")
_LOCAL = re.compile(
    r"(?:[\w.-]+(?P<named>\[.*\])?\s*@\s*(?=file:|\.))?(?:file:)?(?P<path>[^\[\s;#]+)(?P<extras>\[.*?\])?"
)
_MAX_FILES = 200
ARCHIVES = (".whl", ".tar.gz", ".zip")


@dataclass
class Wanted:
    requirements: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    # Folders in the repository, with the extras asked of each.
    folders: list[tuple[str, list[str]]] = field(default_factory=list)
    # Packages that the repository holds as files.
    archives: list[str] = field(default_factory=list)


class RequirementReader:
    def __init__(self, snapshot: Snapshot, folder: str, wanted: Wanted) -> None:
        self._snapshot = snapshot
        self._folder = folder
        self._wanted = wanted
        self._seen: set[tuple[str, bool]] = set()

    def read(self, path: str, *, constrains: bool = False) -> None:
        if (path, constrains) in self._seen:
            return
        if len(self._seen) >= _MAX_FILES:
            raise SetupFailed(f"The requirements take over {_MAX_FILES} files. Merge some, or set test.setup.")
        self._seen.add((path, constrains))
        if (content := self._snapshot.read(path)) is None:
            raise SetupFailed(f"The requirement file {path[:200]} is not in the project, or is ignored. Add it.")
        self.add(re.sub(r"\\\r?\n", " ", as_text(content)).splitlines(), dirname(path), constrains=constrains)

    def add(self, lines: Iterable[str], beside: str, *, constrains: bool = False) -> None:
        for written in lines:
            line = re.split(r"(?:^|\s)#|\s--(?:hash|config-settings|global-option)", written)[0].strip()
            option = _OPTION.fullmatch(line)
            name, value = (option[1], option[2]) if option else ("", line)
            if name in ("-r", "--requirement", "-c", "--constraint") and "://" not in value:
                path = normpath(join(beside, value.replace("\\", "/")))
                self.read(path, constrains=constrains or name.lstrip("-")[0] == "c")
            elif value and name in ("", "-e", "--editable"):
                self._requirement(value, constrains)

    def _requirement(self, line: str, constrains: bool) -> None:
        local = _LOCAL.match(line.replace("\\", "/"))
        path = local["path"] if local else ""
        if not local or "://" in path or not (path.startswith(".") or "/" in path or path.endswith(ARCHIVES)):
            (self._wanted.constraints if constrains else self._wanted.requirements).append(line)
        elif path.endswith(ARCHIVES):
            self._wanted.archives.append(normpath(join(self._folder, path)))
        elif not constrains:
            extras = re.findall(r"[\w.-]+", local["extras"] or local["named"] or "")
            self._wanted.folders.append((normpath(join(self._folder, path)), extras))
