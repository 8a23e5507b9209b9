"""The controller reads a change's manifests, lock files and configuration. Any content is read or refused by name."""

import json
import math
from contextlib import suppress
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from fumehood_runner.apidiff.importers import import_endpoints
from fumehood_runner.cache import key_of
from fumehood_runner.config import Config
from fumehood_runner.ecosystems import ECOSYSTEMS
from fumehood_runner.ecosystems.discovery import tested_projects as projects_in
from fumehood_runner.ecosystems.java.pom import Pom
from fumehood_runner.ecosystems.manifests import read_toml
from fumehood_runner.ecosystems.python import PythonProject
from fumehood_runner.ecosystems.python.declared import Metadata, static_metadata
from fumehood_runner.ecosystems.python.needs import find_needs
from fumehood_runner.engines.base import Environment
from fumehood_runner.errors import FumehoodError, InvalidInput
from fumehood_runner.yaml_model import load_model
from support.fuzzing import JUNK, damaged, examples, misshapen, peak_of
from support.snapshots import snapshot_of

PYPROJECT = {
    "project": {
        "name": "app",
        "requires-python": ">=3.10",
        "dependencies": ["tiny>=1", "lib[extra]", "far"],
        "optional-dependencies": {"test": ["pytest"]},
    },
    "dependency-groups": {"dev": [{"include-group": "lint"}], "lint": ["ruff"]},
    "tool": {
        "uv": {"sources": {"lib": {"path": "lib"}, "far": {"git": "https://git.invalid/far", "tag": "1"}}},
        "pytest": {"ini_options": {"addopts": "-q"}},
    },
}
POETRY = {
    "name": "app",
    "dependencies": {
        "python": "^3.11",
        "tiny": {"version": "^1", "optional": True, "extras": ["x"], "python": "<3.13", "markers": "os_name == 'a'"},
        "two": [{"version": "~1", "platform": "linux"}, {"git": "https://git.invalid/two.git", "rev": "1"}],
        "lib": {"path": "lib"},
    },
    "extras": {"test": ["tiny"]},
    "group": {"dev": {"dependencies": {"pytest": "*"}}},
}
LOCKED = [{"name": "tiny", "version": each, "resolution-markers": ["os_name == 'a'"]} for each in ("1.0", "2.0")]
PACKAGE = {
    "scripts": {"test": "npm run unit:*", "unit:a": "jest", "prepare": "tsc"},
    "engines": {"node": ">=18 <23"},
    "volta": {"node": "x"},
    "packageManager": "yarn@4.1.0",
    "workspaces": ["lib"],
    "dependencies": {"tiny": "^1", "lib": "file:lib"},
}
POM = """<project xmlns="urn:pom">
<parent><relativePath>lib</relativePath></parent><modules><module>lib</module></modules>
<properties><java.version>${v}</java.version><v>17</v><skipTests>false</skipTests></properties>
<repositories><repository><url>file://${basedir}/lib</url></repository></repositories>
<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><configuration/></plugin>
</plugins></build></project>"""
PROJECTS = {
    "uv": {"pyproject.toml": PYPROJECT, "uv.lock": {"package": LOCKED}},
    "poetry": {"pyproject.toml": {"tool": {"poetry": POETRY}}, "poetry.lock": {"package": LOCKED}},
    "pipenv": {
        "Pipfile": {"packages": {"tiny": {"version": "*", "extras": ["x"]}, "lib": {"path": "./lib"}}},
        "Pipfile.lock": {"default": {"tiny": {"version": "==1.0"}}},
    },
    "pip": {
        "requirements.txt": "-r more.txt\n-c more.txt\n-e ./lib[extra]\ntiny==1 \\\n --hash=a # why\n./a.whl\n",
        "more.txt": "two>=1; os_name == 'a'\n-r requirements.txt",
        "tox.ini": "[testenv]\ndeps =\n  -r{toxinidir}/more.txt\nextras = test\n[pytest]\naddopts = -q",
        "setup.cfg": "[options]\npython_requires = >=3.9,!=3.12.*\n",
        ".python-version": "3.7",
    },
    "yarn": {"package.json": PACKAGE, ".yarnrc.yml": {"nodeLinker": "pnp", "plugins": [{"path": "a"}]}},
    "locked yarn": {"package.json": {"scripts": {"test": "jest"}}, "yarn.lock": "__metadata:\n  version: 8"},
    "pnpm": {
        "package.json": {"scripts": {"test": "node --test"}},
        "pnpm-workspace.yaml": {"packages": ["*", "!no"]},
        "pnpm-lock.yaml": "lockfileVersion: '6.0'",
        ".npmrc": "node-options=--x",
        ".nvmrc": "lts/iron",
    },
    "maven": {"pom.xml": POM, ".java-version": "17", ".mvn/jvm.config": "--add-opens"},
    "gradle": {
        "build.gradle": "/* a */ java { toolchain { JavaLanguageVersion.of(17) } }\ntest { exclude '$rootDir/lib' }",
        "settings.gradle": "includeBuild 'lib'",
        "gradle.properties": "org.gradle.jvmargs=-Xmx1g \\\n -Da\nlibVersion=1",
        "gradle/wrapper/gradle-wrapper.properties": "distributionUrl=gradle-8.5-bin.zip",
    },
    "go": {
        "go.mod": 'module a\ngo 1.24\nrequire (\n\t"b" v1\n\tc v1 // indirect\n)\nreplace b => ./lib\nignore x',
        "go.work": "use (\n\t.\n\t./lib\n)",
        ".go-version": "1.25",
    },
}
SOURCES = {
    **dict.fromkeys(["tests/test_a.py", "src/test/java/ATest.java", "a_test.go", "lib/pom.xml"], ""),
    "lib/pyproject.toml": '[project]\nname = "lib"',
    "lib/package.json": '{"bin": {"a": "a.js"}}',
}
SYNTAX = [b"\n", b"(", b")", b'"', b"[", b"../", b"&a;", b"\\ud83d", b"*a", b"!!bool ", b"? ", b"[" * 600, b"\xd9\xa3"]


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_toml(key)} = {as_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return "1979-05-27" if value is None else json.dumps(value)


def written(name, content):
    if name.endswith((".json", "Pipfile.lock")):
        return json.dumps(content).encode()
    if isinstance(content, str):
        return content.encode(errors="replace")
    if name.endswith((".yml", ".yaml")):
        return yaml.safe_dump(content).encode()
    pairs = content.items() if isinstance(content, dict) else [("a", content)]
    return "\n".join(f"{as_toml(key)} = {as_toml(value)}" for key, value in pairs).encode()


def read_project(files):
    """Does all that the controller does with the files before a sandbox starts. Returns what would be installed."""
    snapshot, installs = snapshot_of(SOURCES | files), []

    def install(recipe):
        assert key_of(recipe) and not any(path.startswith(("/", "../")) for path in (*recipe.tree, *recipe.files))
        installs.append(recipe.script)
        return Environment("volume", recipe.path)

    def package(folder):
        pyproject = read_toml(snapshot, f"{folder}/pyproject.toml")
        return SimpleNamespace(pyproject=pyproject, metadata=static_metadata(pyproject) or Metadata(""))

    for kind in ECOSYSTEMS:
        for path in files:
            kind.steering(snapshot, path)
    task = SimpleNamespace(install=install, base=snapshot, config=Config(), request=SimpleNamespace(command=None))
    for project in projects_in(snapshot):
        installs += project.toolchain()
        type(project).reporting(snapshot, project.folder, project.test_command([]).script)
        if isinstance(project, PythonProject):
            # Its install asks the build backend, in a sandbox.
            needs = find_needs(project, package)
            assert key_of(needs.requirements, needs.constraints)
            installs += needs.requirements + needs.constraints
        else:
            project.install(task, "image")
    return installs


def files_of(name):
    return {path: written(path, content) for path, content in PROJECTS[name].items()}


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("uv", "tiny==2.0 ; (os_name == 'a')"),
        ("poetry", 'two (>=1,<2) ; sys_platform == "linux"'),
        ("pipenv", "tiny==1.0"),
        ("pip", "python=3.13"),
        ("yarn", "nodejs=22"),
        ("pnpm", "nodejs=20"),
        ("maven", "openjdk=17"),
        ("gradle", "gradle=8"),
        ("go", "go=1.25"),
    ],
)
def test_the_undamaged_projects_are_understood(name, wanted):
    assert wanted in read_project(files_of(name))


@st.composite
def broken_projects(draw):
    files = files_of(name := draw(st.sampled_from(list(PROJECTS))))
    content = PROJECTS[name][path := draw(st.sampled_from(list(files)))]
    if isinstance(content, str) or not draw(st.integers(0, 3)):
        return files | {path: draw(damaged(files[path], SYNTAX))}
    return files | {path: written(path, draw(misshapen(content)))}


@examples(600)
@given(broken_projects())
def test_a_manifest_with_any_content_is_read_or_refused(files):
    try:
        read_project(files)
    except FumehoodError as error:
        assert str(error).encode()


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 22))
MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 22))


@pytest.mark.parametrize(
    ("name", "path", "content"),
    [
        ("yarn", ".yarnrc.yml", ALIASES),
        ("yarn", ".yarnrc.yml", "a: &a [*a]"),
        ("pnpm", "pnpm-workspace.yaml", MERGES),
        ("uv", "uv.lock", "a" + ".a" * 2500 + " = 1"),
        ("uv", "uv.lock", "a" + " . 'a'" * 2500 + " = 1"),
    ],
    ids=["aliases", "a loop", "merge keys", "a dotted key", "a quoted key"],
)
def test_a_small_manifest_cannot_fill_memory(name, path, content):
    def read():
        with pytest.raises(FumehoodError, match=f"{path} cannot be read"):
            read_project(files_of(name) | {path: content})

    assert peak_of(read)[1] < 4 << 20


def test_too_long_a_chain_of_requirement_files_is_refused_and_not_cut():
    chain = {f"{number}.txt": f"-r {number + 1}.txt" for number in range(1, 200)}
    with pytest.raises(FumehoodError, match="over 200 files"):
        read_project(chain | {"requirements.txt": "-r 1.txt", "200.txt": "tiny"})


def test_a_slip_in_a_poetry_marker_is_named():
    with pytest.raises(FumehoodError, match="dependency on tiny that cannot be read"):
        read_project({"pyproject.toml": """[tool.poetry.dependencies]\ntiny = {version = "1", markers = "a = 'b'"}"""})


def test_half_of_a_surrogate_pair_is_replaced():
    lock = {"default": {"\ud83d": {"version": "==1"}, "😀\\ud83d": {"version": "==2"}}}
    assert {"\ufffd==1", "😀\\ud83d==2"} < set(read_project({"Pipfile": "", "Pipfile.lock": json.dumps(lock)}))


def test_a_poms_own_entities_are_never_expanded():
    pom = Pom(snapshot_of({"pom.xml": '<!DOCTYPE a [<!ENTITY e-1 "long">]><a><b>&e-1;&#65;&lt;</b></a>'}), "pom.xml")
    assert pom.values("b") == ["?A<"]


# A regular expression holds the whole controller while it runs. In quadratic time, none of these would end for hours.
@pytest.mark.parametrize(
    ("name", "path", "content"),
    [
        ("pnpm", ".nvmrc", "\n" * 3_000_000),
        ("pnpm", "package.json", {"scripts": {"test": "node " * 1_000_000}}),
        ("pnpm", "package.json", {"scripts": dict.fromkeys(["test", *(f"a{n}" for n in range(20_000))], "a*")}),
        ("pip", "setup.cfg", f"[options]\npython_requires = >={' ' * 3_000_000}3!"),
        ("locked yarn", "yarn.lock", "__metadata:\n  version: " + "9" * 5000),
        ("uv", "uv.lock", {"package": [{"name": "tiny", "version": "9" * 5000}]}),
    ],
    ids=["empty lines", "a long script", "scripts that call each other", "spaces", "a long number", "a long version"],
)
def test_a_long_manifest_is_read(name, path, content):
    assert read_project(files_of(name) | {path: content if isinstance(content, str) else written(path, content)})


CONFIG = {
    "test": {"command": ["a", "b"], "env": {"A": 3.10}, "toolchain": "python=3.12", "projects": ["a"], "timeout": 5},
    "services": {"db": {"port": 1, "packages": ["postgresql"], "command": "a", "writable": ["/a"]}},
    "apidiff": {
        "openapi": "/a",
        "ignore": ['$..a["b"][*]'],
        "endpoints": [{"name": "a", "path": "/{{a|1}}", "body": {"a": [1]}, "capture": {"a": "$.a"}}],
    },
    "policy": {"scan_fails_at": "error"},
    "report": {"markdown_path": "a/b.md"},
}
SCHEMA = {"properties": {"a": {"type": "array", "minItems": 2, "items": {"$ref": "#/s"}}, "n": {"type": "integer"}}}
OPERATION = {
    "parameters": [{"in": "path", "name": "id", "required": True, "schema": {"minLength": 9}}],
    "requestBody": {"content": {"application/json": {"schema": {"allOf": [{"$ref": "#/s"}]}}}},
}
REQUEST = {"method": "POST", "url": "http://app.invalid/a", "headers": [{"name": "a", "value": "b"}], "postData": {}}
IMPORTS = [
    {"openapi": "3", "servers": [{"url": "/v1"}], "paths": {"/a/{id}": {"post": OPERATION}}, "s": SCHEMA},
    {"log": {"entries": [{"request": REQUEST, "response": {"content": {"text": '{"token": "12345678"}'}}}]}},
]


@examples(150)
@given(misshapen(CONFIG, JUNK).map(lambda each: written(".yaml", each)) | damaged(written(".yaml", CONFIG), SYNTAX))
def test_a_configuration_with_any_content_is_read_or_refused(content):
    try:
        config = load_model(Config, content, "the file")
    except InvalidInput as error:
        assert str(error).encode().startswith(b"the file")
    else:
        assert key_of(config.model_dump_json())
        assert not any(path.startswith(("/", "../")) for path in (*(config.test.projects or ()), config.apidiff.folder))


@examples(150)
@given(
    st.sampled_from(IMPORTS).flatmap(misshapen).map(json.dumps)
    | damaged(written(".yaml", IMPORTS[0]), SYNTAX)
    | damaged(b"curl -X POST 'app.invalid/a?b' -H \"A: b\" -u a:b -d $'\\x41' --data-urlencode a=b \\\n -b a=b", SYNTAX)
)
def test_an_import_with_any_content_is_read_or_refused(content):
    with suppress(InvalidInput):
        for endpoint in import_endpoints(content, "the file"):
            assert endpoint.path.startswith(("/", "{{")) and endpoint.model_dump_json()


@examples(30)
@given(st.text(st.characters(min_codepoint=32, codec="utf-8")) | st.just("😀"))
def test_a_configuration_saved_as_json_keeps_its_text(text):
    assert load_model(Config, json.dumps({"review": {"instruction": text}}), "it").review.instruction == text


def test_aliases_cannot_fill_memory_in_a_configuration_or_an_import():
    with pytest.raises(InvalidInput, match="repeats too much"):
        import_endpoints(f"openapi: 3\n{ALIASES}basePath: *a21\npaths: {{/: {{get: }}}}", "the file")
    with pytest.raises(InvalidInput, match="repeats too much"):
        load_model(Config, f"apidiff: {{endpoints: [{{path: /, body: [&a {'a' * 100_000}{', *a' * 1000}]}}]}}", "it")
