"""Maven projects: what is detected, and real jobs."""

import pytest

from fumehood_runner.broker.mirrors import operator_mirrors
from fumehood_runner.ecosystems.discovery import tested_projects as find_projects
from fumehood_runner.ecosystems.java.maven import MavenProject, rehearsed_arguments
from support.java import PRICE, java_test, outcomes
from support.snapshots import edit_kinds, snapshot_of


def pom(name, inside=""):
    return (
        '<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>'
        f"<groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>{inside}</project>"
    )


def needs(coordinates):
    group, artifact, version = coordinates.split(":")
    inside = f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"
    return f"<dependencies><dependency>{inside}</dependency></dependencies>"


def surefire(configuration):
    plugin = f"<artifactId>maven-surefire-plugin</artifactId><configuration>{configuration}</configuration>"
    return f"<build><plugins><plugin>{plugin}</plugin></plugins></build>"


def properties(**values):
    inside = "".join(f"<{name}>{value}</{name}>" for name, value in values.items()).replace("_", ".")
    return f"<properties>{inside}</properties>"


PARENT = "<parent><groupId>shop</groupId><artifactId>all</artifactId><version>1</version></parent>"
UNLISTED = "<repositories><repository><id>own</id><url>https://own.invalid/m2</url></repository></repositories>"
SHOP = {
    "pom.xml": pom(
        "all",
        "<packaging>pom</packaging><modules><module>core</module><module>web</module></modules>"
        + properties(maven_compiler_release=21)
        + needs("org.junit.jupiter:junit-jupiter:5.11.4")
        + UNLISTED,
    ),
    "mvnw": b"#!/bin/sh\r\necho downloading; exit 1\r\n",
    "core/pom.xml": pom("core", PARENT),
    "core/src/main/java/Price.java": PRICE,
    "core/src/test/java/PriceTest.java": java_test(
        "PriceTest", "@Test void adds() { Assertions.assertEquals(3, Price.total()); } @Disabled @Test void later() {}"
    ),
    "core/src/test/resources/TEST-fixture.xml": '<testsuite><testcase name="fixture"/></testsuite>',
    "core/target/surefire-reports/TEST-Gone.xml": '<testsuite><testcase name="stale"/></testsuite>',
    "web/pom.xml": pom(
        "web", PARENT + needs("shop:core:1") + surefire("<rerunFailingTestsCount>1</rerunFailingTestsCount>")
    ),
    "web/src/test/java/PageTest.java": java_test(
        "PageTest", "static int runs; @Test void flaky() { Assertions.assertTrue(runs++ > 0 && Price.total() > 0); }"
    ),
}


@pytest.mark.parametrize(
    ("inside", "files", "version"),
    [
        ("", {}, 21),
        (properties(maven_compiler_source="1.8"), {}, 8),
        (properties(maven_compiler_source="${level}", level=11), {}, 11),
        (properties(maven_compiler_release=8), {}, 17),
        ("<name>S&oslash;ren</name>" + properties(java_version=22), {}, 25),
        (properties(java_version=8), {".sdkmanrc": "\ufeffjava=17.0.2-tem\r\n"}, 17),
        ("<unclosed>", {".java-version": "temurin64-11.0.2"}, 11),
    ],
)
def test_the_jdk_follows_the_project(inside, files, version):
    assert MavenProject(snapshot_of({"pom.xml": pom("a", inside), **files}), ".").toolchain()[0] == f"openjdk={version}"


def test_modules_belong_to_their_reactor_and_fixtures_to_nobody():
    others = ("tool", "core/src/it/case", "web/src/main/resources/archetype-resources")
    files = {f"{folder}/{name}": pom("x") for folder in others for name in ("pom.xml", "src/test/java/T.java")}
    found = find_projects(snapshot_of(SHOP | files | {"build.gradle": ""}))
    assert [(each.folder, each.ecosystem) for each in found] == [(".", "maven"), ("tool", "maven")]


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        ("", surefire("<skipTests>true</skipTests>"), {"tests", "dependencies"}),
        (surefire(""), surefire("<excludes><exclude>*</exclude></excludes>"), {"tests"}),
        ("", properties(maven_test_skip="true"), {"tests"}),
        (surefire("<skip>${q}</skip>") + properties(q=0), surefire("<skip>${q}</skip>") + properties(q=1), {"tests"}),
        (needs("a:b:1"), needs("a:b:2"), {"dependencies"}),
        (needs("a:b:${v}") + properties(v=1), needs("a:b:${v}") + properties(v=2), {"dependencies"}),
        (needs("a:b:1"), "<name>Shop</name><!-- A remark. -->" + needs("a:b:1").replace("><", ">\r\n<"), set()),
        ("", "<unclosed>", {"tests", "dependencies"}),
    ],
)
def test_edits_to_a_pom_are_named(before, after, kinds):
    assert edit_kinds(MavenProject, "pom.xml", pom("a", before), pom("a", after)) == kinds


def test_edits_to_mavens_own_options_are_named():
    assert edit_kinds(MavenProject, ".mvn/maven.config", "", "-DskipTests") == {"tests"}
    assert edit_kinds(MavenProject, "deploy/jvm.config", "", "-Xmx1g") == set()


def test_only_what_decides_the_downloads_is_taken_from_a_command():
    assert rehearsed_arguments("./mvnw -q -Dtest=A#b -pl shop:web test") == rehearsed_arguments("") == ["clean", "test"]
    assert rehearsed_arguments("mvn -P ci verify jacoco:report; echo a:b") == [
        "-Pci",
        "clean",
        "verify",
        "jacoco:report",
    ]


def test_the_operators_own_mirror_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path)
    monkeypatch.setenv("MIRROR_KEY", "p@ss")
    (settings := tmp_path / ".m2/settings.xml").parent.mkdir()
    settings.write_text(
        """<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0"><mirrors>
        <mirror><id>a</id><mirrorOf>*,!central</mirrorOf><url>https://other.invalid</url></mirror>
        <mirror><id>b</id><mirrorOf>external:*</mirrorOf><url> https://mirror.invalid/m2 </url></mirror></mirrors>
        <servers><server><id>b</id><username>me</username><password>${env.MIRROR_KEY}</password></server></servers>
        </settings>""",
        "utf-8-sig",
    )
    assert operator_mirrors()["maven"] == "https://me:p%40ss@mirror.invalid/m2"
    settings.write_text("<settings>")
    assert "maven" not in operator_mirrors()


def test_a_reactor_is_installed_once_and_each_kind_of_failure_is_named(hood, project):
    job = hood.client.test(project.commit(SHOP))
    assert job.verdict == "PASS", hood.log(job)
    assert outcomes(hood, job) == {"PriceTest.adds": "passed", "PriceTest.later": "skipped", "PageTest.flaky": "passed"}
    assert any("own.invalid" in refusal.url for refusal in job.checks[0].refusals)

    def failure(source):
        job = hood.client.test(project.write({"core/src/main/java/Price.java": source}))
        assert job.verdict == "FAIL" and "Installing" not in hood.log(job, "step")
        assert job.checks[0].tests.removed == 0
        (case,) = job.checks[0].failures
        return f"{case.name}: {case.message}"

    assert failure(PRICE.replace("3", "4")).startswith("PriceTest.adds: org.opentest4j.AssertionFailedError")
    message = failure(PRICE.replace("3", "missing"))
    assert message.startswith("core (compile): ") and "Price.java" in message and "cannot find symbol" in message

    job = hood.client.run(["./mvnw", "-q", "clean", "compile"], project.write(SHOP))
    assert job.verdict == "PASS" and "Installing" not in hood.log(job, "step"), hood.log(job)


def test_a_custom_setup_downloads_from_the_operators_mirror(new_hood, listen, project):
    parent = pom("all", "<packaging>pom</packaging>").encode()
    mirror = listen({"/m2/shop/all/1/all-1.pom": parent})
    hood = new_hood(network={"mirrors": {"maven": f"{mirror.url}/m2"}})
    renamed = UNLISTED.replace(">own<", ">central<")
    project.write({"pom.xml": pom("a", PARENT + renamed), ".fumehood.yaml": "test: {setup: mvn validate}"})
    job = hood.client.run("mvn validate", project)
    assert job.verdict == "PASS", hood.log(job)
    assert "/m2/shop/all/1/all-1.pom" in mirror.paths
