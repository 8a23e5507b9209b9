"""Whole jobs on both engines. The rest of the suite is what test_isolation.py and test_lifecycle.py run on both."""

from support.hold import WAIT
from support.hood import eventually
from support.marks import on_both_engines
from support.model import conclude, finding, use

SHOP = """
    import json, os
    from http.server import BaseHTTPRequestHandler, HTTPServer

    def price(cents):
        return cents + 5

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"price": price(100)}).encode())

    if __name__ == "__main__":
        HTTPServer(("", int(os.environ["PORT"])), Handler).serve_forever()
"""
FILES = {
    "shop.py": SHOP,
    "requirements.txt": "six",
    "test_shop.py": """
        import shop, six
        def test_more(): assert shop.price(1) > 1
        def test_exact(): assert shop.price(1) == 6
    """,
    ".fumehood.yaml": "apidiff: {start: python shop.py, endpoints: [{name: price, path: /}]}",
}


@on_both_engines
def test_check_finds_the_same_with_tests_scan_review_and_api_diff(usual, project, script_model):
    model = script_model([use("Read", file_path="/workspace/shop.py")], [conclude(finding("shop.py", 5))])
    unsafe = 'import subprocess\ndef greet(name):\n    subprocess.run(f"echo {name}", shell=True)\n'
    project.commit(FILES).write({"shop.py": SHOP.replace("+ 5", "+ 7"), "greet.py": unsafe})
    job = usual.client.check(project)
    checks = {check.kind: check for check in job.checks}
    assert {kind: check.error for kind, check in checks.items()} == dict.fromkeys(("test", "scan", "review", "apidiff"))
    assert (job.verdict, checks["test"].tests.passed, checks["test"].tests.failed) == ("FAIL", 1, 1)
    assert [(each.path, each.line) for each in checks["scan"].findings if each.new] == [("greet.py", 3)]
    assert ("cents + 7" in model.tool_results[0], len(checks["review"].findings)) == (True, 1)
    assert [(each.path, each.old, each.new) for each in checks["apidiff"].endpoints[0].differences] == [
        ("$.price", 105, 107)
    ]

    job = usual.client.test(project.write({"shop.py": SHOP}))
    assert (job.checks[0].summary, "Installing" in usual.log(job)) == ("2 passed", False)


@on_both_engines
def test_an_environment_keeps_its_files_as_they_were_and_no_job_can_change_it(usual, project):
    setup = """cd /env/setup; echo $RANDOM$$ >made; printf '#!/bin/sh\\necho ran' >程序; chmod 755 程序; ln made hard
        ln -s made soft; ln -s /nowhere broken; mkdir empty; touch -d 2001-02-03 made; echo added >/workspace/added"""
    project.write({".fumehood.yaml": f"test:\n  setup: |\n        {setup}"})
    script = """cat added; echo more >>added; cd /env/setup; ./程序; stat -c '%n %h %U' made; date -r soft +%F
        readlink broken; ls -d empty; (echo x >made || : >new || chmod 0 made) 2>/dev/null || echo read-only"""
    first, second = (usual.client.run(script, project) for _ in range(2))
    expected = "added\nran\nmade 2 sandbox\n2001-02-03\n/nowhere\nempty\nread-only\n"
    assert [job.checks[0].output for job in (first, second)] == [expected] * 2
    assert ["Installing" in usual.log(job) for job in (first, second)] == [True, False]


@on_both_engines
def test_two_controllers_leave_each_others_containers_and_volumes_alone(new_hood, project):
    project.write({".fumehood.yaml": "test: {setup: 'echo kept >file'}"})
    mine, theirs = new_hood(), new_hood()
    jobs = [hood.client.submit(project, command=WAIT) for hood in (mine, theirs)]
    for hood, job in zip((mine, theirs), jobs, strict=True):
        hood.wait_for_output(job, "ready")
    eventually(lambda: len(theirs.containers()) == 2)

    # The control: its sweep takes all of its own, once it has no record of them.
    mine.client.cancel(jobs[0].id)
    eventually(lambda: not mine.containers())
    mine.kill()
    assert mine.volumes()
    mine.forget_environments()
    mine.client.doctor()
    eventually(lambda: not mine.containers() and not mine.volumes())

    assert len(theirs.containers()) == 2
    assert theirs.client.job(jobs[1].id).state == "running"
    job = theirs.client.run("cat file", project)
    assert (job.checks[0].output, "Installing" in theirs.log(job)) == ("kept\n", False)
