"""Connections, issues, pull requests, and fetching from and pushing to a real git server."""

import json
import random
import subprocess

import httpx
import pytest

from fumehood_runner.broker.downloads import Downloads, Route
from fumehood_runner.broker.proxy import Refused, Request
from fumehood_runner.controller import Controller
from fumehood_runner.errors import Conflict, InvalidInput
from fumehood_runner.fix.connections import Connection, Connections
from fumehood_runner.fix.forges import Draft, open_draft, read_issue, try_connection
from fumehood_runner.fix.publish import NewBranch, Push, push_change
from fumehood_runner.fix.source import fetch_source
from fumehood_runner.progress import Progress
from fumehood_runner.settings import Network, Settings
from support.forges import READ_TOKEN, TOKEN, GitHub, GitLab
from support.git_host import git_pages
from support.homes import files_holding

both_forges = pytest.mark.parametrize("kind", [GitHub, GitLab])


@pytest.fixture
def connections(tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    return Connections(tmp_path / "connections.json", Network())


@pytest.fixture
def controller(tmp_path):
    made = Controller(tmp_path / "home", Settings())
    yield made
    made.stop()


def connect(connections, forge, token=TOKEN):
    connections.put("work", Connection(kind=forge.kind, url=forge.url, token=token))
    return forge


@both_forges
def test_an_issue_is_read_within_bounds(connections, listen, project, kind):
    forge = connect(connections, kind(listen, project.commit()))
    link = forge.add_issue(7, "Totals are \x1b[31mwrong", "It adds\r\ntwice.", ["First", "Second"])
    issue = read_issue(connections, f" {link}/?tab=1#note_2\n")
    assert (issue.repository, issue.number, issue.left_out) == (forge.repository, 7, "")
    assert issue.markdown == (
        "# Totals are wrong\n\nIt adds\ntwice.\n\n## Comment by sam\n\nFirst\n\n## Comment by sam\n\nSecond\n"
    )
    assert read_issue(connections, forge.add_issue(8, "No body", None)).markdown == "# No body\n"
    for comments in (["x" * 60_000] * 20, ["x"] * 150):
        long = read_issue(connections, forge.add_issue(9, "Long", "y" * 900_000, comments)).markdown
        assert (len(long) < 125_000, long.endswith("Later comments were not read.\n")) == (True, True)


def test_gitlab_notes_that_not_everyone_can_read_are_left_out(connections, listen, project):
    forge = connect(connections, GitLab(listen, project.commit(), public=True))
    notes = [{"body": "hidden", flag: True} for flag in ("system", "internal", "confidential")]
    link = forge.add_issue(1, "Title", "Body", [*notes, "open"])
    assert [each.body for each in read_issue(connections, link.replace("issues", "work_items")).comments] == ["open"]
    connect(connections, forge, None)
    assert "gives them only to a token" in read_issue(connections, link).markdown


@both_forges
def test_a_draft_is_opened_once(connections, listen, project, kind):
    project.commit().git("branch", "fix/7")
    forge = connect(connections, kind(listen, project))
    draft = Draft("fix/7", "main", "Add\nonce", "Why\n/merge\n/usr/bin/x\n" + "y" * 70_000)
    with pytest.raises(InvalidInput, match=r"answered 4\d\d .*(head, code invalid|source_branch does not exist)"):
        open_draft(connections, forge.repository, Draft("unpushed", "main", "Title", ""))
    first, again = (open_draft(connections, forge.repository, draft) for _ in range(2))
    (made,) = forge.requests
    assert (first, first.number, made["draft"], made["title"].endswith("Add once")) == (again, 1, True, True)
    if kind is GitLab:
        assert made["description"].startswith("Why\n\\/merge\n/usr/bin/x\n")
        made["source_project_id"] = 44
        assert open_draft(connections, forge.repository, draft).number == 2


@both_forges
def test_a_refused_token_gives_the_cause_and_the_next_step(connections, listen, project, kind):
    forge = kind(listen, project.commit())
    link = forge.add_issue(1, "Title", "Body")
    for token, cause in [("expired", "401 .*the connection 'work' has not expired"), (None, "404 .*connection add")]:
        connect(connections, forge, token)
        with pytest.raises(InvalidInput, match=cause):
            read_issue(connections, link)
        assert not try_connection(connections, "work").ok
        assert not try_connection(connections, "work", forge.repository).ok
    connect(connections, forge, READ_TOKEN)
    with pytest.raises(InvalidInput, match=r"403 .*that it may (write|open).* requests"):
        open_draft(connections, forge.repository, Draft("main", "main", "Title", ""))
    assert "octavia's" in try_connection(connections, "work").detail
    assert "cannot push" in try_connection(connections, "work", forge.repository).detail
    connect(connections, forge)
    assert "and push to it" in try_connection(connections, "work", forge.repository).detail


def test_a_token_goes_to_its_own_host_only_and_is_never_shown(connections, listen, project, tmp_path):
    forge, other = connect(connections, GitHub(listen, project.commit())), listen()
    link, issues = forge.add_issue(1, "Moved here", ""), "/api/v3/repos/acme/shop/issues"
    forge.listener.pages |= {
        f"{issues}/2": lambda request: (301, {"location": f"{issues}/1"}, b""),
        f"{issues}/3": lambda request: (301, {"location": f"{other.url}{issues}/1"}, b""),
        f"{issues}/4": lambda request: (500, {}, json.dumps({"message": request.headers["authorization"]}).encode()),
        f"{issues}/5": b"<html>",
    }
    assert read_issue(connections, f"{link[:-1]}2").title == "Moved here"
    for address, cause in [
        (f"{link[:-1]}3", "a token goes only"),
        (f"{link[:-1]}4", r"500 \(Bearer \[token\]\)"),
        (f"{link[:-1]}5", "does not answer as GitHub's API does"),
        (f"{other.url}/acme/shop/issues/1", "knows no GitHub or GitLab"),
        (f"{forge.url.replace('//', f'//127.0.0.1:{other.port}@')}/acme/%2e%2e/issues/1", "neither"),
        (forge.repository, "is not an issue"),
        ("not a link", "knows no GitHub or GitLab"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            read_issue(connections, address)
    with pytest.raises(InvalidInput, match="is not below"):
        try_connection(connections, "work", f"{other.url}/acme/shop.git")
    assert other.received == []
    assert TOKEN not in repr((connections.listed(), connections.named("work")))
    assert (tmp_path / "connections.json").stat().st_mode & 0o777 == 0o600


def test_connections_on_the_command_line(new_hood, listen, project):
    hood, forge = new_hood(), GitLab(listen, project.commit())

    def add(token, *options):
        command = hood.command("connection", "add", "lab", "--url", forge.url, *options)
        return subprocess.run(command, input=token, env=hood.environment(), capture_output=True)

    assert b"connection test lab REPOSITORY`" in add(b"word", "--kind", "git").stdout
    for saved in (f"{TOKEN}\r\n".encode("utf-8-sig"), f"{TOKEN}\r\n".encode("utf-16")):
        assert add(saved, "--kind", "GitLab").returncode == 0
        assert hood.cli("connection", "test", "lab", forge.repository).returncode == 0
    for token, kind, cause in [(b"", "git", b"holds no token"), (b"s3cret\nline", "git", b"one line")]:
        refused = add(token, "--kind", kind)
        assert (refused.returncode, cause in refused.stderr, b"s3cret" in refused.stderr) == (2, True, False)
    assert b"needs a username" in add(b"word", "--kind", "codearts").stderr
    assert "scope 'admin'" in hood.cli("--agent", "connection", "test", "lab").stderr
    listed = hood.cli("--agent", "connection", "list", "--json").stdout
    assert (json.loads(listed)[0]["api_url"], TOKEN in listed) == (f"{forge.url}/api/v4/", False)
    assert files_holding(hood, TOKEN) == ["connections.json"]
    hood.cli("connection", "remove", "lab")
    assert TOKEN not in (hood.home / "connections.json").read_text()


def test_which_credential_serves_an_address(connections, tmp_path, monkeypatch):
    """No request is made."""
    monkeypatch.setenv("GITHUB_TOKEN", "fallback")
    connections = Connections(tmp_path / "connections.json", Network(git=("https://me:word@git.example.com/team",)))
    connections.put("acme", Connection(kind="GitHub", url="https://github.com/Acme", token="\ufeffacmes\r\n"))
    connections.put("one", Connection(kind="github", url="https://github.com/acme/one", token="ones"))
    connections.put("cloud", Connection(kind="codearts", url="https://code.example.com", username="t/u", token="p"))
    for address, keeper, token in [
        ("https://GitHub.com/acme/shop.git", "the connection 'acme'", "acmes"),
        ("https://github.com/acme/one.git", "the connection 'one'", "ones"),
        ("https://github.com/acme/one-more", "the connection 'acme'", "acmes"),
        ("https://github.com/acme-rival/shop", "GITHUB_TOKEN", "fallback"),
        ("https://github.com/acme/../rival/shop", "GITHUB_TOKEN", "fallback"),
        ("https://gitlab.com/acme/shop", "", ""),
        ("https://code.example.com/p/shop.git", "the connection 'cloud'", "p"),
        ("https://git.example.com/team/shop.git", "network.git", ""),
    ]:
        host = connections.for_git(address)
        assert (host.keeper, host.token, host.route.covers(address)) == (keeper, token, True)
    assert connections.for_api("https://github.com/a/b").api == "https://api.github.com/"
    for address in ("http://github.com/a/b", "https://github.com.example.com/a/b", "https://git.example.com/other"):
        with pytest.raises(InvalidInput, match="does not reach"):
            connections.for_git(address)


def test_only_a_push_gate_uploads_and_only_to_make_its_branch(listen, project):
    host = listen(git_pages(project.commit()))
    route, url = Route.to(host.url, git=True), httpx.URL(f"{host.url}/.git/git-receive-pack")

    def passes(gate, *commands):
        lines = [f"{command}\0 report-status" if index == 0 else command for index, command in enumerate(commands)]
        body = "".join(f"{len(line) + 4:04x}{line}" for line in lines) + "0000PACK"
        try:
            with gate.answer(Request("POST", url, {}, body.encode())):
                return True
        except Refused:
            return False

    with httpx.Client(trust_env=False) as client:
        gate, create = NewBranch(client, route, "refs/heads/fix"), f"{'0' * 40} {'1' * 40} refs/heads/fix"
        assert not passes(Downloads(client, [route]), create)
        assert not passes(gate, create.replace("fix", "main"))
        assert not passes(gate, create.replace("0" * 40, "2" * 40))
        assert not passes(gate, create, f"{'2' * 40} {'0' * 40} refs/heads/main")
        assert host.received == []
        assert passes(gate, create)


def test_a_source_is_fetched_and_a_change_pushed_on_top_of_it(connections, controller, listen, project):
    project.commit({"app/a": "1\n", "app/gone": "x\n", ".gitattributes": "* text=auto\n"}).git("tag", "v1")
    first = project.git("rev-parse", "HEAD")
    project.commit({"app/a": "2\n"}).git("update-index", "--add", "--cacheinfo", f"160000,{first},module")
    project.git("commit", "--message=With a submodule")
    forge, store = connect(connections, GitHub(listen, project)), controller.snapshots
    progress, services = Progress(lambda event: None), controller.services()

    def fetched(ref, url=forge.repository):
        return fetch_source(url, ref, connections, services, store, progress)

    def pushed(base, files, commit, branch, folder=""):
        changes = {path: text and f"100755 {store.blobs.add(text)}" for path, text in files.items()}
        push, head = Push(forge.repository, commit, branch, "Fix $(it)\n\nWhy", folder), store.add(changes, base)
        return push_change(push, store.get(base), store.get(head), connections, services, progress)

    source, tagged = fetched(None), fetched("v1")
    assert (source.commit, source.branch, source.default_branch) == (project.git("rev-parse", "HEAD"), "main", "main")
    assert (store.get(source.head).text("app/a"), tagged.commit, tagged.branch) == ("2\n", first, None)
    large = random.Random(1).randbytes(3 << 20)
    files = {"app/a": b"3\r\n", "app/gone": None, "价 格": large}
    commit = pushed(source.head, files, source.commit, "fix/7")
    assert project.git("log", "-1", "--format=%H %P %s", "fix/7") == f"{commit} {source.commit} Fix $(it)"
    assert project.git("ls-tree", "fix/7", "module").startswith("160000")
    assert store.get(fetched("fix/7").head).only(files).keys() == {"app/a", "价 格"}
    assert (project.git("cat-file", "-s", "fix/7:app/a"), pushed(source.head, files, source.commit, "fix/7")) == (
        "3",
        commit,
    )

    with pytest.raises(InvalidInput, match="does not fit"):
        pushed(source.head, {"module/inside": b"x"}, source.commit, "fix/no")

    # A local folder below the repository's root, on an older commit, with work that was never committed.
    local = store.add(dict.fromkeys(("a", "private"), "100644 " + store.blobs.add(b"1\n")))
    pushed(local, {"a": b"4\n"}, first, "fix/local", "app/")
    assert project.git("diff", "--name-only", first, "fix/local") == "app/a"
    for edit, parent, branch, cause in [
        ("a", first, "main", "has a branch main with other work"),
        ("private", first, "fix/no", "builds on uncommitted work"),
        ("a", "1" * 40, "fix/no", "Push that one first"),
        ("a", first, "+main", "cannot be a branch's name"),
    ]:
        with pytest.raises((Conflict, InvalidInput), match=cause):
            pushed(local, {edit: b"5\n"}, parent, branch, "app/")

    def moved_to(address):
        return lambda request: (301, {"location": f"{address}/info/refs?{request.path.partition('?')[2]}"}, b"")

    other = listen(git_pages(project))
    forge.listener.pages["/renamed/info/refs"] = moved_to(forge.repository)
    forge.listener.pages["/elsewhere/info/refs"] = moved_to(f"{other.url}/.git")
    assert fetched(None, f"{forge.url}/renamed").commit == source.commit
    with pytest.raises(InvalidInput, match="redirects to"):
        fetched(None, f"{forge.url}/elsewhere")
    assert other.received == []

    connect(connections, forge, READ_TOKEN)
    with pytest.raises(InvalidInput, match=r"403.*the connection 'work'.* may push"):
        pushed(local, {"a": b"5\n"}, first, "fix/no", "app/")
    connect(connections, forge, "expired")
    with pytest.raises(InvalidInput, match=r"401.*the connection 'work' has not expired"):
        fetched(None)
    assert project.git("branch", "--format=%(refname:short)").split() == ["fix/7", "fix/local", "main"]
