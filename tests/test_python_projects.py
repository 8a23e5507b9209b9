"""Python projects as people have them, against the real index, installer and build backends."""

import pytest

from support.hood import Hood
from support.listener import Listener
from support.packages import pip_pages, wheel

FLIT = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'


def counts(job):
    (check,) = job.checks
    assert check.error is None, check.error + check.output
    return job.verdict, check.tests.passed, check.tests.failed, check.tests.skipped


def test_every_kind_of_outcome_is_counted_and_a_second_run_installs_nothing(new_hood, project):
    hood = new_hood()
    tests = """
        import os, subprocess, sys, unittest, pytest

        @pytest.fixture
        def leaks():
            yield
            raise RuntimeError("teardown")

        @pytest.mark.parametrize("n", [1, 2])
        def test_passes(n): print("\\x1b[2J")
        def test_fails(): assert "left" == "right"
        def test_teardown(leaks): pass
        def test_skips(): pytest.skip()
        @pytest.mark.xfail
        def test_known(): assert False

        class Cases(unittest.TestCase):
            def test_subtests(self):
                for n in (0, 1):
                    with self.subTest(n): self.assertTrue(n)

        def test_runs_pytest_itself(tmp_path):
            (tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
            assert subprocess.run([sys.executable, "-m", "pytest", tmp_path]).returncode == 1

        def test_builds_and_runs_a_program_and_writes_around():
            script = "echo 'int main(){}' | cc -xc - -o /tmp/a && /tmp/a && touch here ~/there && git status"
            subprocess.run(script, shell=True, check=True)
    """
    first = hood.client.test(project.write({"requirements.txt": "", "tests/test_all.py": tests}))
    assert counts(first) == ("FAIL", 4, 3, 2)
    failure = first.checks[0].failures[0]
    assert (failure.name, failure.path, failure.line) == ("tests/test_all.py::test_fails", "tests/test_all.py", 10)
    assert "'left' == 'right'" in failure.message
    assert len(hood.client.tests(first.id)) == 9
    assert "Installing" in hood.log(first, "step")

    hood.cli("stop")
    second = hood.client.test(project.write({"tests/test_all.py": "def test_new(): pass"}))
    assert counts(second) == ("PASS", 1, 0, 0)
    assert "Installing" not in hood.log(second, "step")
    assert "Installing" in hood.log(hood.client.test(project, reinstall=True), "step")


def test_src_layout_with_a_version_from_git_an_extra_and_a_script(hood, project):
    pyproject = """
        [build-system]
        requires = ["hatchling", "hatch-vcs"]
        build-backend = "hatchling.build"
        [project]
        name = "shop"
        dynamic = ["version"]
        scripts.shop = "shop:main"
        optional-dependencies = {fast = ["six"], test = ["shop[fast]", "pytest-xdist"], docs = ["no-such-package-x"]}
        [tool.hatch]
        version.source = "vcs"
        build.hooks.vcs.version-file = "src/shop/_version.py"
        [tool.pytest.ini_options]
        addopts = "-n2"
    """
    tests = """
        import subprocess, six
        from shop._version import version
        def test_version(): assert version.startswith("2.5.1.dev1+")
        def test_script(): assert subprocess.check_output("shop") == b"edited\\n"
    """
    files = {"pyproject.toml": pyproject, "tests/test_shop.py": tests, ".gitignore": "_version.py"}
    project.commit(files | {"src/shop/__init__.py": "def main(): print('base')"}).git("tag", "v2.5.0")
    job = hood.client.test(project.write({"src/shop/__init__.py": "def main(): print('edited')"}))
    assert counts(job) == ("PASS", 2, 0, 0)


def test_a_c_extension_is_built_again_when_anything_that_its_build_reads_changes(hood, project):
    source = """
        #include <Python.h>
        static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "speedy"};
        PyMODINIT_FUNC PyInit_speedy(void) {
            PyObject *made = PyModule_Create(&module);
            PyModule_AddIntConstant(made, "answer", 42);
            return made;
        }
    """
    setup = """
        from setuptools import Extension, setup
        setup(name="speedy", version=open("about/number").read(), ext_modules=[Extension("speedy", ["speedy.c"])],
              packages=[], install_requires=["six"], extras_require={"tests": ["pytest; python_version > '3'"]})
    """
    test = "import six, speedy\ndef test_answer(): assert speedy.answer == 42"
    project.commit({"setup.py": setup, "about/number": "1.0", "speedy.c": source, "test_speedy.py": test})
    assert counts(hood.client.test(project)) == ("PASS", 1, 0, 0)
    job = hood.client.test(project.write({"speedy.c": source.replace("42", "41")}))
    assert (counts(job), job.checks[0].failures[0].new) == (("FAIL", 0, 1, 0), True)
    assert "Installing" not in hood.log(job, "step")
    job = hood.client.test(project.write({"test_speedy.py": test.replace("42", "41")}))
    assert (counts(job), "Building" in hood.log(job, "step")) == (("PASS", 1, 0, 0), False)

    # This build takes a value from a module, and would go on without it.
    reading = setup.replace('["speedy.c"]', '["speedy.c"], define_macros=[("N", open("ans" + "wer.py").read() or "0")]')
    project.write({"setup.py": reading, "speedy.c": source.replace("42", "N")})
    for answer in ("7", "8"):
        job = hood.client.run("python -c 'import speedy; print(speedy.answer)'", project.write({"answer.py": answer}))
        assert job.checks[0].output == f"{answer}\n"


def test_a_plain_setup_py_is_built_once_and_again_when_a_file_that_it_names_changes(hood, project):
    setup = "from setuptools import setup\nsetup(name='deep', version='1', ext_modules=[], scripts=['bin/hello'],\n"
    setup += "package_dir={'': 'a/b/c/d'}, packages=['deep'])"
    project.commit({"setup.py": setup, "bin/hello": "#!/bin/sh\necho one", "a/b/c/d/deep/__init__.py": ""})

    def run():
        job = hood.client.run("hello; python -c 'from deep import core; print(core.value)'", project)
        return job.checks[0].output.split(), "Building the project" in hood.log(job, "step")

    project.write({"a/b/c/d/deep/core.py": "value = 1"})
    assert run() == (["one", "1"], True)
    project.write({"a/b/c/d/deep/core.py": "value = 2"})
    assert run() == (["one", "2"], False)
    project.write({"bin/hello": "#!/bin/sh\necho two"})
    assert run() == (["two", "2"], True)


def test_the_python_version_follows_the_project(hood, project):
    test = "import sys\ndef test_version(): assert sys.version_info[:2] == (3, 9)"
    project.write(
        {"pyproject.toml": '[project]\nname="old"\nversion="1"\nrequires-python=">=3.8,<3.10"', "test_v.py": test}
    )
    assert counts(hood.client.test(project)) == ("PASS", 1, 0, 0)


@pytest.fixture(scope="module")
def mirrored(tmp_path_factory):
    """A controller whose index is the test's own. It has each package in versions 1.0 and 2.0."""
    names = ("pytest", "alpha", "beta", "gamma")
    wheels = [wheel(name, version) for name in names for version in ("1.0", "2.0")]
    index = Listener(pip_pages(*wheels, wheel("plugin", "1.0", ["alpha"])))
    hood = Hood(tmp_path_factory.mktemp("mirrored"), network={"mirrors": {"pip": f"{index.url}/pypi/simple"}})
    yield hood
    hood.close()
    index.close()


def lock(*names, source='source = {registry = "https://elsewhere.example/simple"}'):
    return "".join(f'[[package]]\nname = "{name}"\nversion = "1.0"\n{source}\n' for name in names)


@pytest.mark.parametrize(
    ("files", "installed"),
    [
        pytest.param(
            {
                "requirements.txt": "-c pins.txt\r\nAlpha  # why\r\nmissing; os_name == 'nt'\r\n".encode("utf-16"),
                "pins.txt": "\ufeffalpha==1.0 \\\n  --hash=sha256:00\n",
                "requirements/test.txt": "-r ../requirements.txt\nbeta\npytest",
                "requirements/docs.txt": "gamma",
            },
            "alpha==1.0 beta==2.0 pytest==2.0",
            id="requirement files",
        ),
        pytest.param(
            {
                "pyproject.toml": """
                    project = {name = "app", version = "1", dependencies = ["alpha", "gamma>=2"]}
                    [dependency-groups]
                    dev = [{include-group = "More"}]
                    more = ["beta", "pytest"]
                    docs = ["missing"]
                """,
                "uv.lock": lock("alpha", "beta", "gamma", "pytest"),
            },
            "alpha==1.0 beta==1.0 gamma==2.0 pytest==1.0",
            id="uv lock, groups, and a requirement edited since",
        ),
        pytest.param(
            {
                "pyproject.toml": """
                    [tool.poetry]
                    package-mode = false
                    dependencies = {python = "^3.10", alpha = "^1.0", gamma = {version = "*", optional = true}}
                    group.dev.dependencies = {beta = {version = ">=1"}, pytest = "*"}
                """,
                "poetry.lock": lock("beta", "pytest", source=""),
            },
            "alpha==1.0 beta==1.0 pytest==1.0",
            id="poetry lock",
        ),
        pytest.param(
            {
                "Pipfile": 'packages = {alpha = "*"}\ndev-packages = {beta = {version = "<2"}}',
                "Pipfile.lock": '{"default": {"alpha": {"version": "==1.0"}}}',
            },
            "alpha==1.0 beta==1.0 pytest==2.0",
            id="pipenv",
        ),
        pytest.param(
            {"tox.ini": "[testenv]\ndeps =\n  pytest<2\n  beta\n  py27: missing\n  {[base]deps}"},
            "beta==2.0 pytest==1.0",
            id="tox",
        ),
        pytest.param(
            {
                "requirements.txt": "./vendor/alpha-3.0-py3-none-any.whl",
                **{f"vendor/{n}": c for n, c in [wheel("alpha", "3.0")]},
            },
            "alpha==3.0 pytest==2.0",
            id="a wheel in the repository",
        ),
    ],
)
def test_what_gets_installed(mirrored, project, files, installed):
    job = mirrored.client.run("uv pip list -q --no-cache --format freeze", project.write(files))
    assert job.checks[0].output.split() == installed.split()


def test_a_dependency_that_will_not_install_is_named_and_nothing_is_kept(mirrored, project):
    project.write({"requirements.txt": "alpha==7", "test_a.py": "def test_a(): pass"})
    done = mirrored.cli("test", project)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "alpha==7" in done.stdout
    assert "set test.setup" in done.stdout
    again = mirrored.client.test(project)
    assert (again.checks[0].ended, "Installing" in mirrored.log(again, "step")) == ("setup_failed", True)


def test_a_workspace_member_gets_its_sibling_from_the_snapshot(hood, project):
    def package(name, more=""):
        return f'{FLIT}[project]\nname = "{name}"\nversion = "1"\ndescription = "x"\n{more}'

    project.write(
        {
            "pyproject.toml": '[tool.uv]\nworkspace.members = ["libs/*"]\nsources.six.workspace = true',
            "libs/six/pyproject.toml": package("six"),
            "libs/six/six.py": "ours = True",
            "libs/app/pyproject.toml": package("app", 'dependencies = ["six", "python-dateutil"]'),
            "libs/app/app.py": "",
            "libs/app/tests/test_app.py": "import six\ndef test_ours(): assert six.ours",
        }
    )
    job = hood.client.test(project)
    assert counts(job) == ("PASS", 1, 0, 0), job.checks[0].notes
    assert [suite.project for suite in job.checks[0].suites] == ["libs/app"]


def test_a_broken_manifest_is_an_error_that_names_it(hood, project):
    job = hood.client.test(project.write({"pyproject.toml": "[project", "test_a.py": ""}))
    assert (job.verdict, job.checks[0].error[:29]) == ("FAIL", "pyproject.toml cannot be read")
