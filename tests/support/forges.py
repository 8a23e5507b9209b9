"""A GitHub and a GitLab on loopback: a real git server, and the few API calls that Fumehood makes.

The calls follow GitHub's OpenAPI description and GitLab's API manual.
"""

import json
from urllib.parse import parse_qsl, quote

from .git_host import git_pages

TOKEN = "s3cret-token-that-writes"
READ_TOKEN = "s3cret-token-that-reads"


class Forge:
    """Serves `project`, a Project with a commit, as a private repository. Pushed branches appear in `project`."""

    def __init__(self, listen, project, *, public=False):
        self.project, self.public, self.requests = project, public, []
        writers = [f"{self.git_user}:{TOKEN}"]
        readers = None if public else [*writers, f"{self.git_user}:{READ_TOKEN}"]
        self.listener = listen(git_pages(project, f"/{self.name}.git", readers, writers))
        self.url = self.listener.url
        self.repository = f"{self.url}/{self.name}.git"
        self.serve(f"{self.api}/user", lambda query: {self.login: "octavia"}, needs_token=True)
        self.serve(self.requests_path, self.list_requests, self.create_request)

    def connect(self, client, token=TOKEN):
        client.connections.add(self.kind, self.kind, token, url=self.url)

    def serve(self, path, get, post=None, *, needs_token=False):
        def page(request):
            token = request.headers.get("authorization", "").removeprefix("Bearer ")
            if token not in (TOKEN, READ_TOKEN) and (token or needs_token or request.method != "GET"):
                status, reply = 401, self.unauthorized
            elif not token and not self.public:
                status, reply = 404, self.not_found
            elif request.method == "GET":
                status, reply = 200, get(dict(parse_qsl(request.path.partition("?")[2])))
            else:
                status, reply = post(json.loads(request.body)) if token == TOKEN else (403, self.forbidden)
            return status, {"content-type": "application/json"}, json.dumps(reply).encode()

        self.listener.pages[path] = page

    def has_branch(self, name):
        return bool(self.project.git("branch", "--list", name))


class GitHub(Forge):
    kind, name, git_user, login, api = "github", "acme/shop", "x-access-token", "login", "/api/v3"
    requests_path = f"{api}/repos/{name}/pulls"
    unauthorized, not_found = {"message": "Bad credentials"}, {"message": "Not Found"}
    forbidden = {"message": "Resource not accessible by personal access token"}  # noqa: RUF012

    def add_issue(self, number, title, body, comments=()):
        """Returns its link."""
        path = f"{self.api}/repos/{self.name}/issues/{number}"
        listed = [{"id": index, "body": text, "user": {"login": "sam"}} for index, text in enumerate(comments)]
        self.serve(path, lambda query: {"number": number, "title": title, "body": body, "comments": len(listed)})
        self.serve(f"{path}/comments", lambda query: listed[: min(int(query.get("per_page", 30)), 100)])
        return f"{self.url}/{self.name}/issues/{number}"

    def list_requests(self, query):
        return [
            each
            for each in self.requests
            if query.get("state", "open") in (each["state"], "all")
            # A head that lacks its owner filters nothing.
            and (":" not in query.get("head", "") or query["head"] == each["head"]["label"])
            and query.get("base") in (None, each["base"]["ref"])
        ]

    def create_request(self, fields):
        label, number = f"acme:{fields['head']}", len(self.requests) + 1
        errors = [{"field": side, "code": "invalid"} for side in ("head", "base") if not self.has_branch(fields[side])]
        if self.list_requests({"head": label, "base": fields["base"]}):
            errors.append({"code": "custom", "message": f"A pull request already exists for {label}."})
        if len(fields.get("body", "")) > 65_536:
            errors.append({"code": "custom", "message": "body is too long (maximum is 65536 characters)"})
        if errors:
            return 422, {"message": "Validation Failed", "errors": errors}
        made = {"number": number, "html_url": f"{self.url}/{self.name}/pull/{number}", "state": "open", "draft": False}
        sides = {"head": {"label": label, "ref": fields["head"]}, "base": {"ref": fields["base"]}}
        self.requests.append(made | fields | sides)
        return 201, self.requests[-1]


class GitLab(Forge):
    kind, name, git_user, login, api = "gitlab", "acme/web/shop", "oauth2", "username", "/api/v4"
    project_path = f"{api}/projects/{quote(name, safe='')}"
    requests_path = f"{project_path}/merge_requests"
    unauthorized, not_found = {"message": "401 Unauthorized"}, {"message": "404 Project Not Found"}
    forbidden = {"error": "insufficient_scope", "error_description": "It requires higher privileges."}  # noqa: RUF012

    def add_issue(self, number, title, body, comments=()):
        """Returns its link. A comment is its text, or a note's fields."""
        path = f"{self.project_path}/issues/{number}"
        plain = {"author": {"username": "sam"}, "system": False, "internal": False, "confidential": False}
        notes = [plain | (each if isinstance(each, dict) else {"body": each}) for each in comments]

        def listed(query):
            return notes[:: 1 if query.get("sort") == "asc" else -1][: min(int(query.get("per_page", 20)), 100)]

        self.serve(path, lambda query: {"id": 7000 + number, "iid": number, "title": title, "description": body})
        self.serve(f"{path}/notes", listed, needs_token=True)
        return f"{self.url}/{self.name}/-/issues/{number}"

    def list_requests(self, query):
        wanted = {key: query[key] for key in ("state", "source_branch", "target_branch") if key in query}
        return [each for each in self.requests if wanted.items() <= each.items()]

    def create_request(self, fields):
        if not self.has_branch(fields["source_branch"]):
            return 400, {"message": {"source_branch": ["does not exist"]}}
        for each in self.list_requests(fields | {"state": "opened"}):
            if each["source_project_id"] == 3:
                return 409, {"message": [f"Another open merge request already exists: !{each['iid']}"]}
        number = len(self.requests) + 1
        made = {"id": 9000 + number, "iid": number, "web_url": f"{self.url}/{self.name}/-/merge_requests/{number}"}
        made |= {"source_project_id": 3, "target_project_id": 3, "state": "opened"}
        self.requests.append(made | fields | {"draft": fields["title"].startswith("Draft:")})
        return 201, self.requests[-1]
