"""Pages for a Listener that serve a repository as git hosts do, through git's own `http-backend`."""

import base64
import subprocess


def git_pages(repository, at="/.git", readers=None, writers=None):
    """Its address is the listener's, followed by `at`.

    `readers` and `writers` list the "user:password" pairs that may fetch and push. None lets anyone.
    """

    def backend(request):
        path, _, query = request.path.partition("?")
        allowed = writers if "git-receive-pack" in request.path else readers
        given = base64.b64decode(request.headers.get("authorization", "").removeprefix("Basic ")).decode()
        if allowed is not None and given not in allowed:
            return 403 if given in (readers or ()) else 401, {"www-authenticate": "Basic"}, f"Not {given}".encode()
        variables = {"GIT_PROJECT_ROOT": str(repository), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "anyone"}
        variables |= {"PATH_INFO": path.removeprefix(at), "QUERY_STRING": query, "REQUEST_METHOD": request.method}
        variables |= {"CONTENT_TYPE": request.headers.get("content-type", "")}
        variables |= {"HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", "")}
        variables |= {"GIT_PROTOCOL": request.headers.get("git-protocol", "")}
        reply = subprocess.run(["git", "http-backend"], env=variables, input=request.body, capture_output=True).stdout
        head, _, body = reply.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, body

    return {f"{at}/{name}": backend for name in ("info/refs", "git-upload-pack", "git-receive-pack")}
