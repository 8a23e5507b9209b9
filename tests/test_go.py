"""Go modules: what is detected, and real jobs."""

import io
import zipfile

import pytest

from fumehood_runner.ecosystems.discovery import tested_projects as find_projects
from fumehood_runner.ecosystems.go import GoProject
from support.snapshots import edit_kinds, snapshot_of

MODULE = """
    module example.com/shop

    go 1.25

    require (
        example.com/tax v0.0.0
        github.com/google/uuid v1.6.0
    )

    replace example.com/tax => ./third_party/tax
"""
SHOP = {
    "go.mod": MODULE,
    "go.sum": """
        github.com/google/uuid v1.6.0 h1:NIvaJDMOsjHA8n1jAhLSgzrAzy1Hgr+hNrb57e+94F0=
        github.com/google/uuid v1.6.0/go.mod h1:TIyPZe4MgqvfeYDBFedMoGGpEw/LqOeaOT+nhxU+yHo=
    """,
    "third_party/tax/go.mod": "module example.com/tax\n",
    "third_party/tax/tax.go": 'package tax\n\n// int rate() { return 2; }\nimport "C"\n\n'
    "func Rate() int { return int(C.rate()) }\n",
    "shop.go": 'package shop\n\nimport "example.com/tax"\n\nfunc Total(n int) int { return n + tax.Rate() }\n',
    "shop_test.go": """
        package shop

        import (
            "testing"

            "github.com/google/uuid"
        )

        func TestTotal(t *testing.T) {
            t.Run("one", func(t *testing.T) {
                if got := Total(1); got != 3 {
                    t.Errorf("got %d", got)
                }
            })
        }
        func TestId(t *testing.T)    { t.Log("quiet", uuid.New()) }
        func TestLater(t *testing.T) { t.Skip() }
    """,
    "cart/cart_test.go": 'package cart\n\nimport "testing"\n\nfunc TestCart(t *testing.T) {}\n',
}


def outcomes(hood, job):
    return {case.name.removeprefix("example.com/"): case.outcome for case in hood.client.tests(job.id)}


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({"go.mod": "module m\ngo 1.15\n"}, "1.25"),
        ({"go.mod": "\ufeffmodule m\r\ngo 1.23.4\r\n"}, "1.23"),
        ({"go.mod": "module m\ngo 1.22\ntoolchain go1.24.1\n"}, "1.24"),
        ({"go.mod": "module m\ngo 1.20\n", ".go-version": "1.21.3\n"}, "1.21"),
        ({"go.mod": "module m\ngo 1.22\n", "go.work": "go 1.24\nuse .\n"}, "1.24"),
        ({"go.mod": "module m\ngo 1.99\n"}, "1.26"),
    ],
)
def test_the_version_follows_the_project(files, version):
    assert GoProject(snapshot_of(files), ".").toolchain() == [f"go={version}"]


def test_each_module_with_tests_of_its_own_is_a_project():
    names = ["go.mod", "a/go.mod", "a/a_test.go", "b/go.mod", "a/testdata/x/go.mod", "a/testdata/x/x_test.go"]
    assert [each.folder for each in find_projects(snapshot_of(dict.fromkeys(names, "")))] == ["a"]


def test_edits_to_requirements_are_named_and_comments_are_not():
    assert edit_kinds(GoProject, "go.mod", MODULE, MODULE.replace("v1.6.0", "v1.5.0")) == {"dependencies"}
    assert edit_kinds(GoProject, "go.mod", MODULE, MODULE + "ignore ./cart\n") == {"dependencies", "tests"}
    assert edit_kinds(GoProject, "go.mod", MODULE, MODULE + "// A remark.\n") == set()


def test_a_module_is_installed_once_and_each_kind_of_failure_is_named(hood, project):
    job = hood.client.test(project.commit(SHOP))
    assert job.verdict == "PASS", hood.log(job)
    assert outcomes(hood, job) == {
        "shop.TestTotal": "passed",
        "shop.TestTotal/one": "passed",
        "shop.TestId": "passed",
        "shop.TestLater": "skipped",
        "shop/cart.TestCart": "passed",
    }
    log = hood.log(job, "stdout")
    assert "ok  \texample.com/shop/cart" in log and '"Action"' not in log and "quiet" not in log

    exits = 'package cart\n\nimport ("os"; "testing")\n\nfunc TestCart(t *testing.T) { os.Exit(3) }\n'
    project.write({"shop.go": SHOP["shop.go"].replace("n +", "n -"), "cart/cart_test.go": exits})
    job = hood.client.test(project.write({"new/new_test.go": "package new\n\nvar _ = missing\n"}))
    failures = {case.name.removeprefix("example.com/"): case for case in job.checks[0].failures}
    assert job.verdict == "FAIL" and "Installing the Go modules" not in hood.log(job, "step")
    assert set(failures) == {"shop.TestTotal", "shop.TestTotal/one", "shop/cart.TestCart", "shop/new"}
    assert "got -1" in failures["shop.TestTotal/one"].message and failures["shop.TestTotal/one"].new
    assert "new_test.go:3:9: undefined: missing" in failures["shop/new"].message


def test_a_job_starts_with_compiled_dependencies_and_nothing_from_another_job(hood, project):
    script = 'ls "$GOCACHE"; touch "$GOCACHE/left" && ls "$GOCACHE/left" >&2 && go test -x ./cart . 2>&1'
    for _ in range(2):
        job = hood.client.run(script, project.write(SHOP))
        log = hood.log(job, "stdout")
        assert job.verdict == "PASS" and "left" not in log.splitlines() and "left" in hood.log(job, "stderr")
        assert "-p example.com/shop " in log and "-p testing " not in log and "-p github.com/google/uuid " not in log


def test_a_workspace_a_vendor_folder_and_the_users_own_commands(hood, new_project):
    test = 'package a\n\nimport ("testing"; "example.com/b")\n\nfunc TestA(t *testing.T) { b.B() }\n'
    library = "package b\n\nfunc B() {}\n"
    workspace = {
        "go.work": "go 1.25\n\nuse (\n\t./a\n\t./b // a library\n)\n",
        "a/go.mod": "module example.com/a\ngo 1.25\n",
        "a/a_test.go": test,
        "b/go.mod": "module example.com/b\ngo 1.25\n",
        "b/b.go": library,
    }
    vendored = {
        "go.mod": "module example.com/a\ngo 1.25\nrequire example.com/b v1.0.0\n",
        "a_test.go": test,
        "vendor/modules.txt": "# example.com/b v1.0.0\n## explicit; go 1.25\nexample.com/b\n",
        "vendor/example.com/b/b.go": library,
        "Makefile": b"check:\n\tgo test -v ./...\n",
        ".fumehood.yaml": "test: {command: make check}",
    }
    for files in (workspace, vendored):
        job = hood.client.test(new_project().write(files))
        assert (job.verdict, outcomes(hood, job)) == ("PASS", {"a.TestA": "passed"}), hood.log(job)
    assert "--- PASS: TestA" in hood.log(job, "stdout")


def test_a_custom_setup_downloads_from_the_operators_mirror(new_hood, listen, project):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as module:
        module.writestr("example.com/b@v1.0.0/b.go", "package b\n")
    pages = {"info": b'{"Version": "v1.0.0"}', "mod": b"module example.com/b\n", "zip": archive.getvalue()}
    mirror = listen({f"/go/example.com/b/@v/v1.0.0.{suffix}": page for suffix, page in pages.items()})
    hood = new_hood(network={"mirrors": {"go": f"{mirror.url}/go"}})
    project.write(
        {
            "go.mod": "module example.com/a\ngo 1.25\nrequire example.com/b v1.0.0\n",
            ".fumehood.yaml": "test: {setup: 'GONOSUMDB=example.com go mod download example.com/b'}",
        }
    )
    job = hood.client.run("go list example.com/b && go env GOPROXY", project)
    assert hood.log(job, "stdout").split() == ["example.com/b", "off"], hood.log(job)
    assert "/go/example.com/b/@v/v1.0.0.zip" in mirror.paths
