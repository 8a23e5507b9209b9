"""The web page, in real Chromium."""

import json
import re
import shutil
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from fumehood.identity import read_address
from support.backends import backend
from support.dsh import PLUGIN, programs
from support.fixes import ISSUE, SHOP, FixingModel, answer, patch_of, task
from support.forges import TOKEN, GitHub
from support.hood import eventually
from support.model import KEY, MODEL, conclude, finding
from support.programs import from_debian, kept, run
from support.projects import Project

HOSTILE = "<img src=x onerror=alert(1)><i id=injected>"
# In milliseconds. A test may be the first to need an image, and then waits for its build.
PATIENCE = 300_000


@pytest.fixture(scope="module")
def browser():
    # Playwright's own Node needs it.
    from_debian("libatomic1")
    if not shutil.which("chromium"):
        from_debian("chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails its test if a script throws, a dialog opens or the page breaks its own policy."""
    problems = []
    with browser.new_context(locale="en-GB") as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", problems.append)
        page.on("dialog", lambda dialog: (problems.append(dialog), dialog.dismiss()))
        page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
        page.problems = problems
        yield page
    assert problems == []


def shows_as_text(page, times=1):
    eventually(lambda: page.locator("main").inner_text().count(HOSTILE) >= times)
    return page.locator("#injected, main img").count() == 0


def tab(page, name):
    page.get_by_role("navigation", name="Sections").get_by_role("link", name=name).click()
    expect(page.get_by_role("link", name=name)).to_have_attribute("aria-current", "page")


def test_a_live_log_then_cancel_and_rerun_by_keyboard(hood, project, page):
    job = hood.client.submit(project, command=["sh", "-c", "echo first; sleep 1; echo second; sleep 600"])
    page.goto(hood.client.link(f"jobs/{job.id}", sign_in=True))
    expect(page.get_by_role("log")).to_have_text("first\nsecond")
    assert (hood.client.job(job.id).state, "code=" in page.url) == ("running", False)

    while page.evaluate("document.activeElement.textContent") != "Cancel":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("cancelled")
    expect(page.get_by_role("button", name="Run again")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("running")
    again = hood.client.cancel(hood.client.jobs(1)[0].id)
    assert (again.id != job.id, again.id in page.url) == (True, True)
    expect(page.get_by_role("heading", level=1)).to_contain_text("cancelled")

    page.get_by_role("button", name="中文").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("已取消")
    expect(page.get_by_role("button", name="English")).to_be_focused()
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.get_by_role("button", name="深色").click()
    expect(page.locator("body")).not_to_have_css("background-color", light)


def test_hostile_text_stays_text_in_every_field(hood, tmp_path, page, script_model):
    project = Project(tmp_path / HOSTILE).commit({"test_a.py": "def test_gone(): pass"})
    project.git("branch", "<b>base")
    tests = f"""
        import pytest
        @pytest.mark.parametrize("text", [{HOSTILE!r}])
        def test_a(text):
            open("/out/" + text + ".html", "w").write("<script>alert(1)</script>")
            assert False, text
    """
    project.write({"test_a.py": tests, f"{HOSTILE}.py": f"eval(input({HOSTILE!r}))\n"})
    script_model([conclude(finding(f"{HOSTILE}.py", 1, reason=HOSTILE, fix=HOSTILE), summary=HOSTILE)])
    job = hood.client.check(project, base="<b>base")

    page.goto(hood.client.link(sign_in=True))
    assert shows_as_text(page)
    page.locator(f'a[href$="{job.id}"]').click()
    expect(page.locator("main")).to_contain_text("compared with <b>base")
    assert shows_as_text(page, 8)
    with page.expect_download() as saved:
        page.get_by_role("button", name=f"{HOSTILE}.html").click()
    assert (saved.value.path().read_text(), len(page.context.pages)) == ("<script>alert(1)</script>", 1)
    for name, times in {"Log": 2, "Tests": 2, "Findings": 6, "Change": 4}.items():
        tab(page, name)
        assert shows_as_text(page, times)
    tab(page, "Findings")
    expect(page.locator(".marked").first).to_contain_text("eval(input(")
    # The control: were the page ever to hand the browser markup, its policy would refuse.
    assert "TrustedHTML" in page.evaluate("try { document.body.innerHTML = '<i>' } catch (error) { error.message }")


def test_a_person_sends_back_edits_and_accepts(hood, project, page):
    def routes(price):
        return {"/price": f"self.answer({{'price': {price}, {HOSTILE!r}: {price}}})", "/same": "self.answer([])"}

    project.commit(backend(routes(5))).write({"routes.json": json.dumps(routes(6))})
    started = hood.client.rounds.start(project, HOSTILE, HOSTILE)
    page.goto(hood.client.link("rounds", sign_in=True))
    page.locator(f'a[href$="{started.id}"]').click()
    price = page.locator("section", has_text="GET /price")
    expect(price).to_contain_text("5 → 6")
    price.get_by_label("Feedback").fill(HOSTILE)
    price.get_by_role("button", name="Needs work").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("needs work")
    assert shows_as_text(page, 4)
    assert hood.client.rounds.get(started.id).results[0].decision.feedback == HOSTILE
    tab(page, "Request for the agent")
    expect(page.locator("pre")).to_contain_text("round rerun")

    tab(page, "Edit")
    page.get_by_role("button", name="Remove").nth(1).click()
    page.get_by_label("Name", exact=True).fill(HOSTILE)
    page.get_by_label("Body").fill('{"id": 9007199254740993}')
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("waiting")
    (endpoint,) = hood.client.rounds.get(started.id).endpoints
    assert (endpoint["name"], endpoint["body"]) == (HOSTILE, {"id": 9007199254740993})

    tab(page, "Results")
    page.get_by_role("button", name="Run again").click()
    page.get_by_role("button", name="Accept").click()
    page.get_by_role("button", name="Complete").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("complete")
    assert (hood.client.rounds.get(started.id).completed_by, shows_as_text(page, 4)) == ("owner", True)


def test_an_edit_keeps_what_was_not_edited(hood, project, page):
    form = {"name": "form", "method": "POST", "path": "/", "body": "--a\r\n\r\nb\r\n--a--\r\n"}
    form["capture"] = {"id": ["$.id", "$.data.id"]}
    started = hood.client.rounds.start(project.write(backend({})), "Forms", endpoints=[form])
    hood.client.rounds.wait(started.id)
    page.goto(hood.client.link(f"rounds/{started.id}", sign_in=True))
    tab(page, "Edit")
    for title in ("Renamed", "Captures more"):
        page.get_by_label("Title").fill(title)
        if title == "Renamed":
            page.get_by_label("Name", exact=True).fill("upload")
        else:
            page.get_by_label("Capture").fill(page.get_by_label("Capture").input_value() + "\nkey: $.key")
            form["capture"]["key"] = ["$.key"]
        press(page, "Save")
        expect(page.get_by_role("heading", name=title).or_(page.locator("#problem p"))).to_contain_text(title)
        assert hood.client.rounds.get(started.id).endpoints == [form | {"name": "upload"}]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def at_gate(page, stage):
    return page.locator("section", has=page.get_by_role("heading", name=re.compile(f"{stage} .* waits for a decision")))


def test_a_person_rejects_approves_hands_back_and_publishes(hood, new_project, listen, page, script_model, request):
    model, fixes, project = FixingModel(script_model), hood.client.fixes, new_project().commit(SHOP)
    plans = iter([HOSTILE, "The second plan", "The third plan"])
    model.script["P5"] = lambda prompt: [answer(tasks=[task("T1", "pricing.py", title=next(plans))])]
    forge = GitHub(listen, project)
    forge.connect(hood.client)
    run = fixes.start(forge.add_issue(1, HOSTILE, ISSUE), coder="session")
    request.addfinalizer(lambda: (fixes.delete(run.id), hood.client.connections.remove("github")))
    page.goto(hood.client.link("fixes", sign_in=True))
    page.locator(f'a[href$="{run.id}"]').click()
    expect(at_gate(page, "P5")).to_contain_text(HOSTILE)
    press(page, "Reject")
    expect(page.get_by_label("Comment")).to_be_focused()
    page.get_by_label("Comment").fill(HOSTILE)
    press(page, "Reject")
    expect(at_gate(page, "P5")).to_contain_text("The second plan")
    assert (shows_as_text(page, 2), HOSTILE in model.prompts("P5")[1]) == (True, True)

    # Someone else sends it back. The page keeps what it showed, and approving that approves nothing.
    fixes.wait(fixes.reject(run.id, fixes.get(run.id).gate.digest, "Once more.").id)
    expect(page.get_by_role("status")).to_contain_text("has moved on")
    expect(at_gate(page, "P5")).to_contain_text("The second plan")
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("other artifacts")
    press(page, "Show it as it is")
    expect(at_gate(page, "P5")).to_contain_text("The third plan")
    press(page, "Approve")

    page.get_by_text("session-task.md").click()
    expect(page.locator("pre")).to_contain_text("The third plan")
    patch = patch_of(new_project()).replace(b"== 900", f"== 900  # {HOSTILE}\u202e".encode())
    page.get_by_label("Or paste a patch").fill(patch.decode().replace("subtotal = sum", "other = sum"))
    press(page, "Hand back")
    expect(page.get_by_role("alert")).to_contain_text("pricing.py: hunk 1")
    page.get_by_label("Or paste a patch").fill("")
    page.get_by_label("Patch files").set_input_files({"name": "a.diff", "mimeType": "text/plain", "buffer": patch})
    press(page, "Hand back")
    expect(at_gate(page, "P6").locator(".added").last).to_contain_text(f"{HOSTILE}<U+202E>")
    for stage in ("P6", "P9", "P11"):
        at_gate(page, stage).get_by_role("button", name="Approve").click()
    press(page, "Open a draft request")
    expect(page.get_by_role("link", name="The draft request")).to_have_attribute(
        "href", f"{forge.url}/acme/shop/pull/1"
    )
    decided = [(each.stage, each.outcome[0]) for each in fixes.get(run.id).decisions]
    assert decided == [("P5", "r"), ("P5", "r"), ("P5", "a"), ("P6", "a"), ("P9", "a"), ("P11", "a")]

    tab(page, "Artifacts")
    page.get_by_text("earlier/P5.1/").click()
    assert shows_as_text(page)
    for name, text in {"Change": HOSTILE, "Trace": f"Rejected by owner: {HOSTILE}", "Ledger": "pricing.py"}.items():
        tab(page, name)
        expect(page.locator("section").last).to_contain_text(text)
        assert shows_as_text(page, 0)


def test_a_connection_a_project_and_a_stage_are_set_and_a_run_started(new_hood, project, listen, page, script_model):
    model, forge = FixingModel(script_model), GitHub(listen, project.commit(SHOP))
    model.script["Question"] = [answer(answer=HOSTILE)]
    hood = new_hood(model={"name": MODEL, "url": model.server.url, "key": KEY})

    def fill(values):
        for label, value in values.items():
            page.get_by_label(re.compile(f"^{label}")).fill(value)

    def connect(token):
        page.goto(hood.client.link("settings/connections"))
        fill({"Name": "work", "Address": forge.url, "Token": token})
        press(page, "Save")
        expect(page.get_by_label("Token")).to_have_value("")
        press(page, "Test")

    page.goto(hood.client.link(sign_in=True))
    page.get_by_role("button", name="Sign out").wait_for()
    connect("expired")
    expect(page.get_by_role("status")).to_contain_text("Bad credentials")
    tab(page, "Fix stages")
    page.get_by_text("P1 Issue analysis").click()
    fill({"System prompt": HOSTILE})
    press(page, "Save")
    expect(page.get_by_text("changed")).to_be_visible()

    page.get_by_role("link", name="Projects").click()
    page.get_by_role("link", name="Add a project").click()
    fill({"Name": "商店", "Git URL": forge.repository, "Issues": (link := forge.add_issue(1, "Too dear", ISSUE))})
    page.get_by_label("Wait for a person").select_option("every")
    press(page, "Save")
    page.get_by_role("link", name="Start a run").click()
    press(page, link)
    press(page, "Start")
    expect(page.locator(".notice")).to_contain_text("the connection 'work'")
    connect(TOKEN)
    expect(page.get_by_role("status")).to_contain_text("octavia")
    assert TOKEN not in page.content() + hood.http().get("/v1/connections").text + hood.cli("connection", "list").stdout

    page.goto(hood.client.link("projects/商店"))
    page.locator("tr", has_text="stopped").get_by_role("link").click()
    press(page, "Resume")
    expect(at_gate(page, "P1")).to_contain_text("Take off a share.")
    assert HOSTILE in json.dumps(model.conversations("P1")[0]["system"])
    tab(page, "Ask")
    fill({"Your question": HOSTILE})
    press(page, "Ask the model")
    assert shows_as_text(page, 2)

    tab(page, "Overview")
    press(page, "Sign out")
    page.get_by_label("Token").fill(hood.client.tokens.create("agent").secret)
    press(page, "Sign in")
    expect(at_gate(page, "P1")).to_contain_text("Your token cannot decide")
    assert page.get_by_role("button", name="Approve").count() == 0
    press(page, "Cancel")
    expect(page.get_by_role("heading", level=1)).to_contain_text("cancelled")


def test_the_model_is_set_on_the_page_and_its_key_never_comes_back(new_hood, page, script_model, monkeypatch):
    hood, model = new_hood(), script_model([conclude()])
    for name in model.variables:
        monkeypatch.delenv(name)
    page.goto(hood.client.link(sign_in=True))
    page.get_by_role("link", name="Settings").click()
    for label, value in {"Provider's URL": model.url, "Key": KEY, "Model": MODEL}.items():
        page.locator("label").filter(has=page.get_by_text(label, exact=True)).locator("input").fill(value)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("button", name="Forget")).to_be_visible()
    page.get_by_role("button", name="Test").click()
    expect(page.get_by_role("status")).to_contain_text(f"{MODEL} answers")
    with hood.http() as http:
        assert KEY not in http.get("/v1/settings/model").text + page.content()
        assert (
            http.put("/v1/settings/model", json={"name": MODEL, "url": f"{model.url}/other"}).json()["has_key"] is False
        )
    page.goto(f"{read_address(hood.home)}/docs")
    page.get_by_text("/v1/jobs/{job_id}/cancel").click()
    expect(page.get_by_text("A job that has ended stays as it is.")).to_be_visible()


def test_a_link_works_once_and_a_session_ends_with_its_token(hood, page):
    link = hood.client.link(sign_in=True)
    page.goto(link)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    # Or the form that is there now could be filled in just before it is drawn again.
    page.goto("about:blank")
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("used already")

    page.get_by_label("Token").fill(hood.client.tokens.create("reader", ["read"]).secret)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").wait_for()
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_role("button", name="Save")).to_be_disabled()
    hood.client.tokens.revoke("reader")
    page.get_by_role("link", name="Jobs").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_only_the_named_origin_may_frame_the_page(hood, page, listen):
    named, other = listen(), listen()
    for site in (other, named):
        address = hood.client.link(sign_in=True, embed_in=named.url)
        site.pages["/"] = lambda request, address=address: (
            200,
            {"content-type": "text/html"},
            f'<iframe src="{address}">'.encode(),
        )
        page.goto(site.url)
        if site is other:
            assert "frame-ancestors" in eventually(lambda: page.wait_for_timeout(50) or page.problems).pop()
    expect(page.frame_locator("iframe").get_by_role("heading", name="Jobs")).to_be_visible()


def test_other_hosts_and_origins_are_refused(hood):
    with hood.http() as http:
        own = str(http.base_url).rstrip("/")
        for headers, status in [
            ({"origin": own}, 200),
            ({"host": f"localhost:{http.base_url.port}"}, 200),
            ({"origin": "http://elsewhere.example"}, 403),
            ({"origin": "null"}, 403),
            ({"host": "rebound.example"}, 403),
        ]:
            assert [http.get(path, headers=headers).status_code for path in ("/", "/v1/jobs")] == [status] * 2
        assert "frame-ancestors 'none'" in http.get("/").headers["content-security-policy"]


# Stands in for DSH Web, which does not start here: its module loader, its header slot and its commands.
DSH_WEB = """<div id="header"></div><script src="/react.js"></script><script src="/react-dom.js"></script><script>
let words
const execute = async (session, line) => ({ ok: true, value: { result: { text: await command(line) } } })
const given = { sessionId: "s", t: (key) => words[key] }
const show = (_, Buttons) => ReactDOM.createRoot(header).render(React.createElement(Buttons, given))
const locale = { register: (_, all) => (words = all.zh) }
const slots = { inject: (_, run) => run(), register: show }
const ctx = { effect: (run) => run(), locale, remote: { commands: { execute } }, slots }
window.__ModuleLoader__ = { load: ({ factory }) => factory(() => React).apply(ctx) }
</script><script src="/client.js" charset="utf-8"></script>"""
PAGE_ROUTE = """
import { Checks } from './checks.js'; import { Cli } from './cli.js'; import { registerPage } from './web.js'
const [python, page, origin] = process.argv.slice(1), say = (en) => en
const ctx = { launchEnvironment: { getFrom: (name) => ({ value: process.env[name] }) }, get() {} }
const request = new Request(origin, { headers: { origin } })
const register = async ({ fetch }) => console.log(await (await fetch(request)).text())
const checks = new Checks(new Cli(ctx, [python, '-P', '-m', 'fumehood'], say), {}, say)
registerPage({ connection: { fetch: { register } } }, checks, { find: () => ({ page }) })
"""


def test_dsh_webs_button_runs_the_gate_and_frames_its_page(hood, project, page, listen):
    node = hood.environment(PATH=programs())
    packages = ("react@18.3.1", "react-dom@18.3.1")
    react = kept("react", packages, lambda folder: run("npm", "install", "--prefix", folder, *packages, env=node))

    def command(line):
        assert line == "/gate"
        return hood.client.report(hood.client.run(["false"], project).id, "brief")

    def address(request):
        arguments = sys.executable, hood.client.jobs(1)[0].id, request.headers["origin"]
        return 200, {}, run("node", "--input-type=module", "-e", PAGE_ROUTE, *arguments, cwd=PLUGIN, env=node).encode()

    scripts = {
        f"/{name}.js": (react / f"node_modules/{name}/umd/{name}.production.min.js").read_bytes()
        for name in ("react", "react-dom")
    }
    home = {"/": lambda request: (200, {"content-type": "text/html"}, DSH_WEB.encode())}
    site = listen(home | scripts | {"/client.js": (PLUGIN / "client.js").read_bytes(), "/api/fumehood.page": address})
    page.expose_function("command", command)
    page.goto(site.url)
    page.get_by_role("button", name="门禁").click()
    expect(page.frame_locator("iframe").get_by_role("heading", level=1)).to_contain_text("project FAIL")
