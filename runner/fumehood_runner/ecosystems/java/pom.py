"""Reads a pom.xml as data."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from posixpath import dirname, join, normpath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ...results import EditKind
from ...snapshots.store import Snapshot

_MAX_DEPTH = 60
_REFERENCE = re.compile(r"[$@]\{([^{}]{1,200})\}")
# Maven knows HTML's entities, and XML does not.
_FOREIGN_ENTITY = re.compile(r"&(?!(?:lt|gt|amp|quot|apos);|#)[^\s&;<]+;")
_TEST_PLUGIN = re.compile(r"surefire|failsafe|scalatest")
_TEST_PROPERTY = re.compile(
    r"(?!.*[vV]ersion\Z)(?:skip(?:Tests|ITs|Exec)|(?:maven|it)\.test.*|test|testFailureIgnore|(?:surefire|failsafe)\..*"
    r"|(?:excludedG|g)roups|argLine|(?:in|ex)cludeJUnit5Engines)"
)
_TEST_ELEMENTS = ("testSourceDirectory", "testOutputDirectory", "testIncludes", "testExcludes")
_DEPENDENCY_ELEMENTS = ("dependency", "repository", "pluginRepository", "extension", "annotationProcessorPaths")


class Pom:
    def __init__(self, snapshot: Snapshot, path: str) -> None:
        self.path = path
        self.text = snapshot.text(path)
        self._snapshot = snapshot
        # Maven reports a malformed pom better than Fumehood could.
        self.malformed = False
        try:
            self._root = ElementTree.fromstring(_FOREIGN_ENTITY.sub("?", self.text.strip()) or "<project/>")
            _check_depth(self._root)
        except (ElementTree.ParseError, ValueError):
            self._root, self.malformed = Element("project"), True
        for element in self._root.iter():
            element.tag = element.tag.rpartition("}")[2]

    @cached_property
    def properties(self) -> dict[str, str]:
        return {each.tag: _text(each) for each in self._root.iterfind("properties/*")}

    def values(self, *paths: str) -> list[str]:
        return [_text(each) for path in paths for each in self._root.iterfind(path)]

    def modules(self) -> list[str]:
        return self._poms(self.values("modules/module", "profiles/profile/modules/module"))

    def parents(self) -> list[str]:
        return self._poms(self.values("parent/relativePath") or [".."]) if self.values("parent") else []

    def steering(self) -> dict[EditKind, object]:
        if self.malformed:
            return {"tests": self.text, "dependencies": self.text}
        tests = list(_test_settings(self._root))
        for profile in self._root.iterfind("profiles/profile"):
            tests += profile.findall("activation") if any(True for _ in _test_settings(profile)) else []
        dependencies = [each for name in _DEPENDENCY_ELEMENTS for each in self._root.iter(name)]
        dependencies += self._root.findall(".//plugin/artifactId") + self._root.findall(".//plugin/version")
        # A parent in the repository has its own pom to show, and its version moves with each release.
        dependencies += [] if self.parents() else self._root.findall("parent")
        versions = [each for each in self._root.iterfind("properties/*") if each.tag.lower().endswith("version")]
        return {"tests": self._content(tests), "dependencies": self._content(dependencies + versions)}

    def _content(self, elements: Iterable[Element]) -> object:
        """What the elements say, with the properties that they use, whatever the layout and comments."""
        said = [(each.tag, _text(each), each.attrib) for each in dict.fromkeys(_within(elements))]
        used = {name for _, text, _ in said for name in _REFERENCE.findall(text)}
        values = [(each.tag, _text(each)) for each in self._root.iterfind(".//properties/*") if each.tag in used]
        return (said, values) if said else None

    def _poms(self, names: Iterable[str]) -> list[str]:
        places = [normpath(join(dirname(self.path), name.replace("\\", "/"))) for name in names if name]
        paths = (place if place in self._snapshot else normpath(join(place, "pom.xml")) for place in places)
        return [path for path in paths if path in self._snapshot]


def expand(text: str, properties: dict[str, str]) -> str:
    for _ in range(4):
        text = _REFERENCE.sub(lambda found: properties.get(found[1], found[0])[:200], text[:200])
    return text


def _check_depth(root: Element) -> None:
    level = [root]
    for _ in range(_MAX_DEPTH):
        level = [child for each in level for child in each]
    if level:
        raise ValueError("it nests too deeply")


def _test_settings(root: Element) -> Iterator[Element]:
    for plugin in root.iter("plugin"):
        name = plugin.findtext("artifactId", "")
        if _TEST_PLUGIN.search(name):
            yield from (each for each in plugin if each.tag in ("configuration", "executions"))
        elif name.strip() == "maven-compiler-plugin":
            yield from plugin.findall("configuration/skip")
            yield from (each for each in plugin.iterfind("executions/*") if "testCompile" in "".join(each.itertext()))
    yield from (each for name in _TEST_ELEMENTS for each in root.iter(name))
    yield from (each for each in root.iterfind(".//properties/*") if _TEST_PROPERTY.fullmatch(each.tag))


def _within(elements: Iterable[Element]) -> Iterator[Element]:
    """Each element and all below it. One inside another is walked once."""
    seen: set[Element] = set()
    for element in elements:
        if element not in seen:
            seen.update(below := list(element.iter()))
            yield from below


def _text(element: Element) -> str:
    return (element.text or "").strip()
