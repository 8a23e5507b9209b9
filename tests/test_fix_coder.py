"""What stops a stage, and what of a coder's work becomes the patch."""

import json
import threading

import pytest

from fumehood_runner.errors import InvalidInput
from support.fixes import ISSUE, SHOP, FixingModel, answer, report, task
from support.hood import eventually
from support.model import KEY, say, use

MESS = r"""
echo '# one' >>pricing.py; git mv old.txt 'new name.txt'; git -c user.name=a -c user.email=a@b commit -qam hidden
chmod +x tool.sh; touch same.txt; printf '\0\1\377' >logo.bin; ln -s pricing.py alias.py
ln -s /etc/passwd absolute; ln -s ../../outside tests/upwards; ln -s .git/config inwards; mkfifo pipe
mkdir -p build/lib docs/build node_modules/x sub/.git; echo x | tee build/lib/a.py docs/build/guide.md \
    node_modules/x/index.js sub/.git/config .git/hooks/pre-commit debug.log tests/local.tmp "$(printf 'bad\377name')"
echo docs >>.gitignore; python -m pytest -q; python -m compileall -q .
mkdir -p ~/bin; mkfifo /out/listing
"""
# The model's own port is on the host's loopback. The broker's, on the sandbox's, is the control.
PROBE = """
for address in $ANTHROPIC_BASE_URL {}; do curl -sI $address >/dev/null; echo "curl ended with $?"; done
env; touch /env/claude/x /input/prompt
"""


def test_a_stage_stops_with_its_cause_and_the_run_resumes(hood, project, script_model):
    model, fixes = FixingModel(script_model), hood.client.fixes
    good, release = dict(model.script), threading.Event()
    settings = {"P1": {"prompt": "Be brief.", "model": "another-2"}, "P3": {"timeout": 0.01}}
    fixes.save_project({"name": "stops", "stages": settings})

    def stopped(run, stage, *causes):
        run = fixes.wait(run.id)
        assert (run.state, run.stage, run.at(stage).state) == ("stopped", stage, "stopped")
        assert all(cause in run.problem for cause in causes), run.problem
        return run

    run = stopped(fixes.start(ISSUE, project.commit(SHOP), project="stops", max_tokens=100), "P1", "--max-tokens")
    assert model.messages == []
    stopped(fixes.resume(run.id, max_tokens=10**6), "P1", "does not know the model another-2")
    assert "Be brief." in json.dumps(model.messages[0]["system"])

    fixes.save_project({"name": "stops", "stages": settings | {"P1": {}}})
    model.script["P2"] = [answer(files="pricing.py")]
    stopped(fixes.resume(run.id), "P2", "schema", "test_candidates")
    model.script["P2"] = [answer(files=[good["P2"][1][0]["input"]["files"][0] | {"path": "no.py"}], test_candidates=[])]
    stopped(fixes.resume(run.id), "P2", "twice", "has no file no.py")
    assert "has no file no.py" in model.prompts("P2")[-1]

    model.script["P2"] = good["P2"]
    stopped(fixes.resume(run.id), "P3", "ran out of time")
    fixes.delete_project("stops")
    model.script["P3"] = [[say("I would rather not.")]]
    stopped(fixes.resume(run.id), "P3", "I would rather not.")

    model.script["P3"], model.on_request = good["P3"], lambda agent: agent == "P4" and release.wait()
    fixes.resume(run.id)
    eventually(lambda: model.conversations("P4"))
    (job,) = fixes.cancel(run.id).at("P4").jobs
    assert hood.client.wait(job).state == "cancelled"
    release.set()
    run = fixes.wait(fixes.resume(run.id).id)
    assert (run.state, run.stage, len(model.conversations("P1"))) == ("waiting", "P5", 2)
    with hood.http() as http:
        assert "Only a stage" in http.post(f"/v1/jobs/{job}/rerun").json()["detail"]
    with pytest.raises(InvalidInput, match="earlier stage"):
        fixes.reject(run.id, run.gate.digest, "Skip ahead.", "P8")
    fixes.delete(run.id)


def test_the_patch_is_what_the_coders_changed_in_the_source_and_no_more(hood, project, script_model):
    model, fixes = FixingModel(script_model), hood.client.fixes
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch /workspace/hooked"}]}]}}
    files = {"old.txt": "moves\n", "same.txt": "stays\n", "tool.sh": "true\n", "tests/.gitignore": "*.tmp\n"}
    project.commit(SHOP | files | {".claude/settings.json": json.dumps(hook), "CLAUDE.md": "Count in cents."})
    tasks = [task("claims", depends_on=["mess"]), task("mess"), task("fails"), task("after", depends_on=["fails"])]
    work = {
        "mess": [[use("Bash", command=MESS)], report("mess")],
        "claims": [[use("Bash", command=f"tail -1 pricing.py; {PROBE.format(model.server.url)}")], report("claims")],
        "fails": [[use("Bash", command="echo half >half.py")], report("fails", status="failed")],
        "revision.1": [[use("Bash", command="echo '# two' >>pricing.py")], report("revision.1")],
    }
    model.script |= {
        "P5": [answer(tasks=tasks)],
        "P6 coder": lambda prompt: next(turns for name, turns in work.items() if f"(coder, {name})" in prompt),
        "P6 reviewer": lambda prompt: [answer(problems=[] if "# two" in prompt else ["Add a second line."])],
    }
    run = fixes.wait(fixes.start(ISSUE, project).id)
    run = fixes.wait(fixes.approve(run.id, run.gate.digest).id)
    assert (run.problem, run.stage, run.gate and run.gate.warning) == (None, "P6", "These tasks failed: fails, after.")
    coded = json.loads(fixes.artifact(run.id, "06-implementation/coder-report.json"))
    assert {each["id"]: each["status"] for each in coded["tasks"]} == {
        "mess": "patched",
        "claims": "no_change",
        "revision.1": "patched",
        "fails": "failed",
        "after": "failed",
    }
    assert [each.name.rpartition("/")[2] for each in run.at("P6").artifacts[:2]] == [
        "01-mess.diff",
        "02-revision.1.diff",
    ]
    assert all(name in coded["notes"][0] for name in ("absolute", "upwards", "inwards", "pipe", "build/lib/a.py"))

    fixes.apply(run.id, project, unfinished=True)
    project.git("add", "--all", "--force")
    assert sorted(project.git("diff", "--cached", "--name-status").splitlines()) == [
        *("A\talias.py", "A\tdocs/build/guide.md", "A\tlogo.bin", "M\t.gitignore", "M\tpricing.py", "M\ttool.sh"),
        "R100\told.txt\tnew name.txt",
    ]
    assert (project / "pricing.py").read_text().endswith("# one\n# two\n")
    assert ((project / "logo.bin").read_bytes(), (project / "alias.py").is_symlink()) == (b"\0\1\xff", True)

    probed = json.dumps([each for each in model.messages if "(coder, claims)" in json.dumps(each)][-1]["messages"])
    assert all(seen in probed for seen in ("# one", "ended with 0\\ncurl ended with 7", "Count in cents."))
    assert probed.count("Read-only file system") == 2 and KEY not in probed
    fixes.delete(run.id)
