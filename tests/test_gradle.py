"""Gradle builds: what is detected, and real jobs."""

import pytest

from fumehood_runner.ecosystems.discovery import tested_projects as find_projects
from fumehood_runner.ecosystems.java.gradle import GradleProject
from support.java import PRICE, java_test, outcomes
from support.snapshots import edit_kinds, snapshot_of

BUILD = """
subprojects {
    apply plugin: 'java'
    version = rootProject.file('VERSION').text.trim()
    repositories { maven { url = 'https://own.invalid/m2' } }
    dependencies {
        testImplementation 'org.junit.jupiter:junit-jupiter:5.11.4'
        testRuntimeOnly 'org.junit.platform:junit-platform-launcher'
    }
    test {
        useJUnitPlatform()
    }
}
"""
SHOP = {
    "settings.gradle": "include 'core', 'web'",
    "build.gradle": BUILD,
    "VERSION": "1",
    "gradlew": b"#!/bin/sh\r\necho downloading; exit 1\r\n",
    "core/src/main/java/Price.java": PRICE,
    "core/src/test/java/PriceTest.java": java_test(
        "PriceTest", "@Test void adds() { Assertions.assertEquals(3, Price.total()); } @Disabled @Test void later() {}"
    ),
    "web/build.gradle": "dependencies { implementation project(':core') }",
    "web/src/test/java/PageTest.java": java_test("PageTest", "@Test void shows() { Price.total(); }"),
}


@pytest.mark.parametrize(
    ("wrapper", "script", "expected"),
    [
        (None, "", "openjdk=21 gradle=8"),
        ("6.9.4", "", "openjdk=11 gradle=6"),
        ("7.6", "sourceCompatibility = JavaVersion.VERSION_1_8", "openjdk=17 gradle=7"),
        ("8.5", "java.toolchain.languageVersion = JavaLanguageVersion.of(11)", "openjdk=11 gradle=8"),
        ("9.1.0", "kotlin { jvmToolchain(8) }", "openjdk=17 gradle=9"),
        ("9.1.0", "options.release.set(25)", "openjdk=25 gradle=9"),
    ],
)
def test_the_versions_follow_the_project(wrapper, script, expected):
    files = {"build.gradle": script}
    if wrapper:
        files["gradle/wrapper/gradle-wrapper.properties"] = (
            f"distributionUrl=https\\://a.invalid/gradle-{wrapper}-bin.zip"
        )
    assert GradleProject(snapshot_of(files), ".").toolchain()[:2] == expected.split()


def test_subprojects_belong_to_their_build():
    names = (
        "tool/settings.gradle.kts",
        "tool/src/test/kotlin/T.kt",
        "buildSrc/build.gradle",
        "buildSrc/src/test/T.java",
    )
    assert [each.folder for each in find_projects(snapshot_of(SHOP | dict.fromkeys(names, "")))] == [".", "tool"]


@pytest.mark.parametrize(
    ("after", "kinds"),
    [
        (BUILD.replace("useJUnitPlatform()", "useJUnitPlatform()\nexclude '**/Price*'"), {"tests"}),
        (BUILD + "tasks.withType<Test>().configureEach {\n  enabled = false\n}", {"tests"}),
        (BUILD + "gradle.startParameter.excludedTaskNames += 'test'", {"tests"}),
        (BUILD.replace("5.11.4", "5.12.0"), {"dependencies"}),
        (BUILD.replace("own.invalid", "other.invalid"), {"dependencies"}),
        (BUILD.replace("\n", "\r\n") + "// test {\n/* dependencies { */ description = 'a { shop'", set()),
    ],
)
def test_edits_to_a_script_are_named(after, kinds):
    assert edit_kinds(GradleProject, "build.gradle", BUILD, after) == kinds


def test_edits_to_catalogues_and_properties_are_named():
    assert edit_kinds(GradleProject, "gradle/libs.versions.toml", "a = '1'", "a = '2'") == {"dependencies"}
    assert edit_kinds(GradleProject, "gradle.properties", "version=1", "version=2\nskipTests=true") == {"tests"}
    off = "tasks.withType<Test> { enabled = false }"
    assert edit_kinds(GradleProject, "buildSrc/src/main/kotlin/Rules.kt", "", off) == {"tests"}
    assert edit_kinds(GradleProject, "app/src/main/kotlin/Rules.kt", "", off) == set()


def test_a_build_is_installed_once_and_each_kind_of_failure_is_named(hood, project):
    job = hood.client.test(project.write(SHOP))
    assert job.verdict == "PASS", hood.log(job)
    passed = {"PriceTest.adds()": "passed", "PriceTest.later()": "skipped", "PageTest.shows()": "passed"}
    assert outcomes(hood, job) == passed
    assert any("own.invalid" in refusal.url for refusal in job.checks[0].refusals)

    project.write(
        {
            "core/src/main/java/Price.java": PRICE.replace("3", "4"),
            "web/src/test/java/PageTest.java": java_test("PageTest", "int a = missing;"),
            ".fumehood.yaml": "test: {command: ./gradlew test --continue}",
        }
    )
    job = hood.client.test(project)
    failures = {case.name: case.message for case in job.checks[0].failures}
    assert job.verdict == "FAIL" and "Installing" not in hood.log(job, "step")
    assert set(failures) == {"PriceTest.adds()", ":web:compileTestJava"}, hood.log(job)
    assert "expected: <3> but was: <4>" in failures["PriceTest.adds()"]
    assert "PageTest.java:3: error: cannot find symbol" in failures[":web:compileTestJava"]
