"""What a Python project's pyproject.toml declares, in standard form whichever tool it was written for."""

from dataclasses import dataclass, field
from posixpath import join, normpath

from packaging.utils import canonicalize_name
from poetry.core.factory import Factory

from ...errors import SetupFailed
from ..manifests import Table, items, string, strings, table


@dataclass
class Metadata:
    name: str
    requirements: list[str] = field(default_factory=list)
    extras: dict[str, list[str]] = field(default_factory=dict)


def static_metadata(pyproject: Table) -> Metadata | None:
    """None where only the build backend can tell."""
    project, poetry = table(pyproject, "project"), table(pyproject, "tool", "poetry")
    dynamic = {"dependencies", "optional-dependencies"} & set(strings(project, "dynamic"))
    if not poetry and (dynamic or not project):
        return None
    extras = table(project, "optional-dependencies")
    metadata = Metadata(
        canonicalize_name(string(project, "name") or string(poetry, "name")),
        strings(project, "dependencies"),
        {canonicalize_name(name): strings(extras, name) for name in extras},
    )
    if "dependencies" not in project:
        declared = table(poetry, "dependencies")
        optional = {name: value for name, value in declared.items() if _is_optional(value)}
        metadata.requirements = poetry_requirements({name: declared[name] for name in declared.keys() - optional})
        for extra in table(poetry, "extras"):
            names = set(map(canonicalize_name, strings(poetry, "extras", extra)))
            chosen = {name: value for name, value in optional.items() if canonicalize_name(name) in names}
            metadata.extras[canonicalize_name(extra)] = poetry_requirements(chosen)
    return metadata


def groups(pyproject: Table) -> dict[str, list[str]]:
    """Dependencies for development, by the name of their group."""
    tool = table(pyproject, "tool")
    standard: Table = {canonicalize_name(name): group for name, group in table(pyproject, "dependency-groups").items()}
    found = [
        *((name, _expand(standard, name)) for name in standard),
        ("dev", strings(tool, "uv", "dev-dependencies") + strings(tool, "rye", "dev-dependencies")),
        ("dev", poetry_requirements(table(tool, "poetry", "dev-dependencies"))),
        *((name, strings(group)) for name, group in table(tool, "pdm", "dev-dependencies").items()),
        *(
            (name, poetry_requirements(table(group, "dependencies")))
            for name, group in table(tool, "poetry", "group").items()
        ),
    ]
    merged: dict[str, list[str]] = {}
    for name, requirements in found:
        merged.setdefault(canonicalize_name(name), []).extend(requirements)
    return {name: requirements for name, requirements in merged.items() if requirements}


def local_sources(pyproject: Table, folder: str) -> dict[str, str | None]:
    """Packages that come from this repository: their folder, or None for a member of uv's workspace."""
    poetry = table(pyproject, "tool", "poetry")
    tables = [table(pyproject, "tool", "uv", "sources"), table(poetry, "dependencies")]
    tables += [
        table(poetry, "dev-dependencies"),
        *(table(group, "dependencies") for group in table(poetry, "group").values()),
    ]
    return {
        canonicalize_name(name): normpath(join(folder, string(source, "path"))) if "path" in source else None
        for sources in tables
        for name, source in sources.items()
        if string(source, "path") or table(source).get("workspace")
    }


def remote_sources(pyproject: Table) -> dict[str, str]:
    """Packages that uv takes from an address. A registry's package of the same name is not the same package."""
    found: dict[str, str] = {}
    for name, source in table(pyproject, "tool", "uv", "sources").items():
        if address := string(source, "git"):
            revision = string(source, "rev") or string(source, "tag") or string(source, "branch")
            folder = string(source, "subdirectory")
            address = f"git+{address}" + (revision and f"@{revision}") + (folder and f"#subdirectory={folder}")
        if address := address or string(source, "url"):
            found[canonicalize_name(name)] = address
    return found


def poetry_requirements(declared: Table) -> list[str]:
    return [
        _poetry_requirement(name, each)
        for name, value in sorted(declared.items())
        if name.lower() != "python"
        for each in (value if isinstance(value, list) else [value])
    ]


def _poetry_requirement(name: str, value: str | Table) -> str:
    # poetry-core would look for these on the controller's own disk.
    if isinstance(value, dict) and value.keys() & {"path", "file"}:
        return f"{name}[{','.join(strings(value, 'extras'))}]"
    try:
        return Factory.create_dependency(name, value).to_pep_508(with_extras=False)
    # Among them are the errors of a parser that poetry-core vendors.
    except Exception as error:
        raise SetupFailed(f"pyproject.toml has a dependency on {name[:80]} that cannot be read. Mend it.") from error


def _is_optional(value: object) -> bool:
    return any(table(each).get("optional") for each in items(value) or [value])


def _expand(standard: Table, start: str) -> list[str]:
    names, requirements = [start], []
    for name in names:
        requirements += strings(standard, name)
        included = {canonicalize_name(string(item, "include-group")) for item in items(standard, name)}
        names += sorted(included - {"", *names})
    return requirements
