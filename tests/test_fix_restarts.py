"""One run, whose controller is killed in each stage and at gates."""

import os
import threading
from collections import Counter

from fumehood_runner.fix.model import STAGES
from support.fixes import CHANGED, RIGHT, SHOP, TITLE, FixingModel
from support.forges import GitLab
from support.hood import eventually


class Trap:
    """Holds up the next request of the one that it is set for, until the controller has been killed."""

    def __init__(self, hood):
        self._hood, self._wanted = hood, None
        self._caught, self._killed = threading.Event(), threading.Event()

    def set(self, name):
        self._wanted, self._caught, self._killed = name, threading.Event(), threading.Event()

    def passing(self, name):
        if name == self._wanted:
            self._wanted, killed = None, self._killed
            self._caught.set()
            killed.wait()

    def after(self, name, page):
        """The host has done what was asked, and the controller never hears of it."""

        def held(request):
            reply = page(request)
            self.passing(f"{request.method} {name}")
            return reply

        return held

    def spring(self):
        eventually(self._caught.is_set)
        self._hood.kill()
        self._killed.set()


def test_a_run_survives_a_kill_at_every_stage(new_hood, project, listen, script_model):
    hood, model = new_hood(limits={"primed": "2GiB"}), FixingModel(script_model, fails_once=True)
    fixes, trap = hood.client.fixes, Trap(hood)
    forge = GitLab(listen, project.commit(SHOP | {".fumehood.yaml": "scan: {enabled: false}"}))
    link, pages = forge.add_issue(3, TITLE, "It should give 900."), forge.listener.pages
    forge.connect(hood.client)
    model.on_request = trap.passing
    for name in ("git-upload-pack", "git-receive-pack", "merge_requests"):
        path = next(each for each in pages if each.endswith(name))
        pages[path] = trap.after(name, pages[path])

    def wait_at(stage):
        run = fixes.wait(run_id)
        assert (run.state, run.stage, run.problem) == ("waiting", stage, None)
        return run

    def kill_in_p7(run):
        """P7 has no job. It is held up as it opens a patch."""
        patch = hood.home / "fixes" / run_id / run.at("P6").artifacts[0].sha256
        patch.rename(aside := patch.with_name("aside"))
        os.mkfifo(patch)
        fixes.approve(run_id, run.gate.digest)
        with open(patch, "wb"):
            assert fixes.get(run_id).at("P7").state == "running"
            hood.kill()
            aside.replace(patch)

    def kill_in_p8(run):
        fixes.approve(run_id, run.gate.digest)
        next(event for event in fixes.follow(run_id) if event.text == "Tests, scan and API diff: started")
        hood.kill()

    def kill_in(*names):
        def kill(run):
            trap.set(names[0])
            fixes.approve(run_id, run.gate.digest)
            spring(names[1:])

        return kill

    def spring(later):
        trap.spring()
        for name in later:
            trap.set(name)
            fixes.get(run_id)
            trap.spring()

    def go_on(run):
        fixes.approve(run_id, run.gate.digest)

    trap.set("POST git-upload-pack")
    run_id = fixes.start(link, git=forge.repository, review="every", coder="claude", publish="pull-request").id
    spring(["P1"])
    run = wait_at("P1")
    eventually(lambda: not hood.containers())
    hood.kill()
    assert wait_at("P1") == run

    for stage, step in [
        *((stage, kill_in(stage)) for stage in ("P2", "P3", "P4", "P5")),
        ("P6", kill_in("P6 coder")),
        ("P7", kill_in_p7),
        ("P8", kill_in_p8),
        ("P10", kill_in("P10")),
        *((stage, go_on) for stage in ("P6", "P7", "P8")),
        *((stage, kill_in(stage)) for stage in ("P9", "P11")),
    ]:
        step(run)
        run = wait_at(stage)
        if step is go_on:
            eventually(lambda: not hood.containers())
    kill_in("POST git-receive-pack", "POST merge_requests")(run)

    run = fixes.wait(run_id)
    (request,) = forge.requests
    assert (run.state, run.attempt, run.publication.url, request["draft"]) == ("done", 2, request["web_url"], True)
    assert project.git("rev-list", f"main..{run.publication.branch}") == run.publication.commit
    assert project.git("diff", "--name-only", "main", run.publication.commit).split() == CHANGED
    assert RIGHT in project.git("show", f"{run.publication.commit}:pricing.py")
    assert [each.action for each in fixes.ledger(run_id)] == ["apply", "rollback", "apply"]
    assert {each.stage for each in run.decisions} == set(STAGES)
    # No stage was begun again, and no job was submitted twice.
    assert Counter(stage.runs for stage in run.stages) == {1: 8, 2: 3}
    started = [event.job for event in fixes.trace(run_id) if event.text.endswith(": started")]
    assert started == [job.id for job in reversed(hood.client.jobs(100))] and len(started) == 14
