"""Issues and pull requests, on whichever forge an address belongs to."""

import httpx

from ...errors import InvalidInput
from ..connections import Connections, Host, choose, shown
from ..hosts import ConnectionTest, Issue, PullRequest
from .base import Draft as Draft
from .base import Forge, HostRefused, bounded_issue, request
from .github import GitHub
from .gitlab import GitLab

_FORGES: dict[str, type[Forge]] = {"github": GitHub, "gitlab": GitLab}


def read_issue(connections: Connections, link: str) -> Issue:
    forge, project, number = _locate(connections, link)
    if number is None:
        raise InvalidInput(f"{shown(link)} is not an issue. Give a link that ends in /issues/NUMBER.")
    url = httpx.URL(link.strip()).copy_with(userinfo=b"", query=None, fragment=None)
    repository = url.copy_with(path=f"{url.path[: url.path.rindex(project)]}{project}.git")
    return bounded_issue(str(url), str(repository), number, forge.issue(project, number))


def open_draft(connections: Connections, repository: str, draft: Draft) -> PullRequest:
    """Safe to repeat: a request that is open for the same two branches is returned as it is."""
    forge, project, _ = _locate(connections, repository)
    return forge.find_request(project, draft) or forge.create_request(project, draft)


def try_connection(connections: Connections, name: str, repository: str | None = None) -> ConnectionTest:
    """Ask the API whose the token is, or ask git whether it may read and push to `repository`."""
    host = connections.named(name)
    if repository and not choose(repository, [host]):
        raise InvalidInput(f"{shown(repository)} is not below {host.route.prefix}. Name a repository that is.")
    try:
        if host.api and host.token and not repository:
            user = _FORGES[host.kind](connections.client, host).user()
            return ConnectionTest(True, f"{host.api.host} knows the token as {shown(host.scrub(user))}'s.")
        return ConnectionTest(True, _try_git(connections.client, host, repository or str(host.route.prefix)))
    except InvalidInput as error:
        hint = "" if repository or (host.api and host.token) else " Unless that address is a repository, name one."
        return ConnectionTest(False, f"{error}{hint}")


def _try_git(client: httpx.Client, host: Host, repository: str) -> str:
    def ask(service: str, right: str) -> None:
        url = httpx.URL(f"{shown(repository).rstrip('/')}/info/refs", params={"service": service})
        # Version 2 lists no refs, of which there can be millions. Pushing has no such version.
        headers = {"user-agent": "git/2 (fumehood)"} | ({} if right == "push" else {"git-protocol": "version=2"})
        headers |= {"authorization": host.route.authorization} if host.route.authorization else {}
        reply = request(client, host, host.route.prefix.copy_with(path="/"), url, headers, right)
        if not reply[4:].startswith((b"# service=", b"version 2")):
            raise InvalidInput(f"{shown(repository)} does not answer as a git repository does. Check the address.")

    ask("git-upload-pack", "read the repository")
    try:
        ask("git-receive-pack", "push")
    except HostRefused:
        return f"It can read {shown(repository)}, and cannot push to it."
    return f"It can read {shown(repository)}, and push to it."


def _locate(connections: Connections, address: str) -> tuple[Forge, str, int | None]:
    host = connections.for_api(address := address.strip())
    forge = _FORGES[host.kind](connections.client, host)
    if not (found := forge.split(httpx.URL(address))) or {".", ".."} & set(found[0].split("/")):
        raise InvalidInput(f"{shown(address)} is neither a repository nor an issue. Copy the link from its page.")
    return forge, *found
